package compat_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = forEachRelease("With today's gateway, the command line of the release", func(r release) {
	var (
		binary, dir string
		gateway     *harness.Server
		model       *harness.Model
	)
	BeforeAll(func() {
		harness.RequireImage("brz-default")
		binary, model = r.binary(), harness.NewModel()
		gateway = harness.Gateway(harness.Worker("BRZ_PROFILES=default,judge").URL, model.Env()...)
	})
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	// With no Docker of its own, it can succeed only through the gateway.
	brz := func(args ...string) harness.Command {
		return harness.Program(binary, args...).In(dir).Env(gateway.Env()...).Env("BRZ_DOCKER=false")
	}
	write := func(name, content string) {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}

	It("runs a script with its input, arguments and environment, and passes on its bytes and exit code", func() {
		write("script.py", "import os, sys\nsys.stdout.buffer.write(sys.stdin.buffer.read())\n"+
			"print(sys.argv[1], os.environ['NAME'], file=sys.stderr)\nsys.exit(4)")
		Expect(brz("run", "script.py", "--env", "NAME=value", "--", "argument").Stdin("\xff\x00").Run()).
			To(Equal(harness.Output{Stdout: "\xff\x00", Stderr: "argument value\n", Code: 4}))
	})

	It("sends files, and saves those that the script makes", func() {
		write("in.bin", "\xff\x01")
		brz("run", "-", "--file", "in.bin", "--out", "out").
			Stdin("open('é.bin', 'wb').write(open('in.bin', 'rb').read()[::-1]); open('a.txt', 'w').write('text')").Succeeds()
		Expect(os.ReadFile(filepath.Join(dir, "out", "é.bin"))).To(BeEquivalentTo("\x01\xff"))
		Expect(os.ReadFile(filepath.Join(dir, "out", "a.txt"))).To(BeEquivalentTo("text"))
	})

	It("exits 124 at the time limit, and prints the verdict with --json", func() {
		out := brz("run", "-", "--timeout", "200ms", "--json").Stdin("import time; time.sleep(5)").Run()
		Expect(out.Code).To(Equal(124), out.Stderr)
		Expect(harness.Body(out.Stdout)).To(have(object{"status": "timeout", "cleanup_success": true}))
	})

	It("prints the Docker command of a profile", func() {
		Expect(brz("run", "-", "--dry-run", "--profile", "judge").Succeeds()).To(MatchRegexp(`^docker run --network none .* --cpus 1 `))
	})

	It("asks for code, shows its repair, and follows up on the task", func() {
		write("n.txt", "5")
		model.Script(harness.Writes("1 / 0"), harness.Writes("import math; print(math.factorial(int(open('n.txt').read())))"))
		out := brz("ask", "--file", "n.txt", "--history", "thread.jsonl", "the first task").Run()
		Expect(out.Stdout).To(Equal("120\n"), out.Stderr)
		Expect(out.Stderr).To(MatchRegexp(`(?s)the code\n1 / 0\n.*attempt 1 of 3 failed.*the code\nimport math.*attempt 2 of 3 finished.* is gone`))

		model.Script(harness.Writes("print(720)"))
		Expect(brz("ask", "--history", "thread.jsonl", "the next task").Succeeds()).To(Equal("720\n"))
		Expect(model.Requests()).To(HaveExactElements(HaveField("Body", have(object{"messages": ContainElement(says("the first task"))}))))
	})

	It("runs a batch, and gives each line its verdict", func() {
		write("double.py", "print(int(input()) * 2)")
		write("runs.jsonl", `{"id": "right", "stdin": "21", "expected_stdout": "42"}
			{"id": "wrong", "stdin": "1", "expected_stdout": "42"}
			{"id": "slow", "code": "import time; time.sleep(5)", "timeout_ms": 200}`)
		Expect(strings.Split(strings.TrimSpace(brz("batch", "runs.jsonl", "--script", "double.py").Succeeds()), "\n")).To(HaveExactElements(
			have(object{"id": "right", "stdout": "42\n", "passed": true}),
			have(object{"id": "wrong", "stdout": "2\n", "passed": false}),
			have(object{"id": "slow", "status": "timeout"})))
	})

	It("serves MCP, and opens a session on the worker", func(ctx SpecContext) {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "spec"}, nil).Connect(ctx, &mcp.CommandTransport{Command: brz("mcp").Cmd()}, nil)
		Expect(err).NotTo(HaveOccurred())
		defer session.Close()
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "run_python", Arguments: object{"session": "new", "code": "6 * 7"}})
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Content).To(ContainElement(HaveField("Text", ContainSubstring("Value: 42"))))
	}, NodeTimeout(harness.Patience))

	It("verifies the gateway's keys and the worker's cleanup", func() {
		Expect(brz("verify", "--only", "auth-no-key,auth-wrong-key,cleanup").Succeeds()).To(ContainSubstring("3 passed"))
	})

	It("names the fix for a wrong key, and for a profile that is not on offer", func() {
		Expect(brz("run", "-").Stdin("1").Env("BRZ_API_KEY=wrong-key-0123456789").Run()).
			To(And(HaveField("Code", 125), HaveField("Stderr", ContainSubstring("BRZ_API_KEY"))))
		Expect(brz("run", "-", "--profile", "data").Stdin("1").Run()).
			To(And(HaveField("Code", 125), HaveField("Stderr", ContainSubstring("default, judge"))))
	})
})
