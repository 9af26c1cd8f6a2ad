package mcp

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
)

// report words a result for the model. A program that just printed gives just what it printed.
func (t *tools) report(ctx context.Context, result sandbox.Result, run placement) (*sdk.CallToolResult, error) {
	output := []section{
		{"", result.Stdout}, {"Displayed:\n", richText(result.Outputs)}, {"Standard error:\n", result.Stderr},
		{"Exception:\n", unprinted(result)}, {"Value: ", result.Value},
	}
	cut := fit(output, maxOutputBytes) || result.OutputLimited
	verdict, notes, failed := verdictOn(result, run, cut), notesOn(result, run), result.Status != sandbox.StatusOK
	files := t.deliver(ctx, result.Files, run.session)

	attached, words, err := files.finish(ctx) // the result is not used from here on, so its memory is free
	if err != nil {
		return nil, err
	}
	sections := slices.Concat(output, verdict, []section{{"Files: ", words}})
	if join(sections) == "" {
		sections = []section{
			{"", "The program ran and printed nothing."},
			when(run.script, "Only a session shows a last expression's value, and figures that were not shown or saved."),
		}
	}
	report := textResult(join(append(sections, notes...)))
	report.Content, report.IsError = append(report.Content, attached...), failed
	return report, nil
}

// placeholder matches what an object prints if it has only a rich form, such as <IPython.core.display.Markdown object>.
var placeholder = regexp.MustCompile(`^(<[\w.<>]+( object)?( at 0x[0-9a-f]+)?>)?$`)

// richText returns the displays of which standard output, the value and the files say nothing.
func richText(outputs []sandbox.Output) string {
	var texts []section
	for _, output := range outputs {
		if data := output.Data; placeholder.MatchString(data["text/plain"]) && data["image/png"] == "" && data["image/jpeg"] == "" {
			texts = append(texts, section{body: cmp.Or(data["text/markdown"], data["text/latex"], data["application/json"], data["text/html"])})
		}
	}
	return join(texts)
}

// unprinted returns the traceback if standard error does not have it, as when the program replaced that stream.
func unprinted(result sandbox.Result) string {
	if result.Exception == nil {
		return ""
	}
	traceback := strings.TrimSpace(result.Exception.Traceback)
	if strings.Contains(result.Stderr, traceback[max(0, len(traceback)-200):]) {
		return ""
	}
	return traceback
}

// placement is where a program ran.
type placement struct {
	session string // its id, if there was one
	fresh   bool
	script  bool     // it is code, and had no session
	leftOut []string // the user's files that it did not get
}

func verdictOn(result sandbox.Result, run placement, cut bool) []section {
	hint := clipped(result.Hint, maxNoteBytes)
	if run.session != "" && strings.Contains(hint, "with the profile") {
		hint += " A session keeps its profile, so also pass " + strconv.Quote(newSession) + " as session."
	}
	var omitted []string
	for _, name := range result.FilesOmitted {
		omitted = append(omitted, strconv.Quote(name))
	}
	omittedList, _ := shortList(omitted, 0, maxNoteBytes)
	return []section{
		when(cut && result.Status != sandbox.StatusOutputLimit, "The output is too long to show whole. Print less, or write to a file."),
		when(result.Status != sandbox.StatusOK, "Failed ("+string(result.Status)+"): "+advice(result)),
		{"Hint: ", hint},
		{"Files left behind, over a limit or badly named: ", omittedList},
		when(omittedList != "" && run.session != "", "They are still in the session, under "+fileURI(run.session, "")),
	}
}

func notesOn(result sandbox.Result, run placement) []section {
	leftOut, _ := shortList(run.leftOut, 0, maxNoteBytes)
	return []section{
		{leftOutTitle, leftOut},
		when(result.StateLost, "The interpreter restarted, so the session's variables are lost: define them again."),
		when(result.Cleanup == sandbox.CleanupFailed, "The container's removal is not confirmed, and is being retried."),
		{"Session: ", run.session},
		when(run.fresh, "This session is new. Pass that id as session to go on in it."),
	}
}

func advice(result sandbox.Result) string {
	return cmp.Or(map[sandbox.Status]string{
		sandbox.StatusTimeout:     "it timed out. Do less in one call, or choose a profile with a longer time limit.",
		sandbox.StatusMemoryLimit: "it was killed at the memory limit. Hold less at once, or choose a profile with more memory.",
		sandbox.StatusOutputLimit: "it was stopped at the output limit. Print less, or write to a file.",
		sandbox.StatusKilled:      "the signal " + result.Signal + " ended it.",
	}[result.Status], fmt.Sprintf("exit code %d.", result.ExitCode))
}
