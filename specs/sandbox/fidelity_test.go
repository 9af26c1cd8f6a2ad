package sandbox_test

import (
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var (
	//go:embed testdata/fidelity.toml
	fidelityTOML []byte
	//go:embed testdata/oracle.py
	oracle string
)

// behaviour is all that can be seen of a program from outside.
type behaviour struct {
	Stdout, Stderr string
	Code           int
	Files          map[string]string
}

func behaviourOf(result sandbox.Result) behaviour {
	seen := behaviour{result.Stdout, result.Stderr, result.ExitCode, map[string]string{}}
	if result.Signal != "" {
		seen.Code = -map[string]int{"SIGINT": 2, "SIGABRT": 6, "SIGALRM": 14, "SIGTERM": 15}[result.Signal]
	}
	for _, file := range result.Files {
		seen.Files[file.Name] = hex.EncodeToString(file.Content)
	}
	return seen
}

// underPlainPython runs each program in the image, with no supervisor.
func underPlainPython(image, stdin string, codes []string) []behaviour {
	GinkgoHelper()
	return underPython([]string{"-u"}, image, stdin, codes)
}

func underPython(flags []string, image, stdin string, codes []string) (seen []behaviour) {
	GinkgoHelper()
	request, err := json.Marshal(harness.Object{"programs": codes, "stdin": stdin, "flags": flags})
	Expect(err).NotTo(HaveOccurred())
	plainRun := append(strings.Fields(`run --rm -i --network none --read-only --user 65534:65534 --ulimit core=0 --tmpfs /work:mode=1777
		--tmpfs /tmp -e HOME=/tmp -e LANG=C.UTF-8 -e PYTHON_CPU_COUNT=1 -e OMP_NUM_THREADS=1`), image, "python3", "-c", oracle)
	harness.Body(harness.Program("docker", plainRun...).Stdin(string(request)).Succeeds()).Decode(&seen)
	Expect(seen).To(HaveLen(len(codes)))
	return seen
}

var _ = Describe("A program behaves as under plain Python", Ordered, ContinueOnFailure, func() {
	const stdin = "first line\nsecond é\n"
	var (
		codes   []string
		plain   []behaviour
		results []sandbox.Result
		box     *sandbox.Sandbox
	)
	BeforeAll(func() {
		plain = underPlainPython("brz-default", stdin, codes)
		var programs []sandbox.Program
		for _, code := range codes {
			programs = append(programs, sandbox.Program{Code: code, Stdin: stdin})
		}
		box = newBox(sandbox.Config{Profiles: patient(), Concurrency: 2, Reuse: []string{""}})
		results = runAll(box, programs...)
	})

	var table map[string]map[string]string
	Expect(toml.Unmarshal(fidelityTOML, &table)).To(Succeed())
	for _, topic := range slices.Sorted(maps.Keys(table)) {
		for _, name := range slices.Sorted(maps.Keys(table[topic])) {
			i := len(codes)
			codes = append(codes, table[topic][name])
			It("in the "+topic+" case "+strconv.Quote(name), func() { Expect(behaviourOf(results[i])).To(Equal(plain[i])) })
		}
	}

	It("except that it skips the interpreter's teardown where that has no visible effect", func() {
		const spy = "import os, sys\nsys.addaudithook(lambda event, _, write=os.write: event.endswith('_Clear') and write(1, b'teardown'))\n"
		Expect(printed(box, spy+"f = open('main.py')")).To(Equal("teardown"))
		Expect(printed(box, spy)).To(BeEmpty())
		Expect(run(box, sandbox.Program{Code: spy + "assert False"})).To(And(HaveField("Stdout", ""), HaveField("ExitCode", 1)))
		Expect(run(box, sandbox.Program{Code: spy + "sys.exit(3)"})).To(And(HaveField("Stdout", ""), HaveField("ExitCode", 3)))
	})

	DescribeTable("in its exit code, when a function that has no caller would break", func(setter string) {
		code := "import sys\nsys." + setter + "(lambda frame, event, _: frame.f_back.f_trace if event == 'call' else None)\nraise SystemExit(3)"
		Expect(run(box, sandbox.Program{Code: code}).ExitCode).To(Equal(3))
	}, Entry("its tracer", "settrace"), Entry("its profiler", "setprofile"))

	It("with an environment variable that Python reads as it starts", func() {
		program := sandbox.Program{Code: "import sys; print(sys.flags.hash_randomization, sys.argv)", Args: []string{"x"}}
		program.Env = map[string]string{"PYTHONHASHSEED": "0"}
		Expect(run(box, program).Stdout).To(Equal("0 ['main.py', 'x']\n"))
		program = sandbox.Program{Code: "import time; print(time.tzname[0])", Env: map[string]string{"TZ": "Asia/Tokyo"}}
		Expect(run(box, program).Stdout).To(Equal("JST\n"))
	})

	DescribeTable("with an input file that shadows a preloaded module", func(name string) {
		program := sandbox.Program{Code: "import json; print(json.mine)", Files: []sandbox.File{file(name, "mine = 7")}}
		Expect(run(box, program).Stdout).To(Equal("7\n"))
	}, EntryDescription("as %s"), Entry(nil, "json.py"), Entry(nil, "./json.py"), Entry(nil, "json/__init__.py"))

	DescribeTable("with a script saved", func(source string) {
		program := sandbox.Program{Files: []sandbox.File{file("main.py", source)}}
		Expect(run(box, program)).To(And(HaveField("Stdout", "é\n"), HaveField("Stderr", "")))
	},
		Entry("with a byte order mark and CRLF", "\uFEFFx = 'é'\r\nprint(x)\r\n"),
		Entry("with a mark and a stale coding line", "\uFEFF# coding: latin-1\nprint('é')"),
		Entry("in Windows-1252, with a coding line", "#!/usr/bin/python\n# -*- coding: cp1252 -*-\nprint('\xe9')"),
		Entry("in UTF-16", "\xff\xfep\x00r\x00i\x00n\x00t\x00(\x00'\x00\xe9\x00'\x00)\x00\r\x00\n\x00"),
		Entry("in UTF-16BE, with no mark", "\x00p\x00r\x00i\x00n\x00t\x00(\x00'\x00\xe9\x00'\x00)"),
	)

	It("with code that is sent as UTF-8 but has another coding line", func() {
		Expect(printed(box, "# coding: latin-1\nprint('é')")).To(Equal("é\n"))
	})

	It("with a script in an undeclared encoding, whose error names the cause", func() {
		Expect(run(box, sandbox.Program{Files: []sandbox.File{file("main.py", "print('\xe9')")}}).Stderr).To(ContainSubstring("no encoding declared"))
	})
})
