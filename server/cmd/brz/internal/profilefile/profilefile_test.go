package profilefile_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/profilefile"
)

const everyKey = `# café
[geo]
base = "data"
image = "brz-geo"
packages = ["shapely"]
preload = []
memory = "1.5 GiB"
cpus = 2
processes = "128"
timeout = "2 min"
output = 1000
files = "1m"
work = "3MB"
tmp = "4Mi"
shm = "5120 kib"

[judge]
timeout = 0.5
`

var _ = Describe("A profile file", func() {
	It("that has only comments leaves the shipped profiles", func() {
		Expect(profilefile.Parse([]byte("# nothing yet\n"))).To(Equal(sandbox.Profiles()))
	})

	DescribeTable("that lowers the memory of data gets no more of it as /work than half, or 256 MiB", func(keys string, work int) {
		profiles, err := profilefile.Parse([]byte("[data]\n" + keys))
		Expect(profiles[2].WorkSize, err).To(BeEquivalentTo(work))
	},
		Entry(nil, "memory = '4GiB'", 1<<30),
		Entry(nil, "memory = '1GiB'", 512<<20),
		Entry(nil, "memory = '384MiB'", 256<<20),
		Entry(nil, "memory = '384MiB'\nwork = '300MiB'", 300<<20),
	)

	DescribeTable("sets every key, saved",
		func(save func(string) (string, error)) {
			want := append(sandbox.Profiles(), sandbox.Profile{
				Name: "geo", Image: "brz-geo", Packages: []string{"shapely"}, Preload: []string{},
				Memory: 3 << 29, CPUs: 2, Processes: 128, Timeout: 2 * time.Minute,
				Output: 1000, Files: 1 << 20, WorkSize: 3 << 20, TmpSize: 4 << 20, ShmSize: 5 << 20,
			})
			want[1].Timeout = 500 * time.Millisecond
			saved, err := save(strings.ReplaceAll(everyKey, "\n", "\r\n"))
			Expect(err).NotTo(HaveOccurred())
			Expect(profilefile.Parse([]byte(saved))).To(Equal(want))
		},
		Entry("as UTF-8", unicode.UTF8.NewEncoder().String),
		Entry("with no-break spaces and CR", func(text string) (string, error) {
			return strings.NewReplacer(" ", "\u00a0", "\n", "").Replace(text), nil
		}),
		Entry("with a byte order mark", unicode.UTF8BOM.NewEncoder().String),
		Entry("as UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String),
		Entry("as UTF-16 with no mark", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String),
	)

	DescribeTable("is refused with the line and the cause",
		func(text, message string) {
			Expect(profilefile.Parse([]byte(text))).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("an unknown key", "[judge]\ncpus = 1\n[default]\ncpus = 1\nnetwork = true", `line 5: unknown key "network" in [default]`),
		Entry("a dotted one", "\ndefault.memroy = 1", `line 2: unknown key "memroy"`),
		Entry("a nested table", "[profiles.big]\ncpus = 1", `line 1: unknown key "big" in [profiles]`),
		Entry("a key with no table", "\nmemory = '1GiB'", `line 2: "memory" must be a profile's table`),
		Entry("a size with no quotes", "[default]\nmemory = 256MiB", "line 2: "),
		Entry("a size with a comma", "[default]\nmemory = '1,5 GiB'", "line 2: memory must be a size"),
		Entry("a size with no unit", "[default]\nmemory = 256", "memory of 32 MiB or more"),
		Entry("a limit of zero, which Docker takes for none", "\n[default]\ncpus = 0", `line 2: profile "default" needs cpus`),
		Entry("a limit that is no number", "[default]\ncpus = nan", "needs cpus"),
		Entry("an image that is a flag", "[x]\nimage = '--privileged'", "the name of an image"),
		Entry("an unknown base", "[x]\nbase = 'y'", "line 2: base must name a shipped profile"),
		Entry("a list that is one name", "[x]\npreload = 'json'", "line 2: preload must be a list"),
		Entry("a key given twice", "[x]\ncpus = 1\ncpus = 2", "line 3: "),
		Entry("Windows-1252", "# caf\xe9", "save the file as UTF-8"),
	)
})
