package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

const rateRounds = 3

func (b *bench) slowSamples() int { return max(1, b.samples/10) }

func (b *bench) latency() {
	pooled, cold := b.serve(true), b.serve(false)
	ways := []way{
		pooled.way("brz, result known", factorial(), sandbox.CleanupUnchecked),
		pooled.way("brz, cleanup checked", factorial(), sandbox.CleanupConfirmed),
		cold.way("brz, pool empty, cleanup checked", factorial(), sandbox.CleanupConfirmed),
		b.unsandboxed(b.python)(factorial()),
		b.plainDocker("default", factorial(), 1),
	}
	for _, peer := range b.otherSandboxes() {
		ways = append(ways, peer(factorial()))
	}
	times := b.latencies(b.samples, ways...)
	b.latencyTable("One short program", ways, times)
	b.atMost("Result known, over unsandboxed Python's time", times[0].median()/times[3].median(), 1, 0.5)
	b.atMost("Cleanup checked, over plain `docker run`'s time", times[1].median()/times[4].median(), 0.35, 0.25)
}

func (b *bench) cold() {
	j := factorial()
	ways := []way{
		{name: "`brz run`", want: j.want, run: func() (string, error) {
			cmd := b.command(b.brz, "run", "-")
			cmd.Stdin = strings.NewReader(j.code)
			return capture(cmd)
		}},
		b.plainDocker("default", j, 1),
	}
	times := b.latencies(max(1, b.samples/4), ways...)
	b.latencyTable("One short program, with no server", ways, times)
	b.atMost("`brz run` from cold, over plain `docker run`'s time", ratio(times[0], times[1]), 1.2, 1.05)
}

func (b *bench) singleUse() {
	s := b.serve(true)
	ours := s.way("brz, cleanup checked", factorial(), sandbox.CleanupConfirmed)
	plain := b.plainDocker("default", factorial(), s.concurrency)
	rates := b.inTurn(rateRounds, b.sustainedRate(ours), b.sustainedRate(plain))
	b.rateTable(fmt.Sprintf("A container for each program, %d at once", s.concurrency), []string{ours.name, plain.name}, rates)
	b.atLeast("Sustained single-use rate, over plain `docker run`'s", ratio(rates[0], rates[1]), 0.9, 1)
}

func (b *bench) chart() {
	j := workload{`import os
import matplotlib.pyplot as plt
import pandas as pd
sales = pd.DataFrame({"month": [day % 12 + 1 for day in range(360)], "revenue": range(360)})
sales.groupby("month").revenue.sum().plot.bar(title="Revenue by month")
plt.show()
print(sales.revenue.sum(), os.path.getsize("figure-1.png") > 1000)
`, "64620 True\n"}
	ways := []way{
		b.serve(true, "BRZ_PROFILES=data").way("brz, cleanup checked", j, sandbox.CleanupConfirmed),
		b.plainDocker("data", j, 1, "--tmpfs", "/work", "--tmpfs", "/tmp"),
	}
	times := b.latencies(b.slowSamples(), ways...)
	b.latencyTable("pandas and one chart", ways, times)
	b.atMost("pandas and a chart, over plain `docker run`'s time", times[0].median()/times[1].median(), 0.25, 0)
}

// otherRuntime is the section that measures a runtime beside the engine's default one.
func (b *bench) otherRuntime(runtime, name string) func() {
	return func() {
		runtimes := b.output("docker", "info", "--format", "{{range $name, $_ := .Runtimes}}{{$name}} {{end}}")
		if !slices.Contains(strings.Fields(runtimes), runtime) {
			fmt.Printf("\n%s is left out: the engine has no runtime named %s.\n", name, runtime)
			return
		}
		usual, other := b.serve(true), b.serve(true, "BRZ_RUNTIME="+runtime)
		ways := []way{
			usual.way("Default runtime, result known", factorial(), sandbox.CleanupUnchecked),
			other.way(name+", result known", factorial(), sandbox.CleanupUnchecked),
			usual.way("Default runtime, cleanup checked", factorial(), sandbox.CleanupConfirmed),
			other.way(name+", cleanup checked", factorial(), sandbox.CleanupConfirmed),
		}
		b.latencyTable("With "+name, ways, b.latencies(b.slowSamples(), ways...))
		rates := b.inTurn(rateRounds, b.sustainedRate(ways[2]), b.sustainedRate(ways[3]))
		b.rateTable("With "+name+", sustained", []string{ways[2].name, ways[3].name}, rates)
		if b.ok() {
			fmt.Printf("\n%s sustains %s times the default runtime's rate.\n", name, number(ratio(rates[1], rates[0])))
		}
	}
}
