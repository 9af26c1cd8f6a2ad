package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blast-radius-zero/brz/sandbox"
)

const reused = "this key's runs share containers (BRZ_REUSE_KEYS); check with another key"

// echoRun is an ordinary run, waited for until its container is gone.
type echoRun struct {
	sandbox.Result
	want string
}

func (v *verifier) runEcho() (echoRun, error) {
	program := action("echo", v.profile.Files)
	program.Stdin, program.SkipCleanupWait = rand.Text(), false
	want := []byte(program.Stdin)
	slices.Reverse(want)
	result, err := v.run(program)
	return echoRun{result, string(want) + "\n"}, err
}

func normalRun(_ *verifier, run echoRun) finding {
	if run.Status != sandbox.StatusOK || run.ExitCode != 0 || run.Stdout != run.want {
		return fail("%.60q in place of %q; %s", run.Stdout, run.want, describeEnd(run.Result))
	}
	return pass("the right answer, exit code 0")
}

func returnedFiles(v *verifier, run echoRun) finding {
	if run.Status != sandbox.StatusOK {
		return inconclusive(errProbe(run.Result))
	}
	var names []string
	for _, file := range run.Files {
		names = append(names, file.Name)
	}
	if !slices.Equal(names, []string{"small"}) {
		return fail("of small, link and large (over %s), these came back: %s", sandbox.FormatSize(v.profile.Files), list(names))
	}
	return pass("neither came back, and a small file did")
}

func cleanup(v *verifier, run echoRun) finding {
	switch {
	case run.Cleanup == sandbox.CleanupUnchecked:
		return skip(reused)
	case run.Cleanup != sandbox.CleanupConfirmed:
		return fail("the engine did not confirm that %s is gone", run.Container)
	}
	if len(v.engine.CLI) > 0 {
		if exists, err := v.engine.Exists(v.ctx, run.Container); err != nil {
			return inconclusive(err)
		} else if exists {
			return fail("%s was reported gone, and the engine still lists it", run.Container)
		}
	}
	return pass("the engine answered that %s does not exist", run.Container)
}

func exception(v *verifier) finding {
	message := rand.Text()
	result, err := v.run(action("throw", message))
	switch {
	case err != nil:
		return inconclusive(err)
	case result.Status != sandbox.StatusError || result.ExitCode != 1 || !strings.HasSuffix(result.Stderr, "ValueError: "+message+"\n"):
		return fail("exit code %d, %s", result.ExitCode, describeEnd(result))
	}
	return pass("status error, exit code 1, the traceback")
}

// runPair is a run that leaves files and a process behind, and a later one that looks for them.
type runPair struct {
	first, second sandbox.Result
	left, found   []string
}

// missed reports whether the first run's container lives on, and the second ran in another.
func (p runPair) missed() bool {
	return p.first.Cleanup == sandbox.CleanupUnchecked && p.second.Container != p.first.Container
}

// runTwo takes all of the verifier's slots, so that no other check runs between the two. Where
// containers are reused, it looks in one after another until it is in the first run's.
func (v *verifier) runTwo() (p runPair, err error) {
	const maxLooks = 16 // more containers than one key usually has kept
	for range cap(v.slots) {
		v.slots <- struct{}{}
		defer func() { <-v.slots }()
	}
	name := "brz-verify-" + rand.Text()
	litter := action("litter", name)
	litter.SkipCleanupWait = false
	p.first, err = v.runWhenFree(litter)
	if p.left, err = decode[[]string](p.first, err); err != nil {
		return p, err
	}
	for range maxLooks {
		p.second, err = v.runWhenFree(action("find_litter", name))
		if p.found, err = decode[[]string](p.second, err); err != nil || len(p.found) > 0 || !p.missed() {
			break
		}
	}
	return p, err
}

func singleUse(_ *verifier, p runPair) finding {
	if p.first.Cleanup == sandbox.CleanupUnchecked {
		return skip(reused)
	}
	return passIf(p.first.Container != p.second.Container, "%s, then %s", p.first.Container, p.second.Container)
}

func state(_ *verifier, p runPair) finding {
	switch {
	case len(p.found) > 0:
		return fail("the next run found %s", list(p.found))
	case p.missed():
		return skip("the container is kept for this key, and no later run was given it")
	}
	return pass("the next run found no process, and nothing in %s", list(p.left))
}

// busy holds the slots only until the first refusal.
func busy(v *verifier) finding {
	const maxSlots, hold = 16, 5 * time.Second // long enough for every run to start while the first is still running
	slots := v.info.Concurrency
	if slots > maxSlots {
		return skip("taking all %d slots would not be harmless", slots)
	}
	if err := context.Cause(v.ctx); err != nil {
		return inconclusive(err)
	}
	runs, ctx := errgroup.WithContext(v.ctx)
	for range slots + 1 {
		runs.Go(func() error {
			program := action("linger", hold.Seconds()) // in the default profile, whose slots Info counts
			program.MaxWait = time.Millisecond
			_, err := v.box.Run(ctx, program)
			return err
		})
	}
	switch err := runs.Wait(); {
	case errors.Is(err, sandbox.ErrBusy):
		return pass("of %d runs at once, one was refused as busy", slots+1)
	case err != nil:
		return inconclusive(err)
	case len(v.engine.CLI) == 0:
		return skip("all %d runs were served, which several workers can do", slots+1)
	}
	return fail("all %d runs were served at once, with %d slots", slots+1, slots)
}
