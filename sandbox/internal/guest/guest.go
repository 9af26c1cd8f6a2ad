// Package guest holds the supervisor, the Python program that is PID 1 of every container.
package guest

import (
	"embed"
	"encoding/json"
	"fmt"
)

//go:embed *.py
var sources embed.FS

// Setup is what the supervisor knows of its profile.
type Setup struct {
	Env     map[string]string `json:"-"` // added to the image's variables
	Stack   int64             `json:"-"` // zero leaves the limit as it is
	Preload []string          `json:"preload"`
	Output  int64             `json:"output"`
	Files   int64             `json:"files"`
}

// Script returns what the bootstrap reads on stdin: a length, and then the Python that starts the
// supervisor. With no bytecode it carries the sources, and the container sends back their bytecode,
// which spares the same image's later containers the compiling.
func Script(setup Setup, bytecode []byte) []byte {
	supervisor := fmt.Sprintf("sys.stdin.buffer.read(%d)", len(bytecode))
	if bytecode == nil {
		supervisor = fmt.Sprintf("compile_all(%s)", literal(modules()))
	}
	script := fmt.Sprintf("%s\nstart(%s, %s, %s, %d)\n", source("start.py"), supervisor, literal(literal(setup)), literal(setup.Env), setup.Stack)
	return fmt.Appendf(nil, "%d\n%s%s", len(script), script, bytecode)
}

// Sources returns all that bytecode is made from.
func Sources() (all []byte) {
	entries, _ := sources.ReadDir(".") // embedded, so it cannot fail
	for _, entry := range entries {
		all = append(append(all, entry.Name()...), source(entry.Name())...)
	}
	return all
}

// modules returns the sources by their names in the container.
func modules() map[string]string {
	modules := map[string]string{"sitecustomize.py": source("hook.py")}
	entries, _ := sources.ReadDir(".") // embedded, so it cannot fail
	for _, entry := range entries {
		if name := entry.Name(); name != "start.py" && name != "hook.py" {
			modules["guest/"+name] = source(name)
		}
	}
	return modules
}

func source(name string) string {
	text, _ := sources.ReadFile(name)
	return string(text)
}

// literal returns JSON, which for strings and maps of them is Python too.
func literal(value any) string {
	text, _ := json.Marshal(value) // only plain values come here
	return string(text)
}
