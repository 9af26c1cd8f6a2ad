package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// command inherits no setting of brz's, so that the figures are those of its defaults.
func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BRZ_") || strings.HasPrefix(variable, "VULTR_")
	})
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	return cmd
}

func capture(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd.Args[0], err, &stderr)
	}
	return string(stdout), err
}

func (b *bench) output(name string, args ...string) string {
	stdout, err := capture(b.command(name, args...))
	b.check(err)
	return strings.TrimSpace(stdout)
}

// background starts a command for the rest of the section.
func (b *bench) background(cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		b.fail(err)
		return
	}
	b.afterSection(func() {
		_ = cmd.Cancel()
		_ = cmd.Wait()
	})
}

// listener starts a server for the rest of the section, and returns the first URL that it prints.
func (b *bench) listener(cmd *exec.Cmd) (url string, pid int) {
	log, err := os.CreateTemp(b.folder, "log")
	b.check(err)
	stdout, err := cmd.StdoutPipe()
	b.check(err)
	if !b.ok() {
		return "", 0
	}
	defer log.Close()
	cmd.Stderr = log
	if b.background(cmd); !b.ok() {
		return "", 0
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if at := strings.Index(lines.Text(), "http://"); at >= 0 {
			return strings.TrimSuffix(lines.Text()[at:], "/"), cmd.Process.Pid
		}
	}
	reason, _ := os.ReadFile(log.Name())
	b.fail(fmt.Errorf("%s did not start: %s", cmd.Args[0], reason))
	return "", 0
}

// field returns the number that follows a name at the start of a line.
func field(text, name string) (float64, error) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			return strconv.ParseFloat(words[1], 64)
		}
	}
	return 0, fmt.Errorf("there is no figure for %s", name)
}

// mebibytes reads a size from one of Linux's files on a process.
func mebibytes(pid any, file, name string) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%v/%s", pid, file))
	if err != nil {
		return 0, err
	}
	kibibytes, err := field(string(text), name+":")
	return kibibytes / 1024, err
}
