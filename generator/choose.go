package generator

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// This file decides which of a reply's blocks make the program. Each block is a further step, a
// correction of the one before it, another way to do the same, or a quotation. The prose before it
// and the names that it needs say which. Where they do not, nothing runs.

var errUnclear = errors.New("its reply takes code back, or leaves it unclear which block to run")

const (
	maxBlocks = 100 // bounds the work, since each block is compared with those before it; no answer has so many
	alike     = 0.5 // the likeness from which two blocks may be versions of one
)

// candidate is a block of Python.
type candidate struct {
	code    string
	units   []unit
	defined names
	needed  []string
	words   names
	shows   bool // it has output of its own

	rank   int
	quoted bool
	said   string // the prose since the candidate before
}

func newCandidate(code, said string) candidate {
	c := candidate{code: code, units: unitsOf(code), said: said, words: names{}}
	c.defined, c.needed = namesOf(c.units)
	printers := names{}
	for _, u := range c.units {
		if printing := u.have(prints) || printers.hasAny(u.needs); u.isDefinition() && printing {
			printers.add(u.defines...)
		} else if printing {
			c.shows = true
		}
		for _, s := range u.statements {
			c.words.add(word.FindAllString(s.text, -1)...)
		}
	}
	delete(c.words, "print")
	if n := len(c.units); n > 0 && mayEcho(c.units[n-1].statements[0]) {
		c.shows = true
	}
	return c
}

// labels returns the sentence that introduces the block, and the comment that it starts with.
func (c candidate) labels() []string {
	first, _, _ := strings.Cut(c.code, "\n")
	if comment, ok := strings.CutPrefix(first, "#"); ok {
		return []string{lastSentence(c.said), head(comment, 200)}
	}
	return []string{lastSentence(c.said), ""}
}

func (c candidate) isLabelled(cue func(string) bool) bool {
	return slices.ContainsFunc(c.labels(), cue)
}

// isCorrection reports whether the block is said to take the place of what came before it.
func (c candidate) isCorrection() bool {
	said := c.said + "\n" + c.labels()[1]
	return retracts.MatchString(said) || corrects.MatchString(said) && !c.isLabelled(supposes.MatchString)
}

func (c candidate) have(pattern lazyRegexp) bool {
	return slices.ContainsFunc(c.units, func(u unit) bool { return u.have(pattern) })
}

// likeness is the share of two blocks' words that both have.
func (c candidate) likeness(other candidate) float64 {
	shared := 0
	for w := range c.words {
		if other.words[w] {
			shared++
		}
	}
	return float64(2*shared) / float64(max(1, len(c.words)+len(other.words)))
}

// redoes reports whether the block looks like a new version of the other: much the same words,
// and the same job, which is to print or to define the same things.
func (c candidate) redoes(other candidate) bool {
	return c.likeness(other) >= alike && (c.shows && other.shows || other.defined.hasAny(slices.Collect(maps.Keys(c.defined))))
}

// differs reports whether each block has a word that the other lacks, apart from numbers.
// Two versions of one block mostly do not: the second changes a number, or adds something.
func (c candidate) differs(other candidate) bool {
	hasOwn := func(a, b candidate) bool {
		return slices.ContainsFunc(b.words.lacking(slices.Collect(maps.Keys(a.words))), func(w string) bool { return w[0] > '9' })
	}
	return hasOwn(c, other) && hasOwn(other, c)
}

// isOtherPart reports whether the block answers another part of the task than the one before it,
// as under "Mean:" and "Median:". Its code differs, and its prose is no more than a heading.
func (c candidate) isOtherPart(last candidate) bool {
	if c.said == "" {
		return c.differs(last) && !c.buildsOn(last) && !hesitates.MatchString(c.labels()[1])
	}
	headed := isHeading(c.said) && (isHeading(lastSentence(last.said)) || last.said == "" && namesTopic.MatchString(c.said))
	return headed && (c.differs(last) || c.likeness(last) < alike)
}

