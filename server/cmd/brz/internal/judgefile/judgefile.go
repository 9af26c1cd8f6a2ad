// Package judgefile judges a file of samples by a file of problems, and writes a result line for each sample, in order.
//
// Call [Judging.ReadSamples], [Judging.ReadProblems], [Judging.Prepare], perhaps [Judging.Resume], and [Judging.Run].
package judgefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/batchfile"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// window is how many samples are sorted by task, so that a task's tests travel once for all of them.
	// Results are written in the file's order, so it is also the most that an interruption can lose.
	window = 10_000
	// maxWarnings is a screenful.
	maxWarnings = 20
)

// Config sets up a [Judging].
type Config struct {
	Limits sandbox.Program // its Timeout, CPULimit and MemoryLimit serve the problems that give none
	// CheckLimits refuses Limits that a profile does not allow.
	CheckLimits func(sandbox.Program, sandbox.Profile) error
	Warn        func(format string, args ...any)
}

// Judging is one pass over the samples.
type Judging struct {
	Config
	Score Score // of the results written so far, those resumed from included

	samples []*sample
	ignored map[string]bool // the problems' fields that it has warned of
}

// New returns a judging with no samples yet.
func New(config Config) *Judging { return &Judging{Config: config, ignored: map[string]bool{}} }

// Total returns the number of samples.
func (j *Judging) Total() int { return len(j.samples) }

// result is a line of the output.
type result struct {
	TaskID  jsontext.Value  `json:"task_id"`
	Line    int             `json:"line"`
	Hash    string          `json:"input_hash"`
	Verdict sandbox.Verdict `json:"verdict"` // of the first test that it did not pass
	api.Judgement
}

func newResult(s *sample, judgement sandbox.Judgement) *result {
	r := &result{s.id, s.number, s.hash(), sandbox.VerdictPassed, api.NewJudgement(judgement)}
	if judgement.Err != nil {
		r.Verdict = sandbox.VerdictNotJudged
	} else if i := slices.IndexFunc(r.Tests, func(t api.TestResult) bool { return t.Verdict != sandbox.VerdictPassed }); i >= 0 {
		r.Verdict = r.Tests[i].Verdict
	}
	return r
}

// Resume is [batchfile.Batch.Resume]. A result must be of the same sample, tests, limits and profile.
func (j *Judging) Resume(path string) (*os.File, error) {
	return batchfile.Results{Command: "brz judge", FirstFields: []string{"task_id"}, Skip: func(line []byte) error {
		var earlier result
		switch {
		case json.Unmarshal(line, &earlier) != nil || earlier.Hash == "" || earlier.Verdict == "":
			return errors.New("is not a result of `brz judge`")
		case j.Score.Samples == len(j.samples):
			return errors.New("is a result past the last sample")
		}
		s := j.samples[j.Score.Samples]
		if earlier.Hash != s.hash() {
			return fmt.Errorf("does not match %s of the samples, its problem, the limits or the profile", s.place)
		}
		j.Score.add(s.task, &earlier)
		return nil
	}}.Resume(path)
}

// Run judges the remaining samples, and calls progress after each. Each result is one write, made as soon as those
// before it are. After an error the results so far are whole, and [Judging.Resume] can go on from them.
func (j *Judging) Run(ctx context.Context, backend api.Backend, results io.Writer, progress func()) error {
	held := map[*sample]*result{}
	for samples := range slices.Chunk(j.samples[j.Score.Samples:], window) {
		for _, call := range plan(samples) {
			for judgement, err := range sandbox.JudgeOf(backend).Judge(ctx, call.Judging) {
				if _, ofChecker := errors.AsType[*sandbox.InputError](judgement.Err); judgement.Err != nil && !ofChecker {
					// With the engine gone, every sample would stand in the results as done.
					err = cmp.Or(err, ctx.Err(), backend.Ready(ctx))
				}
				if err != nil {
					return err
				}
				held[call.samples[0]], call.samples = newResult(call.samples[0], judgement), call.samples[1:]
				progress()
				if err := j.write(results, held); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// write writes the results whose turn has come.
func (j *Judging) write(results io.Writer, held map[*sample]*result) error {
	for _, s := range j.samples[j.Score.Samples:] {
		r := held[s]
		if delete(held, s); r == nil {
			break
		}
		line, err := wire.Encode(r)
		if err == nil {
			_, err = results.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
		if j.Score.add(s.task, r); r.Error != nil && j.Score.NotJudged() <= maxWarnings {
			j.Warn("%s of the samples was not judged: %v", s.place, r.Error)
		}
	}
	return nil
}

// call is a judging, and its programs' samples in the order of their judgements.
type call struct {
	sandbox.Judging
	samples []*sample
}

// plan makes a call for each profile, the smallest first, since the others' results may have to wait for its own.
func plan(samples []*sample) (calls []*call) {
	type key struct {
		profile string
		problem *problem
	}
	var order []key
	groups := map[key][]*sample{}
	for _, s := range samples {
		k := key{s.profile, s.problem}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], s)
	}
	for _, k := range order {
		i := slices.IndexFunc(calls, func(c *call) bool { return c.Profile == k.profile })
		if i < 0 {
			i, calls = len(calls), append(calls, &call{Judging: sandbox.Judging{Profile: k.profile, MaxWait: sandbox.MaxQueueWait}})
		}
		problem := k.problem.Problem
		for _, s := range groups[k] {
			problem.Programs = append(problem.Programs, s.program())
		}
		calls[i].Problems, calls[i].samples = append(calls[i].Problems, problem), append(calls[i].samples, groups[k]...)
	}
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(len(a.samples), len(b.samples)) })
	return calls
}
