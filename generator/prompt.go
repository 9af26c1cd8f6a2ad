package generator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// What the model is shown of earlier work: enough to follow up or repair.
const (
	historyBudget = 24 << 10 // bytes, like the next three
	shownPrompt   = 4 << 10
	shownCode     = 12 << 10
	shownOutput   = 2 << 10
	shownAttempts = 2 // so that it can see that a repair did not help
)

// instructions tell the model where its code runs. Small models follow few, concrete lines best.
func instructions(profile sandbox.Profile, versions map[string]string, program sandbox.Program) string {
	return strings.Join(append([]string{
		"You write Python 3 programs. Reply with one complete program in one ```python block, and nothing else.",
		"The program must do the task when it is run, and print the answer. Print a single value bare, as in print(result), with no words around it.",
	}, surroundings(profile, versions, program)...), "\n")
}

// surroundings are the lines about what the code can use.
func surroundings(profile sandbox.Profile, versions map[string]string, program sandbox.Program) (lines []string) {
	if len(profile.Packages) == 0 {
		lines = append(lines, "Import only the standard library. No other package is installed, and none can be.")
	} else {
		var packages []string
		for _, name := range profile.Packages {
			packages = append(packages, oneLine(name+" "+head(versions[name], 20)))
		}
		lines = append(lines, "Import only the standard library and: "+strings.Join(packages, ", ")+". Nothing can be installed.")
	}
	major, _, _ := strings.Cut(versions["pandas"], ".")
	if number, _ := strconv.Atoi(major); number >= 3 {
		lines = append(lines, `In this pandas, resample and date_range take "ME", "QE", "YE" and "h", not "M", "Q", "Y" and "H".`)
	}
	if slices.Contains(profile.Packages, "matplotlib") {
		lines = append(lines, "For a chart, import matplotlib.pyplot as plt and end with plt.show().")
	}
	if program.Stdin == "" {
		lines = append(lines, "Nobody can type, so never call input().")
	}
	return append(lines,
		"There is no network. Files that it writes in the current folder go to the user.",
		fmt.Sprintf("Limits: %g seconds, %s of memory, %g CPU, %d processes, %s of output.",
			cmp.Or(program.Timeout, profile.Timeout).Seconds(), sandbox.FormatSize(profile.Memory), profile.CPUs, profile.Processes, sandbox.FormatSize(profile.Output)),
	)
}

// inputs tells what the program is given besides files. The values of variables may be secret.
func inputs(program sandbox.Program) string {
	var lines []string
	if program.Stdin != "" {
		lines = append(lines, fmt.Sprintf("Standard input holds %d bytes: read them from sys.stdin.", len(program.Stdin)))
	}
	if len(program.Args) > 0 {
		lines = append(lines, head(fmt.Sprintf("sys.argv[1:] is %q.", program.Args), shownOutput))
	}
	if len(program.Env) > 0 {
		lines = append(lines, head("os.environ has: "+strings.Join(slices.Sorted(maps.Keys(program.Env)), ", "), shownOutput))
	}
	if len(program.Tools) > 0 {
		lines = append(lines, head("These functions exist already: "+strings.Join(toolNames(program.Tools), ", "), shownOutput))
	}
	return strings.Join(lines, "\n")
}

// conversation is the messages for a first attempt. The roles alternate, as chat templates demand.
func conversation(instructions string, task Task, files string) []message {
	var turns []message
	var lastOutput string
	for _, turn := range recent(task.History) {
		if turn.Code == "" && turn.Answer != "" { // as a reply of its own, it would teach the model to write no code
			lastOutput = paragraphs(lastOutput, turn.Prompt, answered(turn))
			continue
		}
		turns = append(turns, message{"user", cmp.Or(paragraphs(lastOutput, turn.Prompt), "Go on.")}, message{"assistant", fenced("python", turn.Code)})
		lastOutput = ""
		if strings.TrimSpace(turn.Output) != "" {
			lastOutput = "That printed:\n" + fenced("", turn.Output)
		}
		lastOutput = paragraphs(lastOutput, answered(turn))
	}
	given, request := paragraphs(files, inputs(task.Program)), task.Prompt
	if len(turns) > 0 {
		request = "Nothing is kept from earlier programs, so write a complete new one.\nTask: " + request
	} else if given != "" || lastOutput != "" {
		request = "Task: " + request
	}
	if files != "" { // small models otherwise take the code in a preview to have run already
		request += "\n\nWrite the whole program: first the imports, then the code that reads the file, then the task."
	}
	return slices.Concat([]message{{"system", instructions}}, turns,
		[]message{{"user", paragraphs(lastOutput, given, request)}})
}

