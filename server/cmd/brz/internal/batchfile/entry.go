package batchfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// origin starts every result line, and ties it to its input line.
type origin struct {
	ID   jsontext.Value `json:"id,omitzero"`
	Line int            `json:"line"`
	Hash string         `json:"input_hash"`
}

// record is a result line.
type record struct {
	origin
	api.BatchResult
}

// entry is an input line whose result is not yet written.
type entry struct {
	origin
	expected *string
	err      error // why it is not run
}

// size is about the memory that the entry holds.
func (e entry) size() int {
	size := 512 + len(e.ID)
	if e.expected != nil {
		size += len(*e.expected)
	}
	return size
}

func hash(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:8])
}

// parse reads a line. Fields that are not brz's are set aside, since data sets carry their own.
func (b *Batch) parse(line []byte) (entry, sandbox.Program) {
	e := entry{origin: origin{Line: b.lines.Number, Hash: hash(line)}}
	if len(line) > b.MaxLineBytes {
		e.err = &sandbox.InputError{Field: "line", Reason: "is over the limit of " + sandbox.FormatSize(int64(b.MaxLineBytes)), TooLarge: true}
		return e, sandbox.Program{}
	}
	if line[0] != '{' {
		e.err = &sandbox.InputError{Field: "line", Reason: `must be one JSON object, such as {"code": "print(1)"}; ` +
			"jq -c '.[]' turns a JSON list into such lines"}
		return e, sandbox.Program{}
	}
	var fields map[string]jsontext.Value
	err := json.Unmarshal(line, &fields) // what is wrong, wire.Decode explains below
	if fields["id"].IsValid() {
		e.ID = fields["id"]
	}
	if err == nil {
		maps.DeleteFunc(fields, func(name string, _ jsontext.Value) bool { return name == "id" || b.isUnknown(name) })
		line, e.err = wire.Encode(fields)
	}
	var run api.BatchRun
	if e.err = cmp.Or(e.err, wire.Decode(line, &run)); e.err != nil {
		return e, sandbox.Program{}
	}
	program, err := run.Parse()
	e.expected, e.err = run.ExpectedStdout, err
	return e, withDefaults(program, b.Defaults)
}

// isUnknown reports whether brz has no such field, and says so the first time, in case it is a slip.
func (b *Batch) isUnknown(name string) bool {
	const maxWarnings = 20 // a screenful
	if slices.Contains(b.known, name) {
		return false
	}
	if name = fmt.Sprintf("%.60q", name); len(b.warned) < maxWarnings && !slices.Contains(b.warned, name) {
		b.warned = append(b.warned, name)
		b.Warn("line %d: the field %s is ignored, here and below; brz reads id, %s", b.lines.Number, name, strings.Join(b.known, ", "))
	}
	return true
}

// withDefaults fills in each field that a line leaves out. Variables and files are merged by name, and the line's own win.
func withDefaults(own, defaults sandbox.Program) sandbox.Program {
	program := defaults
	for field, value := range reflect.ValueOf(own).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(&program).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	if len(defaults.Env) > 0 {
		program.Env = maps.Clone(defaults.Env)
		maps.Copy(program.Env, own.Env)
	}
	program.Files = own.Files
	for _, file := range defaults.Files {
		replaced := slices.ContainsFunc(own.Files, func(f sandbox.File) bool { return f.Name == file.Name })
		if !replaced && (!file.IsMain() || program.Code == "") {
			program.Files = append(program.Files, file)
		}
	}
	return program
}
