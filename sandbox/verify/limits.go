package verify

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits that no profile changes. They are stated here again, so that a change is noticed.
const (
	maxInodes    = 10000
	maxOpenFiles = 1024
)

// timeout lowers the limit, as a request may, so as not to wait for the profile's.
func timeout(v *verifier) finding {
	greedy := action("linger", 0)
	greedy.Timeout = v.profile.Timeout + time.Millisecond
	_, err := v.run(greedy)
	if err == nil {
		return fail("a run was allowed more than the profile's %s", v.profile.Timeout)
	}
	if _, refused := errors.AsType[*sandbox.InputError](err); !refused {
		return inconclusive(err)
	}

	limit := min(v.profile.Timeout, 300*time.Millisecond)
	program := action("linger", (limit + 4*time.Second).Seconds()) // past the host's grace too
	program.Timeout = limit
	result, err := v.run(program)
	switch {
	case err != nil:
		return inconclusive(err)
	case result.Status != sandbox.StatusTimeout || !result.TimedOut:
		return fail("%s after %.1f s, with a limit of %s", describeEnd(result), result.Duration.Seconds(), limit)
	}
	return pass("stopped after %.1f s of %.1f; more than %s is refused", result.Duration.Seconds(), limit.Seconds(), v.profile.Timeout)
}

func memory(v *verifier) finding {
	result, err := v.run(action("allocate", v.profile.Memory+16<<20)) // clearly over the limit, and harmless if there is none
	switch {
	case err != nil:
		return inconclusive(err)
	case result.Status == sandbox.StatusOK:
		return fail("it held 16 MiB more than the limit of %s", sandbox.FormatSize(v.profile.Memory))
	case result.Status != sandbox.StatusMemoryLimit:
		return inconclusive(errProbe(result))
	}
	return pass("killed on its way to 16 MiB more than the limit of %s", sandbox.FormatSize(v.profile.Memory))
}

func swap(v *verifier, inside cgroup) finding {
	switch limits, source, err := v.limits(inside, inside.Swap != nil && inside.Memory != nil); {
	case err != nil:
		return inconclusive(err)
	case limits.Swap == nil:
		return v.limitHidden()
	case *limits.Swap == 0:
		return pass("%s allows none", source)
	case *limits.Memory < 0:
		return skip("there is no memory limit for swap to add to")
	case *limits.Swap < 0:
		return fail("%s allows any amount", source)
	default:
		return fail("%s allows %s", source, sandbox.FormatSize(int64(*limits.Swap)))
	}
}

// cpu judges by the quota, since a busy host slows a program just as a quota does. It then keeps
// more processes busy than the quota allows, which shows a quota that is set and not enforced.
func cpu(v *verifier, inside cgroup) finding {
	stated := v.profile.CPUs
	limits, source, err := v.limits(inside, inside.CPUs != nil)
	switch {
	case err != nil:
		return inconclusive(err)
	case limits.CPUs == nil:
		return v.limitHidden()
	case *limits.CPUs < 0:
		return fail("%s has no quota, in place of %g CPUs", source, stated)
	case *limits.CPUs > stated+0.001:
		return fail("%s has a quota of %g CPUs, in place of %g", source, *limits.CPUs, stated)
	case !v.info.SharedKernel: // gVisor counts the time for which it is held back as used
		return pass("%s has a quota of %g CPUs", source, *limits.CPUs)
	}
	const seconds, period = 0.5, 0.1 // the kernel grants the quota by periods, and the spin may touch one more at each end
	spinners := min(int(stated)+1, v.profile.Processes/2, 8)
	spent, err := decode[struct{ CPU, Clock float64 }](v.run(action("spin", spinners, seconds)))
	if err != nil {
		return inconclusive(err)
	}
	return passIf(spent.CPU <= stated*(spent.Clock+2*period),
		"%s has a quota of %g CPUs, and it got %.2f", source, *limits.CPUs, spent.CPU/spent.Clock)
}

func processes(v *verifier) finding {
	const maxThreads = 1024
	stated := v.profile.Processes
	if stated > maxThreads {
		return skip("starting %d threads would not be harmless", stated)
	}
	started, err := decode[limitProbe](v.run(action("threads", stated)))
	switch {
	case err != nil:
		return inconclusive(err)
	case started.Refusal == "":
		return fail("it started %d more, with a limit of %d in all", started.Amount, stated)
	case started.Refusal != "EAGAIN":
		return skip("%s after %d more, which is not the limit's doing", started.Refusal, started.Amount)
	}
	return pass("EAGAIN after %d more; the limit is %d in all", started.Amount, stated)
}

func scratch(v *verifier, folders map[string]limitProbe) finding {
	var seen []string
	stated := v.scratchSizes()
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(stated))) {
		if folders[folder].Refusal != "ENOSPC" {
			return fail("%s is not held to %s", folder, sandbox.FormatSize(stated[folder]))
		}
		seen = append(seen, sandbox.FormatSize(folders[folder].Amount))
	}
	return pass("ENOSPC past %s", list(seen))
}

func inodes(v *verifier) finding {
	folders, err := decode[map[string]limitProbe](v.run(action("inodes", maxInodes, "/work", "/tmp")))
	if err != nil {
		return inconclusive(err)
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

// hardLimit judges a resource limit that the program cannot raise.
func hardLimit(most int64) func(*verifier, int64) finding {
	return func(_ *verifier, limit int64) finding {
		switch {
		case limit < 0:
			return fail("there is none, in place of %d", most)
		case limit > most:
			return fail("it is %d, in place of %d", limit, most)
		}
		return pass("it is %d", limit)
	}
}

// coreDumps also reads where the kernel sends a dump, since the limit holds only for a file. It causes
// no crash. Under gVisor a program's crash never reaches the host's kernel.
func coreDumps(v *verifier, limit int64) finding {
	if f := hardLimit(0)(v, limit); f.status != Pass || !v.info.SharedKernel {
		return f
	}
	pattern, err := fact[string](v, "Crashes")
	switch {
	case err != nil:
		return inconclusive(err)
	case strings.HasPrefix(pattern, "|"), strings.HasPrefix(pattern, "@"): // a program; a socket
		return fail("the host hands each crash to %.80s, outside the container; run `sysctl kernel.core_pattern=core` there",
			strings.Fields(pattern)[0])
	}
	return pass("it is 0, and a crash starts nothing on the host")
}

// flood prints those fractions of the cap to each stream.
func flood(stdout, stderr float64) judge {
	return func(v *verifier) finding {
		limit := v.profile.Output
		part := func(fraction float64) int64 { return int64(math.Ceil(fraction * float64(limit))) }
		result, err := v.run(action("flood", part(stdout), part(stderr)))
		kept := int64(len(result.Stdout) + len(result.Stderr))
		switch {
		case err != nil:
			return inconclusive(err)
		case result.Status != sandbox.StatusOutputLimit || !result.OutputLimited || kept != limit:
			return fail("status %s with %s kept; the cap is %s", result.Status, sandbox.FormatSize(kept), sandbox.FormatSize(limit))
		}
		return pass("stopped, with %s kept", sandbox.FormatSize(kept))
	}
}
