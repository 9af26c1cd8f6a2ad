package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

var (
	//go:embed Dockerfile
	dockerfile string
	//go:embed driver.py
	driver string
)

// outcomes is what driver.py prints, by test.
type outcomes map[string]struct{ Verdict, Detail string }

func (o outcomes) passes() (count int) {
	for _, outcome := range o {
		if outcome.Verdict == "passed" {
			count++
		}
	}
	return count
}

func parse(stdout, stderr string, exitCode int) (outcomes, error) {
	_, last, found := strings.Cut(stdout, "\nOUTCOMES ")
	if !found || exitCode != 0 {
		return nil, fmt.Errorf("it ended with exit code %d: %s", exitCode, stderr[max(0, len(stderr)-2000):])
	}
	var parsed outcomes
	err := json.NewDecoder(strings.NewReader(last)).Decode(&parsed)
	return parsed, err
}

// runners runs a module either way.
type runners struct {
	box    *sandbox.Sandbox
	docker []string // the sandbox's own command, with a shell in the supervisor's place
}

func newRunners(ctx context.Context) (runners, error) {
	profile := sandbox.Profiles()[1]
	profile.Image, profile.Timeout = "brz-cpython", 10*time.Minute
	config := sandbox.Config{Profiles: []sandbox.Profile{profile}, Pool: sandbox.None}

	fmt.Println("Building", profile.Image, "with Debian's package of the test suite")
	build := exec.CommandContext(ctx, "docker", "build", "--network", "host", "--force-rm", "--tag", profile.Image, "-")
	build.Stdin = strings.NewReader(dockerfile)
	if log, err := build.CombinedOutput(); err != nil {
		return runners{}, fmt.Errorf("docker build: %w: %s", err, log)
	}

	words, err := sandbox.Command(config, "")
	if err != nil {
		return runners{}, err
	}
	script := fmt.Sprintf(`cat >main.py && timeout --foreground -s KILL %.0f python3 -u main.py "$0"; exit $?`, profile.Timeout.Seconds())
	docker := slices.Concat(words[:slices.Index(words, "--entrypoint")],
		[]string{"--rm", "-i", "-e", "HOME=/tmp", profile.Image, "sh", "-c", script})
	box, err := sandbox.New(ctx, config)
	return runners{box, docker}, err
}

func (r runners) sandboxed(ctx context.Context, module string) (outcomes, error) {
	result, err := r.box.Run(ctx, sandbox.Program{Code: driver, Args: []string{module}})
	if err != nil {
		return nil, err
	}
	return parse(result.Stdout, result.Stderr+string(result.Status), result.ExitCode)
}

func (r runners) plain(ctx context.Context, module string) (outcomes, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, r.docker[0], append(slices.Clone(r.docker[1:]), module)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(driver), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return nil, err
	}
	return parse(stdout.String(), stderr.String(), cmd.ProcessState.ExitCode())
}
