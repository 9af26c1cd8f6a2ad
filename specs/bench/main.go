// Bench measures brz beside its peers in one run, and prints Markdown tables.
// `make bench` runs it, and docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one run. Its first failure ends its context, and with that every measurement.
type bench struct {
	ctx  context.Context
	fail context.CancelCauseFunc

	brz, python, peerPython, goJudge string
	samples, runs                    int
	window                           time.Duration

	folder   string
	cleanups []func()
	targets  [][]string
}

type section struct {
	name    string
	measure func()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := &bench{}
	b.ctx, b.fail = context.WithCancelCause(ctx)
	b.run()
	err := context.Cause(b.ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run() {
	sections := []section{
		{"latency", b.latency}, {"cold", b.cold}, {"single", b.singleUse}, {"gate", b.gate},
		{"batch", b.batches}, {"kinds", b.eachKind}, {"job", b.job}, {"memory", b.memory},
		{"session", b.session}, {"chart", b.chart}, {"tools", b.tools}, {"scale", b.scale},
		{"gvisor", b.otherRuntime("runsc", "gVisor")}, {"crun", b.otherRuntime("crun", "crun")},
	}
	var names []string
	for _, section := range sections {
		names = append(names, section.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the sections to run")
	flag.StringVar(&b.brz, "brz", "bin/brz", "the binary to measure")
	flag.StringVar(&b.python, "python", "", "the unsandboxed interpreter (default: the quicker of /usr/bin/python3 and the one on PATH)")
	flag.StringVar(&b.peerPython, "peer-python", "", "a Python that has llm-sandbox; empty leaves that peer out")
	flag.StringVar(&b.goJudge, "go-judge", "", "the URL of a running go-judge; empty leaves that peer out")
	flag.IntVar(&b.samples, "samples", 100, "the samples of each latency; a tenth as many for the slow ones")
	flag.IntVar(&b.runs, "runs", 1000, "the programs in a batch")
	flag.DurationVar(&b.window, "window", 3*time.Second, "how long each of the three rounds of a rate lasts; five times that for single use")
	flag.Parse()

	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			b.fail(fmt.Errorf("-only: there is no section %q; choose from %s", name, strings.Join(names, ",")))
		}
	}
	if b.samples < 1 || b.runs < 1 || b.window <= 0 {
		b.fail(errors.New("-samples, -runs and -window must be above 0"))
	}
	var err error
	b.folder, err = os.MkdirTemp("", "brz-bench-")
	b.check(err)
	defer os.RemoveAll(b.folder)

	b.describeHost()
	for _, section := range sections {
		if b.ok() && slices.Contains(chosen, section.name) {
			section.measure()
			for _, cleanup := range slices.Backward(b.cleanups) {
				cleanup()
			}
			b.cleanups = nil
		}
	}
	b.table("Targets", []string{"Figure", "Measured", "Must reach", "Aim for", "Verdict"}, b.targets)
}

func (b *bench) ok() bool { return b.ctx.Err() == nil }

func (b *bench) check(err error) {
	if err != nil {
		b.fail(err)
	}
}

// afterSection registers what to undo when the section ends.
func (b *bench) afterSection(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) describeHost() {
	if b.python == "" {
		b.python = b.quickestPython()
	}
	engine := b.output("docker", "info", "--format", "Docker {{.ServerVersion}} with {{.DefaultRuntime}}, cgroup v{{.CgroupVersion}}, kernel {{.KernelVersion}}")
	inside := b.output("docker", "run", "--rm", "--pull", "never", "--network", "none", "brz-default", "python3", "--version")
	outside := b.output(b.python, "--version")
	load, _ := os.ReadFile("/proc/loadavg")
	if b.ok() {
		fmt.Printf("%d cores (%s), load %.4s; %s.\n%s in the image; unsandboxed, %s (%s).\n",
			runtime.NumCPU(), runtime.GOARCH, load, engine, inside, outside, b.python)
	}
}
