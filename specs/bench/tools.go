package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// callsInARun is enough for a run to meet its CPU quota, which a few calls would not.
const callsInARun = 1000

func (b *bench) tools() {
	s, python := b.serve(true), b.unsandboxed(b.python)(factorial())
	samples := b.inTurn(b.slowSamples(), s.roundTrip, func() float64 { return b.latencies(b.slowSamples(), python)[0].median() })
	b.latencyTable(fmt.Sprintf("One tool call, as the mean of %d in a row", callsInARun), []way{{name: "brz, over HTTP"}, python}, samples)
	b.atMost("A tool call's round trip, over unsandboxed Python's time", samples[0].median()/samples[1].median(), 0.25, 0.1)
}

// roundTrip returns the milliseconds that a program waits for a tool of the client's, by its own clock.
func (s *server) roundTrip() float64 {
	defer s.settle()
	next := sandbox.NewTool("following", "", func(_ context.Context, in struct{ N int }) (int, error) { return in.N + 1, nil })
	result, err := s.client.Run(s.ctx, sandbox.Program{Tools: []sandbox.Tool{next}, Code: fmt.Sprintf(`import time
began, n = time.perf_counter(), 0
for _ in range(%[1]d):
    n = following(n)
assert n == %[1]d
print((time.perf_counter() - began) * 1000 / n)`, callsInARun)})
	s.check(err)
	ms, err := strconv.ParseFloat(strings.TrimSpace(result.Stdout), 64)
	if err != nil {
		s.fail(fmt.Errorf("the tool calls ended with status %q: %s", result.Status, result.Stderr))
	}
	return ms
}
