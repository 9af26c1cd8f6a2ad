package main

import (
	"errors"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
)

const sessionCalls = 10

func (b *bench) session() {
	ways := []way{b.serve(true).sessionWay("brz, a new session and ten calls", ""), b.unsandboxed(b.python)(factorial())}
	times := b.latencies(b.samples, ways...)
	b.latencyTable("A session", ways, times)
	b.atMost("A new session and ten calls, over one start of unsandboxed Python", times[0].median()/times[1].median(), 2, 1)

	ways = []way{b.serve(true, "BRZ_PROFILES=data").sessionWay("brz, a new session and ten calls", "data")}
	b.latencyTable("A session with IPython", ways, b.latencies(b.slowSamples(), ways...))
}

// sessionWay opens a session and makes calls that each print, change a variable and give a value. It closes it untimed.
func (s *server) sessionWay(name, profile string) way {
	var session sandbox.Session
	run := func() (last string, err error) {
		if session, err = s.client.Open(s.ctx, profile); err != nil {
			return "", err
		}
		for i := range sessionCalls {
			code := fmt.Sprintf("total += %d\nprint(%[1]d)\ntotal", i)
			if i == 0 {
				code = "import math\ntotal = math.factorial(5)"
			}
			result, err := session.Run(s.ctx, sandbox.Program{Code: code})
			if err != nil || result.Status != sandbox.StatusOK {
				return "", errors.Join(err, errors.New(result.Stderr))
			}
			last = result.Stdout + result.Value
		}
		return last, nil
	}
	return way{name: name, want: "9\n165", run: run, settle: func() {
		if session != nil {
			s.check(session.Close(s.ctx))
		}
		s.settle()
	}}
}
