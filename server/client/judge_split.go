package client

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// splitJudging returns the problems of each request. A problem with more programs than fit is in several.
// With whole, it keeps together all that a server takes, as a gateway does with what it was sent.
func splitJudging(judging sandbox.Judging, whole bool) (requests [][]sandbox.Problem, err error) {
	maxCode, maxTests := groupBytes, groupBytes
	if whole {
		maxCode, maxTests = api.MaxJudgeCodeBytes, math.MaxInt
	}
	var programs, runs, codeBytes, testBytes int // of the last request
	for i, problem := range judging.Problems {
		ownTestBytes, err := measure(problem)
		if input, refused := err.(*sandbox.InputError); refused && len(judging.Problems) > 1 { //nolint:errorlint // only measure's own
			input.Field = fmt.Sprintf("problems[%d].%s", i, input.Field)
		}
		if err != nil {
			return nil, err
		}
		for from, to := 0, 0; to < len(problem.Programs); to++ {
			size, opens := len(problem.Programs[to]), to == 0
			if opens {
				codeBytes, testBytes = codeBytes+len(problem.Checker), testBytes+ownTestBytes
			}
			programs, runs, codeBytes = programs+1, runs+len(problem.Tests), codeBytes+size
			if requests == nil || programs > api.MaxJudgePrograms || runs > api.MaxJudgeRuns || codeBytes > maxCode || (opens && testBytes > maxTests) {
				requests, opens = append(requests, nil), true
				programs, runs, codeBytes, testBytes = 1, len(problem.Tests), len(problem.Checker)+size, ownTestBytes
			}
			last := &requests[len(requests)-1]
			if opens {
				*last, from = append(*last, problem), to
			}
			(*last)[len(*last)-1].Programs = problem.Programs[from : to+1]
		}
	}
	return requests, nil
}

// measure returns the size of a problem's tests. It refuses what JSON would change, or cannot carry.
func measure(problem sandbox.Problem) (size int, err error) {
	check := func(text, field string, args ...any) {
		if err == nil && !utf8.ValidString(text) {
			err = &sandbox.InputError{Field: fmt.Sprintf(field, args...), Reason: "is not valid UTF-8"}
		}
	}
	if math.IsNaN(problem.Tolerance) || math.IsInf(problem.Tolerance, 0) {
		return 0, &sandbox.InputError{Field: "tolerance", Reason: "must be 0 or more, such as 1e-6"}
	}
	check(problem.Checker, "checker")
	for i, code := range problem.Programs {
		check(code, "programs[%d]", i)
	}
	for i, test := range problem.Tests {
		test, err := test.Loaded()
		if err != nil {
			return 0, err
		}
		check(test.Stdin, "tests[%d].stdin", i)
		check(test.ExpectedStdout, "tests[%d].expected_stdout", i)
		check(test.Code, "tests[%d].code", i)
		size += entryBytes + len(test.Stdin) + len(test.ExpectedStdout) + len(test.Code)
	}
	return size, err
}
