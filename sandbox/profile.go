package sandbox

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// Profile is an image and the limits that a program meets in it. Sizes are in bytes.
// To make one, change a copy of one of [Profiles].
type Profile struct {
	Name     string
	Image    string   // a local image with CPython 3.9 or later as python3; it is never pulled
	Packages []string // what the image has beyond the standard library, for people and models
	Preload  []string // the modules that a ready container has imported already

	Memory    int64         // for all processes and scratch together, with no swap: StatusMemoryLimit
	CPUs      float64       // a quota: past it the program is slowed
	Processes int           // with threads: past it fork fails
	Timeout   time.Duration // by the clock: StatusTimeout
	Output    int64         // both streams together: StatusOutputLimit
	Stdin     int64         // more is refused; zero means [MaxStdinBytes]
	Files     int64         // each way: more is refused going in, and omitted coming out

	WorkSize, TmpSize, ShmSize int64 // /work, /tmp and /dev/shm: past them a write fails

	Stack int64 // how far a thread's C stack may grow, within Memory; zero leaves the engine's, as a rule 8 MiB
}

// Profiles returns the shipped profiles: "default", "judge", "data" and "contest".
func Profiles() []Profile {
	common := func(more ...string) []string {
		return append([]string{
			"bisect", "collections", "functools", "heapq", "itertools", "json", "math", "re", "string", "typing",
		}, more...)
	}
	return []Profile{
		{
			Name: "default", Image: "brz-default", Preload: common(),
			Memory: 128 * mib, CPUs: 0.5, Processes: 64, Timeout: 10 * time.Second,
			Output: 64 * kib, Files: 16 * mib, WorkSize: 40 * mib, TmpSize: 16 * mib, ShmSize: 8 * mib,
		},
		{
			Name: "judge", Image: "brz-default", Preload: common(),
			Memory: 1 * gib, CPUs: 1, Processes: 64, Timeout: 30 * time.Second,
			Output: 4 * mib, Files: 16 * mib, WorkSize: 64 * mib, TmpSize: 64 * mib, ShmSize: 16 * mib,
		},
		{
			Name: "data", Image: "brz-data",
			Packages: []string{
				"numpy", "pandas", "matplotlib", "scipy", "scikit-learn", "sympy",
				"pillow", "openpyxl", "python-calamine", "pypdf", "pytest",
				"ipython", "seaborn", "statsmodels", "plotly", "pyarrow", "duckdb", "networkx", "tabulate", "jinja2",
				"lxml", "beautifulsoup4", "xlsxwriter", "python-docx", "python-pptx", "reportlab", "pyyaml", "pytz",
			},
			Preload: common("numpy", "pandas", "pandas.plotting._matplotlib", "importlib.metadata", "matplotlib.pyplot"),
			Memory:  2 * gib, CPUs: 1, Processes: 64, Timeout: 120 * time.Second,
			Output: 64 * kib, Files: 64 * mib, WorkSize: 1 * gib, TmpSize: 256 * mib, ShmSize: 64 * mib,
		},
		{
			Name: "contest", Image: "brz-contest", Packages: []string{"numpy", "sortedcontainers"}, Preload: common("sortedcontainers"),
			Memory: 1 * gib, CPUs: 1, Processes: 64, Timeout: 30 * time.Second, Stack: 512 * mib,
			Output: 64 * mib, Stdin: 64 * mib, Files: 16 * mib, WorkSize: 256 * mib, TmpSize: 64 * mib, ShmSize: 16 * mib,
		},
	}
}

var (
	profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	imageName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:@-]*$`)
)

// Validate names the first thing that is wrong with the profile. No limit may be left out,
// since Docker takes a zero to mean no limit.
func (p Profile) Validate() error {
	for _, rule := range []struct {
		holds bool
		need  string
	}{
		{profileName.MatchString(p.Name), "a name of up to 40 lower-case letters, digits, - and _"},
		{imageName.MatchString(p.Image), "the name of an image"},
		{p.Memory >= 32*mib, "memory of 32 MiB or more"},
		{p.CPUs >= 0.01 && p.CPUs <= 1024, "cpus between 0.01 and 1024"},
		{p.Processes >= 8, "8 processes or more"},
		{p.Timeout >= time.Millisecond, "a timeout of 1 ms or more"},
		{p.Output > 0, "an output limit above 0"},
		{p.Stdin >= 0, "a stdin limit of 0 or more"},
		{p.Stack == 0 || p.Stack >= mib, "a stack size of 1 MiB or more"},
		{p.Files > 0, "a files limit above 0"},
		{p.WorkSize >= p.Files+MaxCodeBytes, "a /work size 1 MiB or more above the files limit"},
		{p.TmpSize >= mib && p.ShmSize >= mib, "/tmp and /dev/shm sizes of 1 MiB or more"},
	} {
		if !rule.holds {
			return fmt.Errorf("profile %q needs %s", p.Name, rule.need)
		}
	}
	return nil
}

// FindProfile returns the named one of the profiles; "" names the first.
// Its error is an [*InputError] that lists their names.
func FindProfile(profiles []Profile, name string) (Profile, error) {
	return findProfile(profiles, name)
}

// findProfile searches profiles, or anything that embeds one.
func findProfile[P interface{ name() string }](profiles []P, name string) (none P, err error) {
	names := make([]string, len(profiles))
	for i, profile := range profiles {
		if names[i] = profile.name(); name == "" || name == names[i] {
			return profile, nil
		}
	}
	return none, invalid("profile", "%.60q is not on offer here; choose one of: %s", name, strings.Join(names, ", "))
}

// StdinLimit is the most standard input that a program may be given, in bytes.
func (p Profile) StdinLimit() int64 { return cmp.Or(p.Stdin, MaxStdinBytes) }

func (p Profile) name() string { return p.Name }

// FormatSize writes a number of bytes as brz's messages do, in the largest unit that it fills: "64 KiB", "1.5 GiB".
func FormatSize(bytes int64) string {
	size, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB"} {
		if size >= 1024 {
			size, unit = size/1024, next
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}
