package generator

import (
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// This file decides whether a reply in a task with steps is a further step or the answer. An answer
// may quote code and output, so a fence alone does not decide it.

// move is what a reply asks for. With neither code nor a problem, its words are the answer.
type move struct {
	code    string
	words   string // beside code, only those before it: what follows was written without its output
	problem string // why the reply cannot be used, for the model
}

const (
	emptyReply   = "Your last reply was empty."
	unclearReply = "Nothing ran, because your last reply left it unclear which code to run."
	notPythonYet = "Nothing ran, because only Python runs here. Use sqlite3 for SQL, and subprocess for a command."
	repeatsCalls = "That code was not run again, because it has called functions, and their effects would be repeated."
)

var (
	announces = lazy(`(?i)\b(let['’]s|let (me|us) ([^k]|k[^n])\w*|(I|we)(['’]ll| will| need| should| must)|again|(once|one) more|retry|next)\b`)
	reports   = lazy(`(?i)\b(used|ran|was|were|did|been|saved|made|wrote|computed|calculated|got|gave|printed|returned|answer)\b`)
	runnable  = lazy(`(?i)^(bash|sh|shell|sql|sqlite3?)$`)
	lowerCase = lazy(`^[a-z_]`)
	numeral   = lazy(`^\d`)
)

// readMove reads a whole reply. Last says that no step can follow.
func readMove(r *reply, tools names, seen seen, last bool) move {
	text, called := strings.TrimPrefix(r.text.String(), "\ufeff"), r.calledCode(tools)
	doc := readDocument(text, false)
	whole := paragraphs(doc.markdown(len(doc.blocks)), strings.TrimSpace(r.refusal.String()))
	said := doc.prose()
	code, unclear := extract(text, tools, called...)
	code = withoutStandIns(code, tools)

	first := slices.IndexFunc(doc.blocks, func(b *block) bool { return b.language == python || b.language == untagged })
	marked := slices.ContainsFunc(doc.blocks, func(b *block) bool { return b.language == python || b.fence == "" })
	before := strings.TrimSpace(said)
	if first >= 0 {
		before = doc.markdown(first)
	}
	quotes := said != "" && len(called) == 0 && seen.hasAll(doc, code) &&
		!announces.MatchString(said) && (seen.isCited(whole) || reports.MatchString(said))

	switch {
	case quotes:
	case unclear != nil:
		return move{words: before, problem: unclearReply}
	case code != "" && (marked || len(called) > 0 || isMeantToRun(code, first >= 0, said, seen)):
		return move{code: code, words: before}
	case whole == "":
		return move{problem: emptyReply}
	case !last && (said == "" || announces.MatchString(said)) && slices.ContainsFunc(doc.blocks, isForeignCode):
		return move{words: whole, problem: notPythonYet}
	}
	return move{words: whole}
}

// isMeantToRun judges code that nothing marks as Python. An answer such as "total = 42" or "Artist(s): 3" parses too.
func isMeantToRun(code string, inFence bool, said string, seen seen) bool {
	all := parse(strings.Split(code, "\n"), false)
	if all.have(prints) || all.have(defines) {
		return true
	}
	return all.have(calls) && !seen.printed(code) && (inFence || said == "" && lowerCase.MatchString(code))
}

// isForeignCode reports whether the block is for a shell or a database.
func isForeignCode(b *block) bool {
	return runnable.MatchString(b.tag) || b.language == python && slices.ContainsFunc(b.lines, shellLine.MatchString)
}

// markdown writes the document out again, without its thinking, up to the block with that index.
func (d *document) markdown(until int) string {
	var lines []string
	read := 0
	for i, b := range d.blocks {
		if lines, read = append(lines, d.loose[read:b.at]...), b.at; i == until {
			return strings.TrimSpace(strings.Join(lines, "\n"))
		}
		if body := strings.Join(b.lines, "\n"); strings.TrimSpace(body) != "" {
			lines = append(lines, fenced(b.tag, body))
		}
	}
	return strings.TrimSpace(strings.Join(append(lines, d.loose[read:]...), "\n"))
}

// prose returns the lines outside blocks that are not Python.
func (d *document) prose() string {
	var lines []string
	for _, s := range parse(d.loose, true) {
		if s.kind == prose {
			lines = append(lines, s.text)
		}
	}
	return strings.Join(lines, "\n")
}

// seen is what a task's steps have run and printed, as far as the model was shown it.
type seen struct {
	asked        string
	ran, outputs []string // of each step; ran has only those that succeeded, since the state was last lost
}

func newSeen(prompt string) seen { return seen{asked: strings.Clone(prompt)} }

func (s *seen) add(step Attempt) {
	if step.Result.StateLost {
		s.ran = nil // running it again is now the right thing
	}
	if step.Result.Status == sandbox.StatusOK {
		s.ran = append(s.ran, strings.Clone(head(step.Code, shownCode)))
	}
	s.outputs = append(s.outputs, printedBy(step.Result))
}

// hasAll reports whether the reply's blocks, or else its code, hold nothing new to run.
func (s seen) hasAll(doc *document, code string) bool {
	texts := []string{code}
	if code == "" {
		for _, b := range doc.blocks {
			if b.language == python {
				texts = append(texts, strings.Join(b.lines, "\n"))
			}
		}
	}
	text := strings.Join(texts, "\n")
	return len(s.outputs) > 0 && strings.TrimSpace(text) != "" && (linesIn(text, slices.Concat(s.ran, s.outputs)) || isLiteral(text))
}

func (s seen) printed(text string) bool { return linesIn(text, s.outputs) }

// linesIn reports whether each line of the text, but for comments, is a line of one of the sources.
func linesIn(text string, sources []string) bool {
	bare := func(line string) string {
		line, _, _ = strings.Cut(" "+line, " #")
		return strings.TrimSpace(line)
	}
	known := names{"": true}
	for _, source := range sources {
		for line := range strings.Lines(source) {
			known.add(bare(line))
		}
	}
	return !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !known[bare(line)] })
}

var operates = lazy(`[*/%+^&|<>]|[\w)\]] *-`)

// isLiteral reports whether code only states values, as "total = 42" does.
func isLiteral(code string) bool {
	all := parse(strings.Split(code, "\n"), false)
	_, needed := namesOf(unitsOf(code))
	needed = slices.DeleteFunc(needed, func(name string) bool { return name == "True" || name == "False" || name == "None" })
	return len(needed) == 0 && !all.have(calls) && !all.have(defines) && !all.have(operates)
}

// isCited reports whether the reply has a word or a number that it can only have from the last output.
func (s seen) isCited(reply string) bool {
	older, used := names{}, names{}
	older.add(word.FindAllString(s.asked+"\n"+strings.Join(s.ran, "\n"), -1)...)
	used.add(word.FindAllString(reply, -1)...)
	return slices.ContainsFunc(word.FindAllString(s.outputs[len(s.outputs)-1], -1), func(w string) bool {
		return used[w] && !older[w] && (len(w) > 3 || numeral.MatchString(w))
	})
}
