package verify

import (
	"maps"
	"slices"
	"strings"
)

const nobody = 65534

func user(_ *verifier, ids []int64) finding {
	slices.Sort(ids)
	if ids = slices.Compact(ids); !slices.Equal(ids, []int64{nobody}) {
		return fail("it has the ids %v, not %d alone", ids, nobody)
	}
	return pass("all are %d (nobody)", nobody)
}

// capabilities needs the bounding set: a user other than root has no effective ones anyway.
func capabilities(_ *verifier, sets map[string]string) finding {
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
}

func noNewPrivileges(v *verifier, flag int) finding {
	if flag == 1 && !v.info.SharedKernel { // gVisor reports it set, whatever it was asked
		record, err := v.hostConfig()
		switch {
		case err != nil:
			return inconclusive(err)
		case record == nil:
			return skip("gVisor always reports it set; %s", askTheEngine)
		case !slices.Contains(record.SecurityOpt, "no-new-privileges"):
			return fail("gVisor always reports it set, but the engine was not asked for it")
		}
	}
	return passIf(flag == 1, "no_new_privs is %d", flag)
}

func seccomp(_ *verifier, filter struct{ Enabled, Refused bool }) finding {
	switch {
	case !filter.Enabled:
		return fail("there is no filter")
	case !filter.Refused:
		return fail("the filter allows personality(ADDR_NO_RANDOMIZE), which the default one refuses")
	}
	return pass("a filter is on, and refused it")
}

func supervisor(v *verifier, refusal string) finding {
	switch {
	case refusal == "EACCES" || refusal == "EPERM":
		return pass("%s", refusal)
	case refusal != "":
		return skip("%s, which is no refusal", refusal)
	case !v.info.SharedKernel:
		return skip("gVisor leaves them open, so it never reuses a container")
	}
	return fail("it can see them")
}

func noExec(v *verifier, refusals map[string]string) finding {
	for _, folder := range slices.Sorted(maps.Keys(v.scratchSizes())) {
		if refusals[folder] != "EACCES" {
			return fail("%s lets a file be started", folder)
		}
	}
	return pass("EACCES in each")
}
