package sandbox

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// codingLine finds the declaration of PEP 263, on the first line or the second.
var codingLine = regexp.MustCompile(`\A((?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*)[-\w.]+`)

// inputFiles returns what is written under /work: main.py in a form that Python reads,
// and every other file unchanged.
func (p Program) inputFiles() []File {
	files := slices.Clone(p.Files)
	for i, file := range files {
		if file.IsMain() {
			files[i].Content = readableSource(file.Content, false)
		}
	}
	if p.Code != "" {
		files = append(files, File{Name: MainFile, Content: readableSource([]byte(p.Code), true)})
	}
	return files
}

// readableSource undoes what editors and shells do to a script. Where the encoding is known, from
// a mark or because the source came as text, a coding line can only be stale, and is overruled.
func readableSource(source []byte, isText bool) []byte {
	text, damage := textfile.Decode(source)
	if damage != nil && len(source)%2 != 0 {
		return source // not UTF-16 after all, and Python names the bytes that it cannot read
	}
	known := (isText && utf8.Valid(source)) || !bytes.Equal(text, source)
	if match := codingLine.FindSubmatchIndex(text); match != nil && known {
		return slices.Concat(text[:match[3]], []byte("utf-8"), text[match[1]:])
	}
	return text
}
