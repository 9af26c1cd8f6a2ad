// Package cli_test uses the brz binary as people do, on the real engine.
package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	RunSpecs(t, "brz")
}

var _ = BeforeSuite(func() { harness.RequireImage("brz-default") })

// folder makes a temporary folder from names and contents, in turn.
func folder(namesAndContents ...string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		path := filepath.Join(dir, namesAndContents[i])
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, []byte(namesAndContents[i+1]), 0o644)).To(Succeed())
	}
	return dir
}

// file makes a temporary file and returns its path.
func file(content string) string {
	GinkgoHelper()
	return filepath.Join(folder("file", content), "file")
}

func contentOf(path ...string) string {
	GinkgoHelper()
	content, err := os.ReadFile(filepath.Join(path...))
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// script calls `brz run` on some code.
func script(code string, flags ...string) harness.Command {
	GinkgoHelper()
	return harness.Brz(append([]string{"run", file(code)}, flags...)...)
}

// asPowerShell is the text as PowerShell's > saves it: UTF-16 with a byte order mark and CRLF.
func asPowerShell(text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	return string(saved)
}

// asNotepad is the text with a UTF-8 byte order mark, CRLF and no last line break.
func asNotepad(text string) string {
	return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
}

// onTerminal runs brz with a pseudo-terminal for all three streams. What it shows is the command's stdout.
func onTerminal(command harness.Command) harness.Command {
	const relay = `
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
try:
    while shown := os.read(terminal, 4096):
        os.write(1, shown)
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`
	return command.Under(harness.RequireProgram("python3"), "-c", relay)
}

// expectFailure checks that brz itself failed, and said all these things.
func expectFailure(out harness.Output, phrases ...string) {
	GinkgoHelper()
	Expect(out.Code).To(Equal(125), out.Stderr)
	for _, phrase := range phrases {
		Expect(out.Stderr).To(ContainSubstring(phrase))
	}
}
