package verify

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const (
	maxParallel = 4               // runs at once, so that checking a busy server leaves it room
	maxBusyWait = 2 * time.Minute // for a slot: twice the longest wait of one run
)

//go:embed probes/actions.py
var actionsScript string

// verifier is the state of one [Run]. A probe that several checks read runs once, when the first of them asks.
type verifier struct {
	ctx      context.Context
	abort    context.CancelCauseFunc
	box      Sandbox
	info     sandbox.Info
	profile  sandbox.Profile
	engine   docker.Client // its CLI is empty if it is out of reach
	busyWait time.Duration
	slots    chan struct{}

	facts      func() (facts, error)
	echo       func() (echoRun, error)
	pair       func() (runPair, error)
	hostConfig func() (*hostConfig, error)
}

// action is the program that calls one function of actions.py.
func action(name string, args ...any) sandbox.Program {
	program := sandbox.Program{Code: actionsScript, Args: []string{name}, SkipCleanupWait: true}
	for _, arg := range args {
		encoded, _ := json.Marshal(arg) // only numbers and strings come here
		program.Args = append(program.Args, string(encoded))
	}
	return program
}

// run runs a program in one of the verifier's slots.
func (v *verifier) run(program sandbox.Program) (sandbox.Result, error) {
	v.slots <- struct{}{}
	defer func() { <-v.slots }()
	return v.runWhenFree(program)
}

// runWhenFree tries again while the sandbox is busy. One that stays busy or is down ends all the checks.
func (v *verifier) runWhenFree(program sandbox.Program) (sandbox.Result, error) {
	program.Profile, program.MaxWait = v.profile.Name, sandbox.MaxQueueWait
	for deadline := time.Now().Add(v.busyWait); v.ctx.Err() == nil; {
		result, err := v.box.Run(v.ctx, program)
		if errors.Is(err, sandbox.ErrBusy) && time.Now().Before(deadline) {
			select {
			case <-time.After(time.Second):
			case <-v.ctx.Done():
			}
			continue
		}
		if errors.Is(err, sandbox.ErrBusy) || errors.Is(err, sandbox.ErrUnavailable) {
			v.abort(err)
		}
		return result, err
	}
	return sandbox.Result{}, context.Cause(v.ctx)
}

// decode reads the JSON that a probe printed.
func decode[T any](result sandbox.Result, err error) (T, error) {
	var answer T
	if err == nil && (result.Status != sandbox.StatusOK || json.Unmarshal([]byte(result.Stdout), &answer) != nil) {
		err = errProbe(result)
	}
	return answer, err
}

func errProbe(result sandbox.Result) error {
	return fmt.Errorf("its program gave no answer, and ended with %s", describeEnd(result))
}

// describeEnd describes a result by its verdict and the last line of its errors.
func describeEnd(result sandbox.Result) string {
	line := docker.Tail(result.Stderr).LastLine()
	if line == "" {
		return fmt.Sprintf("status %s", result.Status)
	}
	return fmt.Sprintf("status %s, %.120q", result.Status, line)
}
