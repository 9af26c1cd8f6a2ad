package sandbox

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameBytes  = 1024
	maxWordsBytes = 64 * kib // for the arguments, and again for the environment
)

// Validate returns an [*InputError] for the first thing in the program that the profile refuses.
// [Sandbox.Run] calls it.
func (p Program) Validate(profile Profile) error {
	hasMain := slices.ContainsFunc(p.Files, File.IsMain)
	switch {
	case p.Code == "" && !hasMain:
		return invalid("code", "give the program, as code or as a main.py among the files")
	case p.Code != "" && hasMain:
		return invalid("code", "give either code or a main.py among the files, not both")
	}
	if err := p.validateInput(profile, p.Code != ""); err != nil {
		return err
	}
	if err := validateWords("args", p.Args); err != nil {
		return err
	}
	variables := make([]string, 0, len(p.Env))
	for name, value := range p.Env {
		if name == "" || strings.Contains(name, "=") {
			return invalid("env", "%.60q is no name for a variable: it must not be empty or hold a =", name)
		}
		variables = append(variables, name+"="+value)
	}
	return validateWords("env", variables)
}

// validateInput checks what a program and a session's call have in common.
func (p Program) validateInput(profile Profile, writesMain bool) error {
	switch {
	case len(p.Code) > MaxCodeBytes:
		return tooLarge("code", "%d bytes is over the limit of %s; pass data as files", len(p.Code), FormatSize(MaxCodeBytes))
	case len(p.Stdin) > MaxStdinBytes:
		return tooLarge("stdin", "%d bytes is over the limit of %s; pass it as a file", len(p.Stdin), FormatSize(MaxStdinBytes))
	case p.Timeout < 0 || p.Timeout > profile.Timeout:
		return invalid("timeout_ms", "must be from 1 to %d, the limit of the profile %q", profile.Timeout.Milliseconds(), profile.Name)
	case p.MaxWait < 0 || p.MaxWait > MaxQueueWait:
		return invalid("max_wait_ms", "must be from 1 to %d", MaxQueueWait.Milliseconds())
	}

	var count, total int64
	for _, file := range p.Files {
		if !file.IsMain() {
			count, total = count+1, total+int64(len(file.Content))
		} else if len(file.Content) > MaxCodeBytes {
			return tooLarge("files", "main.py's %d bytes are over the limit of %s for code", len(file.Content), FormatSize(MaxCodeBytes))
		}
	}
	switch {
	case count > MaxFiles:
		return tooLarge("files", "%d files are over the limit of %d; pack them in an archive", count, MaxFiles)
	case total > profile.Files:
		return tooLarge("files", "%d bytes in all is over the limit of %s in the profile %q", total, FormatSize(profile.Files), profile.Name)
	}
	files := p.Files
	if writesMain {
		files = append([]File{{Name: MainFile}}, files...)
	}
	if err := checkNames(files); err != nil {
		return invalid("files", "%v", err)
	}
	return nil
}

func validateWords(field string, words []string) error {
	total := 0
	for _, word := range words {
		if total += len(word) + 1; total > maxWordsBytes {
			return tooLarge(field, "is over the limit of %s in all; pass data as stdin or files", FormatSize(maxWordsBytes))
		}
		if strings.ContainsRune(word, 0) || !utf8.ValidString(word) {
			return invalid(field, "must be UTF-8 text with no NUL")
		}
	}
	return nil
}

// cleanName drops the "./" that people put before a name.
func cleanName(name string) string { return strings.TrimPrefix(name, "./") }

// CheckFileName says what is wrong with a name for a file under /work, going in or coming out.
// A good one is relative, cannot climb out, and has no backslash or control character.
func CheckFileName(name string) error {
	if problem := nameProblem(cleanName(name)); problem != "" {
		return fmt.Errorf("the name %.200q %s", name, problem)
	}
	return nil
}

func nameProblem(name string) string {
	switch {
	case name == "":
		return "is empty"
	case len(name) > maxNameBytes:
		return fmt.Sprintf("is longer than %d bytes", maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "is not UTF-8 text, or holds a control character"
	case name[0] == '/' || strings.HasPrefix(name[1:], ":/"):
		return "is absolute; give it relative to the working folder"
	case strings.Contains(name, `\`):
		return "holds a backslash; separate folders with /"
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "..":
			return "climbs out of its folder with .."
		case part == "" || part == ".":
			return "has an empty part or a . between its slashes"
		case len(part) > 255:
			return "has a part longer than 255 bytes"
		}
	}
	return ""
}

// checkNames checks each name, and that the files can all exist together.
func checkNames(files []File) error {
	names := make(map[string]bool, len(files))
	for _, file := range files {
		if err := CheckFileName(file.Name); err != nil {
			return err
		}
		if names[cleanName(file.Name)] {
			return fmt.Errorf("the name %q is given twice", file.Name)
		}
		names[cleanName(file.Name)] = true
	}
	for _, file := range files {
		for folder := path.Dir(file.Name); folder != "."; folder = path.Dir(folder) {
			if names[folder] {
				return fmt.Errorf("the name %q needs a folder where the file %q is", file.Name, folder)
			}
		}
	}
	return nil
}
