package wire

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// largeDocument is the size from which saving a copy of a document's strings is worth a slower decoder.
const largeDocument = 64 << 10

// Text returns the bytes as a string without copying them. They must not change while it is in use.
func Text(content []byte) string { return unsafe.String(unsafe.SliceData(content), len(content)) } //nolint:gosec // see the comment

// Bytes undoes [Text].
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) } //nolint:gosec // see Text

// InPlace is compared by its address. As the size of a request's file, which is otherwise ignored, it
// says that the content lies in a body that the server owns, so that its bytes need not be copied.
var InPlace = new(int64)

// The ways to decode a large document's strings. The decoder's own makes two copies of one that has an escape.
var (
	copyOnce     = json.UnmarshalFromFunc(func(d *jsontext.Decoder, text *string) error { return readString(d, text, false) })
	filesInPlace = json.UnmarshalFromFunc(func(d *jsontext.Decoder, text *string) error { return readString(d, text, true) })
)

func readString(decoder *jsontext.Decoder, into *string, owned bool) error {
	if decoder.PeekKind() != '"' {
		return errors.ErrUnsupported // the decoder has the words for that
	}
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if value = value[1 : len(value)-1]; !owned || !isContent(decoder.StackPointer()) {
		value = bytes.Clone(value)
	}
	*into = Text(unescape(value))
	return nil
}

// isContent picks the strings that may stay in the body. Any other, such as a profile's name,
// could be kept after the request, and would keep the whole body with it.
func isContent(at jsontext.Pointer) bool {
	if at.Parent().LastToken() == "env" { // a variable may have any name
		return false
	}
	return at.LastToken() == "content" || at.LastToken() == "stdin_base64" || at.Parent() == "/files"
}

// unescape rewrites the inside of a valid JSON string as its text, which is never longer.
func unescape(value []byte) []byte {
	end := bytes.IndexByte(value, '\\')
	if end < 0 {
		return value
	}
	for rest := value[end:]; len(rest) > 0; {
		length := 2
		if short := strings.IndexByte(`"\/bfnrt`, rest[1]); short >= 0 {
			value[end] = "\"\\/\b\f\n\r\t"[short]
			end++
		} else {
			if length = len(`\u0000`); rest[2]|0x20 == 'd' && rest[3] >= '8' { // the first half of a surrogate pair
				length *= 2
			}
			var quoted [len(`"\ud83d\ude00"`)]byte
			var char [utf8.UTFMax]byte
			decoded, _ := jsontext.AppendUnquote(char[:0], append(append(append(quoted[:0], '"'), rest[:length]...), '"'))
			end += copy(value[end:], decoded)
		}
		plain, _, _ := bytes.Cut(rest[length:], []byte(`\`))
		end += copy(value[end:], plain)
		rest = rest[length+len(plain):]
	}
	return value[:end]
}

// SpareBytes is how much longer than base64 JSON's escapes may make a program's text.
const SpareBytes = 1 << 20

// FitsAsText reports whether the bytes are text whose JSON is hardly longer than their base64,
// so that a body's size follows from its files' sizes. It takes any excess from spare.
func FitsAsText(content string, spare *int) bool {
	if !utf8.ValidString(content) {
		return false
	}
	excess := -len(content) / 3
	for i := range len(content) {
		switch char := content[i]; {
		case char == 0:
			return false
		case char == '\n' || char == '\r' || char == '\t' || char == '"' || char == '\\':
			excess++
		case char < ' ':
			excess += len(`\u0000`) - 1
		}
	}
	if excess > *spare {
		return false
	}
	*spare -= max(excess, 0)
	return true
}
