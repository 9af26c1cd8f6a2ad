package agents_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("brz mcp", func() {
	Describe("with the official client and no docker on its PATH", Ordered, ContinueOnFailure, func() {
		var client *mcpClient
		var input, out string
		BeforeAll(func() {
			dir := GinkgoT().TempDir()
			input, out = filepath.Join(dir, "notes.txt"), filepath.Join(dir, "out")
			Expect(os.WriteFile(input, []byte("first"), 0o600)).To(Succeed())
			client = connect(handshake, []string{"PATH=" + dir}, harness.Binary(), "mcp", "--file", input, "--out", out)
		})

		It("has its tools, and describes the real limits, the packages and the user's files", func() {
			Expect(client.tools()).To(And(HaveKey("close_session"), HaveKey("read_file"), HaveKeyWithValue("run_python",
				MatchRegexp(`(?s)"default".*10 seconds, 128 MiB.*"data".*pandas.*"notes.txt" \(5 bytes\)`))))
		})

		It("gives a run the user's files as they are now and the call's own files, and saves those that it makes", func() {
			Expect(os.WriteFile(input, []byte("second"), 0o600)).To(Succeed())
			Expect(client.run(object{
				"code":  "open('both.txt', 'w').write(open('notes.txt').read() + open('in/b.bin').read()); print(42)",
				"files": []object{{"name": "in/b.bin", "content": "IQ==", "encoding": "base64"}},
			})).To(succeedWith(`^42\nFiles: "both.txt" \(7 bytes, saved as`))
			Expect(os.ReadFile(filepath.Join(out, "both.txt"))).To(BeEquivalentTo("second!"))
		})

		It("returns a chart as an image", func() {
			harness.RequireImage("brz-data")
			result := client.run(object{"profile": "data", "code": "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"})
			Expect(result).To(succeedWith("figure-1.png"))
			Expect(result.Content[1]).To(And(HaveField("Type", "image"), HaveField("MimeType", "image/png")))
			Expect(os.ReadFile(filepath.Join(out, "figure-1.png"))).To(And(HavePrefix("\x89PNG"), Equal(result.Content[1].Data)))
		})

		It("keeps a named session's variables, even after an exception, until the session is closed", func() {
			Expect(client.run(object{"session": "mine", "code": "x = open('notes.txt').read()\n1 / 0"})).To(failWith("ZeroDivisionError"))
			Expect(client.run(object{"session": "mine", "code": "x.upper()"})).To(succeedWith("^Value: 'SECOND'"))
			Expect(client.run(object{"session": "mine", "code": "import os; os._exit(1)"})).To(failWith("variables are lost"))
			Expect(client.call("close_session", object{"session": "mine"})).To(succeedWith("confirmed gone"))
			Expect(client.call("close_session", object{"session": "mine"})).To(failWith("not open"))
		})

		DescribeTable("gives a tool error that a model can act on for", func(arguments object, pattern string) {
			Expect(client.run(arguments)).To(failWith(pattern))
		},
			Entry("a missing module", object{"code": "print('before')\nimport pandas"}, `(?s)^before\n.*ModuleNotFoundError.*exit code 1.*Hint:.*data`),
			Entry("an exception after a flood of output", object{"code": "print('x' * 999_999)\n1 / 0"}, "(?s)^x+\n.at least.*ZeroDivisionError.*Print less.*exit code 1"),
			Entry("an exception that was not printed", object{"code": "import io, sys\nsys.stderr = io.StringIO()\n{}['k']"}, "(?s)^Exception:.*line 3.*KeyError: 'k'"),
			Entry("no code", object{}, "code: is missing"),
			Entry("an unknown argument", object{"code": "1", "language": "js"}, "language"),
			Entry("an unknown profile", object{"code": "1", "profile": "huge"}, "choose one of: default"),
			Entry("a file name that leads out of the working folder", object{"code": "1", "files": []object{{"name": "../a", "content": ""}}}, `files.*\.\./a`),
		)
	})

	It("answers while Docker is still getting ready, reports its failure, and recovers when it works", func() {
		dir := GinkgoT().TempDir()
		touch := func(name string) { Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed()) }
		docker := harness.DockerWrapper(`cd '` + dir + `' || exit
			for _ in {1..1200}; do [[ -e awake ]] && break; sleep 0.1; done
			[[ -e works ]] || { echo 'Cannot connect to the Docker daemon' >&2; exit 1; }`)
		client := connect(latest, []string{"BRZ_DOCKER=" + docker}, harness.Binary(), "mcp")
		Expect(client.tools()).To(HaveKeyWithValue("run_python", ContainSubstring("128 MiB")))
		touch("awake")
		Expect(client.run(object{"code": "print(1)"})).To(failWith("Docker"))
		touch("works")
		Expect(client.run(object{"code": "print(1)"})).To(succeedWith("^1\n$"))
	})

	It("takes --profile, and leaves out only the user's files that a run cannot take", func() {
		dir := GinkgoT().TempDir()
		for name, size := range map[string]int64{"a.csv": 1, "huge.bin": 1 << 30, "main.py": 0, "z.csv": 2} {
			Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed())
			Expect(os.Truncate(filepath.Join(dir, name), size)).To(Succeed())
		}
		words := []string{"mcp", "--profile", "judge", "--file", dir, "--file", filepath.Join(dir, "main.py")}
		Expect(harness.Brz(words...).Run()).To(And(HaveField("Code", 0), HaveField("Stderr", MatchRegexp("left out.*huge.bin.*16 MiB"))))

		client := connect(latest, nil, append([]string{harness.Binary()}, words...)...)
		Expect(client.tools()["run_python"]).To(MatchRegexp(`(?s)"judge", used if you name none.*z.csv.*left out.*huge.bin`))
		const code = "import glob; x = bytearray(200 << 20); print(len(glob.glob('*/*.csv')))"
		Expect(client.run(object{"code": code})).To(succeedWith(`(?s)^2\n.*left out: .*huge.bin.*"main.py" \(the code takes`))
		Expect(os.Remove(filepath.Join(dir, "main.py"))).To(Succeed())
		Expect(client.run(object{"code": code, "session": "new"})).To(succeedWith(`(?s)^2\n.*left out: .*main.py.*no such file`))
	})

	It("refuses at once a --profile that is not on offer", func() {
		Expect(harness.Brz("mcp", "--profile", "huge").Run()).To(And(HaveField("Code", 125), HaveField("Stderr", MatchRegexp("--profile: .*one of: default"))))
	})

	It("refuses at once a --file that is not there", func() {
		Expect(harness.Brz("mcp", "--file", "absent.csv").Run()).To(And(
			HaveField("Code", 125), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("absent.csv"))))
	})
})
