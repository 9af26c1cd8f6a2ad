package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
)

// hostConfig is part of what the engine has on record for a container. It shows what a program cannot
// see: the guards around gVisor, and a network that is missing only because the engine has no bridge.
type hostConfig struct {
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
func (v *verifier) askEngine() (*hostConfig, error) {
	if len(v.engine.CLI) == 0 {
		return nil, nil
	}
	var answer *hostConfig
	program := action("linger", v.engine.Patience.Seconds())
	program.Stdout = writerFunc(func(line []byte) (int, error) {
		if id := bytes.TrimSpace(line); containerID.Match(id) {
			answer = v.inspect(string(id))
		}
		return 0, errAnswered
	})
	if _, err := v.run(program); err != nil && !errors.Is(err, errAnswered) {
		return nil, err
	}
	return answer, nil
}

func (v *verifier) inspect(id string) (answer *hostConfig) {
	ctx, cancel := context.WithTimeout(v.ctx, v.engine.Patience)
	defer cancel()
	out, err := v.engine.Command(ctx, "container", "inspect", "--format", "{{json .HostConfig}}", id).Output()
	if err != nil || json.Unmarshal(out, &answer) != nil {
		return nil
	}
	return answer
}

// limits returns the container's cgroup if the wanted limit shows there, or else the engine's record
// of it. If neither shows, every limit is nil.
func (v *verifier) limits(inside cgroup, showsInside bool) (limits cgroup, source string, err error) {
	if showsInside && v.info.SharedKernel { // gVisor's cgroup files are its own, and enforce nothing
		return inside, "the cgroup", nil
	}
	record, err := v.hostConfig()
	if record == nil {
		return cgroup{}, "", err
	}
	limit := func(set int64, value float64) *float64 {
		if set <= 0 {
			value = -1
		}
		return &value
	}
	return cgroup{
		CPUs:   limit(record.NanoCpus, float64(record.NanoCpus)/1e9),
		Memory: limit(record.Memory, float64(record.Memory)),
		Swap:   limit(record.MemorySwap, float64(record.MemorySwap-record.Memory)),
	}, "the engine", nil
}

func (v *verifier) limitHidden() finding {
	return skip("the limit does not show inside %s; %s", v.info.Runtime, askTheEngine)
}
