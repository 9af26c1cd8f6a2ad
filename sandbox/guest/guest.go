// Package guest holds the supervisor, the Python program that is PID 1 of every container.
// It is for package sandbox, and may change with any release.
package guest

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
)

//go:embed *.py
var sources embed.FS

// Setup is what the supervisor knows of its profile.
type Setup struct {
	Env     map[string]string `json:"-"` // added to the image's variables
	Preload []string          `json:"preload"`
	Output  int64             `json:"output"`
	Files   int64             `json:"files"`
}

// Script returns what the bootstrap reads on stdin: a length, and then the Python that unpacks
// the supervisor and starts it.
func Script(setup Setup) ([]byte, error) {
	settings, err := json.Marshal(setup)
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(sources, ".")
	if err != nil {
		return nil, err
	}
	var start []byte
	files := map[string]string{"setup.json": string(settings)}
	for _, entry := range entries {
		text, err := sources.ReadFile(entry.Name())
		if err != nil {
			return nil, err
		}
		switch entry.Name() {
		case "start.py":
			start = text
		case "hook.py":
			files["sitecustomize.py"] = string(text)
		default:
			files["guest/"+entry.Name()] = string(text)
		}
	}
	// JSON made of strings alone is a Python literal too.
	arguments, err := json.Marshal([]map[string]string{files, setup.Env})
	if err != nil {
		return nil, err
	}
	script := fmt.Appendf(start, "start(*%s)\n", arguments)
	return fmt.Appendf(nil, "%d\n%s", len(script), script), nil
}
