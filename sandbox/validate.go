package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// maxWordsBytes bounds the arguments, and again the environment, well within what execve takes.
const maxWordsBytes = 64 * kib

// Validate returns an [*InputError] for the first thing in the program that the profile refuses.
// [Sandbox.Run] calls it.
func (p Program) Validate(profile Profile) error { return p.validate(profile, false) }

// validate checks a program or, with inSession, a session's call, whose code is not written to main.py.
func (p Program) validate(profile Profile, inSession bool) error {
	hasMain := slices.ContainsFunc(p.Files, File.IsMain)
	switch {
	case p.Command != "" && p.Code != "":
		return invalid("command", "give either code or a command, not both")
	case len(p.Command) > MaxCodeBytes:
		return tooLarge("command", "%d bytes is over the limit of %s; pass data as files", len(p.Command), FormatSize(MaxCodeBytes))
	case strings.ContainsRune(p.Command, 0) || !utf8.ValidString(p.Command):
		return invalid("command", "must be UTF-8 text with no NUL")
	case !inSession && p.Code == "" && p.Command == "" && !hasMain:
		return invalid("code", "give the program, as code or as a main.py among the files")
	case !inSession && p.Code != "" && hasMain:
		return invalid("code", "give either code or a main.py among the files, not both")

	case !inSession && p.Context != "":
		return invalid("context", "only a session's call takes one")
	case !inSession && p.Reset:
		return invalid("reset", "only a session's call takes it")
	case len(p.Context) > maxContextName || !utf8.ValidString(p.Context):
		return invalid("context", "must be UTF-8 text of up to %d bytes", maxContextName)

	// A session's interpreter is running already, so what takes effect as Python starts is too late.
	case inSession && p.Code == "" && p.Command == "" && len(p.Files) == 0 && !p.Reset:
		return invalid("code", "give the code to run")
	case inSession && len(p.Args) > 0 && p.Command == "":
		return invalid("args", "a session's call takes none, unless it is a command")
	case inSession && p.Buffered && p.Command == "":
		return invalid("buffered", "a session's call cannot ask for it, unless it is a command")
	case inSession && p.Profile != "" && p.Profile != profile.Name:
		return invalid("profile", "this session was opened with %q; open another for a different one", profile.Name)

	case len(p.Code) > MaxCodeBytes:
		return tooLarge("code", "%d bytes is over the limit of %s; pass data as files", len(p.Code), FormatSize(MaxCodeBytes))
	case int64(len(p.Stdin)) > profile.StdinLimit():
		return tooLarge("stdin", "%d bytes is over the limit of %s in the profile %q; pass it as a file",
			len(p.Stdin), FormatSize(profile.StdinLimit()), profile.Name)
	case p.Timeout < 0 || p.Timeout > profile.Timeout:
		return invalid("timeout_ms", "must be from 1 to %d, the limit of the profile %q", profile.Timeout.Milliseconds(), profile.Name)
	case p.CPULimit < 0 || p.CPULimit > profile.Timeout:
		return invalid("cpu_limit_ms", "must be from 1 to %d, the time limit of the profile %q", profile.Timeout.Milliseconds(), profile.Name)
	case p.MemoryLimit < 0 || p.MemoryLimit > profile.Memory:
		return invalid("memory_limit_bytes", "must be from 1 to %d, the limit of the profile %q", profile.Memory, profile.Name)
	case validateWait(p.MaxWait) != nil:
		return validateWait(p.MaxWait)
	}
	return cmp.Or(validateFiles(p.Files, profile, p.Code != "" && !inSession), validateWords("args", p.Args), validateEnv(p.Env), p.validateTools())
}

func validateWait(wait time.Duration) error {
	if wait < 0 || wait > MaxQueueWait {
		return invalid("max_wait_ms", "must be from 1 to %d", MaxQueueWait.Milliseconds())
	}
	return nil
}

func validateFiles(files []File, profile Profile, writesMain bool) error {
	var names []string
	if writesMain {
		names = append(names, MainFile)
	}
	var count, total int64
	for _, file := range files {
		if names = append(names, file.Name); !file.IsMain() {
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
	if err := protocol.CheckNames(names...); err != nil {
		return invalid("files", "%v", err)
	}
	return nil
}

func validateEnv(env map[string]string) error {
	variables := make([]string, 0, len(env))
	for name, value := range env {
		if name == "" || strings.Contains(name, "=") {
			return invalid("env", "%.60q is no name for a variable: it must not be empty or hold a =", name)
		}
		variables = append(variables, name+"="+value)
	}
	return validateWords("env", variables)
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

// CheckFileName says what is wrong with a name for a file under /work, going in or coming out.
// A good one is relative, cannot climb out, and has no backslash or control character.
func CheckFileName(name string) error { return protocol.CheckRelativeName(name) }
