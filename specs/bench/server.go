package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/client"
)

const key = "bench-key-0123456789abcdef"

// server is a `brz serve` that lasts for one section.
type server struct {
	*bench
	client      *client.Client
	url         string
	pid         int
	concurrency int
	pool        int
}

// serve starts a server and waits until it is idle. It has no pool, or one of the default size.
func (b *bench) serve(pooled bool, settings ...string) *server {
	return b.serveBy(b.command(b.brz, "serve"), pooled, settings...)
}

// serveBy is serve with a command that ends in `brz serve`.
func (b *bench) serveBy(cmd *exec.Cmd, pooled bool, settings ...string) *server {
	if !pooled {
		settings = append(settings, "BRZ_POOL=0")
	}
	cmd.Env = slices.Concat(cmd.Env, settings, []string{"BRZ_LISTEN=127.0.0.1:0", "BRZ_API_KEYS=bench:" + key})
	s := &server{bench: b}
	s.url, s.pid = b.listener(cmd)
	var err error
	if s.client, err = client.New(client.Config{URL: s.url, Key: key}); err != nil {
		b.fail(err)
		return s
	}
	info, err := s.client.Info(b.ctx)
	b.check(err)
	if s.concurrency = info.Concurrency; pooled {
		s.pool = info.Concurrency
	}
	s.settle()
	return s
}

// settle waits until the pool is full and every used container is gone.
func (s *server) settle() {
	for deadline := time.Now().Add(time.Minute); s.ok(); time.Sleep(25 * time.Millisecond) {
		if ready, all := s.containers(); ready >= s.pool && all == ready {
			return
		}
		if time.Now().After(deadline) {
			s.fail(errors.New("the server's pool did not settle in a minute"))
		}
	}
}

func (s *server) containers() (ready, all int) {
	metrics, err := s.fetch(http.MethodGet, s.url+"/metrics", key, nil)
	inPool, poolErr := field(metrics, "brz_pool_ready")
	total, totalErr := field(metrics, "brz_containers")
	s.check(errors.Join(err, poolErr, totalErr))
	return int(inPool), int(total)
}

func (b *bench) fetch(method, url, bearer string, body io.Reader) (string, error) {
	request, err := http.NewRequestWithContext(b.ctx, method, url, body)
	if err != nil {
		return "", err
	}
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return string(answer), err
}

// way runs the workload through /v1/execute, and requires the cleanup that is named.
func (s *server) way(name string, j workload, cleanup sandbox.Cleanup) way {
	return way{name: name, want: j.want, settle: s.settle, workers: s.concurrency, run: func() (string, error) {
		result, err := s.client.Run(s.ctx, sandbox.Program{Code: j.code, SkipCleanupWait: cleanup == sandbox.CleanupUnchecked})
		if err == nil && result.Cleanup != cleanup {
			err = fmt.Errorf("status %q, cleanup %q: %s", result.Status, result.Cleanup, result.Stderr)
		}
		return outcome(result.Stdout, result.ExitCode), err
	}}
}

// reusing starts a server whose key shares containers, and warms it up.
func (b *bench) reusing(programs ...workload) (*server, way) {
	s := b.serve(false, "BRZ_REUSE_KEYS=bench")
	w := b.inRotation(func(j workload) way { return s.way("brz, single runs with reuse", j, sandbox.CleanupUnchecked) }, programs...)
	w.settle = nil // its containers stay
	b.rate(w)()
	return s, w
}
