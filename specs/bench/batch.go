package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os/exec"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

func (b *bench) batches() {
	s := b.serve(true)
	names, measurements := []string{fmt.Sprintf("brz, a batch of %d", b.runs)}, []func() float64{s.batchRate(mix()...)}
	_, reuse := b.reusing(mix()...)
	ways := []way{reuse, b.inRotation(b.unsandboxed(b.python), mix()...)}
	for _, peer := range b.otherSandboxes() {
		ways = append(ways, b.inRotation(peer, mix()...))
	}
	for _, w := range ways {
		names, measurements = append(names, w.name), append(measurements, b.rate(w))
	}
	rates := b.inTurn(rateRounds, measurements...)
	b.rateTable("An even mix of the five kinds, on all cores", names, rates)
	b.atLeast("The mix in a batch, over unsandboxed Python's rate", ratio(rates[0], rates[2]), 3, 6)
}

func (b *bench) eachKind() {
	s, slowest := b.serve(true), math.Inf(1)
	var rows [][]string
	for _, kind := range kinds() {
		rates := b.inTurn(rateRounds, s.batchRate(kind.workload), b.rate(b.unsandboxed(b.python)(kind.workload)))
		rows = append(rows, []string{kind.name, number(rates[0].median()), number(rates[1].median()), number(ratio(rates[0], rates[1]))})
		slowest = min(slowest, ratio(rates[0], rates[1]))
	}
	b.table("Each kind, in programs a second", []string{"Kind", fmt.Sprintf("brz, a batch of %d", b.runs), "`python3`, no sandbox", "Ratio"}, rows)
	b.atLeast("The slowest kind in a batch, over unsandboxed Python's rate", slowest, 2, 4)
}

func (b *bench) job() {
	if _, err := exec.LookPath("nats-server"); err != nil {
		fmt.Println("\nThe job is left out: it needs nats-server.")
		return
	}
	s := b.serve(true, "BRZ_NATS_URL=nats://"+b.startQueue())
	rates := b.inTurn(rateRounds, s.jobRate, s.batchRate(factorial()))
	b.rateTable(fmt.Sprintf("%d short programs", b.runs), []string{"As a job", "As one batch"}, rates)
	b.atLeast("A job's rate, over one batch's", ratio(rates[0], rates[1]), 0.6, 0.9)
}

// startQueue starts NATS for the rest of the section, and returns its address.
func (b *bench) startQueue() string {
	free, err := new(net.ListenConfig).Listen(b.ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		b.fail(err)
		return ""
	}
	address := free.Addr().String()
	host, port, err := net.SplitHostPort(address)
	b.check(errors.Join(err, free.Close()))
	b.background(b.command("nats-server", "--jetstream", "--store_dir", b.folder, "--addr", host, "--port", port))
	for deadline := time.Now().Add(time.Minute); b.ok(); time.Sleep(25 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(b.ctx, "tcp", address); err == nil {
			b.check(conn.Close())
			break
		} else if time.Now().After(deadline) {
			b.fail(fmt.Errorf("nats-server did not start: %w", err))
		}
	}
	return address
}

// batchRate times one batch of the programs in turn.
func (s *server) batchRate(programs ...workload) func() float64 {
	all := func(yield func(sandbox.Program) bool) {
		for i := range s.runs {
			if !yield(sandbox.Program{Code: programs[i%len(programs)].code}) {
				return
			}
		}
	}
	return func() float64 {
		start, done := time.Now(), 0
		for result, err := range s.client.Batch(s.ctx, all) {
			if s.check(errors.Join(err, result.Err)); outcome(result.Stdout, result.ExitCode) == programs[done%len(programs)].want {
				done++
			}
		}
		return s.rateSince(start, done)
	}
}

// jobRate times one job from its submission until its results have been read.
func (s *server) jobRate() float64 {
	j, start, done := factorial(), time.Now(), 0
	job, err := s.client.SubmitJob(s.ctx, api.BatchRequest{Code: j.code, Runs: make([]api.BatchRun, s.runs)})
	s.check(err)
	for result, err := range s.client.FollowJob(s.ctx, job.ID, 0) {
		if s.check(err); result.Result != nil && result.Stdout == j.want {
			done++
		}
	}
	job, err = s.client.Job(s.ctx, job.ID)
	if s.check(err); job.CleanupSuccess == nil || !*job.CleanupSuccess {
		s.fail(errors.New("a job's containers were not confirmed gone"))
	}
	return s.rateSince(start, done)
}

// rateSince stops the clock once the pool is full again, so that no container comes free of charge.
func (s *server) rateSince(start time.Time, done int) float64 {
	if done != s.runs {
		s.fail(fmt.Errorf("%d of %d programs gave the right result", done, s.runs))
	}
	s.settle()
	return float64(done) / time.Since(start).Seconds()
}
