package verify

import (
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits that no profile changes. They are stated here again, so that a change is noticed.
const (
	maxInodes    = 10000
	maxOpenFiles = 1024
)

// timeout lowers the limit, as a request may, so as not to wait for the profile's.
func timeout(t *trial) finding {
	greedy := action("linger", 0)
	greedy.Timeout = t.profile.Timeout + time.Millisecond
	_, err := t.run(greedy)
	if err == nil {
		return fail("a run was allowed more than the profile's %s", t.profile.Timeout)
	}
	if _, refused := errors.AsType[*sandbox.InputError](err); !refused {
		return unmade(err)
	}

	limit := min(t.profile.Timeout, 300*time.Millisecond)
	program := action("linger", (limit + 4*time.Second).Seconds()) // past the host's grace too
	program.Timeout = limit
	result, err := t.run(program)
	switch {
	case err != nil:
		return unmade(err)
	case result.Status != sandbox.StatusTimeout || !result.TimedOut:
		return fail("%s after %.1f s, with a limit of %s", ending(result), result.Duration.Seconds(), limit)
	}
	return pass("stopped after %.1f s of %.1f; more than %s is refused", result.Duration.Seconds(), limit.Seconds(), t.profile.Timeout)
}

func memory(t *trial) finding {
	amount := t.profile.Memory + 16*mib
	result, err := t.run(action("allocate", amount))
	switch {
	case err != nil:
		return unmade(err)
	case result.Status == sandbox.StatusOK:
		return fail("it held %s, with a limit of %s", sandbox.FormatSize(amount), sandbox.FormatSize(t.profile.Memory))
	case result.Status != sandbox.StatusMemoryLimit:
		return unmade(errProbe(result))
	}
	return pass("killed on its way to %s; the limit is %s", sandbox.FormatSize(amount), sandbox.FormatSize(t.profile.Memory))
}

func swap(t *trial) finding {
	return t.limits(func(c cgroup) bool { return c.Swap != nil && c.Memory != nil }, func(c cgroup, source string) finding {
		switch {
		case *c.Swap == 0:
			return pass("%s allows none", source)
		case *c.Memory < 0:
			return skip("there is no memory limit for swap to add to")
		case *c.Swap < 0:
			return fail("%s allows any amount", source)
		}
		return fail("%s allows %s", source, sandbox.FormatSize(int64(*c.Swap)))
	})
}

// cpu rests on the quota, since a busy host holds a program back just as well. The spin shows
// a quota that is set and not enforced.
func cpu(t *trial) finding {
	stated := t.profile.CPUs
	return t.limits(func(c cgroup) bool { return c.CPUs != nil }, func(c cgroup, source string) finding {
		switch {
		case *c.CPUs < 0:
			return fail("%s has no quota, in place of %g CPUs", source, stated)
		case *c.CPUs > stated+0.001:
			return fail("%s has a quota of %g CPUs, in place of %g", source, *c.CPUs, stated)
		case !t.info.SharedKernel: // gVisor counts the time for which it is held back as used
			return pass("%s has a quota of %g CPUs", source, *c.CPUs)
		}
		const seconds, period = 0.5, 0.1
		spinners := min(int(math.Floor(stated))+1, t.profile.Processes/2, 8)
		spent, err := decode[struct{ CPU, Clock float64 }](t.run(action("spin", spinners, seconds)))
		if err != nil {
			return unmade(err)
		}
		return passIf(spent.CPU <= stated*(spent.Clock+2*period),
			"%s has a quota of %g CPUs, and it got %.2f", source, *c.CPUs, spent.CPU/spent.Clock)
	})
}

func processes(t *trial) finding {
	const mostThreads = 1024
	stated := t.profile.Processes
	if stated > mostThreads {
		return skip("starting %d threads would not be harmless", stated)
	}
	started, err := decode[ceiling](t.run(action("threads", stated)))
	switch {
	case err != nil:
		return unmade(err)
	case started.Refusal == "":
		return fail("it started %d more, with a limit of %d in all", started.Amount, stated)
	case started.Refusal != "EAGAIN":
		return skip("%s after %d more, which is not the limit's doing", started.Refusal, started.Amount)
	}
	return pass("EAGAIN after %d more; the limit is %d in all", started.Amount, stated)
}

func scratch(t *trial) finding {
	return given(t, func(s survey) fact[map[string]ceiling] { return s.Scratch }, func(folders map[string]ceiling) finding {
		var seen []string
		stated := t.scratchSizes()
		for _, folder := range slices.Backward(slices.Sorted(maps.Keys(stated))) {
			if folders[folder].Refusal != "ENOSPC" {
				return fail("%s is not held to %s", folder, sandbox.FormatSize(stated[folder]))
			}
			seen = append(seen, sandbox.FormatSize(folders[folder].Amount))
		}
		return pass("ENOSPC past %s", list(seen))
	})
}

func inodes(t *trial) finding {
	if !t.info.SharedKernel {
		return skip("gVisor has no such limit; its files count as memory")
	}
	folders, err := decode[map[string]ceiling](t.run(action("inodes", maxInodes, "/work", "/tmp")))
	if err != nil {
		return unmade(err)
	}
	for _, folder := range []string{"/work", "/tmp"} {
		if made := folders[folder]; made.Refusal == "" {
			return fail("it made %d files in %s", made.Amount, folder)
		} else if made.Refusal != "ENOSPC" {
			return skip("%s in %s, which is not the limit's doing", made.Refusal, folder)
		}
	}
	return pass("ENOSPC before %d, in /work and in /tmp", maxInodes)
}

func openFiles(t *trial) finding {
	return given(t, func(s survey) fact[int64] { return s.OpenFiles }, func(limit int64) finding { return hardLimit(limit, maxOpenFiles) })
}

func coreDumps(t *trial) finding {
	return given(t, func(s survey) fact[int64] { return s.CoreSize }, func(limit int64) finding { return hardLimit(limit, 0) })
}

func hardLimit(limit, most int64) finding {
	switch {
	case limit < 0:
		return fail("there is none, in place of %d", most)
	case limit > most:
		return fail("it is %d, in place of %d", limit, most)
	}
	return pass("it is %d", limit)
}

// flood prints those parts of the cap to each stream.
func flood(stdout, stderr float64) func(*trial) finding {
	return func(t *trial) finding {
		limit := t.profile.Output
		part := func(share float64) int64 { return int64(math.Ceil(share * float64(limit))) }
		result, err := t.run(action("flood", part(stdout), part(stderr)))
		kept := int64(len(result.Stdout) + len(result.Stderr))
		switch {
		case err != nil:
			return unmade(err)
		case result.Status != sandbox.StatusOutputLimit || !result.OutputLimited || kept != limit:
			return fail("status %s with %s kept; the cap is %s", result.Status, sandbox.FormatSize(kept), sandbox.FormatSize(limit))
		}
		return pass("stopped, with %s kept", sandbox.FormatSize(kept))
	}
}
