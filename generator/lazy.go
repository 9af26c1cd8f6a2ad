package generator

import (
	"regexp"
	"sync"
)

// lazyRegexp is compiled when it is first used. Compiling all of this package's would slow every
// start of a program that imports it, and `brz gate` starts twice for each run.
type lazyRegexp func() *regexp.Regexp

func lazy(pattern string) lazyRegexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (r lazyRegexp) MatchString(s string) bool { return r().MatchString(s) }

func (r lazyRegexp) FindString(s string) string { return r().FindString(s) }

func (r lazyRegexp) FindStringIndex(s string) []int { return r().FindStringIndex(s) }

func (r lazyRegexp) FindStringSubmatch(s string) []string { return r().FindStringSubmatch(s) }

func (r lazyRegexp) FindAllString(s string, n int) []string { return r().FindAllString(s, n) }

func (r lazyRegexp) FindAllStringIndex(s string, n int) [][]int { return r().FindAllStringIndex(s, n) }

func (r lazyRegexp) FindAllStringSubmatch(s string, n int) [][]string {
	return r().FindAllStringSubmatch(s, n)
}

func (r lazyRegexp) ReplaceAllString(s, with string) string { return r().ReplaceAllString(s, with) }

func (r lazyRegexp) ReplaceAllStringFunc(s string, with func(string) string) string {
	return r().ReplaceAllStringFunc(s, with)
}

func (r lazyRegexp) Split(s string, n int) []string { return r().Split(s, n) }
