package sandbox

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/guest"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// offer is a profile as one engine serves it.
type offer struct {
	Profile
	gVisor      bool
	concurrency int
	pool        int
	inUse       bool // under the fleet's lock
	compiled    atomic.Pointer[compiled]
}

func newOffer(profile Profile, cfg Config, engine docker.Engine, budget int64) (*offer, error) {
	if profile.CPUs > float64(engine.CPUs) {
		return nil, fmt.Errorf("profile %q has %g cpus, and the engine only %d", profile.Name, profile.CPUs, engine.CPUs)
	}
	o := &offer{Profile: profile, gVisor: engine.GVisor(), concurrency: cfg.Concurrency}
	if o.concurrency == 0 {
		o.concurrency = max(1, min(int(float64(engine.CPUs)/profile.CPUs), int(budget/profile.Memory)))
	}
	o.pool = orDefault(cfg.Pool, o.concurrency)
	return o, nil
}

// compiled is the supervisor as one image's Python compiled it, before any program had run there.
type compiled struct {
	image    string
	bytecode []byte
}

// greeting is the first thing that a new container reads.
func (o *offer) greeting(image string, preload bool) []byte {
	modules := []string{}
	if preload {
		modules = append(modules, o.Preload...)
	}
	var bytecode []byte
	if known := o.compiled.Load(); known != nil && known.image == image {
		bytecode = known.bytecode
	}
	// Libraries would size their thread pools by the host's cores, and meet the process limit.
	cpus := strconv.Itoa(int(math.Ceil(o.CPUs)))
	return guest.Script(guest.Setup{
		Preload: modules, Output: o.Output, Files: o.Files,
		Env: map[string]string{
			"HOME": "/tmp", "LANG": "C.UTF-8", "PYTHON_CPU_COUNT": cpus,
			"OMP_NUM_THREADS": cpus, "OPENBLAS_NUM_THREADS": cpus, "MKL_NUM_THREADS": cpus,
		},
	}, bytecode)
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
func (o *offer) weight() int { return max(1, wholeMachine/o.concurrency) }

// startLimit bounds the wait for a new container. Importing packages takes seconds of its own.
func (o *offer) startLimit() time.Duration {
	return 30*time.Second + time.Duration(len(o.Packages))*5*time.Second
}

// transferLimit bounds the handing over of input, and again of the files that come back.
func (o *offer) transferLimit() time.Duration {
	return 5*time.Second + time.Duration(o.Files/(4*mib))*time.Second
}
