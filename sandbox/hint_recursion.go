package sandbox

import "regexp"

// atDefaultDepth matches the traceback of a recursion that met Python's default limit of 1,000, which any program can raise.
var atDefaultDepth = regexp.MustCompile(`\[Previous line repeated \d{1,3} more times\]`)

// endsInRecursion matches what a thread leaves on stderr. Contest solutions often recurse in one, and then exit with 0.
var endsInRecursion = regexp.MustCompile(`\nRecursionError: maximum recursion depth exceeded.*\s*\z`)

// recursionHint advises on a RecursionError that sys.setrecursionlimit may not cure.
// A profile with a stack size of its own is one made for deep recursion.
func recursionHint(profile Profile, result Result) string {
	traceback := lastBytes(result.Stderr)
	recursed := endsInRecursion.MatchString(traceback)
	if e := result.Exception; e != nil {
		traceback, recursed = e.Traceback, e.Name == "RecursionError"
	}
	if !recursed || profile.Stack > 0 || atDefaultDepth.MatchString(traceback) {
		return ""
	}
	return "If the recursion is meant to go so deep: CPython 3.12 and 3.13 stop one that passes through C code, such as lru_cache, " +
		`after a few thousand calls, whatever sys.setrecursionlimit says. The profile "contest" has no such limit.`
}
