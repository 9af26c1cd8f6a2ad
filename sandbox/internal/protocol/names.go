package protocol

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNameBytes bounds a file's whole name. guest/scratch.py has the same.
const maxNameBytes = 1024

// CleanName drops what people put before a name to say that it is in the working folder.
// Models expect the last two folders, which the shipped images link to /work.
func CleanName(name string) string {
	for _, folder := range []string{"./", "/work/", "/mnt/data/", "/home/user/"} {
		if rest, found := strings.CutPrefix(name, folder); found {
			return rest
		}
	}
	return name
}

// CheckRelativeName is [CheckNames] for a name that must be safe under any folder.
func CheckRelativeName(name string) error {
	if strings.HasPrefix(name, "/") {
		return fmt.Errorf("the name %.200q %s", name, nameProblem(name))
	}
	return CheckNames(name)
}

// CheckNames checks that each name is safe under /work, and that the files can all exist together.
func CheckNames(names ...string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if problem := nameProblem(CleanName(name)); problem != "" {
			return fmt.Errorf("the name %.200q %s", name, problem)
		}
		if seen[CleanName(name)] {
			return fmt.Errorf("the name %q is given twice", name)
		}
		seen[CleanName(name)] = true
	}
	for _, name := range names {
		for folder := path.Dir(CleanName(name)); folder != "."; folder = path.Dir(folder) {
			if seen[folder] {
				return fmt.Errorf("the name %q needs a folder where the file %q is", name, folder)
			}
		}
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
