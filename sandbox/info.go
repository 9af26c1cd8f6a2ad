package sandbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// Info describes a sandbox.
type Info struct {
	Profiles     []ProfileInfo // the default first
	Runtime      string        // such as "runc" or "runsc"
	SharedKernel bool          // whether programs make their system calls to the host's kernel
	Concurrency  int           // for the default profile
}

// Profile returns the named profile, as [FindProfile] does.
func (i Info) Profile(name string) (ProfileInfo, error) { return findProfile(i.Profiles, name) }

// ProfileInfo is a profile on offer. Its Packages include those added when its image was built.
type ProfileInfo struct {
	Profile
	Command []string // the Docker command that starts its containers
}

// Stats counts what a sandbox is doing, for metrics.
type Stats struct {
	Running, Waiting  int   // programs
	Ready, Containers int   // in the pool; in all, those not yet removed included
	Sessions          int   // open
	CleanupFailures   int64 // removals that the engine did not confirm at the first try, ever
}

// Info describes the engine and the profiles on offer. Only the first call asks the engine.
func (s *Sandbox) Info(ctx context.Context) (Info, error) {
	if !s.health.imagesLookedUp.Load() {
		s.lookUpImages(ctx)
	}
	engine := s.containers.engine
	info := Info{Runtime: engine.Runtime, SharedKernel: !engine.GVisor(), Concurrency: s.profiles[0].concurrency}
	for _, profile := range s.cfg.Profiles {
		command := profile.command(s.cfg.Docker, engine, cmp.Or(s.images.known(profile.Image).ID, profile.Image))
		profile.Packages, profile.Preload = s.packages(profile), slices.Clone(profile.Preload)
		info.Profiles = append(info.Profiles, ProfileInfo{profile, command})
	}
	return info, context.Cause(ctx)
}

// lookUpImages looks for every profile's image. One that is not built yet is described without it.
func (s *Sandbox) lookUpImages(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, s.cfg.stretch(readyWait))
	defer cancel()
	var looks sync.WaitGroup
	for _, profile := range s.cfg.Profiles {
		looks.Go(func() { _, _ = s.images.find(bounded, profile) })
	}
	looks.Wait()
	s.health.imagesLookedUp.Store(ctx.Err() == nil)
}

// packages lists the profile's own, and those that were added to its image.
func (s *Sandbox) packages(profile Profile) []string {
	packages := slices.Clone(profile.Packages)
	for _, name := range s.images.known(profile.Image).Packages {
		if !slices.Contains(packages, name) {
			packages = append(packages, name)
		}
	}
	return packages
}

// Command returns the Docker command that would start the profile's containers, without asking
// the engine. The real one has the image's id, and a name and an owner of its own.
func Command(cfg Config, profile string) ([]string, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	found, err := findProfile(cfg.Profiles, profile)
	if err != nil {
		return nil, err
	}
	return found.command(cfg.Docker, docker.Engine{Runtime: cfg.Runtime}, found.Image), nil
}

type health struct {
	imagesLookedUp atomic.Bool
	poolFailure    atomic.Pointer[error] // why the default profile's last container did not start

	mu      sync.Mutex
	checked time.Time
	err     error
}

// Ready returns nil if the engine answers, has the default profile's image, and started the last
// container that it was asked to start ahead. An answer holds for a second.
func (s *Sandbox) Ready(context.Context) error {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) > time.Second {
		wait := s.cfg.stretch(readyWait)
		ctx, cancel := context.WithTimeoutCause(s.life, wait,
			unavailable("the Docker engine did not answer in %s; check that it is running, or on a slow host raise BRZ_START_TIMEOUT", wait))
		defer cancel()
		_, h.err = s.images.check(ctx, s.cfg.Profiles[0])
		h.checked = time.Now()
	}
	if failure := h.poolFailure.Load(); h.err == nil && failure != nil {
		return unavailable("%w", *failure)
	}
	return cmp.Or(context.Cause(s.life), h.err)
}

// readyWait bounds a question to the engine that someone is waiting on, such as a load balancer's probe.
const readyWait = 5 * time.Second

// Stats counts programs, containers and sessions.
func (s *Sandbox) Stats() Stats {
	stats := Stats{CleanupFailures: s.containers.cleanupFailures.Load()}
	stats.Running, stats.Waiting = s.admission.count()

	s.sessions.mu.Lock()
	stats.Sessions = len(s.sessions.open)
	s.sessions.mu.Unlock()

	s.containers.mu.Lock()
	defer s.containers.mu.Unlock()
	stats.Containers = len(s.containers.live)
	for _, c := range s.containers.idle {
		if c.runs == 0 && isClosed(c.ready) && !c.dead() {
			stats.Ready++
		}
	}
	return stats
}
