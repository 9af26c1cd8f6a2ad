package e2b

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
)

// maxText is where a sandbox cuts an output's text, in characters. It then adds "...".
const maxText = 64 << 10

// strayAdvice is the part of a hint that does not hold here, where files.read reaches /tmp.
var strayAdvice = regexp.MustCompile(`^Files in /tmp .* the current folder, /work\. ?`)

// shellHabits are what works in E2B's shell and fails here, each known by the last line that it prints.
var shellHabits = []struct {
	lastLine *regexp.Regexp
	advice   string
}{
	{
		regexp.MustCompile(`^E(rror)?: .*(are you root\?|Read-only file system\))$|: (sudo|uv|conda): (command )?not found$`),
		"Nothing is installed at run time, and nothing runs as root. The operator adds packages with `brz image build`.",
	},
	{
		regexp.MustCompile(`: (curl|wget|git): (command )?not found$|Temporary failure in name resolution|Network is unreachable`),
		"The sandbox has no network, and so no internet. Fetch the data yourself, and send it with files.write.",
	},
	{
		regexp.MustCompile(`: (node|npm|npx|deno|java|Rscript): (command )?not found$`),
		"This image runs only Python and Bash. Write the program in one of those.",
	},
	{
		regexp.MustCompile(`bash: line \d+: \./\S+: Permission denied$`),
		"No file in /home/user or /tmp can be executed directly. Name its interpreter, as in `bash script.sh`.",
	},
}

// notesOn returns lines for what the SDK has no field for. Shell is where a shell that failed would have said why.
func notesOn(result sandbox.Result, shell string) (notes string) {
	if result.StateLost {
		notes += "brz: the interpreter has ended, and its variables with it.\n"
	}
	if result.OutputLimited {
		notes += "brz: the middle of the output is left out, as it is over the profile's limit. Write it to a file.\n"
	}
	if slices.ContainsFunc(result.Outputs, textIsCut) {
		notes += "brz: a result's text is cut at 65,536 characters. Write it to a file, and use files.read.\n"
	}
	hint := strayAdvice.ReplaceAllString(result.Hint, "")
	if hint == "" {
		hint = shellAdvice(shell)
	}
	if hint != "" {
		notes += "brz: " + hint + "\n"
	}
	return notes
}

func textIsCut(output sandbox.Output) bool {
	text, ended := strings.CutSuffix(output.Data["text/plain"], "...")
	return ended && utf8.RuneCountInString(text) == maxText
}

func shellAdvice(output string) string {
	const maxLine = 1000
	output = strings.TrimSpace(output[max(0, len(output)-maxLine):])
	for _, habit := range shellHabits {
		if habit.lastLine.MatchString(output[strings.LastIndexByte(output, '\n')+1:]) {
			return habit.advice
		}
	}
	return ""
}
