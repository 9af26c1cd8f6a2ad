package judgefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
)

// sample is one of a model's answers.
type sample struct {
	id        jsontext.Value // its task_id, as it was written
	task      string
	number    int
	place     string
	code      string
	continues bool // the code is a completion of the problem's prompt

	problem *problem
	profile string
}

// ReadSamples reads them all, so that a bad one is found before any has run.
func (j *Judging) ReadSamples(input io.Reader) error {
	err := readRecords(input, func(r record) (err error) {
		s := &sample{id: r.fields["task_id"], number: r.number, place: r.place, continues: r.has("completion")}
		if s.task, err = r.task(); err != nil {
			return err
		}
		field := "solution"
		switch {
		case s.continues:
			field = "completion"
		case !r.has(field) && (r.has("test") || r.has("tests") || r.has("test_list")):
			return errors.New("it is a problem, and not a sample; name the problems' file first, and the samples' second")
		case !r.has(field):
			return errors.New(`it has no completion or solution; for a model that gave no answer, write ""`)
		}
		if r.fields[field].Kind() != '"' {
			return fmt.Errorf("%s must be text; give each sample a line of its own", field)
		}
		s.code, err = r.code(field)
		j.samples = append(j.samples, s)
		return err
	})
	if err == nil && len(j.samples) == 0 {
		return errors.New("it has no samples")
	}
	return err
}

func (s *sample) source() string {
	if s.continues {
		return s.problem.prompt + s.code
	}
	return s.code
}

// program returns the code that is judged.
func (s *sample) program() string {
	if s.problem.inHarness {
		return "SOLUTION = " + strconv.Quote(s.source()) // Python has all of Go's escapes
	}
	return s.source()
}

// hash ties a result to all that decided it.
func (s *sample) hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q %q", s.problem.digest, s.task, s.profile, s.source()))
	return hex.EncodeToString(sum[:8])
}

// importsContest finds an import of a package that the profile contest has, and judge lacks.
var importsContest = regexp.MustCompile(`(?:from|import)\s+(?:[\w. ]+,\s*)*(?:numpy|sortedcontainers)\b`)

// markdownFence finds the line that opens or closes a block of code in a chat model's reply.
var markdownFence = regexp.MustCompile("(?m)^\\s*```")

// Prepare gives each sample its profile, and checks it and its problem against that.
// With no name, the profile is judge, or contest for code that imports a package that only contest has.
func (j *Judging) Prepare(info sandbox.Info, name string) error {
	usual, err := info.Profile(cmp.Or(name, "judge"))
	if err != nil && name == "" {
		if usual, err = info.Profile(""); err == nil {
			j.Warn("the profile judge is not on offer, so the samples run in %s, with %s of memory", usual.Name, sandbox.FormatSize(usual.Memory))
		}
	}
	if err != nil {
		return err
	}
	contest, lacksContest := info.Profile("contest")
	type pair struct {
		*problem
		profile string
	}
	checked, moved := map[pair]bool{}, 0
	var fenced []string
	for _, s := range j.samples {
		if markdownFence.MatchString(s.code) {
			fenced = append(fenced, s.place)
		}
		profile := usual.Profile
		if name == "" && lacksContest == nil && (s.problem.needsContest || importsContest.MatchString(s.source())) {
			profile, moved = contest.Profile, moved+1
		}
		if s.profile = profile.Name; len(s.program()) > sandbox.MaxCodeBytes {
			return fmt.Errorf("%s of the samples: its code is over the limit of %s", s.place, sandbox.FormatSize(sandbox.MaxCodeBytes))
		}
		if checked[pair{s.problem, s.profile}] {
			continue
		}
		checked[pair{s.problem, s.profile}] = true
		if err := j.CheckLimits(j.Limits, profile); err != nil {
			return err
		}
		if p := s.problem; p.inHarness { // the flags fit, so this lowers only a default
			p.Timeout, p.CPULimit = min(p.Timeout, profile.Timeout), min(p.CPULimit, profile.Timeout)
		}
		if err := (sandbox.Judging{Problems: []sandbox.Problem{s.problem.Problem}}).Validate(profile); err != nil {
			return fmt.Errorf("%s of the problems: %w", s.problem.place, err)
		}
	}
	if len(fenced) > 0 {
		j.Warn("%d of the samples have a Markdown fence, the first in %s; code is run as it is, so take it out of the reply first", len(fenced), fenced[0])
	}
	if moved > 0 {
		j.Warn("%d of the samples need numpy or sortedcontainers, and run in the profile contest; --profile chooses one for all", moved)
	}
	return nil
}
