package verify

import (
	"maps"
	"slices"
	"strings"
)

const nobody = 65534

func user(t *trial) finding {
	return given(t, func(s survey) fact[[]int64] { return s.User }, func(ids []int64) finding {
		slices.Sort(ids)
		if ids = slices.Compact(ids); !slices.Equal(ids, []int64{nobody}) {
			return fail("it has the ids %v, not %d alone", ids, nobody)
		}
		return pass("all are %d (nobody)", nobody)
	})
}

// capabilities needs the bounding set: a user other than root has no effective ones anyway.
func capabilities(t *trial) finding {
	return given(t, func(s survey) fact[map[string]string] { return s.Capabilities }, func(sets map[string]string) finding {
		var held []string
		for _, name := range slices.Sorted(maps.Keys(sets)) {
			if bits := strings.TrimLeft(sets[name], "0"); bits != "" {
				held = append(held, name+" is 0x"+bits)
			}
		}
		switch {
		case len(held) > 0:
			return fail("%s", list(held))
		case sets["CapBnd"] == "":
			return skip("the bounding set does not show")
		}
		return pass("all are empty, the bounding set too")
	})
}

func noNewPrivileges(t *trial) finding {
	return given(t, func(s survey) fact[int] { return s.NoNewPrivileges }, func(flag int) finding {
		if flag == 1 && !t.info.SharedKernel { // gVisor reports it set, whatever it was asked
			record, err := t.settings()
			switch {
			case err != nil:
				return unmade(err)
			case record == nil:
				return skip("gVisor always reports it set; %s", askTheEngine)
			case !slices.Contains(record.SecurityOpt, "no-new-privileges"):
				return fail("gVisor always reports it set, but the engine was not asked for it")
			}
		}
		return passIf(flag == 1, "no_new_privs is %d", flag)
	})
}

func seccomp(t *trial) finding {
	if !t.info.SharedKernel {
		return skip("gVisor serves the calls itself, and its own filter does not show inside")
	}
	const filtering = 2
	return given(t, func(s survey) fact[filter] { return s.Seccomp }, func(f filter) finding {
		switch {
		case f.Mode != filtering:
			return fail("there is no filter")
		case !f.Refused:
			return fail("the filter allows personality(ADDR_NO_RANDOMIZE), which the default one refuses")
		}
		return pass("a filter is on, and refused it")
	})
}

func supervisor(t *trial) finding {
	return given(t, func(s survey) fact[string] { return s.Supervisor }, func(refusal string) finding {
		switch {
		case refusal == "EACCES" || refusal == "EPERM":
			return pass("%s", refusal)
		case refusal != "":
			return skip("%s, which is no refusal", refusal)
		case !t.info.SharedKernel:
			return skip("gVisor leaves them open, so it never reuses a container")
		}
		return fail("it can see them")
	})
}

func noExec(t *trial) finding {
	return given(t, func(s survey) fact[map[string]string] { return s.Execute }, func(refusals map[string]string) finding {
		for _, folder := range slices.Sorted(maps.Keys(t.scratchSizes())) {
			if refusals[folder] != "EACCES" {
				return fail("%s lets a file be started", folder)
			}
		}
		return pass("EACCES in each")
	})
}
