package sandbox

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// codingLine finds the declaration of PEP 263, on the first line or the second.
var codingLine = regexp.MustCompile(`\A((?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*)[-\w.]+`)

// inputFiles returns what is written under /work: main.py in a form that Python reads,
// and every other file unchanged.
func (p Program) inputFiles() []File {
	files := slices.Clone(p.Files)
	for i, file := range files {
		if file.isMain() {
			files[i].Content = readableSource(file.Content, false)
		}
	}
	if p.Code != "" {
		files = append(files, File{Name: mainFile, Content: readableSource([]byte(p.Code), true)})
	}
	return files
}

// readableSource undoes what editors and shells do to a script. Where the encoding is known, from
// a mark or because the source came as text, a coding line can only be stale, and is overruled.
func readableSource(source []byte, isText bool) []byte {
	known := isText && utf8.Valid(source)
	if order := utf16Order(source); order != nil {
		units := make([]uint16, len(source)/2)
		for i := range units {
			units[i] = order.Uint16(source[2*i:])
		}
		source, known = []byte(string(utf16.Decode(units))), true
	}
	source, marked := bytes.CutPrefix(source, []byte(byteOrderMark))
	if match := codingLine.FindSubmatchIndex(source); match != nil && (known || marked) {
		return slices.Concat(source[:match[3]], []byte("utf-8"), source[match[1]:])
	}
	return source
}

// utf16Order recognises UTF-16 by its mark, or by the zero bytes of two ASCII characters.
func utf16Order(source []byte) binary.ByteOrder {
	if len(source) < 4 || len(source)%2 != 0 {
		return nil
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		first, second := order.Uint16(source), order.Uint16(source[2:])
		if first == 0xFEFF || (0 < first && first < utf8.RuneSelf && 0 < second && second < utf8.RuneSelf) {
			return order
		}
	}
	return nil
}
