package sandbox_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("A program", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	BeforeAll(func() { box = newBox(sandbox.Config{Reuse: []string{""}}) })

	It("returns the files that it made or changed, however it did that", func() {
		result := run(box, sandbox.Program{
			Files: []sandbox.File{file("same", "a"), file("rewritten", "a"), file("changed", "a"), file("mapped", "a"), file("gone", "a"), file("lib.py", "")},
			Code: `
import lib, mmap, os
open("rewritten", "w").write("a")
times = os.stat("changed")
open("changed", "w").write("b")
os.utime("changed", ns=(times.st_atime_ns, times.st_mtime_ns))
mmap.mmap(os.open("mapped", os.O_RDWR), 0)[0] = ord("c")
os.remove("gone")
os.makedirs("new/深い")
open("new/深い/empty", "w").close()
open("new/locked", "w").write("d")
os.chmod("new/locked", 0); os.chmod("new", 0)
open("/tmp/elsewhere", "w").close()`,
		})
		Expect(result.Files).To(Equal([]sandbox.File{file("changed", "b"), file("mapped", "c"), file("new/locked", "d"), file("new/深い/empty", "")}))
		Expect(result.FilesOmitted).To(BeEmpty())
	})

	It("returns no link, pipe, socket, huge sparse file or unsafe name", func() {
		result := run(box, sandbox.Program{Code: `
import os, socket
os.symlink("/etc/passwd", "link"); os.symlink("/etc", "folder"); os.symlink("/dev/zero", "device")
os.mkfifo("pipe"); socket.socket(socket.AF_UNIX).bind("socket")
open("giant", "w").truncate(1 << 40)
for name in ("..\\up", "two\nlines", b"\xff", "fine"): open(name, "w").close()`})
		Expect(names(result.Files)).To(ConsistOf("fine"))
		Expect(result.FilesOmitted).To(ConsistOf("giant", `..\up`, "two\nlines", "\uFFFD"))
	})

	It("takes and returns files whole at the size limit, beside the largest stdin", func() {
		content := strings.Repeat("0123456789abcde\xff", 1<<20)
		result := run(box, sandbox.Program{
			Files: []sandbox.File{file("in", content)}, Stdin: strings.Repeat("s", sandbox.MaxStdinBytes),
			Code: "import os, sys\nos.rename('in', 'out')\nopen('over', 'w').write('x')\nprint(len(sys.stdin.read()))",
		})
		Expect(result.Stdout).To(Equal("8388608\n"))
		Expect(names(result.Files)).To(ConsistOf("out"))
		Expect(string(result.Files[0].Content) == content).To(BeTrue())
		Expect(result.FilesOmitted).To(ConsistOf("over"))
	})

	It("returns a thousand files at most, and lists the rest as omitted", func() {
		result := run(box, sandbox.Program{Code: "for n in range(1001): open(f'{n:04}', 'w').close()"})
		Expect(result.Files).To(HaveLen(1000))
		Expect(result.FilesOmitted).To(ConsistOf("1000"))
	})

	It("returns its other files if one tree of folders is too deep to walk", func() {
		result := run(box, sandbox.Program{Code: "import os\nopen('top', 'w').close()\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')"})
		Expect(names(result.Files)).To(ConsistOf("top"))
		Expect(result.FilesOmitted).To(ConsistOf(HavePrefix("d/d/d")))
	})

	It("is refused if there is no room for its files' folders", func() {
		program := sandbox.Program{Code: "pass"}
		for i := range 600 {
			program.Files = append(program.Files, file(fmt.Sprint(i, strings.Repeat("/d", 20)), ""))
		}
		_, err := box.Run(ctx, program)
		Expect(err).To(refuses("files", "No space left"))
	})

	DescribeTable("is refused, and the error names the field,", func(program sandbox.Program, field, reason string, tooLarge bool) {
		_, err := box.Run(ctx, program)
		Expect(err).To(And(refuses(field, reason), HaveField("TooLarge", tooLarge)))
	},
		Entry("for no code", sandbox.Program{}, "code", "give the program", false),
		Entry("for both code and a main.py", withFiles("./main.py"), "code", "not both", false),
		Entry("for an absolute file name", withFiles("/etc/passwd"), "files", `"/etc/passwd" is absolute`, false),
		Entry("for a file name with a drive letter", withFiles("C:/a"), "files", `"C:/a" is absolute`, false),
		Entry("for a file name that leads out of the working folder", withFiles("a/../../b"), "files", `"a/../../b" climbs out`, false),
		Entry("for a backslash in a file name", withFiles(`..\b`), "files", "backslash", false),
		Entry("for a NUL in a file name", withFiles("a\x00b"), "files", "control character", false),
		Entry("for a file name that is given twice", withFiles("a", "./a"), "files", `"./a" is given twice`, false),
		Entry("for a file where a folder is", withFiles("a/b/c", "a"), "files", `"a/b/c" needs a folder`, false),
		Entry("for a folder named main.py", withFiles("main.py/a"), "files", "needs a folder", false),
		Entry("for too many files", withFiles(make([]string, 1001)...), "files", "1001 files", true),
		Entry("for too many bytes of files", sandbox.Program{Code: "pass", Files: []sandbox.File{{Name: "a", Content: make([]byte, 16<<20+1)}}}, "files", "16 MiB", true),
		Entry("for long code", sandbox.Program{Code: strings.Repeat("#", sandbox.MaxCodeBytes+1)}, "code", "1 MiB", true),
		Entry("for long stdin", sandbox.Program{Code: "pass", Stdin: strings.Repeat("s", sandbox.MaxStdinBytes+1)}, "stdin", "8 MiB", true),
		Entry("for a NUL in an argument", sandbox.Program{Code: "pass", Args: []string{"\x00"}}, "args", "NUL", false),
		Entry("for a = in a variable's name", sandbox.Program{Code: "pass", Env: map[string]string{"A=B": ""}}, "env", "A=B", false),
		Entry("for a timeout over the profile's", sandbox.Program{Code: "pass", Timeout: 11 * time.Second}, "timeout_ms", "10000", false),
		Entry("for an unknown profile", sandbox.Program{Code: "pass", Profile: "gpu"}, "profile", "default, judge, data", false),
	)
})

func withFiles(names ...string) sandbox.Program {
	program := sandbox.Program{Code: "pass"}
	for _, name := range names {
		program.Files = append(program.Files, file(name, ""))
	}
	return program
}