// changesData reports whether the block alters something that it has from an earlier one.
func (c candidate) changesData() bool {
	return slices.ContainsFunc(c.units, func(u unit) bool {
		return len(u.defines) == 0 && !u.have(prints) && !mayEcho(u.statements[0]) || strings.Contains(u.statements[0].code, "inplace") ||
			slices.ContainsFunc(u.defines, func(name string) bool { return slices.Contains(c.needed, name) })
	})
}

// contains reports whether the block has every statement of the others.
func (c candidate) contains(others ...candidate) bool {
	has := names{}
	for _, u := range c.units {
		for _, s := range u.statements {
			has.add(strings.TrimSpace(s.text))
		}
	}
	for _, other := range others {
		for _, u := range other.units {
			if slices.ContainsFunc(u.statements, func(s statement) bool { return !has[strings.TrimSpace(s.text)] }) {
				return false
			}
		}
	}
	return true
}

func (c candidate) buildsOn(others ...candidate) bool {
	return slices.ContainsFunc(others, func(other candidate) bool { return other.defined.hasAny(c.needed) })
}

// follows reports whether the block needs a name that the other is the first to define.
func (c candidate) follows(other candidate) bool {
	older := names{}
	older.add(other.needed...)
	return other.defined.hasAny(older.lacking(c.needed))
}

func anyShows(blocks []candidate) bool {
	return slices.ContainsFunc(blocks, func(c candidate) bool { return c.shows })
}

// choose returns the program that the blocks make. The prose after the last may still take it back.
func choose(all []candidate, after string) (string, error) {
	if len(all) > maxBlocks {
		return "", errUnclear
	}
	p := plan{ways: len(all) > 0 && severalWays.MatchString(all[0].said+"\n"+after)}
	for _, c := range all {
		if !isQuotation(c, all) {
			if err := p.add(c); err != nil {
				return "", err
			}
		} else if p.dropped = append(p.dropped, c); len(p.kept) > 0 && retracts.MatchString(c.said) {
			return "", errUnclear
		}
	}
	lastIsQuoted := len(all) == 0 || isQuotation(all[len(all)-1], all)
	if !lastIsQuoted && retracts.MatchString(after) || !p.isWhole() {
		return "", errUnclear
	}
	parts := make([]string, len(p.kept))
	for i, c := range p.kept {
		parts[i] = c.code
	}
	return strings.Join(parts, "\n\n"), nil
}

// isQuotation reports whether a block is shown and not meant to run. A reply's only block
// is its answer, unless the reply forbids it.
func isQuotation(c candidate, all []candidate) bool {
	if forbids.MatchString(lastSentence(c.said)) {
		return true
	}
	if c.quoted && slices.ContainsFunc(all, func(other candidate) bool { return !other.quoted }) {
		return true
	}
	return len(all) > 1 && c.isLabelled(isQuoting)
}

// plan is the blocks that are to run, so far.
type plan struct {
	ways          bool // the reply says that it shows several ways
	kept, dropped []candidate
	start         int // where the latest program starts in kept: a task in parts may have several
}

func (p *plan) add(c candidate) error {
	if len(p.kept) == 0 {
		p.kept = append(p.kept, p.withSetup(c))
		return nil
	}
	last := p.kept[len(p.kept)-1]
	said := c.said + "\n" + c.labels()[1]
	alone, step := !c.buildsOn(p.kept...), c.isLabelled(continues.MatchString)
	rival := c.shows && anyShows(p.kept[p.start:])
	// What is said of the block before counts for less when this one is introduced as a step.
	says := func(cue func(string) bool) bool { return c.isLabelled(cue) || !step && cue(said) }
	supposed := c.isLabelled(supposes.MatchString)
	switch {
	case c.isCorrection():
		if step && !c.redoes(last) && !c.isLabelled(corrects.MatchString) {
			return errUnclear
		}
		return p.replace(c)
	case says(offers.MatchString) && (rival || !c.shows || alone), rival && (p.ways || supposed && alone || c.isLabelled(fallsBack.MatchString) || !step && says(suggests.MatchString)):
		if !last.shows && !c.shows && c.follows(last) {
			return errUnclear // it cannot be another way to do what it starts from
		}
		p.dropped = append(p.dropped, c)
	case !step && c.said != "" && last.contains(c): // an excerpt, which the prose explains
	case c.contains(p.kept...) && (!step || wholeLabel.MatchString(said)):
		p.dropped, p.kept, p.start = append(p.dropped, p.kept...), []candidate{c}, 0
	case alone && c.shows && wholeLabel.MatchString(lastSentence(c.said)) && c.redoes(last):
		return p.replace(c)
	case rival && (supposed || doubts.MatchString(said) && (!step || !c.differs(last))):
		return errUnclear
	case !step && !c.isOtherPart(last) && alone && rival && c.said != "":
		return errUnclear // a second program, of which the prose says something that is not understood
	case !step && !c.isOtherPart(last) && c.redoes(last) && (alone || c.resets(last) || hesitates.MatchString(said)):
		return errUnclear
	default:
		if alone && rival {
			p.start = len(p.kept)
		}
		p.kept = append(p.kept, c)
	}
	return nil
}

