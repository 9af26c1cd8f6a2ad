// Command eval scores a model on data questions with known answers, one-shot beside the loop.
// It asks through `brz ask`, so the environment's settings choose the model or the gateway.
package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

//go:embed questions.py
var questionsScript string

type evaluation struct {
	brz, only, folder string
	steps             int
}

func main() {
	var e evaluation
	flag.StringVar(&e.brz, "brz", "bin/brz", "the brz binary")
	flag.StringVar(&e.only, "only", "", "the questions to ask, with commas between: all if empty")
	flag.StringVar(&e.folder, "out", "", "keep the files, and each answer with its code, in this folder")
	flag.IntVar(&e.steps, "steps", 5, "the most steps for one question")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := e.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func (e evaluation) run(ctx context.Context) (err error) {
	if e.folder == "" {
		if e.folder, err = os.MkdirTemp("", "brz-eval"); err != nil {
			return err
		}
		defer os.RemoveAll(e.folder)
	}
	questions, err := e.questions(ctx)
	if err != nil {
		return err
	}
	return e.score(ctx, os.Stdout, questions)
}

// score asks each question both ways, and writes a Markdown table as it goes.
func (e evaluation) score(ctx context.Context, report io.Writer, questions []question) error {
	fmt.Fprintf(report, "| Question | Expected | One-shot | Up to %d steps |\n|---|---|---|---|\n", e.steps)
	var right [2]int
	var model string
	for _, q := range questions {
		row := []string{q.Name, q.expected()}
		for i, inSteps := range []bool{false, true} {
			began := time.Now()
			got, err := e.ask(ctx, q, inSteps)
			if err != nil {
				return fmt.Errorf("%s: %w", q.Name, err)
			}
			verdict := "right"
			if got.failure == "" && q.accepts(got.text) {
				right[i]++
			} else {
				verdict = cmp.Or(got.failure, fmt.Sprintf("wrong: %.60q", strings.ReplaceAll(strings.TrimSpace(got.text), "|", "/")))
			}
			model = cmp.Or(got.model, model)
			row = append(row, fmt.Sprintf("%s (%d run, %s)", verdict, got.runs, time.Since(began).Round(time.Second)))
		}
		fmt.Fprintf(report, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintf(report, "\n%s: one-shot %d of %d, in steps %d of %[3]d\n", cmp.Or(model, "The model"), right[0], len(questions), right[1])
	return nil
}

// questions writes the files, and returns the questions that were chosen.
func (e evaluation) questions(ctx context.Context) (all []question, err error) {
	if _, err := e.call(ctx, questionsScript, "run", "-", "--profile", "data", "--out", e.folder, "--overwrite"); err != nil {
		return nil, err
	}
	listing, err := os.ReadFile(filepath.Join(e.folder, "questions.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(listing, &all); err != nil || e.only == "" {
		return all, err
	}
	var names []string
	for _, q := range all {
		names = append(names, q.Name)
	}
	var chosen []question
	for name := range strings.SplitSeq(e.only, ",") {
		at := slices.Index(names, strings.TrimSpace(name))
		if at < 0 {
			return nil, fmt.Errorf("-only: there is no question %q; choose from %s", name, strings.Join(names, ","))
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

// outcome is what a model made of a question.
type outcome struct {
	text, model string
	failure     string // why there is no answer to score
	runs        int
}

// ask returns an error only for what is not the model's fault, since that must not count against it.
func (e evaluation) ask(ctx context.Context, q question, inSteps bool) (outcome, error) {
	args, kept := []string{"ask", q.Prompt, "--json", "--no-stdin", "--profile", "data", "--file", filepath.Join(e.folder, q.File)}, q.Name+".one-shot.json"
	if inSteps {
		args, kept = append(args, "--steps", strconv.Itoa(e.steps)), q.Name+".steps.json"
	}
	printed, err := e.call(ctx, "", args...)
	var answer api.StepsResponse // which has all the fields of the one-shot answer
	if json.Unmarshal(printed, &answer) != nil || answer.Error != nil {
		if failure := modelsFault(err); failure != "" {
			return outcome{failure: failure, model: answer.Model, runs: len(answer.Attempts)}, nil
		}
		return outcome{}, cmp.Or(err, errors.New("brz printed no answer"))
	}
	got := outcome{text: answer.Answer, model: answer.Model, runs: len(answer.Attempts)}
	switch {
	case inSteps && !answer.Computed:
		got.failure = "nothing was computed"
	case inSteps && answer.OutOfSteps:
		got.failure = "out of steps"
	case inSteps:
	case answer.Execution.Status != sandbox.StatusOK:
		got.failure = "the program failed"
	default:
		got.text = answer.Execution.Stdout
	}
	return got, os.WriteFile(filepath.Join(e.folder, kept), printed, 0o600)
}

func modelsFault(err error) string {
	for _, fault := range []error{generator.ErrTruncated, generator.ErrNoCode} {
		if err != nil && strings.Contains(err.Error(), "brz: "+fault.Error()) {
			return fault.Error()
		}
	}
	return ""
}

// call runs brz, and returns its standard output even if it fails.
func (e evaluation) call(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	var messages bytes.Buffer
	command := exec.CommandContext(ctx, e.brz, args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &messages
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // so that it removes its container
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(messages.Bytes()))
	}
	return printed, err
}
