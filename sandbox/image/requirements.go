package image

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// maxRequirementsBytes holds a large lock file with hashes. The text is kept in a label of the image.
const maxRequirementsBytes = 256 << 10

var (
	comment = regexp.MustCompile(`(^|\s)#.*`)
	// A name, its extras, and then nothing, a version, a marker, a URL or pip's options.
	requirementLine = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?) ?(?:\[[\w., -]*\])? ?(?:$|[<>;(]|[=!~]=|@ ?https?://|--)`)
	optionLine      = regexp.MustCompile(`^(?:(?:-i|--index-url|--extra-index-url|--trusted-host|--only-binary|--no-binary)[ =]|(?:-f|--find-links)[ =]https?://|--(?:pre|prefer-binary|require-hashes|no-index)$)`)
	credentials     = regexp.MustCompile(`://[^/ ]*@`)
)

// requirements is the lines of a pip requirements file that mean something, each in one plain form.
type requirements []string

func parseRequirements(file []byte) (requirements, error) {
	if len(file) > maxRequirementsBytes {
		return nil, fmt.Errorf("requirements: the file is over %d KiB; name only the packages to add", maxRequirementsBytes>>10)
	}
	var parsed requirements
	var continued string
	for i, line := range strings.Split(decodeText(file)+"\n", "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if start, continues := strings.CutSuffix(line, `\`); continues {
			continued += start
			continue
		}
		line, continued = strings.Join(strings.Fields(continued+line), " "), ""
		if line == "" {
			continue
		}
		if err := checkRequirement(line); err != nil {
			return nil, fmt.Errorf("requirements, line %d: %w", i+1, err)
		}
		parsed = append(parsed, line)
	}
	return parsed, nil
}

func checkRequirement(line string) error {
	switch {
	case credentials.MatchString(line):
		return fmt.Errorf("%q would stay in the image: put the index and its password in PIP_INDEX_URL or PIP_EXTRA_INDEX_URL",
			credentials.ReplaceAllString(line, "://***@"))
	case strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf("%+.80q has a character that is not plain ASCII: type it again", line)
	case !requirementLine.MatchString(line) && !optionLine.MatchString(line):
		return fmt.Errorf("%.80q is not a package from an index: write one a line, as in requests or requests==2.32.5; "+
			"the build sees no other file or folder", line)
	}
	return nil
}

// decodeText reads a text file as editors and shells save it: UTF-8 or UTF-16, with any line ends,
// and with the odd spaces and invisible marks that pasting leaves.
func decodeText(file []byte) string {
	file, _ = textfile.Decode(file) // damage leaves a character that checkRequirement refuses
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.Is(unicode.Zs, r):
			return ' '
		case unicode.Is(unicode.Cf, r), r == '\x1a':
			return -1
		}
		return r
	}, strings.ReplaceAll(string(file), "\r\n", "\n"))
}

func (r requirements) String() string { return strings.Join(r, "\n") }

// names returns the distributions asked for, sorted.
func (r requirements) names() (names []string) {
	for _, line := range r {
		if match := requirementLine.FindStringSubmatch(line); match != nil {
			names = append(names, strings.ToLower(match[1]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// encode makes a label's value, in which a Dockerfile expands nothing.
func (r requirements) encode() string { return base64.StdEncoding.EncodeToString([]byte(r.String())) }

func decodeRequirements(label string) (requirements, error) {
	file, err := base64.StdEncoding.DecodeString(label)
	if err != nil {
		return nil, fmt.Errorf("its label %s is damaged, so give the requirements again: %w", requirementsLabel, err)
	}
	return parseRequirements(file)
}
