// Package wire reads and writes what crosses the network: JSON, within bounds and with
// errors that name the field, and server-sent events.
package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// The bounds on a document's shape. Without them, three bytes of "{}," would each become a struct.
const (
	maxDepth   = 16
	maxEntries = 10_000 // in one list or object
	maxTokens  = 500_000
)

// Encode returns the JSON for a value, with U+FFFD for bytes that are not UTF-8.
func Encode(value any) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, 512)) // json.Marshal would copy a large value twice
	err := json.MarshalWrite(buffer, value, jsontext.AllowInvalidUTF8(true))
	return buffer.Bytes(), err
}

// Decode reads one JSON object as people save it, and refuses an unknown field.
// Its error is a [sandbox.InputError].
func Decode(data []byte, into any) error { return decode(data, into, true) }

// DecodeKnown is [Decode] for a peer that may be newer: it skips the fields that it does not know.
func DecodeKnown(data []byte, into any) error { return decode(data, into, false) }

func decode(data []byte, into any, strict bool) error {
	document, err := Check(data)
	if err != nil {
		return err
	}
	return document.decode(into, strict, copyOnce)
}

// Document is one JSON object in UTF-8, whose shape is within the bounds.
type Document struct {
	data   []byte
	Tokens int
}

// Check is the first half of [Decode], which builds nothing.
func Check(data []byte) (document Document, err error) {
	if document.data, err = toUTF8(data); err == nil {
		document.Tokens, err = checkShape(document.data)
	}
	return document, err
}

// Consume is the second half, for bytes that nobody reads again: a large document's files are decoded where they lie.
func (d Document) Consume(into any, strict bool, unmarshalers *json.Unmarshalers) error {
	if len(d.data) > largeDocument {
		unmarshalers = json.JoinUnmarshalers(unmarshalers, filesInPlace)
	}
	return d.decode(into, strict, unmarshalers)
}

// DecodeStored is [Document.Consume] for any JSON that brz itself wrote, which needs no check.
func DecodeStored(data []byte, into any) error {
	return json.Unmarshal(data, into, json.WithUnmarshalers(filesInPlace))
}

func (d Document) decode(into any, strict bool, ifLarge *json.Unmarshalers) error {
	options := json.RejectUnknownMembers(strict)
	if len(d.data) > largeDocument {
		options = json.JoinOptions(options, json.WithUnmarshalers(ifLarge))
	}
	if err := json.Unmarshal(d.data, into, options); err != nil {
		return explain(err, d.data)
	}
	return nil
}

// CountTokens counts the tokens of any JSON, as far as it is valid, and refuses more than a document may have.
func CountTokens(data []byte) (tokens int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for ; tokens <= maxTokens; tokens++ {
		if _, end := decoder.ReadToken(); end != nil {
			return tokens, nil //nolint:nilerr // whoever decodes it says what is wrong
		}
	}
	return 0, tooMany("", maxTokens)
}

// toUTF8 drops a byte order mark and converts UTF-16, which PowerShell writes.
// It refuses damage, which would put U+FFFD into someone's code.
func toUTF8(data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		return nil, refuse("", "is compressed; send plain JSON")
	case bytes.HasPrefix(data, []byte{0, 0}), bytes.HasPrefix(data[min(2, len(data)):], []byte{0, 0}):
		return nil, refuse("", "looks like UTF-32; save it as UTF-8")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, refuse("", "%v; save it as UTF-8, and send it unchanged (curl --data-binary)", err)
	}
	return bytes.TrimLeft(text, "\uFEFF"), nil // a file that was converted twice has two marks
}

// checkShape walks the document without building anything.
func checkShape(data []byte) (tokens int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	if decoder.PeekKind() != '{' {
		return 0, refuse("", `must be one JSON object, such as {"code": "print(1)"}, with no quotes, fence or comment around it; check the shell's quoting`)
	}
	for ; tokens == 0 || decoder.StackDepth() > 0; tokens++ {
		token, err := decoder.ReadToken()
		if err != nil {
			return 0, explain(err, data)
		}
		if isOpaque(decoder, token) {
			if err := decoder.SkipValue(); err != nil {
				return 0, explain(err, data)
			}
			continue
		}
		depth := decoder.StackDepth()
		parent, length := decoder.StackIndex(depth)
		if parent == '{' {
			length /= 2 // names count too
		}
		switch {
		case depth > maxDepth:
			return 0, refuse(decoder.StackPointer(), "is nested more than %d deep", maxDepth)
		case length > maxEntries:
			return 0, tooMany(decoder.StackPointer().Parent(), maxEntries)
		case tokens > maxTokens:
			return 0, tooMany("", maxTokens)
		case token.Kind() == 'n' && (parent == '[' || needsValue(decoder.StackPointer())):
			return 0, refuse(decoder.StackPointer(), "must not be null")
		}
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return 0, refuse("", "has more after its JSON object, which ends at byte %d; send one object", decoder.InputOffset())
	}
	return tokens, nil
}

// needsValue reports whether null is refused here: as a variable's value or a file's content it cannot mean "left out".
func needsValue(at jsontext.Pointer) bool {
	return at.Parent().LastToken() == "env" || (at.LastToken() == "content" && at.Parent().Parent().LastToken() == "files")
}

func explain(err error, data []byte) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(syntax, data)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || meaning.GoType == nil:
		return refuse("", "is not valid JSON: %v", err)
	case errors.Is(err, json.ErrUnknownName):
		return refuse(meaning.JSONPointer, "unknown field; the fields here are %s", strings.Join(Fields(meaning.GoType), ", "))
	default:
		return refuse(meaning.JSONPointer, "must be %s", describe(meaning.GoType))
	}
}

func explainSyntax(err *jsontext.SyntacticError, data []byte) error {
	line := 1 + bytes.Count(data[:min(int(err.ByteOffset), len(data))], []byte("\n"))
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return refuse(err.JSONPointer, "is given twice")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return refuse(err.JSONPointer, "the JSON ends too early, on line %d", line)
	case strings.Contains(err.Error(), "invalid UTF-8"):
		return refuse(err.JSONPointer, "is not valid UTF-8 on line %d; save the JSON as UTF-8, and send other bytes as base64", line)
	default:
		return refuse(err.JSONPointer, "is not valid JSON on line %d: %.200v", line, err.Err)
	}
}

func describe(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		return describe(t.Elem())
	}
	const whole = "a whole number of at most 15 digits, without quotes"
	return cmp.Or(map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list",
		reflect.Int: whole, reflect.Int64: whole, reflect.Float64: "a number of a usual size, without quotes",
	}[t.Kind()], "an object")
}

// Fields lists a struct's JSON names.
func Fields(t reflect.Type) (names []string) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// fieldName turns /files/0/name into files[0].name.
func fieldName(at jsontext.Pointer) string {
	var name strings.Builder
	for token := range at.Tokens() {
		if index, err := strconv.ParseUint(token, 10, 16); err == nil && name.Len() > 0 {
			fmt.Fprintf(&name, "[%d]", index)
		} else {
			quoted := fmt.Sprintf("%.60q", token)
			name.WriteString("." + quoted[1:len(quoted)-1])
		}
	}
	if name.Len() <= 1 {
		return "body"
	}
	return name.String()[1:]
}

func refuse(at jsontext.Pointer, format string, args ...any) error {
	return &sandbox.InputError{Field: fieldName(at), Reason: fmt.Sprintf(format, args...)}
}

func tooMany(at jsontext.Pointer, limit int) error {
	return &sandbox.InputError{Field: fieldName(at), Reason: fmt.Sprintf("has more than %d entries; send fewer", limit), TooLarge: true}
}
