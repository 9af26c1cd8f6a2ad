package sandbox

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// sharedImports are the modules that a shared container imports once, for the first run that names them.
// Each is in the standard library, takes a millisecond or more, starts no thread, registers nothing
// for the exit, and reads no variable or file as it is imported.
var sharedImports = []string{"copy", "dataclasses", "datetime", "decimal", "fractions", "random", "statistics", "textwrap", "traceback", "unittest"}

var (
	importLine = regexp.MustCompile(`^\s*(from\s+\w+|import\s[\w\s,.]+)`)
	identifier = regexp.MustCompile(`\w+`)
)

// importsOf returns the shared imports that a request's main.py seems to need. A wrong guess only costs time.
func importsOf(request protocol.Request) (modules []string) {
	for _, file := range request.Files {
		if file.Name != MainFile {
			continue
		}
		for line := range bytes.Lines(file.Content) {
			if !bytes.Contains(line, []byte("import")) {
				continue
			}
			for _, name := range identifier.FindAll(importLine.Find(line), -1) {
				if module := string(name); slices.Contains(sharedImports, module) && !slices.Contains(modules, module) {
					modules = append(modules, module)
				}
			}
		}
	}
	return modules
}
