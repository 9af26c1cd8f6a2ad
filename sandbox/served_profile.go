package sandbox

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
	"github.com/blast-radius-zero/brz/sandbox/internal/guest"
	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// servedProfile is a profile with what one sandbox has worked out for it.
type servedProfile struct {
	Profile
	gVisor      bool
	concurrency int
	pool        int
	inUse       bool // only then does it have a pool; under the lock of [containers]
	bytecode    bytecode

	startTimeout, transferTimeout time.Duration
}

func newServedProfile(profile Profile, cfg Config, engine docker.Engine, budget int64) (*servedProfile, error) {
	if profile.CPUs > float64(engine.CPUs) {
		return nil, fmt.Errorf("profile %q has %g cpus, and the engine only %d", profile.Name, profile.CPUs, engine.CPUs)
	}
	p := &servedProfile{Profile: profile, gVisor: engine.GVisor(), concurrency: cfg.Concurrency}
	p.startTimeout, p.transferTimeout = cfg.startTimeout(profile), cfg.transferTimeout(profile)
	if p.concurrency == 0 {
		p.concurrency = max(1, min(int(float64(engine.CPUs)/profile.CPUs), int(budget/profile.Memory)))
	}
	p.pool = orDefault(cfg.Pool, p.concurrency)
	if cfg.Cache != "" {
		p.bytecode.file = filepath.Join(cfg.Cache, profile.Name+".bytecode")
	}
	return p, nil
}

// startScript is the first thing that a new container reads.
func (p *servedProfile) startScript(image string, more map[string]string) []byte {
	// Libraries would size their thread pools by the host's cores, and meet the process limit.
	cpus := strconv.Itoa(int(math.Ceil(p.CPUs)))
	env := map[string]string{
		"HOME": "/tmp", "LANG": "C.UTF-8", "PYTHON_CPU_COUNT": cpus,
		"OMP_NUM_THREADS": cpus, "OPENBLAS_NUM_THREADS": cpus, "MKL_NUM_THREADS": cpus,
	}
	maps.Copy(env, more)
	return guest.Script(guest.Setup{Preload: p.Preload, Output: p.Output, Files: p.Files, Env: env, Stack: p.Stack}, p.bytecode.get(image))
}

// orDefault reads a count in which zero means the default, and [None] zero.
func orDefault(count, fallback int) int {
	if count == 0 {
		return fallback
	}
	return max(0, count)
}

// command shows the invocation, with words in place of what differs from one container to the next.
func (p Profile) command(cli docker.CLI, engine docker.Engine, image string) []string {
	run := docker.Invocation{Profile: docker.Profile(p), Engine: engine, ImageID: image, Container: "brz-NAME", Owner: "OWNER"}
	return slices.Concat(cli, run.Args())
}

// weight is the part of the machine that one of its programs takes.
func (p *servedProfile) weight() int { return max(1, wholeMachine/p.concurrency) }

// runClaim is what one of its programs needs, outside a session.
func (p *servedProfile) runClaim(who flow, wait wait) *claim {
	return &claim{flow: who, wait: wait, weight: p.weight(), memory: p.Memory}
}

func (p *servedProfile) limits() protocol.Limits {
	return protocol.Limits{Output: p.Output, FileBytes: p.Files, Files: MaxFiles, Transfer: p.transferTimeout}
}
