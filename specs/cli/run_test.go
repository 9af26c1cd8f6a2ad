package cli_test

import (
	"bufio"
	"os"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const sleeper = "import time\nprint('started')\ntime.sleep(25)"

var _ = Describe("brz run", func() {
	It("passes on piped bytes, arguments, variables, both streams and the exit code, and adds nothing", func() {
		out := script(`
import os, sys
sys.stdout.buffer.write(sys.stdin.buffer.read())
print(sys.argv[1:], os.environ["A"], os.environ["MINE"], "OTHER" in os.environ, file=sys.stderr, end="")
sys.exit(7)`, "--env", "A=b=c,d", "-e", "MINE", "--", "--json", "x, y").
			Env("MINE=mine", "OTHER=1").Stdin("\xff\x00\x1b]0;x\r\n").Run()
		Expect(out).To(Equal(harness.Output{Stdout: "\xff\x00\x1b]0;x\r\n", Stderr: "['--json', 'x, y'] b=c,d mine False", Code: 7}))
	})

	DescribeTable("reads a script from standard input, as saved by",
		func(saved string) { Expect(harness.Brz("run", "-").Stdin(saved).Succeeds()).To(Equal("é\nb\n")) },
		Entry("Notepad", asNotepad("print('''é\nb''')\n")),
		Entry("PowerShell", asPowerShell("print('''é\nb''')\n")),
		Entry("an editor that follows a coding line", "# coding: cp1252\nprint('\xe9\\nb')"),
	)

	DescribeTable("says, on a line of its own, that a program was stopped by",
		func(code string, exit int, message string, flags ...string) {
			out := script("import sys\nsys.stderr.write('half')\n"+code, flags...).Run()
			Expect(out.Code).To(Equal(exit))
			Expect(out.Stderr).To(Equal("half\nbrz: the program " + message + "\n"))
		},
		Entry("the time limit", "import time; time.sleep(9)", 124, "was stopped at the time limit of 1.5s", "--timeout", "1.5"),
		Entry("the memory limit", "x = b'x' * (300 << 20)", 137, "was killed at the memory limit of 128 MiB"),
		Entry("--cpu-limit", "while True: pass", 124, "was stopped at the CPU limit of 300ms", "--cpu-limit", "300ms"),
		Entry("--memory-limit", "x = b'x' * (50 << 20)", 137, "was killed at the memory limit of 32 MiB", "--memory-limit", "32MiB"),
		Entry("the output limit", "while True: print('x' * 999)", 137, "was stopped at the output limit of 64 KiB"),
		Entry("a signal", "import os; os.kill(os.getpid(), 11)", 139, "was killed by SIGSEGV"),
	)

	It("adds a hint after the program's own error", func() {
		Expect(script("import pandas").Run().Stderr).To(MatchRegexp(`No module named 'pandas'\nbrz: hint: .*data.*\n$`))
	})

	It("prints only the result with --json, and keeps the exit code", func() {
		out := script("print('hi'); open('a.txt', 'w').write('x'); import pandas", "--json").Run()
		Expect(out.Code).To(Equal(1))
		Expect(out.Stderr).To(BeEmpty())
		result := harness.Body(out.Stdout)
		Expect(result.Field("stdout")).To(Equal("hi\n"))
		Expect(result.Field("stderr")).NotTo(ContainSubstring("profile"))
		Expect(result.Field("hint")).To(ContainSubstring("data"))
		Expect(result.Field("files.0.content")).To(Equal("x"))
		Expect(result.Field("cleanup_success")).To(BeTrue())
	})

	It("prints the Docker command with --dry-run, without calling Docker", func() {
		docker := harness.DockerWrapper("exit 1")
		Expect(script("", "--dry-run").Env("BRZ_DOCKER=" + docker).Succeeds()).To(HavePrefix(docker +
			" run --network none --read-only --cap-drop ALL --security-opt no-new-privileges --memory 128m --cpus 0.5 --pids-limit 64 "))
	})

	It("starts one container, and asks about no other profile's image", func() {
		calls := file("")
		script("pass").Env("BRZ_DOCKER=" + harness.DockerWrapper(`echo "$*" >> `+calls)).Succeeds()
		Expect(strings.Count("\n"+contentOf(calls), "\nrun ")).To(Equal(1))
		Expect(contentOf(calls)).To(And(ContainSubstring("brz-default"), Not(ContainSubstring("brz-data"))))
	})

	It("does not wait for a terminal's input, and lets only colours through to it", func() {
		shown := onTerminal(script(`import sys; print(repr(sys.stdin.read()), "\x1b[31mred\x1b]52;c;eA==\x07\x1b[2A")`)).Succeeds()
		Expect(shown).To(Equal("'' \x1b[31mred" + `\x1b]52;c;eA==\a\x1b[2A` + "\r\n\x1b[0m"))
	})

	Context("with a pipe for standard input that stays open", func() {
		var open *os.File
		BeforeEach(func() {
			reader, writer, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(reader.Close)
			DeferCleanup(writer.Close)
			open = reader
		})

		It("says what it waits for, and can be interrupted", func() {
			process := script("print(1)").StdinFrom(open).Start()
			Eventually(process.Err).Should(gbytes.Say("waiting for standard input to end.*--no-stdin"))
			Expect(process.Stop().Code).To(Equal(143))
		})

		It("does not wait with --no-stdin", func() {
			Expect(script("print(1)", "--no-stdin").StdinFrom(open).Succeeds()).To(Equal("1\n"))
		})
	})

	It("shows output as it is printed, and on Ctrl-C removes the container before it exits", func() {
		process := script(sleeper, "--profile", "judge").Start()
		Eventually(process.Out).Should(gbytes.Say("started"))
		Expect(process.Containers()).To(HaveLen(1))
		process.Signal(syscall.SIGINT)
		Expect(process.Wait()).To(Equal(harness.Output{Stdout: "started\n", Code: 130}))
		Expect(process.Containers()).To(BeEmpty())
	})

	It("stops quietly and removes the container when its reader closes the pipe", func() {
		command := script("import time\nwhile True:\n    print('line')\n    time.sleep(0.05)", "--profile", "judge").Cmd()
		var stderr strings.Builder
		command.Stderr = &stderr
		pipe, err := command.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(command.Start()).To(Succeed())
		Expect(bufio.NewReader(pipe).ReadString('\n')).To(Equal("line\n"))
		Expect(pipe.Close()).To(Succeed())
		Expect(command.Wait()).To(MatchError("exit status 141"))
		Expect(stderr.String()).To(BeEmpty())
		Expect(harness.Containers(command.Process.Pid)).To(BeEmpty())
	})

	DescribeTable("exits 125 and names the fix when given",
		func(phrase string, args ...string) {
			dir := folder("a.py", "", "main.py", "other", "big.py", strings.Repeat("#", 1<<20+1))
			expectFailure(harness.Brz(args...).In(dir).Run(), phrase)
		},
		Entry("no script", "name a script", "run"),
		Entry("a missing script", "missing.py: no such file", "run", "missing.py"),
		Entry("a script that is too large", "over the limit of 1 MiB", "run", "big.py"),
		Entry("an unknown flag", "--help", "run", "a.py", "--bogus"),
		Entry("an unknown profile", "choose one of: default, judge, data", "run", "a.py", "-p", "nope"),
		Entry("a timeout that is not a duration", "such as 500ms", "run", "a.py", "-t", "soon"),
		Entry("a timeout above the profile's", "limit of 10s", "run", "a.py", "-t", "11"),
		Entry("a variable that is not set", "NOT_SET=VALUE", "run", "a.py", "-e", "NOT_SET"),
		Entry("a second main.py", "rename it", "run", "a.py", "-f", "main.py"),
	)

	It("refuses endless standard input once it passes the limit", func() {
		zeros, err := os.Open("/dev/zero")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(zeros.Close)
		expectFailure(script("").StdinFrom(zeros).Run(), "standard input is over the limit of 8 MiB")
	})
})
