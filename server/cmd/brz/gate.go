package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/sandbox/gate"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/profilefile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// The gate runs as root for a caller that it does not trust, so all that it depends on is fixed here.
const (
	gateProfiles = "/etc/brz/profiles.toml"
	gateSettings = "/etc/brz/gate.toml"
	gateLock     = "/run/brz-gate.lock"
	gatePath     = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	gateHome     = "/nonexistent" // so that Docker's client reads nobody's configuration

	exitRefused exitCode = 126
)

// gateCommand is the gate's entry in the help. Its arguments are Docker's, so main passes them
// to runGate before any parser sees them.
type gateCommand struct {
	Args []string `arg:"" name:"docker-args" help:"A Docker command that brz itself would build."`
}

func (c gateCommand) Run() error { return runGate(c.Args) }

// gateArguments recognises every call that the sudo rule `brz gate *` allows. sudo matches the
// arguments joined by spaces, so that includes a first one such as "gate x", which the gate refuses.
func gateArguments(args []string) ([]string, bool) {
	if len(args) > 0 && args[0] == "gate" {
		return args[1:], true
	}
	return args, len(args) > 0 && strings.HasPrefix(args[0], "gate ")
}

// runGate passes a Docker command on if the library itself would have built it.
func runGate(args []string) exitCode {
	code, err := passGate(args)
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		fmt.Fprintln(os.Stderr, "brz gate: refused:", terminal.Escape(refusal.Reason, ""))
		return exitRefused
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "brz gate:", terminal.Escape(err.Error(), ""))
		return exitFailure
	}
	return exitCode(code)
}

func passGate(args []string) (int, error) {
	os.Clearenv()
	syscall.Umask(0o077)
	if err := errors.Join(os.Setenv("PATH", gatePath), os.Setenv("HOME", gateHome), os.Chdir("/")); err != nil {
		return 0, err
	}
	config, err := gateConfig()
	if err != nil {
		return 0, &gate.Refusal{Reason: err.Error()}
	}
	code, err := gate.Run(interruptible(), config, args, os.Stdin, os.Stdout, os.Stderr)
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("there is no docker in %s; install the package docker.io or docker-ce, since Ubuntu's snap cannot run brz's containers", gatePath)
	}
	return code, err
}

func gateConfig() (gate.Config, error) {
	text, err := readRootOwned(gateProfiles)
	if err != nil {
		return gate.Config{}, err
	}
	profiles, err := profilefile.Parse(text)
	if err != nil {
		return gate.Config{}, fmt.Errorf("%s: %w", gateProfiles, err)
	}

	if text, err = readRootOwned(gateSettings); err != nil {
		return gate.Config{}, err
	}
	file := struct {
		Runtime       string `toml:"runtime"`
		MaxContainers int    `toml:"max_containers"`
	}{MaxContainers: 256} // the gate's own default, set here so that a typed 0 is refused
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if err != nil || file.MaxContainers < 1 {
		place := gateSettings
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			place = fmt.Sprintf("%s, line %d", place, line)
		}
		return gate.Config{}, fmt.Errorf(`%s: a line must look like runtime = "runsc" or max_containers = 100 (1 or more), in plain TOML`, place)
	}
	return gate.Config{
		Docker: []string{"docker"}, Runtime: file.Runtime, Profiles: profiles,
		MaxContainers: file.MaxContainers, LockFile: gateLock,
	}, nil
}

// readRootOwned returns the text of a file that root alone can change, or nothing if there is no such file.
func readRootOwned(path string) ([]byte, error) {
	if err := checkRootOwned(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return hostfiles.ReadText(path, profilefile.MaxBytes)
}

// checkRootOwned goes from / downwards, so that nobody else can swap what it has checked.
func checkRootOwned(path string) error {
	if parent := filepath.Dir(path); parent != path {
		if err := checkRootOwned(parent); err != nil {
			return err
		}
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link; put the thing itself there", path)
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != 0 || info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s must be root's alone to change; run: chown root %[1]s && chmod go-w %[1]s", path)
	}
	return nil
}
