package cli_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("brz run --file", func() {
	It("copies in files and folders, and says which hidden and linked entries it left out", func() {
		elsewhere := folder("far.txt", "far", "tree/deep/leaf.bin", "\x00\xff")
		dir := folder("data/売上, 1.csv", "a;b", "data/.env", "secret", "data/__pycache__/x.pyc", "", "in/one.txt", "1", ".named", "n")
		Expect(os.Symlink(filepath.Join(elsewhere, "far.txt"), filepath.Join(dir, "data/link"))).To(Succeed())
		out := script(`
from pathlib import Path
for path in sorted(Path().rglob("*")):
    if path.is_file() and path.name != "main.py": print(path, path.read_bytes())`,
			"-f", "data/", "-f", "data/売上, 1.csv", "-f", "./in/one.txt", "-f", ".named", "-f", elsewhere+"/far.txt", "-f", elsewhere+"/tree").In(dir).Run()
		Expect(out.Stdout).To(Equal(".named b'n'\ndata/売上, 1.csv b'a;b'\nfar.txt b'far'\nin/one.txt b'1'\ntree/deep/leaf.bin b'\\x00\\xff'\n"))
		Expect(out.Stderr).To(ContainSubstring("left out, as hidden, linked or special: data/.env, data/link;"))
	})

	It("takes the script's own folder", func() {
		dir := folder("main.py", "import helper", "helper.py", "print('helped')")
		Expect(harness.Brz("run", "main.py", "--file", ".").In(dir).Succeeds()).To(Equal("helped\n"))
	})

	It("refuses two files with the same name", func() {
		expectFailure(script("", "-f", file("a"), "-f", file("b")).Run(), `would both be "file"`)
	})

	It("streams in a file that is too large to go with the program, locally and through a gateway", func() {
		dir := folder("small", "s", "large", "")
		Expect(os.Truncate(filepath.Join(dir, "large"), 30<<20)).To(Succeed())
		gateway, _ := harness.Pair()
		const code = `
import os, sys
print(len(open("large", "rb").read()), open("small").read(), sys.argv, os.environ["NOTE"], input(), __name__)
open("made", "w").write("é")
sys.exit(3)`
		for _, env := range [][]string{nil, gateway.Env()} {
			out := script(asPowerShell(code), "-f", "large", "-f", "small", "-e", "NOTE=n", "--json", "--", "a b", "$c").In(dir).Stdin("in").Env(env...).Run()
			Expect(out.Code).To(Equal(3), out.Stderr)
			result := harness.Body(out.Stdout)
			Expect(result.Field("stdout")).To(Equal("31457280 s ['main.py', 'a b', '$c'] n in __main__\n"))
			Expect(result.Field("files")).To(ConsistOf(HaveKeyWithValue("content", "é")))
			Expect(result.Field("cleanup_success")).To(BeTrue())
		}
	})

	It("refuses a file past the profile's limit without reading it all", func() {
		huge := file("")
		Expect(os.Truncate(huge, 1<<40)).To(Succeed())
		expectFailure(script("", "-f", huge).Run(), "limit of 16 MiB", "/work of 40 MiB")
	})
})

var _ = Describe("brz run --out", func() {
	const writer = `
import os
os.makedirs("sub")
for name in "new.txt", "same.txt", "taken.txt", "link.txt", "sub/inner.txt":
    open(name, "w").write("made")`

	var out, outside string
	BeforeEach(func() {
		out, outside = folder("same.txt", "made", "taken.txt", "mine"), folder("target.txt", "untouched")
		Expect(os.Symlink(filepath.Join(outside, "target.txt"), filepath.Join(out, "link.txt"))).To(Succeed())
		Expect(os.Symlink(outside, filepath.Join(out, "sub"))).To(Succeed())
	})
	AfterEach(func() {
		Expect(os.ReadDir(outside)).To(HaveLen(1))
		Expect(contentOf(outside, "target.txt")).To(Equal("untouched"))
	})

	It("keeps every file, overwrites none, and follows no link out of the folder", func() {
		result := script(writer, "--out", out).Run()
		Expect(result.Code).To(BeZero(), result.Stderr)
		Expect(contentOf(out, "taken.txt")).To(Equal("mine"))
		for _, name := range []string{"new.txt", "same.txt", "taken-2.txt", "link-2.txt", "sub-inner.txt"} {
			Expect(contentOf(out, name)).To(Equal("made"))
			Expect(result.Stderr).To(ContainSubstring("saved " + filepath.Join(out, name)))
		}
		Expect(os.ReadDir(out)).To(HaveLen(8))
	})

	It("replaces files and links with --overwrite, without writing through them", func() {
		script(writer, "--out", out, "--overwrite").Succeeds()
		Expect([]string{contentOf(out, "taken.txt"), contentOf(out, "link.txt")}).To(HaveEach("made"))
	})

	It("makes its folder, and keeps the files of a program that failed", func() {
		Expect(script(writer+"\n1 / 0", "--out", filepath.Join(out, "a/b")).Run().Code).To(Equal(1))
		Expect(contentOf(out, "a/b/sub/inner.txt")).To(Equal("made"))
	})

	It("is suggested when files come back without it", func() {
		Expect(script("open('chart.png', 'w')").Run().Stderr).To(Equal("brz: the program made chart.png; add --out DIR to keep its files\n"))
	})

	It("is checked before the program runs", func() {
		result := script("print('ran')", "--out", filepath.Join(out, "taken.txt")).Run()
		expectFailure(result, "--out:", "not a directory")
		Expect(result.Stdout).To(BeEmpty())
	})
})
