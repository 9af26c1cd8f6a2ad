package main

import (
	"fmt"
	"sync/atomic"
)

// workload is a program and its right [outcome].
type workload struct{ code, want string }

// outcome is what is checked of a run: its standard output, and its exit code if that is not 0.
func outcome(stdout string, exitCode int) string {
	if exitCode == 0 {
		return stdout
	}
	return fmt.Sprintf("%s[exit code %d]", stdout, exitCode)
}

func factorial() workload { return workload{"import math\nprint(math.factorial(5))\n", "120\n"} }

// kind is one of the kinds of program that evaluators run.
type kind struct {
	name string
	workload
}

func kinds() []kind {
	const solution = "def add(a, b):\n    return a + b\n\nprint(add(2, 3))\n"
	return []kind{
		{"Prints and ends", factorial()},
		{"Ends by `sys.exit(0)`", workload{"import sys\n\n" + solution + "sys.exit(0)\n", "5\n"}},
		{"Imports dataclasses, fractions and statistics", workload{`import statistics
from dataclasses import dataclass
from fractions import Fraction

@dataclass
class Share:
    part: Fraction

print(statistics.mean(share.part for share in [Share(Fraction(1, 2)), Share(Fraction(1, 3))]))
`, "5/12\n"}},
		{"One `unittest` case", workload{"import unittest\n\n" + solution + `
class Test(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)

unittest.main()
`, "5\n"}},
		{"A failed `assert`", workload{solution + "assert add(1, 2) == 4\n", outcome("5\n", 1)}},
	}
}

func mix() (programs []workload) {
	for _, kind := range kinds() {
		programs = append(programs, kind.workload)
	}
	return programs
}

// runner is something that can run any workload.
type runner func(workload) way

// inRotation is the way that runs each of the programs in turn.
func (b *bench) inRotation(run runner, programs ...workload) way {
	var ways []way
	for _, program := range programs {
		ways = append(ways, run(program))
	}
	var turn atomic.Int64
	all := ways[0]
	all.want, all.run = "", func() (string, error) {
		b.once(ways[turn.Add(1)%int64(len(ways))])
		return "", nil
	}
	return all
}
