package generator

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

const (
	maxPreviewed = 12
	// previewTime is the longest that files are read, in a profile that allows so long.
	previewTime = 25 * time.Second
	// versionsLife is how long the versions of a profile's packages are remembered. A worker may get a new image.
	versionsLife = 10 * time.Minute
	// versionsWait is how long a task with no files waits for a slot to learn them.
	versionsWait = 2 * time.Second
)

// scripts describe users' files, which are parsed only inside a container.
//
//go:embed preview/*.py
var scripts embed.FS

// modules are the scripts' names. Each imports only earlier ones.
var modules = []string{
	"cells", "tally", "columns", "header", "totals", "table", "recipes", "summary",
	"charset", "shape", "text", "xlsx", "workbook", "documents", "describe",
}

// loader runs the modules on its standard input, the last as the program. They are not files,
// which would count against the user's, and /work leaves the path, so no user's file is imported.
const loader = `import sys
if not getattr(sys.flags, "safe_path", False):
    del sys.path[0]
import json, types
for name, source in json.load(sys.stdin):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), vars(module))
module.main()
`

var loaderInput = sync.OnceValues(func() ([]byte, error) {
	var sources [][2]string
	for _, name := range modules {
		source, err := scripts.ReadFile("preview/" + name + ".py")
		if err != nil {
			return nil, err
		}
		sources = append(sources, [2]string{name, string(source)})
	}
	return json.Marshal(sources)
})

// preview is what the script says of one file.
type preview struct {
	Text  string   // all that the model is told
	How   string   // the part that says how to read it
	Notes []string // what that leaves out, changes or guesses
}

// findings is what one run of the script learns.
type findings struct {
	versions map[string]string  // by package
	previews map[string]preview // by file; nil if they are turned off
}

type knownVersions struct {
	versions map[string]string
	until    time.Time
}

// inspect previews the files and learns the packages' versions, with one run at most.
func (g *Generator) inspect(ctx context.Context, profile sandbox.Profile, program sandbox.Program) (findings, error) {
	if len(program.Files) > 0 && !g.chat.NoPreviews {
		return g.runScript(ctx, profile, program)
	}
	if len(profile.Packages) == 0 {
		return findings{}, nil
	}
	if known, ok := g.versions.Load(profile.Name); ok && time.Now().Before(known.(knownVersions).until) {
		return findings{versions: known.(knownVersions).versions}, nil
	}
	// The model can do without versions, so a sandbox that is busy must not fail the task.
	found, _ := g.runScript(ctx, profile, sandbox.Program{Profile: program.Profile, MaxWait: versionsWait, SkipCleanupWait: program.SkipCleanupWait})
	if len(found.versions) > 0 {
		g.versions.Store(profile.Name, knownVersions{found.versions, time.Now().Add(versionsLife)})
	}
	return findings{versions: found.versions}, ctx.Err()
}

// runScript returns whatever the script printed: a file that defeats it only goes without a preview.
func (g *Generator) runScript(ctx context.Context, profile sandbox.Profile, program sandbox.Program) (findings, error) {
	files := slices.Clip(program.Files[:min(len(program.Files), maxPreviewed)])
	script, err := scriptFor(profile, sizesOf(files))
	if err != nil {
		return findings{}, err
	}
	script.Files, script.Profile, script.MaxWait, script.SkipCleanupWait = files, program.Profile, program.MaxWait, program.SkipCleanupWait
	result, err := g.box.Run(ctx, script)
	return readFindings(result.Stdout), err
}

// scriptFor returns the code, the input and the arguments that describe these files.
func scriptFor(profile sandbox.Profile, files []sandbox.FileInfo) (sandbox.Program, error) {
	input, err := loaderInput()
	seconds := min(previewTime, profile.Timeout*8/10).Seconds()
	args := []string{fmt.Sprint(seconds), fmt.Sprint(profile.Memory), strings.Join(profile.Packages, ",")}
	for _, file := range files {
		args = append(args, file.Name)
	}
	return sandbox.Program{Code: loader, Stdin: string(input), Args: args}, err
}

func readFindings(printed string) findings {
	found := findings{previews: map[string]preview{}}
	for text := range strings.Lines(printed) {
		var line struct {
			preview
			Name     string
			Versions map[string]string
		}
		if json.Unmarshal([]byte(text), &line) != nil {
			continue
		}
		if line.Name != "" {
			found.previews[line.Name] = line.preview
		} else if found.versions == nil {
			found.versions = line.Versions
		}
	}
	return found
}
