package mcp

import (
	"context"
	"fmt"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
)

const leftOutTitle = "The user's files that were left out: "

// userFiles is [Config.FilesWithin], or [Config.Files] in its shape.
type userFiles func(size int64, count int) (files []sandbox.File, leftOut []string, err error)

func (c Config) userFiles() userFiles {
	switch {
	case c.FilesWithin != nil:
		return func(size int64, count int) ([]sandbox.File, []string, error) {
			files, leftOut := c.FilesWithin(size, count)
			return files, leftOut, nil
		}
	case c.Files != nil:
		return func(int64, int) ([]sandbox.File, []string, error) {
			files, err := c.Files()
			return files, nil, err
		}
	}
	return nil
}

// addUserFiles gives a program those of the user's files that fit in its profile, but for those that it brings itself.
func (t *tools) addUserFiles(ctx context.Context, backend Backend, program *sandbox.Program, inSession bool) (leftOut []string, err error) {
	if t.files == nil {
		return nil, nil
	}
	info, err := backend.Info(ctx)
	if err != nil {
		return nil, err
	}
	profile, err := info.Profile(program.Profile)
	if err != nil {
		return nil, err
	}
	size, own := profile.Files, program.Files
	for _, file := range own {
		size -= int64(len(file.Content))
	}
	files, leftOut, err := t.files(max(size, 0), max(sandbox.MaxFiles-len(own), 0))
	for _, file := range files {
		switch {
		case slices.ContainsFunc(own, func(other sandbox.File) bool { return cleanName(other) == file.Name }):
		case file.IsMain() && !inSession && program.Code != "":
			leftOut = append(leftOut, `"main.py" (the code takes that name; a session has the file)`)
		default:
			program.Files = append(program.Files, file)
		}
	}
	return leftOut, err
}

func cleanName(file sandbox.File) string {
	name, _ := sandbox.CleanFileName(file.Name) // the sandbox refuses a bad one
	return name
}

// describeFiles names the files that the first profile takes.
func (t *tools) describeFiles(profiles []sandbox.Profile) []section {
	if t.files == nil {
		return nil
	}
	first := append(slices.Clip(profiles), sandbox.Profiles()...)[0]
	files, leftOut, _ := t.files(first.Files, sandbox.MaxFiles) // a call reports the error
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%q (%d bytes)", file.Name, len(file.Content)))
	}
	given, _ := shortList(names, 0, maxListBytes)
	others, _ := shortList(leftOut, 0, maxNoteBytes)
	return []section{{"The user's files are in the current folder: ", given}, {"These are left out, unless a larger profile takes them: ", others}}
}
