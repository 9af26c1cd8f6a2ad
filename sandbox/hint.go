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

// hint advises on a program that failed for a module that its profile lacks. It is the one thing
// read from an error's text, and no verdict depends on it.
func (s *Sandbox) hint(profile string, result Result) string {
	if result.Status != StatusError {
		return ""
	}
	match := missingModule.FindStringSubmatch(lastError(result))
	if match == nil {
		return ""
	}
	module := strings.Join(match[1:], "")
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

// lastError returns the exception that ended the program. A command reports none, so there it is the last on stderr.
func lastError(result Result) string {
	const enough = 2000
	if e := result.Exception; e != nil {
		return fmt.Sprintf("%s: %.*s", e.Name, enough, e.Message)
	}
	end := result.Stderr[max(0, len(result.Stderr)-enough):]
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
