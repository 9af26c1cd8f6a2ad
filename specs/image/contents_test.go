package image_test

import (
	"os"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A shipped image", func() {
	DescribeTable("has bytecode, time zones, a user, /work with its links and one Python, and neither a volume nor pip,", func(name string) {
		harness.RequireImage(name)
		Expect(python(name, `
import datetime, glob, importlib.util, os, pwd, shutil, site, sys, zoneinfo
loaded = [name for name in ("matplotlib", "logging", "typing") if name in sys.modules]
sources = [path for root in (os.path.dirname(os.__file__), *site.getsitepackages())
           for path in glob.glob(root + "/**/*.py", recursive=True)]
print(len(sources) > 400, [path for path in sources if not os.path.exists(importlib.util.cache_from_source(path))])
print(*(datetime.datetime(2026, 1, 1, tzinfo=zoneinfo.ZoneInfo(zone)).tzname() for zone in ("Asia/Tokyo", "US/Eastern")))
print(pwd.getpwuid(65534).pw_name, os.getcwd(), os.path.samefile(shutil.which("python"), sys.executable))
print(importlib.util.find_spec("pip"), loaded)
print(os.path.realpath("/mnt/data"), os.path.realpath("/home/user"))
`)).To(Equal("True []\nJST EST\nnobody /work True\nNone []\n/work /work"))
		Expect(docker("image", "inspect", "--format", "{{json .Config}}", name)).NotTo(ContainSubstring(`"Volumes":{"`))
	},
		Entry("for the default profile", "brz-default"),
		Entry("for the data profile", "brz-data"),
		Entry("for the contest profile", "brz-contest"),
	)

	It("for the data profile holds at most 1.3 GB", func() {
		harness.RequireImage("brz-data")
		// The engine's own figure is the compressed size where containerd stores the images.
		size, _, _ := strings.Cut(docker("run", "--rm", "--network", "none", "brz-data", "du", "-sxb", "/"), "\t")
		Expect(strconv.Atoi(size)).To(BeNumerically("<=", 1_300_000_000))
	})

	DescribeTable("has exactly the pinned packages", func(profile string) {
		harness.RequireImage("brz-" + profile)
		file, err := os.ReadFile("../../sandbox/image/recipe/" + profile + ".txt")
		Expect(err).NotTo(HaveOccurred())
		_, pins, _ := strings.Cut(string(file), "\n")
		Expect(strings.Fields(python("brz-"+profile, `
import importlib.metadata
for package in importlib.metadata.distributions():
    print(f"{package.name.lower().replace('_', '-')}=={package.version}")
`))).To(ConsistOf(strings.Fields(pins)))
	}, EntryDescription("for the %s profile"), Entry(nil, "data"), Entry(nil, "contest"))
})
