package verify

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const (
	mib = 1 << 20

	mostAtOnce = 4
	patience   = 2 * time.Minute // with a sandbox that stays busy
)

//go:embed probes/act.py
var actProbe string

// trial is one Run. A probe that several checks read runs once, when the first of them asks.
type trial struct {
	ctx     context.Context
	giveUp  context.CancelCauseFunc
	box     Sandbox
	info    sandbox.Info
	profile sandbox.Profile
	engine  docker.CLI // empty if it is out of reach
	slots   chan struct{}

	survey   func() (survey, error)
	echo     func() (echo, error)
	pair     func() (pair, error)
	settings func() (*settings, error)
}

func newTrial(ctx context.Context, giveUp context.CancelCauseFunc, box Sandbox, info sandbox.Info, options Options) (*trial, error) {
	var names []string
	for _, profile := range info.Profiles {
		names = append(names, profile.Name)
	}
	i := slices.IndexFunc(names, func(name string) bool { return name == options.Profile || options.Profile == "" })
	if i < 0 {
		return nil, &sandbox.InputError{
			Field: "profile", Reason: fmt.Sprintf("%.60q is not on offer here; choose one of: %s", options.Profile, list(names)),
		}
	}
	t := &trial{
		ctx: ctx, giveUp: giveUp, box: box, info: info, profile: info.Profiles[i].Profile, engine: options.Docker,
		slots: make(chan struct{}, min(max(1, info.Concurrency), mostAtOnce)),
	}
	t.survey, t.echo = sync.OnceValues(t.runSurvey), sync.OnceValues(t.runEcho)
	t.pair, t.settings = sync.OnceValues(t.runPair), sync.OnceValues(t.askEngine)
	return t, nil
}

// action is the program that calls one function of act.py.
func action(name string, args ...any) sandbox.Program {
	program := sandbox.Program{Code: actProbe, Args: []string{name}, SkipCleanupWait: true}
	for _, arg := range args {
		encoded, _ := json.Marshal(arg) // only numbers and strings come here
		program.Args = append(program.Args, string(encoded))
	}
	return program
}

// run runs a program in one of the trial's slots.
func (t *trial) run(program sandbox.Program) (sandbox.Result, error) {
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	return t.insist(program)
}

// insist tries again while the sandbox is busy. One that stays busy or is down ends the trial.
func (t *trial) insist(program sandbox.Program) (sandbox.Result, error) {
	program.Profile, program.MaxWait = t.profile.Name, sandbox.MaxQueueWait
	for deadline := time.Now().Add(patience); t.ctx.Err() == nil; {
		result, err := t.box.Run(t.ctx, program)
		if errors.Is(err, sandbox.ErrBusy) && time.Now().Before(deadline) {
			select {
			case <-time.After(time.Second):
			case <-t.ctx.Done():
			}
			continue
		}
		if errors.Is(err, sandbox.ErrBusy) || errors.Is(err, sandbox.ErrUnavailable) {
			t.giveUp(err)
		}
		return result, err
	}
	return sandbox.Result{}, context.Cause(t.ctx)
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
	return fmt.Errorf("its program gave no answer, and ended with %s", ending(result))
}

// ending describes a result by its verdict and the last line of its errors.
func ending(result sandbox.Result) string {
	text := strings.TrimSpace(result.Stderr)
	if text == "" {
		return fmt.Sprintf("status %s", result.Status)
	}
	return fmt.Sprintf("status %s, %.120q", result.Status, text[strings.LastIndexByte(text, '\n')+1:])
}
