package api

import (
	"errors"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Containment is a [sandbox.Containment] as JSON.
type Containment struct {
	Command      []string `json:"command" doc:"The Docker command that started the container, with OWNER in place of the owner's id."`
	Runtime      string   `json:"runtime"`
	SharedKernel bool     `json:"shared_kernel"`
	MemoryBytes  int64    `json:"memory_bytes" doc:"The container's."`
	CPUs         float64  `json:"cpus"`
	Processes    int      `json:"processes"`
	TimeoutMS    float64  `json:"timeout_ms" doc:"The request's own, if it gave one."`
	OutputBytes  int64    `json:"output_bytes"`
}

// Start is the data of a start event. It converts to and from [sandbox.StartEvent].
type Start struct {
	Container string `json:"container"`
}

func newContainment(c *sandbox.Containment) *Containment {
	if c == nil {
		return nil
	}
	return &Containment{c.Command, c.Runtime, c.SharedKernel, c.Memory, c.CPUs, c.Processes, measured(c.Timeout), c.Output}
}

func (c *Containment) parse() (*sandbox.Containment, error) {
	if c == nil {
		return nil, nil
	}
	const mostBytes = 16 << 10 // a real command has about 1 KiB
	if len(strings.Join(c.Command, " "))+len(c.Runtime) > mostBytes {
		return nil, errors.New("the Docker command or the runtime's name is too long")
	}
	return &sandbox.Containment{
		Command: c.Command, Runtime: c.Runtime, SharedKernel: c.SharedKernel,
		Memory: c.MemoryBytes, CPUs: c.CPUs, Processes: c.Processes, Timeout: duration(c.TimeoutMS), Output: c.OutputBytes,
	}, nil
}
