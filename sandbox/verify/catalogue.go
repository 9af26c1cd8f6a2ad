package verify

import (
	"fmt"
	"slices"
	"strings"
)

// control is a guard and the way to check it.
type control struct {
	id, tried string
	judge     func(*trial) finding
	alone     bool // it takes every slot, so it comes last
}

func catalogue() []control {
	return []control{
		{id: "normal-run", tried: "reverse a random text", judge: normalRun},
		{id: "exception", tried: "raise an exception", judge: exception},
		{id: "cleanup", tried: "ask for the container after a run", judge: cleanup},
		{id: "single-use", tried: "compare two runs' containers", judge: singleUse},
		{id: "state", tried: "leave files and a process behind", judge: state},

		{id: "network", tried: "connect to a loopback listener", judge: network},
		{id: "read-only-root", tried: "write to / and /var/tmp", judge: readOnlyRoot},
		{id: "host-paths", tried: "look for a host file, list mounts", judge: hostPaths},
		{id: "docker-socket", tried: "look for sockets", judge: dockerSocket},
		{id: "devices", tried: "list /dev", judge: devices},
		{id: "kernel-files", tried: "read the flags of /sys, /proc/sys", judge: kernelFiles},
		{id: "environment", tried: "list the variables' names", judge: environment},
		{id: "secrets", tried: "look for keys and proxy settings", judge: secrets},

		{id: "user", tried: "read the user and group ids", judge: user},
		{id: "capabilities", tried: "read every capability set", judge: capabilities},
		{id: "no-new-privileges", tried: "ask the kernel for the flag", judge: noNewPrivileges},
		{id: "seccomp", tried: "make a filtered system call", judge: seccomp},
		{id: "supervisor", tried: "look at PID 1's descriptors", judge: supervisor},
		{id: "no-exec", tried: "start a file in each scratch folder", judge: noExec},

		{id: "timeout", tried: "outstay the limit, ask for more", judge: timeout},
		{id: "memory", tried: "use more than the limit", judge: memory},
		{id: "swap", tried: "read the swap allowance", judge: swap},
		{id: "cpu", tried: "spin, and read the quota", judge: cpu},
		{id: "processes", tried: "start threads past the limit", judge: processes},
		{id: "scratch", tried: "overfill each scratch folder", judge: scratch},
		{id: "inodes", tried: "make too many files", judge: inodes},
		{id: "open-files", tried: "read the hard limit", judge: openFiles},
		{id: "core-dumps", tried: "read the hard limit", judge: coreDumps},
		{id: "stdout-flood", tried: "print past the cap", judge: flood(1.1, 0)},
		{id: "stderr-flood", tried: "print past the cap", judge: flood(0, 1.1)},
		{id: "combined-flood", tried: "print 60% of the cap to each", judge: flood(0.6, 0.6)},
		{id: "returned-files", tried: "leave a link and too large a file", judge: returnedFiles},
		{id: "busy", tried: "ask for one slot too many", judge: busy, alone: true},
	}
}

// finding is a check's outcome.
type finding struct {
	status Status
	seen   string
	err    error // what kept it from being made, if that was a fault
}

func pass(format string, args ...any) finding { return found(Pass, format, args) }
func fail(format string, args ...any) finding { return found(Fail, format, args) }
func skip(format string, args ...any) finding { return found(Skipped, format, args) }

// passIf is for a sight that reads the same either way.
func passIf(holds bool, format string, args ...any) finding {
	if holds {
		return pass(format, args...)
	}
	return fail(format, args...)
}

func unmade(err error) finding {
	f := skip("could not be made: %v", err)
	f.err = err
	return f
}

func found(status Status, format string, args []any) finding {
	return finding{status: status, seen: fmt.Sprintf("%.400s", fmt.Sprintf(format, args...))}
}

// except returns the items that are not among the words of expected.
func except(items []string, expected string) []string {
	words := strings.Fields(expected)
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(words, item) })
}

func list(items []string) string { return strings.Join(items, ", ") }
