package image_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

var _ = Describe("A requirements file", func() {
	var engine standIn
	BeforeEach(func() { engine = newStandIn("") })
	build := func(ctx SpecContext, file string) error {
		engine.Requirements = []byte(file)
		return image.Build(ctx, sandbox.Profiles()[0], engine.Options)
	}

	DescribeTable("gives the same packages", func(ctx SpecContext, file string) {
		Expect(build(ctx, file)).To(Succeed())
		Expect(engine.context()).To(HaveKeyWithValue("requirements.txt", "six == 1.17.0\nPyYAML[extra]>=6"))
		Expect(engine.context()["Dockerfile"]).To(ContainSubstring(`brz.packages="pyyaml,six"`))
	},
		Entry("with no last newline", "six == 1.17.0\nPyYAML[extra]>=6"),
		Entry("when saved by Notepad", "\ufeffsix == 1.17.0\r\nPyYAML[extra]>=6\r\n"),
		Entry("with bare carriage returns", "six == 1.17.0\rPyYAML[extra]>=6\r"),
		Entry("when saved by PowerShell", inUTF16(binary.LittleEndian, "\ufeffsix == 1.17.0\r\nPyYAML[extra]>=6\r\n")),
		Entry("as big-endian UTF-16 with no mark", inUTF16(binary.BigEndian, "six == 1.17.0\nPyYAML[extra]>=6")),
		Entry("with comments in Windows-1252", "# caf\xe9\n\n  six == 1.17.0 # why\nPyYAML[extra]>=6\t\n"),
		Entry("when pasted from a web page", "six\u00a0==\u00a01.17.0\u200b\nPyYAML[extra]>=6"),
		Entry("with continued lines", "six \\\n   == 1.17.0\nPyYAML[extra]>=6\\"),
	)

	DescribeTable("is refused before Docker is called", func(ctx SpecContext, file, want string) {
		err := build(ctx, file)
		Expect(err).To(MatchError(ContainSubstring(want)))
		Expect(err.Error()).NotTo(ContainSubstring("secret"))
		Expect(engine.read("calls")).To(BeEmpty())
	},
		Entry("if it names another file", "six\n-r more.txt", `line 2: "-r more.txt" is not a package`),
		Entry("if it names a folder", "-e .", "line 1"),
		Entry("if it has conda's local paths", "six @ file:///tmp/six", "no other file or folder"),
		Entry("if it is a command", "pip install six", "one a line"),
		Entry("if it has a typographic dash", "scikit\u2013learn", `\u2013learn" has a character`),
		Entry("if it has a stray zero byte", "six\nPy\x00YAML", `line 2: "Py\x00YAML"`),
		Entry("if it holds a password", "--index-url https://me:secret@127.0.0.1/simple", "PIP_INDEX_URL"),
		Entry("if it is too large", strings.Repeat("six\n", 100_000), "over 256 KiB"),
	)

	It("is installed with the host's pip settings, where a variable overrides the file", func(ctx SpecContext) {
		config := filepath.Join(GinkgoT().TempDir(), "pip.conf")
		Expect(os.WriteFile(config, []byte("\ufeff[global]\r\nindex_url = https://127.0.0.1/file\r\nfind-links = /wheels\r\n"+
			"trusted-host:\r\n  127.0.0.1\r\n  127.0.0.2\r\n[download]\r\nretries = 77\r\n"), 0o600)).To(Succeed())
		GinkgoT().Setenv("PIP_CONFIG_FILE", config)
		GinkgoT().Setenv("PIP_TRUSTED_HOST", "")
		GinkgoT().Setenv("PIP_INDEX_URL", "https://127.0.0.1/variable")
		Expect(build(ctx, "six")).To(Succeed())
		Expect(engine.context()["host/pip.conf"]).To(And(
			ContainSubstring("\nindex-url = https://127.0.0.1/variable\n"),
			ContainSubstring("\ntrusted-host = 127.0.0.1 127.0.0.2\n"),
			Not(MatchRegexp("find-links|retries = 77"))))
	})
})
