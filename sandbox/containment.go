package sandbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// Containment is what applied to one run. [Info] can differ from it: it may come from
// another worker, or from before a restart.
type Containment struct {
	Command      []string // the Docker command that started the container, with OWNER in place of the owner's id
	Runtime      string   // such as "runc" or "runsc"
	SharedKernel bool     // whether the program made its system calls to the host's kernel

	Memory    int64 // the container's, in bytes
	CPUs      float64
	Processes int
	Timeout   time.Duration // the program's own, if it set one
	Output    int64         // in bytes
}

// describe tells the listener that the program is starting in the container, and returns what contains it.
// It does neither unless the program has set [Program.Describe].
func (s *Sandbox) describe(ctx context.Context, program Program, c *container, out *output) *Containment {
	if !program.Describe {
		return nil
	}
	if out.listen != nil {
		out.send(ctx, StartEvent{Container: c.name})
	}
	p, engine := c.profile.Profile, s.containers.engine
	run := docker.Invocation{Profile: docker.Profile(p), Engine: engine, ImageID: c.image, Container: c.name, Owner: "OWNER"}
	return &Containment{
		Command: slices.Concat(s.cfg.Docker, run.Args()), Runtime: engine.Runtime, SharedKernel: !engine.GVisor(),
		Memory: p.Memory, CPUs: p.CPUs, Processes: p.Processes, Timeout: cmp.Or(program.Timeout, p.Timeout), Output: p.Output,
	}
}
