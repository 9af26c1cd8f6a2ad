package harness

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// Command is a call of brz or of another program. Its methods return changed copies.
// It inherits no BRZ_ or VULTR_ variable, and never pulls an image.
type Command struct {
	words, env []string
	dir        string
	stdin      io.Reader
}

// Brz calls the real binary.
func Brz(args ...string) Command {
	GinkgoHelper()
	return Program(Binary(), args...)
}

// Program calls any program.
func Program(name string, args ...string) Command {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BRZ_") || strings.HasPrefix(variable, "VULTR_")
	})
	return Command{words: append([]string{name}, args...), env: inherited}.
		Env("BRZ_NO_PULL=true", "GORACE=atexit_sleep_ms=0")
}

// Env sets variables given as NAME=value, and unsets those given as a bare NAME.
func (c Command) Env(variables ...string) Command {
	c.env = slices.Clone(c.env)
	for _, variable := range variables {
		name, _, set := strings.Cut(variable, "=")
		c.env = slices.DeleteFunc(c.env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if set {
			c.env = append(c.env, variable)
		}
	}
	return c
}

// In sets the working folder.
func (c Command) In(dir string) Command {
	c.dir = dir
	return c
}

// Stdin pipes text in.
func (c Command) Stdin(text string) Command { return c.StdinFrom(strings.NewReader(text)) }

// StdinFrom connects standard input, which is otherwise /dev/null.
func (c Command) StdinFrom(reader io.Reader) Command {
	c.stdin = reader
	return c
}

// Under puts words in front, such as "prlimit", "--as=...".
func (c Command) Under(words ...string) Command {
	c.words = slices.Concat(words, c.words)
	return c
}

// Cmd returns the call for a spec that connects and waits for it by itself.
func (c Command) Cmd() *exec.Cmd {
	cmd := exec.Command(c.words[0], c.words[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.WaitDelay = c.env, c.dir, c.stdin, 5*time.Second
	return cmd
}

// Run waits for the command to end, with any exit code.
func (c Command) Run() Output {
	GinkgoHelper()
	return c.start().Wait()
}

// Succeeds waits for the command to exit 0, and returns its standard output.
func (c Command) Succeeds() string {
	GinkgoHelper()
	out := c.Run()
	Expect(out.Code).To(BeZero(), "%q printed:\n%s%s", c.words, out.Stdout, out.Stderr)
	return out.Stdout
}

// Start starts the command, to be stopped at the latest when the spec ends.
func (c Command) Start() *Process {
	GinkgoHelper()
	process := c.start()
	DeferCleanup(func() { process.Stop() })
	return process
}

func (c Command) start() *Process {
	GinkgoHelper()
	session, err := gexec.Start(c.Cmd(), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return &Process{Session: session}
}

// Output is what an ended process left. A signal's Code is 128 plus its number.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Process is a started [Command]. Out and Err work with gbytes.Say; Signal sends any signal.
type Process struct{ *gexec.Session }

// Pid returns the process's id.
func (p *Process) Pid() int { return p.Command.Process.Pid }

// Logs returns all that it has printed so far: standard output, then standard error.
func (p *Process) Logs() string { return string(p.Out.Contents()) + string(p.Err.Contents()) }

// Wait waits for the process to end. A report from its race detector fails the spec.
func (p *Process) Wait() Output {
	GinkgoHelper()
	select {
	case <-p.Exited:
	case <-time.After(Patience):
		p.Session.Kill()
		Fail(strings.Join(p.Command.Args, " ") + " did not end. It printed:\n" + p.Logs())
	}
	out := Output{Stdout: string(p.Out.Contents()), Stderr: string(p.Err.Contents()), Code: p.ExitCode()}
	if strings.Contains(out.Stderr, "WARNING: DATA RACE") {
		Fail(out.Stderr)
	}
	return out
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() Output {
	GinkgoHelper()
	p.Terminate()
	return p.Wait()
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() Output {
	GinkgoHelper()
	p.Session.Kill()
	return p.Wait()
}

// Containers names the containers that the process owns now.
func (p *Process) Containers() []string {
	GinkgoHelper()
	return Containers(p.Pid())
}
