package sandbox

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// maxSlowdown bounds how long a program with a CPU limit may wait for a CPU, as a multiple of the time that its limit
// takes on an idle machine. The host cannot trust the supervisor, so it needs a deadline that it knows in advance.
const maxSlowdown = 20

// codingLine finds the declaration of PEP 263, on the first line or the second.
var codingLine = regexp.MustCompile(`\A((?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*)[-\w.]+`)

// lineEnds does for a cell's magics what Python does for its code.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// request returns the program as the supervisor takes it. Its code becomes main.py in a form that
// Python reads or, in a session, a cell. Every other file goes unchanged.
func (p Program) request(profile *servedProfile, inSession bool) protocol.Request {
	request := protocol.Request{
		Command: readableCommand(p.Command), Args: p.Args, Env: p.Env, Stdin: p.Stdin, Timeout: cmp.Or(p.Timeout, profile.Timeout).Seconds(),
		// Under gVisor a memory kill would take held output with it.
		Live:     p.OnEvent != nil || p.Stdout != nil || p.Stderr != nil || profile.gVisor,
		Truncate: p.TruncateOutput, Buffered: p.Buffered, MemoryBytes: p.MemoryLimit,
		Context: p.Context, Reset: p.Reset,
	}
	if p.Command == "" && !p.isCell() { // a reset alone, which must start no interpreter
		request.Command = ":"
	}
	if p.CPULimit > 0 {
		request.CPUSeconds = p.CPULimit.Seconds()
		request.CPUWait = maxSlowdown * max(1, request.CPUSeconds) / min(1, profile.CPUs)
	}
	addFile := func(name string, content []byte) {
		request.Files = append(request.Files, protocol.File{Name: protocol.CleanName(name), Size: int64(len(content)), Content: content})
	}
	for _, file := range p.Files {
		if file.IsMain() && !inSession && p.Command == "" {
			file.Content = readableSource(file.Content, false)
		}
		addFile(file.Name, file.Content)
	}
	if code := readableSource([]byte(p.Code), true); inSession {
		request.Cell = new(lineEnds.Replace(strings.ToValidUTF8(string(code), "\uFFFD")))
	} else if p.Code != "" {
		addFile(MainFile, code)
	}
	return request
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

// readableCommand undoes what Windows does to a script, since Bash takes a byte order mark and
// each CR for part of a word. Unless every line ends in CRLF, a CR is the command's own.
func readableCommand(command string) string {
	if strings.HasSuffix(command, "\r\n") && strings.Count(command, "\n") == strings.Count(command, "\r\n") {
		command = strings.ReplaceAll(command, "\r\n", "\n")
	}
	return cmp.Or(strings.TrimPrefix(command, "\uFEFF"), command) // an empty one would mean code
}
