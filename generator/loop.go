package generator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// maxRepeats is how often in a row a step may repeat the one before, code and output, until the model is asked for its answer.
const maxRepeats = 2

// loop is a task with MaxSteps, under way.
type loop struct {
	chat    *chat
	task    Task
	session sandbox.Session
	fetch   func(context.Context) (sandbox.Program, error)

	transcript transcript
	seen       seen
	repeats    int
	sawResult  bool // a step printed to stdout, had a value or wrote a file
	answer     Answer
}

// askInSteps is [Generator.Ask] for a task with MaxSteps.
func (g *Generator) askInSteps(ctx context.Context, task Task) (answer Answer, err error) {
	l := &loop{chat: g.chat, task: task, seen: newSeen(task.Prompt)}
	profile, err := g.sessionProfile(ctx, l.task)
	if err != nil {
		return answer, err
	}
	tools, err := describeTools(l.task.Program.Tools, toolsInSteps)
	if err != nil {
		return answer, err
	}
	if l.session, err = g.sessionFor(ctx, l.task); err != nil {
		return answer, err
	}
	if l.task.Session == "" {
		defer func() {
			if answer.Cleanup = remove(ctx, l.session); errors.Is(err, sandbox.ErrNoSession) {
				err = ownSessionEnded{err}
			}
		}()
	}
	found, err := g.survey(ctx, l.session, profile, l.task)
	if err != nil {
		return answer, err
	}
	l.answer.FileNotes, l.answer.StateLost = found.files.notes, found.stateLost
	l.transcript = newTranscript(paragraphs(stepInstructions(profile, found.versions, l.task.Program), tools), l.task, found)
	l.fetch = l.task.park()

	if err = l.run(ctx); err == nil {
		l.answer.Warning = l.warning()
	}
	return l.answer, err
}

// run asks the model until it answers. A reply that cannot be used spends a step, so that MaxSteps also bounds the replies.
func (l *loop) run(ctx context.Context) error {
	problem := "" // with the last reply
	for {
		last := l.answer.Replies >= l.task.MaxSteps || l.repeats >= maxRepeats
		m, draft, err := l.ask(ctx, problem, last)
		switch {
		case err != nil:
			return err
		case m.code == "" && m.problem == "":
			l.answer.Text = m.words
			return nil
		case last || m.problem != "" && problem != "":
			return l.giveUp(m, last)
		}
		if problem = m.problem; problem == "" {
			if err := l.step(ctx, draft, m.words); err != nil {
				return err
			}
		}
	}
}

// ask gets one reply.
func (l *loop) ask(ctx context.Context, problem string, last bool) (move, Draft, error) {
	defer keepAwake(ctx, l.session)()
	live := &liveCode{out: l.task.Code}
	if last {
		live.out = nil // none of its code will run
	}
	reply, err := l.chat.complete(ctx, l.transcript.messages(problem, last), live.add)
	if errors.Is(err, ErrInference) && overflows.MatchString(err.Error()) && l.transcript.tighten() {
		reply, err = l.chat.complete(ctx, l.transcript.messages(problem, last), live.add)
	}
	l.answer.Replies++
	l.answer.Usage.add(reply.usage)
	if err != nil {
		return move{}, Draft{}, err
	}
	l.answer.Model = strings.Clone(cmp.Or(reply.model, l.chat.Model))
	tools := names{}
	tools.add(toolNames(l.task.Program.Tools)...)
	m := readMove(reply, tools, l.seen, last)
	if l.transcript.wouldRepeatCalls(m.code) {
		m.code, m.problem = "", repeatsCalls
	}
	if m.code != "" {
		err = live.finish(m.code)
	}
	return m, Draft{Code: m.code, Model: l.answer.Model, Usage: reply.usage, FileNotes: l.answer.FileNotes}, err
}

// giveUp ends a task whose model neither answers nor may go on.
func (l *loop) giveUp(m move, last bool) error {
	if len(l.answer.Attempts) == 0 && m.words == "" {
		return fmt.Errorf("%w that could run, and no answer; try again, or reword the task", ErrNoCode)
	}
	l.answer.Text, l.answer.OutOfSteps = m.words, last && m.problem != emptyReply
	return nil
}

// step runs a reply's code in the session, and records what came of it.
func (l *loop) step(ctx context.Context, draft Draft, words string) error {
	if l.task.OnDraft != nil {
		l.task.OnDraft(draft)
	}
	program, err := l.fetch(ctx)
	if err != nil {
		return err
	}
	program.Code, program.TruncateOutput = draft.Code, true
	program.Files, program.Env = nil, nil // the session has them
	calledTool := l.task.CalledTool
	if calledTool == nil {
		calledTool = watchTools(&program)
	}
	result, err := l.session.Run(ctx, program)
	if err != nil {
		return err
	}
	attempt := Attempt{Number: len(l.answer.Attempts) + 1, Code: draft.Code, Result: result, Text: words, Output: observed(result)}
	if l.repeats++; !l.transcript.add(attempt, calledTool()) {
		l.repeats = 0
	}
	l.seen.add(attempt)
	l.sawResult = l.sawResult || strings.TrimSpace(printedBy(result)) != "" || len(result.Files)+len(result.FilesOmitted) > 0
	l.answer.Computed = l.answer.Computed || result.Status == sandbox.StatusOK
	l.answer.StateLost = l.answer.StateLost || result.StateLost
	kept := attempt
	if l.task.Brief {
		kept = Attempt{Number: attempt.Number, Result: sandbox.Result{Status: sandbox.Status(strings.Clone(string(result.Status)))}}
	}
	l.answer.Attempts = append(l.answer.Attempts, kept)
	if l.task.OnAttempt != nil {
		l.task.OnAttempt(attempt)
	}
	return nil
}

// warning says why the answer may not be what it seems.
func (l *loop) warning() string {
	var said []string
	answer := l.answer
	switch steps := answer.Attempts; {
	case answer.Text == "":
		said = append(said, "The model gave no answer.")
	case len(steps) == 0:
		said = append(said, "No code ran for this answer, so it is only the model's word.")
	case !answer.Computed:
		said = append(said, "Every step failed, so this answer is only the model's word.")
	case steps[len(steps)-1].Result.Status != sandbox.StatusOK:
		said = append(said, "The last step failed, so check this answer against the steps.")
	case !l.sawResult:
		said = append(said, "No step printed a result or wrote a file, so this answer is only the model's word.")
	default:
		if missing := unsupported(answer.Text, l.transcript.sources()...); len(missing) > 0 {
			said = append(said, "The answer has figures that no step printed: "+strings.Join(missing, "; ")+".")
		}
	}
	if answer.OutOfSteps {
		said = slices.Insert(said, 0, "The task ended before the model had finished, and its last code was not run.")
	}
	return strings.Join(said, " ")
}
