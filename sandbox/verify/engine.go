package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// settings is part of what the engine has on record for a container. It shows what a program cannot
// see: the guards around gVisor, and a network that is missing only because the engine has no bridge.
type settings struct {
	NetworkMode        string
	Memory, MemorySwap int64
	NanoCpus           int64
	SecurityOpt        []string
}

const askTheEngine = "run brz verify on the worker, with direct access to Docker"

var (
	errAnswered = errors.New("the engine has answered")
	containerID = regexp.MustCompile(`^[0-9a-f]{12}$`) // which is a container's host name
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// askEngine keeps a container running while it asks about it. It returns nil where the engine is
// out of reach or will not say, as behind `brz gate`.
func (t *trial) askEngine() (*settings, error) {
	if len(t.engine) == 0 {
		return nil, nil
	}
	var answer *settings
	program := action("linger", docker.Patience.Seconds())
	program.Stdout = writerFunc(func(line []byte) (int, error) {
		if id := bytes.TrimSpace(line); containerID.Match(id) {
			answer = t.inspect(string(id))
		}
		return 0, errAnswered
	})
	if _, err := t.run(program); err != nil && !errors.Is(err, errAnswered) {
		return nil, err
	}
	return answer, nil
}

func (t *trial) inspect(id string) (answer *settings) {
	ctx, cancel := context.WithTimeout(t.ctx, docker.Patience)
	defer cancel()
	out, err := t.engine.Command(ctx, "container", "inspect", "--format", "{{json .HostConfig}}", id).Output()
	if err != nil || json.Unmarshal(out, &answer) != nil {
		return nil
	}
	return answer
}

// limits judges the container's cgroup, or where that does not show, the engine's record of it.
func (t *trial) limits(shows func(cgroup) bool, judge func(limits cgroup, source string) finding) finding {
	return given(t, func(s survey) fact[cgroup] { return s.Cgroup }, func(inside cgroup) finding {
		if shows(inside) {
			return judge(inside, "the cgroup")
		}
		record, err := t.settings()
		if err != nil {
			return unmade(err)
		}
		if record == nil {
			return skip("the limit does not show inside %s; %s", t.info.Runtime, askTheEngine)
		}
		limit := func(set bool, value float64) *float64 {
			if !set {
				value = -1
			}
			return &value
		}
		return judge(cgroup{
			CPUs:   limit(record.NanoCpus > 0, float64(record.NanoCpus)/1e9),
			Memory: limit(record.Memory > 0, float64(record.Memory)),
			Swap:   limit(record.MemorySwap > 0, float64(record.MemorySwap-record.Memory)),
		}, "the engine")
	})
}