// resets reports whether the block prints after setting anew a name that the other has printed from.
func (c candidate) resets(other candidate) bool {
	needed := names{}
	needed.add(c.needed...)
	return c.shows && other.shows && slices.ContainsFunc(c.units, func(u unit) bool {
		return other.defined.hasAny(u.defines) && !needed.hasAny(u.defines) && !imports.MatchString(u.statements[0].code)
	})
}

// replace puts a correction in the place of the whole program if it is one, and else of the last step.
func (p *plan) replace(c candidate) error {
	from := len(p.kept) - 1
	if c.shows && !c.buildsOn(p.kept...) {
		from = p.start
		if c.contains(p.kept[:from]...) || wholeLabel.MatchString(lastSentence(c.said)) {
			from, p.start = 0, 0
		}
	} else if last := p.kept[from]; c.likeness(last) < alike && (!c.shows || !last.shows) ||
		slices.ContainsFunc(p.kept, func(other candidate) bool { return c.likeness(other) > c.likeness(last) }) {
		return errUnclear // it may be a further step, or be meant for an earlier one
	}
	old := p.kept[from]
	p.dropped, p.kept = append(p.dropped, p.kept[from:]...), p.kept[:from]
	if c = p.withSetup(c); c.buildsOn(p.kept...) && old.changesData() && !c.changesData() {
		return errUnclear // it may be meant for only a line of that step
	}
	p.kept = append(p.kept, c)
	return nil
}

// withSetup gives a correction the imports and data that it takes for granted from the block that it
// replaces. That is safe only if the block did no more than set each name once, and print.
func (p *plan) withSetup(c candidate) candidate {
	if len(p.dropped) == 0 || !c.buildsOn(p.dropped[len(p.dropped)-1]) {
		return c
	}
	old := p.dropped[len(p.dropped)-1]
	set, plain := names{}, true
	for _, u := range old.units {
		single := len(u.statements) == 1 || u.isDefinition()
		plain = plain && single && !set.hasAny(u.defines) && (len(u.defines) > 0 || u.have(prints))
		set.add(u.defines...)
	}
	wanted, parts := names{}, []string{c.code}
	wanted.add(c.needed...)
	for _, u := range slices.Backward(old.units) {
		safe := imports.MatchString(u.statements[0].code) ||
			plain && (u.isDefinition() || !u.have(prints)) && !c.defined.hasAny(u.defines) && !c.defined.hasAny(u.needs)
		if safe && wanted.hasAny(u.defines) {
			wanted.add(u.needs...)
			parts = append(parts, u.String())
		}
	}
	slices.Reverse(parts)
	return newCandidate(strings.Join(parts, "\n"), c.said)
}

// isWhole reports whether the blocks that are kept do without the others, for their names and for their output.
func (p *plan) isWhole() bool {
	var units []unit
	for _, c := range p.kept {
		units = append(units, c.units...)
	}
	_, needed := namesOf(units)
	if (candidate{needed: needed}).buildsOn(p.dropped...) {
		return false
	}
	return len(p.dropped) == 0 || len(p.kept) > 0 && (anyShows(p.kept) || !anyShows(p.dropped))
}
