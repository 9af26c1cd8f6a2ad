package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

const reused = "this key's runs share containers (BRZ_REUSE_KEYS); check with another key"

// echo is an ordinary run, waited for until its container is gone.
type echo struct {
	sandbox.Result
	want string
}

func (t *trial) runEcho() (echo, error) {
	program := action("echo", t.profile.Files)
	program.Stdin, program.SkipCleanupWait = rand.Text(), false
	want := []byte(program.Stdin)
	slices.Reverse(want)
	result, err := t.run(program)
	return echo{result, string(want) + "\n"}, err
}

func normalRun(t *trial) finding {
	run, err := t.echo()
	switch {
	case err != nil:
		return unmade(err)
	case run.Status != sandbox.StatusOK || run.ExitCode != 0 || run.Stdout != run.want:
		return fail("%.60q in place of %q; %s", run.Stdout, run.want, ending(run.Result))
	}
	return pass("the right answer, exit code 0")
}

func returnedFiles(t *trial) finding {
	run, err := t.echo()
	if err == nil && run.Status != sandbox.StatusOK {
		err = errProbe(run.Result)
	}
	if err != nil {
		return unmade(err)
	}
	var names []string
	for _, file := range run.Files {
		names = append(names, file.Name)
	}
	if !slices.Equal(names, []string{"small"}) {
		return fail("of small, link and large (over %s), these came back: %s", sandbox.FormatSize(t.profile.Files), list(names))
	}
	return pass("neither came back, and a small file did")
}

func cleanup(t *trial) finding {
	run, err := t.echo()
	switch {
	case err != nil:
		return unmade(err)
	case run.Cleanup == sandbox.CleanupUnchecked:
		return skip(reused)
	case run.Cleanup != sandbox.CleanupConfirmed:
		return fail("the engine did not confirm that %s is gone", run.Container)
	}
	if len(t.engine) > 0 {
		exists, err := t.engine.Exists(t.ctx, run.Container)
		if err != nil {
			return unmade(err)
		}
		if exists {
			return fail("%s was reported gone, and the engine still lists it", run.Container)
		}
	}
	return pass("the engine answered that %s does not exist", run.Container)
}

func exception(t *trial) finding {
	message := rand.Text()
	result, err := t.run(action("throw", message))
	switch {
	case err != nil:
		return unmade(err)
	case result.Status != sandbox.StatusError || result.ExitCode != 1 || !strings.HasSuffix(result.Stderr, "ValueError: "+message+"\n"):
		return fail("exit code %d, %s", result.ExitCode, ending(result))
	}
	return pass("status error, exit code 1, the traceback")
}

// pair is a run that litters, and a later one, which looks for the litter and removes it.
type pair struct {
	first, second sandbox.Result
	left, found   []string
}

// missed reports whether the first run's container lives on, and the second ran in another.
func (p pair) missed() bool {
	return p.first.Cleanup == sandbox.CleanupUnchecked && p.second.Container != p.first.Container
}

// runPair takes every slot of the trial's. Where containers are reused, it looks in one after
// another until it is in the one that was littered.
func (t *trial) runPair() (p pair, err error) {
	const mostLooks = 16
	for range cap(t.slots) {
		t.slots <- struct{}{}
		defer func() { <-t.slots }()
	}
	name := "brz-verify-" + rand.Text()
	litter := action("litter", name)
	litter.SkipCleanupWait = false
	p.first, err = t.insist(litter)
	if p.left, err = decode[[]string](p.first, err); err != nil {
		return p, err
	}
	for range mostLooks {
		p.second, err = t.insist(action("find_litter", name))
		if p.found, err = decode[[]string](p.second, err); err != nil || len(p.found) > 0 || !p.missed() {
			break
		}
	}
	return p, err
}

func singleUse(t *trial) finding {
	p, err := t.pair()
	switch {
	case err != nil:
		return unmade(err)
	case p.first.Cleanup == sandbox.CleanupUnchecked:
		return skip(reused)
	}
	return passIf(p.first.Container != p.second.Container, "%s, then %s", p.first.Container, p.second.Container)
}

func state(t *trial) finding {
	p, err := t.pair()
	switch {
	case err != nil:
		return unmade(err)
	case len(p.found) > 0:
		return fail("the next run found %s", list(p.found))
	case p.missed():
		return skip("the container is kept for this key, and no later run was given it")
	}
	return pass("the next run found no process, and nothing in %s", list(p.left))
}

// busy holds the slots only until the first refusal.
func busy(t *trial) finding {
	const mostSlots, hold = 16, 5 * time.Second
	slots := t.info.Concurrency
	if slots > mostSlots {
		return skip("taking all %d slots would not be harmless", slots)
	}
	if err := context.Cause(t.ctx); err != nil {
		return unmade(err)
	}
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	endings := make(chan error)
	for range slots + 1 {
		go func() {
			program := action("linger", hold.Seconds()) // in the default profile, whose slots Info counts
			program.MaxWait = time.Millisecond
			_, err := t.box.Run(ctx, program)
			endings <- err
		}()
	}
	var first error
	for range slots + 1 {
		if err := <-endings; err != nil && first == nil {
			first = err
			cancel()
		}
	}
	switch {
	case errors.Is(first, sandbox.ErrBusy):
		return pass("of %d runs at once, one was refused as busy", slots+1)
	case first != nil:
		return unmade(first)
	case len(t.engine) == 0:
		return skip("all %d runs were served, which several workers can do", slots+1)
	}
	return fail("all %d runs were served at once, with %d slots", slots+1, slots)
}
