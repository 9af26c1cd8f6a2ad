package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// short returns enough short programs for the next ones to go in groups.
func short() []sandbox.Program { return slices.Repeat([]sandbox.Program{{Code: "pass"}}, 60) }

var _ = Describe("A batch whose short programs go in groups", func() {
	It("gives each its own input and its own result, whatever the others do", func() {
		const isClean = "import os; assert os.listdir('/tmp') == [] and os.nice(0) == 0\n"
		kinds := []func(text string) (sandbox.Program, OmegaMatcher){
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "raise KeyError(int(input()))", Stdin: text}, HaveField("Exception.Message", text)
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "import sys; open('/tmp/left', 'w'); sys.exit(sys.argv[1])", Args: []string{text}},
					And(HaveField("Stderr", text+"\n"), HaveField("Completed", false), HaveField("Exception", BeNil()))
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "import os; os.rename('in', 'out')", Files: []sandbox.File{file("in", text)}},
					HaveField("Files", []sandbox.File{file("out", text)})
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "print(input()[-60000:])", Stdin: strings.Repeat("x", 100_000) + text}, HaveField("Stdout", HaveSuffix(text+"\n"))
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "while True: print(" + text + ")"}, And(HaveField("Status", sandbox.StatusOutputLimit), HaveField("Stdout", HavePrefix(text+"\n")))
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "import os; os.setpriority(os.PRIO_PROCESS, 1, 5); print(" + text + ")"}, HaveField("Stdout", text+"\n")
			},
			func(text string) (sandbox.Program, OmegaMatcher) {
				return sandbox.Program{Code: "print(len(b'm' * (140 << 20)) and " + text + ")", Profile: "judge"}, HaveField("Stdout", text+"\n")
			},
		}
		random := rand.New(rand.NewPCG(1, 2))
		var programs []sandbox.Program
		var expected []OmegaMatcher
		for i := range 500 {
			text := strconv.Itoa(i)
			program, matcher := sandbox.Program{Code: isClean + "print(input())", Stdin: text}, And(HaveField("Stdout", text+"\n"), HaveField("Completed", true))
			if i%20 == 19 {
				program, matcher = kinds[i/20%len(kinds)](text)
			} else if random.IntN(10) == 0 {
				program, matcher = kinds[random.IntN(2)](text)
			}
			programs, expected = append(programs, program), append(expected, matcher)
		}
		Expect(runAll(newBox(sandbox.Config{Concurrency: 2}), programs...)).To(HaveExactElements(expected))
	})

	It("runs long ones side by side, though they come in a row", func() {
		long := sandbox.Program{Code: "import time; print(time.time()); time.sleep(4); print(time.time())"}
		results := runAll(newBox(sandbox.Config{Concurrency: 2, Profiles: patient()}), append(short(), long, long)...)
		var began, ended [2]float64
		for i, result := range results[len(results)-2:] {
			Expect(fmt.Sscan(result.Stdout, &began[i], &ended[i])).To(Equal(2))
		}
		Expect(slices.Max(began[:])).To(BeNumerically("<", slices.Min(ended[:])))
	})

	It("starts them in their order, also after a group was cut short", func() {
		programs := slices.Repeat([]sandbox.Program{{Code: "import time; print(time.monotonic_ns())"}}, 120)
		for i := 40; i < len(programs); i += 1 + i%3 {
			programs[i].Code += "; open('out', 'w').write('x')"
		}
		var starts []int64
		for _, result := range runAll(newBox(sandbox.Config{Concurrency: 1}), programs...) {
			start, err := strconv.ParseInt(strings.TrimSpace(result.Stdout), 10, 64)
			Expect(err).NotTo(HaveOccurred())
			starts = append(starts, start)
		}
		Expect(starts).To(Equal(slices.Sorted(slices.Values(starts))))
	})

	It("does not wait for a program that is written only once the last outcome is known", func() {
		known := make(chan string, 1)
		known <- "0"
		programs := func(yield func(sandbox.Program) bool) {
			for range 30 {
				if !yield(sandbox.Program{Code: "print(1 + " + <-known + ", end='')"}) {
					return
				}
			}
		}
		for outcome, err := range newBox(sandbox.Config{}).Batch(ctx, programs) {
			Expect(err).NotTo(HaveOccurred())
			known <- outcome.Stdout
		}
		Expect(known).To(Receive(Equal("30")))
	})

	It("starts no more while large outcomes wait for the reader, and then loses none", func() {
		var started atomic.Int64
		large := sandbox.Program{Code: "open('out', 'wb').write(bytes(12 << 20))"}
		programs, outcomes := append(short(), slices.Repeat([]sandbox.Program{large}, 20)...), 0
		counting := sandbox.WithOnStart(ctx, func() { started.Add(1) })
		for outcome, err := range newBox(sandbox.Config{Concurrency: 2}).Batch(counting, slices.Values(programs)) {
			Expect([]error{err, outcome.Err}).To(HaveEach(Succeed()))
			if outcomes++; outcomes == 1 {
				Eventually(started.Load).Should(BeNumerically(">=", len(short())+3))
				Consistently(started.Load, "3s").Should(BeNumerically("<=", len(short())+6))
			}
		}
		Expect(outcomes).To(Equal(len(programs)))
	})
})
