package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// missingModule matches the exceptions that name a package that is not there: Python's, pandas', plotly's and a magic's.
var missingModule = regexp.MustCompile(`(?m)` + strings.Join([]string{
	`^ModuleNotFoundError: No module named '(\w{1,80})'\s*\z`,
	"^ImportError: (?s:.*?)`Import ([\\w-]{1,80})` failed",
	`^ImportError: (?s:.*?)Missing optional dependency '([\w-]{1,80})'`,
	`^ImportError: Using (?:a )?URI string .*\b(sqlalchemy)\b`,
	`^UsageError: .* needs (IPython), which`, // from guest/magics.py
	`^NameError: name '(get_ipython)' is not defined`,
	`^ImportError: (matplotlib) is required for plotting`,
	`^(?:Runtime|Value)Error: \s*Image export .*\b(?i:(kaleido))\b`,
}, "|"))

// substitutes says how a package that is there does the work of one that is missing.
var substitutes = map[string]struct{ pkg, advice string }{
	"xlrd":       {"python-calamine", `Pass engine="calamine" to read the workbook.`},
	"pyxlsb":     {"python-calamine", `Pass engine="calamine" to read the workbook.`},
	"odfpy":      {"python-calamine", `To read the workbook, pass engine="calamine".`},
	"html5lib":   {"lxml", `Pass flavor="lxml". If pandas chose html5lib by itself, lxml found no table.`},
	"sqlalchemy": {"pandas", "For SQLite, pass sqlite3.connect(FILE) in place of a URL."},
	"kaleido":    {"matplotlib", "Use the figure's show() or write_html(), or draw the picture with matplotlib."},
}

// habits are what works on a laptop or in Jupyter and fails here, each known by the end of its traceback.
var habits = []struct {
	traceback *regexp.Regexp
	advice    string
}{
	{
		regexp.MustCompile(`File "/work/main\.py", line \d+.*\n(?:` + strings.Join([]string{
			`\s*(?:\w+ *= *)?(?:!|%%?[a-z]|pip3? install ).*\n.*\nSyntaxError: invalid syntax`,
			`(?:  .*\n)*SyntaxError: 'await' outside function`,
			`(?:  .*\n)*NameError: name '(?:display|get_ipython)' is not defined.*`,
		}, "|") + `)\s*\z`),
		"A single run is a plain script. Magics, ! lines, display() and top-level await work only in a session.",
	},
	{
		regexp.MustCompile(`(?:FileNotFoundError: .*'pip3?'|CalledProcessError: .*\bpip3?\W+install\b.*)\s*\z`),
		"Nothing is installed at run time. Leave pip out and import the package, which the image may have.",
	},
	{
		regexp.MustCompile(`No module named 'nest_asyncio'\s*\z`),
		"Leave nest_asyncio out. asyncio.run() works without it, except in a cell that also awaits.",
	},
	{
		regexp.MustCompile(`No module named '(?:_?tkinter|turtle)'.*\s*\z`),
		"There is no screen, and so no tkinter. Write a picture to a file, and leave matplotlib's backend as it is.",
	},
	{
		regexp.MustCompile(`(?:Temporary failure in name resolution|Network is unreachable).*\s*\z`),
		"The sandbox has no network, and so no internet. Get the data outside it, and send it in as a file.",
	},
}

// hint advises on a program that failed for a habit, or for a module that its profile lacks. It is the
// one thing read from an error's text, and no verdict depends on it.
func (s *Sandbox) hint(profile string, result Result) string {
	if result.Status != StatusError {
		return ""
	}
	if e := result.Exception; e != nil {
		for _, habit := range habits {
			if habit.traceback.MatchString(lastBytes(e.Traceback)) {
				return habit.advice
			}
		}
	}
	match := missingModule.FindStringSubmatch(lastError(result))
	if match == nil {
		return ""
	}
	module := strings.Replace(strings.Join(match[1:], ""), "get_ipython", "IPython", 1)
	own, _ := FindProfile(s.cfg.Profiles, profile)
	if s.lists(own, module) {
		return fmt.Sprintf("The profile %q lists such a package, but has no module %s. Check the name that it is imported by. "+
			"If the image is older than brz, run `brz image build %[1]s` and restart brz.", profile, module)
	}
	for i, other := range slices.Concat(s.cfg.Profiles, Profiles()) {
		if other.Name == profile || !s.lists(other, module) {
			continue
		}
		if i < len(s.cfg.Profiles) {
			return fmt.Sprintf("The profile %q lacks %s; run it with the profile %q, which has it.", profile, module, other.Name)
		}
		return fmt.Sprintf("The profile %q lacks %s. The profile %q has it, if BRZ_PROFILES offers it.", profile, module, other.Name)
	}
	advice := "Send it among the files, or"
	if substitute, known := substitutes[strings.ToLower(module)]; known && s.lists(own, substitute.pkg) {
		advice = substitute.advice + " Or"
	}
	return fmt.Sprintf("No profile has %s, and nothing is installed at run time. %s add its package with "+
		"`brz image build %s --requirements FILE`.", module, advice, profile)
}

// errorBytes is as much of an error as a hint looks at.
const errorBytes = 2000

func lastBytes(text string) string { return text[max(0, len(text)-errorBytes):] }

// lastError returns the exception that ended the program. A command reports none, so there it is the last on stderr.
func lastError(result Result) string {
	if e := result.Exception; e != nil {
		return fmt.Sprintf("%s: %.*s", e.Name, errorBytes, e.Message)
	}
	end := lastBytes(result.Stderr)
	return end[max(0, strings.LastIndex(end, "Traceback (most recent call last)")):]
}

// lists reports whether the profile names a package of that name, or one that is imported by it.
func (s *Sandbox) lists(profile Profile, module string) bool {
	return slices.ContainsFunc(s.packages(profile), func(pkg string) bool { return provides(pkg, module) })
}

func provides(pkg, module string) bool {
	plain := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }
	aliases := map[string]string{
		"scikit_learn": "sklearn", "pillow": "PIL", "beautifulsoup4": "bs4", "pyyaml": "yaml",
		"opencv_python_headless": "cv2", "scikit_image": "skimage", "matplotlib": "pylab",
	}
	pkg = plain(pkg)
	return module == aliases[pkg] || slices.Contains([]string{pkg, strings.TrimPrefix(pkg, "python_")}, plain(module))
}

// strayHint advises on a program that left files in /tmp. The paths are the program's own text.
func strayHint(paths []string) string {
	const shown = 3
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		names = append(names, fmt.Sprintf("%.100q", path))
	}
	if len(paths) > shown {
		names = append(names, "and more")
	}
	return fmt.Sprintf("Files in /tmp are not returned: %s. To get a file, write it in the current folder, /work.", strings.Join(names, ", "))
}
