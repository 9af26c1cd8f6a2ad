// Cpython runs modules of CPython's test suite in the sandbox and under plain `python3 -u main.py`
// with the same image and limits, and compares each test's outcome. Its arguments, if any, name the
// modules: `make cpython ARGS="json os"`.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Those that lean on what a fork could change: the process, its streams, its imports and its end.
const defaultModules = `atexit builtin cmd_line_script code_module codecs context exceptions faulthandler fcntl
	file fileinput fileio finalization fork1 gc getpass glob hash json locale logging mmap module os pathlib pickle
	pkgutil posix pty random re resource runpy select shutil site sys sysconfig tempfile thread threading_local time
	traceback typing utf8_mode wait4 warnings weakref zoneinfo`

// explanation says why a test may differ. docs/python.md lists the same differences for users.
func explanation(test string) string {
	return map[string]string{
		"test.test_os.CPUCountTests.test_process_cpu_count_affinity": "the CPU count is the profile's quota, whatever the affinity",
	}[test]
}

func main() {
	modules := os.Args[1:]
	if len(modules) == 0 {
		modules = strings.Fields(defaultModules)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := compareAll(ctx, modules)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cpython:", err)
		os.Exit(1)
	}
}

func compareAll(ctx context.Context, modules []string) (err error) {
	both, err := newRunners(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, both.box.Close()) }()

	var tests, passes, explained, unexplained int
	for _, module := range modules {
		plain, boxed, different, err := compare(ctx, both, module)
		if err != nil {
			return fmt.Errorf("test_%s: %w", module, err)
		}
		fmt.Printf("test_%-18s %5d tests: %5d pass in plain Python, %5d in the sandbox\n", module, len(plain), plain.passes(), boxed.passes())
		tests, passes = tests+len(plain), passes+plain.passes()
		for _, test := range different {
			fmt.Printf("  %s: plain %q, sandbox %q\n", test, plain[test].Verdict, boxed[test].Verdict)
			if why := explanation(test); why != "" {
				explained++
				fmt.Println("    on purpose:", why)
			} else {
				unexplained++
				fmt.Println("    " + strings.ReplaceAll(strings.TrimSpace(plain[test].Detail+boxed[test].Detail), "\n", "\n    "))
			}
		}
	}
	fmt.Printf("%d modules, %d tests, %d passing in plain Python; %d differ on purpose, %d otherwise\n",
		len(modules), tests, passes, explained, unexplained)
	if unexplained > 0 {
		return errors.New("the sandbox differs from plain Python")
	}
	return nil
}

// compare returns the tests that differ twice running, since some depend on timing.
func compare(ctx context.Context, both runners, module string) (plain, boxed outcomes, different []string, err error) {
	for attempt := range 2 {
		if plain, err = both.plain(ctx, module); err != nil {
			return nil, nil, nil, fmt.Errorf("in plain Python: %w", err)
		}
		if plain.passes() == 0 {
			return nil, nil, nil, fmt.Errorf("no test passes in plain Python, so there is nothing to compare: %v", plain)
		}
		if boxed, err = both.sandboxed(ctx, module); err != nil {
			return nil, nil, nil, fmt.Errorf("in the sandbox: %w", err)
		}
		if attempt == 0 {
			all := maps.Clone(plain)
			maps.Copy(all, boxed)
			different = slices.Sorted(maps.Keys(all))
		}
		different = slices.DeleteFunc(different, func(test string) bool { return plain[test].Verdict == boxed[test].Verdict })
		if !slices.ContainsFunc(different, func(test string) bool { return explanation(test) == "" }) {
			break
		}
	}
	return plain, boxed, different, nil
}
