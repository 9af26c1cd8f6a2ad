// Package verify proves a sandbox's containment by running small programs in it.
//
//	report, err := verify.Run(ctx, box, verify.Options{})
//	for _, check := range report.Checks {
//		fmt.Println(check.Status, check.ID, check.Seen)
//	}
//
// Each check is judged against the profile's stated limits, notices its own guard missing while
// the others hold, and is harmless then. Its only network target is a listener that it opens on loopback.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// Sandbox is what is checked. [sandbox.Sandbox] and the HTTP client are both one.
type Sandbox interface {
	sandbox.Runner
	Info(ctx context.Context) (sandbox.Info, error)
}

// Options narrows or deepens a [Run]. The zero value makes every check in the default profile.
type Options struct {
	// Profile names the profile to check. Empty means the first one on offer.
	Profile string
	// Select reports whether to make the check with that id. Nil means all: see [IDs].
	Select func(id string) bool
	// Docker is the command that reaches the sandbox's engine, where it has just one and that is
	// within reach. The checks then ask the engine too, for what does not show inside a container.
	Docker []string
	// StartTimeout is the sandbox's [sandbox.Config.StartTimeout]. The checks' own waits, for the
	// engine and for a free slot, grow with it as the sandbox's do.
	StartTimeout time.Duration
}

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Skipped Status = "skipped" // the check could not be made, which proves nothing
)

// Check is one control, put to the test.
type Check struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Tried  string `json:"tried"`
	Seen   string `json:"seen"` // may quote the container, so escape it for a terminal or a page
}

// Report is what a [Run] found.
type Report struct {
	Profile      string  `json:"profile"`
	Runtime      string  `json:"runtime"`
	SharedKernel bool    `json:"shared_kernel"`
	Checks       []Check `json:"checks"`
}

// Count returns how many checks had that outcome.
func (r Report) Count(status Status) (count int) {
	for _, check := range r.Checks {
		if check.Status == status {
			count++
		}
	}
	return count
}

// IDs lists the checks, in the order of a report.
func IDs() (ids []string) {
	for _, c := range catalogue() {
		ids = append(ids, c.id)
	}
	return ids
}

// Run makes the checks as ordinary single runs, a few at a time, and waits its turn when the
// sandbox is busy. A guard that is missing is a [Fail] in the report. An error means that some
// program could not be run; the report then has the checks that needed it as [Skipped].
func Run(ctx context.Context, box Sandbox, options Options) (Report, error) {
	info, err := box.Info(ctx)
	if err != nil {
		return Report{}, err
	}
	profile, err := info.Profile(options.Profile)
	if err != nil {
		return Report{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	v := &verifier{
		ctx: ctx, abort: abort, box: box, info: info, profile: profile.Profile,
		engine:   docker.Client{CLI: options.Docker, Patience: docker.Stretch(docker.Patience, options.StartTimeout)},
		busyWait: docker.Stretch(maxBusyWait, options.StartTimeout),
		slots:    make(chan struct{}, min(max(1, info.Concurrency), maxParallel)),
	}
	v.facts, v.echo = sync.OnceValues(v.gatherFacts), sync.OnceValues(v.runEcho)
	v.pair, v.hostConfig = sync.OnceValues(v.runTwo), sync.OnceValues(v.askEngine)

	chosen := slices.DeleteFunc(catalogue(), func(c control) bool { return options.Select != nil && !options.Select(c.id) })
	findings := make([]finding, len(chosen))
	var judging sync.WaitGroup
	for i, c := range chosen {
		if c.alone {
			judging.Wait()
		}
		if c.skipOnGVisor != "" && !info.SharedKernel {
			findings[i] = skip("%s", c.skipOnGVisor)
		} else {
			judging.Go(func() { findings[i] = c.judge(v) })
		}
	}
	judging.Wait()

	report := Report{Profile: v.profile.Name, Runtime: info.Runtime, SharedKernel: info.SharedKernel, Checks: []Check{}}
	for i, c := range chosen {
		f := findings[i]
		report.Checks = append(report.Checks, Check{ID: c.id, Status: f.status, Tried: c.tried, Seen: f.seen})
		if err == nil && f.err != nil {
			err = fmt.Errorf("the check %s could not be made: %w", c.id, f.err)
		}
	}
	return report, cmp.Or(context.Cause(ctx), err)
}