func answered(turn Turn) string {
	if turn.Answer == "" {
		return ""
	}
	return "The answer was:\n" + fenced("", turn.Answer)
}

// recent returns the latest turns that fit the budget, shortened.
func recent(history []Turn) []Turn {
	var kept []Turn
	budget := historyBudget
	for _, turn := range slices.Backward(history) {
		turn = Turn{headAndTail(turn.Prompt, shownPrompt), headAndTail(turn.Code, shownCode), headAndTail(turn.Output, shownOutput), headAndTail(turn.Answer, shownPrompt)}
		if budget -= len(turn.Prompt) + len(turn.Code) + len(turn.Output) + len(turn.Answer); budget < 0 {
			break
		}
		kept = append(kept, turn)
	}
	slices.Reverse(kept)
	return kept
}

// restated is the task and how to read its files, in short.
func restated(task Task, files string) string {
	return paragraphs(files, inputs(task.Program), "The task is still: "+headAndTail(task.Prompt, shownPrompt))
}

// repairs is the messages that show the model its latest failures. The last one restates the task,
// since a server with a small context drops the earliest messages without saying so.
func repairs(attempts []Attempt, restated string) []message {
	var messages []message
	attempts = attempts[max(0, len(attempts)-shownAttempts):]
	for i, attempt := range attempts {
		result := attempt.Result
		evidence := ""
		if strings.TrimSpace(result.Stdout) != "" {
			evidence = "The end of its output:\n" + fenced("", tail(result.Stdout, shownOutput/4))
		}
		if strings.TrimSpace(result.Stderr) != "" {
			evidence = paragraphs(evidence, "The end of its error output:\n"+fenced("", tail(result.Stderr, shownOutput)))
		}
		if i == len(attempts)-1 {
			evidence = paragraphs(evidence, restated)
		}
		messages = append(messages, message{"assistant", fenced("python", headAndTail(attempt.Code, shownCode))}, message{"user", paragraphs(
			fmt.Sprintf("The program failed with the status %s: %s", result.Status, diagnosis(result)), evidence,
			"Fix the cause. Reply with the whole corrected program in one ```python block.")})
	}
	return messages
}

// insisting returns the messages with a demand for code at their end.
func insisting(messages []message) []message {
	messages = slices.Clone(messages)
	last := &messages[len(messages)-1]
	last.Content = paragraphs(last.Content, "Your last reply had no single program to run. Reply with one complete program in one ```python block.")
	return messages
}

func diagnosis(result sandbox.Result) string {
	switch {
	case result.Status == sandbox.StatusTimeout:
		return "it ran past the time limit. Use a faster method, and wait for nothing."
	case result.Status == sandbox.StatusMemoryLimit:
		return "it passed the memory limit. Hold less data at once."
	case result.Status == sandbox.StatusOutputLimit:
		return "it passed the output limit. Print less, or write to a file."
	case result.Status == sandbox.StatusKilled:
		return "the signal " + result.Signal + " ended it."
	case strings.Contains(result.Stderr, "ModuleNotFoundError"):
		return "it imports a module that is not installed, and cannot be. Do without that module."
	case strings.Contains(result.Stderr, "NameError"):
		return "it uses a name that it never imported or defined. Add those lines, and keep all the others."
	}
	return fmt.Sprintf("its exit code was %d.", result.ExitCode)
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
