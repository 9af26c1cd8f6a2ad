package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

func (b *bench) memory() {
	s := b.serve(true)
	size := func(pid any, file, name string) float64 {
		value, err := mebibytes(pid, file, name)
		b.check(err)
		return value
	}
	idle, container := size(s.pid, "status", "VmRSS"), s.readyContainer()
	var clients sample
	for _, child := range strings.Fields(b.output("pgrep", "-P", strconv.Itoa(s.pid))) {
		clients = append(clients, size(child, "smaps_rollup", "Pss"))
	}
	b.inTurn(rateRounds, b.rate(s.way("brz", factorial(), sandbox.CleanupConfirmed)))
	singleUse := size(s.pid, "status", "VmHWM")
	reusing, load := b.reusing(factorial())
	b.inTurn(rateRounds, b.rate(load))
	reuse := size(reusing.pid, "status", "VmHWM")

	b.table("Memory", []string{"Of", "MiB"}, [][]string{
		{"The server, idle", number(idle)},
		{"The server at its peak, under single-use runs", number(singleUse)},
		{"The server at its peak, under runs with reuse", number(reuse)},
		{"One ready container", number(container)},
		{"The `docker` client that holds it", number(clients.median())},
	})
	b.atMost("The server's memory under load, MiB", max(singleUse, reuse), 64, 32)
}

// readyContainer returns the mebibytes that the engine counts for one of the pool's containers.
func (s *server) readyContainer() float64 {
	listing := s.output("docker", "ps", "--filter", "label=brz", "--format", `{{.Names}} {{.Label "brz.owner"}}`)
	for line := range strings.Lines(listing) {
		if name, owner, _ := strings.Cut(line, " "); strings.Contains(owner, fmt.Sprintf("-%d-", s.pid)) {
			var used float64
			_, err := fmt.Sscanf(s.output("docker", "stats", "--no-stream", "--format", "{{.MemUsage}}", name), "%fMiB", &used)
			s.check(err)
			return used
		}
	}
	s.fail(errors.New("the server has no ready container"))
	return 0
}

func (b *bench) scale() {
	fewSeconds, fewPeak := b.batchFile(b.runs)
	manySeconds, manyPeak := b.batchFile(10 * b.runs)
	b.table("`brz batch`", []string{"Lines", "Seconds", "Peak memory, MiB"}, [][]string{
		{strconv.Itoa(b.runs), number(fewSeconds), number(fewPeak)},
		{strconv.Itoa(10 * b.runs), number(manySeconds), number(manyPeak)},
	})
	b.atMost("Ten times the lines in `brz batch`: times the time", manySeconds/fewSeconds, 10, 0)
	b.atMost("Ten times the lines in `brz batch`: times the memory", manyPeak/fewPeak, 1.1, 0)
}

// batchFile samples the memory as the command runs, since its rusage would count its children.
func (b *bench) batchFile(lines int) (seconds, peak float64) {
	j, path := factorial(), filepath.Join(b.folder, "batch.jsonl")
	line, err := json.Marshal(map[string]string{"code": j.code, "expected_stdout": j.want})
	b.check(err)
	b.check(os.WriteFile(path, bytes.Repeat(append(line, '\n'), lines), 0o600))

	var stdout, stderr bytes.Buffer
	cmd, start := b.command(b.brz, "batch", path), time.Now()
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		b.fail(err)
		return 0, 0
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			highest, _ := mebibytes(cmd.Process.Pid, "status", "VmHWM") // it may just have ended
			peak = max(peak, highest)
		case err := <-ended:
			if passed := strings.Count(stdout.String(), `"passed":true`); err != nil || passed != lines {
				b.fail(fmt.Errorf("brz batch passed %d of %d lines: %s", passed, lines, &stderr))
			}
			return time.Since(start).Seconds(), peak
		}
	}
}
