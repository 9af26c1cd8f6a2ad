package sandbox

import (
	"regexp"
	"strings"
)

// Tests that were written for pytest or unittest, and checkers that were written as a function, can give every
// program the same verdict. These patterns find the usual cases, and let through any code that they do not know.
var (
	definition = regexp.MustCompile(`(?m)^(?:async +)?def |^class .*\n(?s:.*)\bdef `)
	// idleLine matches a line that is part of a block, or that calls nothing of the code's own.
	idleLine = regexp.MustCompile(`^(?:$|[\s#]|""".*"""\s*$|(?:(?:async +)?def |class |import |from |\)\s*(?:$|:|->)|@(?:pytest|unittest)\.)[^;]*$)`)
	// droppedResult matches a call of unittest.main that neither exits nor has its result looked at.
	droppedResult = regexp.MustCompile(`(?m)^(?:if __name__.*:\s+)?unittest\.main\([^()]*\bexit *= *False[^()]*\)\s*(?:#.*)?\s*\z`)
)

const unittestAdvice = "write `assert unittest.main(exit=False).result.wasSuccessful()`"

// refuseIdle refuses a test's code or a checker that cannot fail, whatever the program does.
func refuseIdle(field, code string) error {
	code = lineEnds.Replace(strings.TrimPrefix(code, "\uFEFF"))
	if strings.Contains(code, "unittest.main(") && droppedResult.MatchString(code) {
		return invalid(field, "drops the result of unittest.main, so every program would pass; %s", unittestAdvice)
	}
	for line := range strings.SplitSeq(code, "\n") {
		if !idleLine.MatchString(line) {
			return nil
		}
	}
	if definition.MatchString(code) {
		return invalid(field, "only defines functions, so every program would pass; end it with a line that calls them")
	}
	return nil
}

// incompleteHint advises on a test that a right program cannot finish either.
func incompleteHint(test Test) string {
	if !strings.Contains(test.Code, "unittest.main()") {
		return ""
	}
	return "The test calls unittest.main(), which exits before the test's end; " + unittestAdvice + "."
}
