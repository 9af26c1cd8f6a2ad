package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

//go:embed llm_sandbox_pool.py
var llmSandboxPool string

// quickestPython gives the baseline its best chance: no shim, and the build that starts sooner.
func (b *bench) quickestPython() string {
	onPath := b.output("python3", "-c", "import sys; print(sys.executable)")
	const system = "/usr/bin/python3"
	if _, err := os.Stat(system); err != nil {
		return onPath
	}
	if times := b.latencies(10, b.unsandboxed(onPath)(factorial()), b.unsandboxed(system)(factorial())); times[0].median() < times[1].median() {
		return onPath
	}
	return system
}

func (b *bench) unsandboxed(python string) runner {
	return func(j workload) way {
		folder, err := os.MkdirTemp(b.folder, "program")
		script := filepath.Join(folder, "main.py")
		b.check(errors.Join(err, os.WriteFile(script, []byte(j.code), 0o600)))
		return way{name: "`python3`, no sandbox", want: j.want, workers: runtime.NumCPU(), run: func() (string, error) {
			stdout, err := capture(b.command(python, "-u", script))
			if exit, failed := errors.AsType[*exec.ExitError](err); failed {
				return outcome(stdout, exit.ExitCode()), nil
			}
			return stdout, err
		}}
	}
}

// plainDocker has the profile's fixed flags, and then only the extra ones.
func (b *bench) plainDocker(profile string, j workload, workers int, extra ...string) way {
	words, err := sandbox.Command(sandbox.Config{}, profile)
	if err != nil {
		b.fail(err)
		return way{}
	}
	fixed := words[1 : slices.Index(words, "--pids-limit")+2]
	args := slices.Concat(fixed, extra, []string{"--rm", "-i", "--pull", "never", "brz-" + profile, "python3", "-u", "-"})
	return way{name: "Plain `docker run`", want: j.want, workers: workers, run: func() (string, error) {
		cmd := b.command("docker", args...)
		cmd.Stdin = strings.NewReader(j.code)
		return capture(cmd)
	}}
}

// otherSandboxes returns the peers that the options name.
func (b *bench) otherSandboxes() (peers []runner) {
	if b.goJudge != "" {
		peers = append(peers, b.judge)
	}
	if b.peerPython != "" {
		peers = append(peers, b.llmSandbox())
	}
	return peers
}

func (b *bench) llmSandbox() runner {
	workers := 2 * runtime.NumCPU()
	url, _ := b.listener(b.command(b.peerPython, "-u", "-c", llmSandboxPool, "brz-default", strconv.Itoa(workers)))
	return func(j workload) way {
		return way{name: "llm-sandbox, pooled", want: j.want, workers: workers, run: func() (string, error) {
			answer, err := b.fetch(http.MethodPost, url, "", strings.NewReader(j.code))
			var result struct {
				Stdout string
				Code   int
			}
			if err == nil {
				err = json.Unmarshal([]byte(answer), &result)
			}
			return outcome(result.Stdout, result.Code), err
		}}
	}
}

func (b *bench) judge(j workload) way {
	type object = map[string]any
	request, err := json.Marshal(object{"cmd": []object{{
		"args":     []string{"/usr/bin/python3", "-u", "main.py"},
		"files":    []object{{"content": ""}, {"name": "stdout", "max": 1 << 16}, {"name": "stderr", "max": 1 << 16}},
		"copyIn":   object{"main.py": object{"content": j.code}},
		"cpuLimit": 10_000_000_000, "memoryLimit": 128 << 20, "procLimit": 64,
	}}})
	b.check(err)
	return way{name: "go-judge", want: j.want, workers: 2 * runtime.NumCPU(), run: func() (string, error) {
		answer, err := b.fetch(http.MethodPost, strings.TrimSuffix(b.goJudge, "/")+"/run", "", bytes.NewReader(request))
		if err != nil {
			return "", err
		}
		var results []struct {
			ExitStatus int
			Files      struct{ Stdout string }
		}
		if json.Unmarshal([]byte(answer), &results) != nil || len(results) != 1 {
			return "", fmt.Errorf("it answered %s", answer)
		}
		return outcome(results[0].Files.Stdout, results[0].ExitStatus), nil
	}}
}
