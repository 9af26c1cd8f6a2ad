package judgefile

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for harness.py
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

//go:embed harness.py
var harness string

// The time limits of the known data sets, where the profile allows as much.
const (
	humanEvalTimeout = 3 * time.Second  // as in OpenAI's harness
	mbppTimeout      = 10 * time.Second // one of its own solutions takes about 3 s
	evalPlusTimeout  = 30 * time.Second // a test has hundreds of inputs, and one of its own solutions takes about 17 s
)

// evalPlusMark is how EvalPlus's tests compare results.
const evalPlusMark = "\ndef assertion("

// definesCheck tells HumanEval's tests from those of data sets that have the same fields, such as BigCodeBench.
var definesCheck = regexp.MustCompile(`\bdef\s+check\b|\bcheck\s*=`)

// problem is one task of the problems' file.
type problem struct {
	sandbox.Problem // with no programs
	place           string
	prompt          string // what a completion continues
	inHarness       bool   // its one test is harness.py, which runs the solution itself
	needsContest    bool   // its tests import what only that profile has
	digest          []byte // of all that decides a verdict
}

// ReadProblems reads the problems that the samples are for. The samples must have been read.
func (j *Judging) ReadProblems(input io.Reader) error {
	wanted, places := map[string]*problem{}, map[string]string{}
	for _, s := range j.samples {
		wanted[s.task] = nil
	}
	err := readRecords(input, func(r record) error {
		task, err := r.task()
		if err != nil {
			return err
		}
		if places[task] != "" {
			return fmt.Errorf("the task_id %s is also that of %s", r.fields["task_id"], places[task])
		}
		places[task] = r.place
		if _, isWanted := wanted[task]; isWanted {
			wanted[task], err = j.parseProblem(r)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, s := range j.samples {
		if s.problem = wanted[s.task]; s.problem == nil {
			return fmt.Errorf("it lacks the task_id %.80s, which %s of the samples has", s.id, s.place)
		}
	}
	j.Score.problems = len(places)
	return nil
}

func (j *Judging) parseProblem(r record) (p *problem, err error) {
	p = &problem{place: r.place}
	switch {
	case r.has("plus_input"):
		err = errors.New("this form of EvalPlus has inputs but no expected results; use its OriginFmt file, whose test field has both")
	case r.has("entry_point") && r.has("test"), r.has("test_list"):
		err = j.parseHarnessProblem(r, p)
	case r.has("tests"):
		err = j.parseOwnProblem(r, p)
	default:
		err = errors.New("it is no problem: it needs tests, or HumanEval's test and entry_point, or MBPP's test_list")
	}
	if err != nil {
		return nil, err
	}
	p.MemoryLimit = cmp.Or(p.MemoryLimit, j.Limits.MemoryLimit)
	hash := sha256.New()
	_ = wire.Write(hash, api.NewProblem(p.Problem)) // a hash takes anything
	for _, test := range p.Tests {
		test.Code = strings.TrimPrefix(test.Code, harness) // so that results outlive an upgrade of brz
		p.needsContest = p.needsContest || importsContest.MatchString(test.Code)
		_ = wire.Write(hash, api.NewTest(test))
	}
	p.digest = hash.Sum(nil)
	return p, nil
}

// parseHarnessProblem reads a problem of HumanEval or MBPP, or EvalPlus's version of one, which has more in its test field.
func (j *Judging) parseHarnessProblem(r record, p *problem) (err error) {
	code := func(name string) string {
		text, fieldErr := r.code(name)
		err = cmp.Or(err, fieldErr)
		return text
	}
	test, timeout := code("test"), humanEvalTimeout
	if r.has("test_list") { // its prompt is English, and its set-up may use the solution's classes
		test, timeout = cmp.Or(test, code("test_list")), mbppTimeout
	}
	if strings.Contains(test, evalPlusMark) {
		timeout = evalPlusTimeout
	}
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(test) == "":
		return errors.New("its tests are empty, so every sample would pass")
	case strings.HasPrefix(strings.TrimSpace(test), "["): // as a trip through CSV leaves them
		return errors.New("its tests are a list that was saved as one text, so every sample would pass; make test_list a JSON list")
	case r.has("test_list"):
		test = strings.Join([]string{code("test_imports"), code("test_setup_code"), test}, "\n")
	case !definesCheck.MatchString(test):
		return errors.New(`its test defines no check(candidate), so every sample would fail; use "tests": [{"code": ...}], with code that runs the cases`)
	default:
		p.prompt, test = code("prompt"), test+"\ncheck("+code("entry_point")+")"
	}
	p.inHarness, p.Tests = true, []sandbox.Test{{Code: harness + "\nTEST = " + strconv.Quote("\n"+test) + "\nrun(SOLUTION + TEST)\n"}}
	// With a limit on CPU time, the clock leaves out the waits for a CPU.
	p.Timeout = cmp.Or(j.Limits.Timeout, max(timeout, j.Limits.CPULimit))
	p.CPULimit = cmp.Or(j.Limits.CPULimit, p.Timeout)
	return err
}

// parseOwnProblem reads the fields that /v1/judge has. Others are set aside, since data sets carry their own.
func (j *Judging) parseOwnProblem(r record, p *problem) error {
	known := slices.DeleteFunc(wire.Fields(reflect.TypeFor[api.Problem]()), func(name string) bool { return name == "programs" })
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		if slices.Contains(known, name) {
			continue
		}
		if delete(r.fields, name); name != "task_id" && !j.ignored[name] && len(j.ignored) < maxWarnings {
			j.ignored[name] = true
			j.Warn("%s of the problems: the field %.60q is ignored, here and below; brz reads task_id, %s", r.place, name, strings.Join(known, ", "))
		}
	}
	var decoded api.Problem
	encoded, err := wire.Encode(r.fields)
	if err = cmp.Or(err, wire.Decode(encoded, &decoded)); err != nil {
		return err
	}
	p.Problem, err = decoded.Parse()
	p.Timeout, p.CPULimit = cmp.Or(p.Timeout, j.Limits.Timeout), cmp.Or(p.CPULimit, j.Limits.CPULimit)
	return err
}
