package verify

import (
	"fmt"
	"slices"
	"strings"
)

// control is a guard and the way to check it.
type control struct {
	id, tried    string
	judge        judge
	skipOnGVisor string // why the check says nothing there, if so
	alone        bool   // it takes every slot, so it comes last
}

type judge func(*verifier) finding

func catalogue() []control {
	return []control{
		{id: "normal-run", tried: "reverse a random text", judge: on(echo, normalRun)},
		{id: "exception", tried: "raise an exception", judge: exception},
		{id: "cleanup", tried: "ask for the container after a run", judge: on(echo, cleanup)},
		{id: "single-use", tried: "compare two runs' containers", judge: on(pair, singleUse)},
		{id: "state", tried: "leave files and a process behind", judge: on(pair, state)},

		{id: "network", tried: "connect to a loopback listener", judge: onFact("Network", network)},
		{id: "read-only-root", tried: "write to / and /var/tmp", judge: onFact("Mounts", readOnlyRoot)},
		{id: "host-paths", tried: "look for a host file, list mounts", judge: onFact("Mounts", hostPaths)},
		{id: "docker-socket", tried: "look for sockets", judge: onFact("Sockets", dockerSocket)},
		{id: "devices", tried: "list /dev", judge: onFact("Devices", devices)},
		{id: "kernel-files", tried: "read the flags of /sys, /proc/sys", judge: onFact("Mounts", kernelFiles),
			skipOnGVisor: "these are gVisor's own, not the host's"},
		{id: "environment", tried: "list the variables' names", judge: onFact("Environment", environment)},
		{id: "secrets", tried: "look for keys and proxy settings", judge: onFact("Environment", secrets)},
		{id: "tools", tried: "call a tool that is not declared", judge: undeclaredTool},

		{id: "user", tried: "read the user and group ids", judge: onFact("User", user)},
		{id: "capabilities", tried: "read every capability set", judge: onFact("Capabilities", capabilities)},
		{id: "no-new-privileges", tried: "ask the kernel for the flag", judge: onFact("NoNewPrivileges", noNewPrivileges)},
		{id: "seccomp", tried: "make a filtered system call", judge: onFact("Seccomp", seccomp),
			skipOnGVisor: "gVisor serves the calls itself, and its own filter does not show inside"},
		{id: "supervisor", tried: "look at PID 1's descriptors", judge: onFact("Supervisor", supervisor)},
		{id: "no-exec", tried: "start a file in each scratch folder", judge: onFact("Execute", noExec)},

		{id: "timeout", tried: "outstay the limit, ask for more", judge: timeout},
		{id: "memory", tried: "use more than the limit", judge: memory},
		{id: "swap", tried: "read the swap allowance", judge: onFact("Cgroup", swap)},
		{id: "cpu", tried: "spin, and read the quota", judge: onFact("Cgroup", cpu)},
		{id: "processes", tried: "start threads past the limit", judge: processes},
		{id: "scratch", tried: "overfill each scratch folder", judge: onFact("Scratch", scratch)},
		{id: "inodes", tried: "make too many files", judge: inodes,
			skipOnGVisor: "gVisor has no such limit; its files count as memory"},
		{id: "open-files", tried: "read the hard limit", judge: onFact("OpenFiles", hardLimit(maxOpenFiles))},
		{id: "core-dumps", tried: "read the limit and core_pattern", judge: onFact("CoreSize", coreDumps)},
		{id: "stdout-flood", tried: "print past the cap", judge: flood(1.1, 0)},
		{id: "stderr-flood", tried: "print past the cap", judge: flood(0, 1.1)},
		{id: "combined-flood", tried: "print 60% of the cap to each", judge: flood(0.6, 0.6)},
		{id: "returned-files", tried: "leave a link and too large a file", judge: on(echo, returnedFiles)},
		{id: "busy", tried: "ask for one slot too many", judge: busy, alone: true},
	}
}

// on judges what a shared probe found, unless the probe could not be run.
func on[T any](probe func(*verifier) (T, error), judge func(*verifier, T) finding) judge {
	return func(v *verifier) finding {
		answer, err := probe(v)
		if err != nil {
			return inconclusive(err)
		}
		return judge(v, answer)
	}
}

func onFact[T any](name string, judge func(*verifier, T) finding) judge {
	return on(func(v *verifier) (T, error) { return fact[T](v, name) }, judge)
}

func echo(v *verifier) (echoRun, error) { return v.echo() }
func pair(v *verifier) (runPair, error) { return v.pair() }

// finding is a check's outcome.
type finding struct {
	status Status
	seen   string
	err    error // what kept it from being made, if that was a fault
}

func pass(format string, args ...any) finding { return found(Pass, format, args) }
func fail(format string, args ...any) finding { return found(Fail, format, args) }
func skip(format string, args ...any) finding { return found(Skipped, format, args) }

// passIf is for a finding whose words are the same either way.
func passIf(holds bool, format string, args ...any) finding {
	if holds {
		return pass(format, args...)
	}
	return fail(format, args...)
}

func inconclusive(err error) finding {
	f := skip("could not be made: %v", err)
	f.err = err
	return f
}

func found(status Status, format string, args []any) finding {
	return finding{status: status, seen: fmt.Sprintf("%.400s", fmt.Sprintf(format, args...))}
}

// except returns the items that are not among the words of expected.
func except(items []string, expected string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return among(item, expected) })
}

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
func list(items []string) string    { return strings.Join(items, ", ") }
