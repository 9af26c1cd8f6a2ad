package e2b

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The SDK's names for media types. python/startup.py makes the last two.
var (
	textForms = map[string]string{
		"text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex", "image/svg+xml": "svg",
		"image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf", "application/javascript": "javascript",
	}
	jsonForms = map[string]string{"application/json": "json", "e2b/data": "data", "e2b/chart": "chart"}
)

var shellLine = regexp.MustCompile(`(?m)^\s*!`)

// sendResult sends what follows a cell's output.
func sendResult(out *stream, stderr *lineWriter, code string, result sandbox.Result) {
	out.send(object{"type": "number_of_executions", "execution_count": result.Cell})
	for _, output := range result.Outputs {
		out.send(resultLine(output))
	}
	var shell string
	if shellLine.MatchString(code) {
		shell = result.Stdout // as in Jupyter, such a line fails with no error, and all that it prints is there
	}
	notes := notesOn(result, shell)
	switch name, value := limitMet(result); {
	case name != "":
		out.send(errorLine(name, strings.TrimSpace(value+". "+notes), tracebackOf(result)))
	case result.Exception != nil:
		out.send(errorLine(result.Exception.Name, result.Exception.Message, tracebackOf(result)+notes))
	case result.ExitCode != 0:
		out.send(errorLine("SystemExit", fmt.Sprint(result.ExitCode), notes))
	case notes != "":
		stderr.emit(notes)
	}
}

func errorLine(name, value, traceback string) object {
	return object{"type": "error", "name": name, "value": value, "traceback": traceback}
}

func tracebackOf(result sandbox.Result) string {
	if result.Exception == nil {
		return ""
	}
	return result.Exception.Traceback
}

// limitMet names, as an exception would, what ended a cell or a command from outside. The name is empty if nothing did.
func limitMet(result sandbox.Result) (name, value string) {
	switch result.Status {
	case sandbox.StatusTimeout:
		return "TimeoutError", "stopped at the profile's time limit for one call; split the work, or name a profile with a longer one as the template"
	case sandbox.StatusMemoryLimit:
		return "MemoryError", "killed at the profile's memory limit, which its files count against too"
	case sandbox.StatusKilled:
		return "ProcessKilled", "ended by " + result.Signal
	case sandbox.StatusOutputLimit:
		return "OutputLimitError", "stopped at the profile's limit on output"
	default:
		return "", ""
	}
}

func resultLine(output sandbox.Output) object {
	line, extra := object{"type": "result", "is_main_result": output.Main}, object{}
	for mediaType, content := range output.Data {
		holdsJSON := (jsonForms[mediaType] != "" || strings.HasSuffix(mediaType, "+json")) && jsontext.Value(content).IsValid()
		switch {
		case mediaType == "text/plain":
			line["text"] = unquoted(content)
		case textForms[mediaType] != "":
			line[textForms[mediaType]] = content
		case holdsJSON && jsonForms[mediaType] != "":
			line[jsonForms[mediaType]] = jsontext.Value(content)
		case holdsJSON:
			extra[mediaType] = jsontext.Value(content)
		default:
			extra[mediaType] = content
		}
	}
	line["extra"] = extra
	return line
}

// unquoted drops the quotes around a string's repr, as E2B does.
func unquoted(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '\'' || text[0] == '"') {
		return text[1:last]
	}
	return text
}
