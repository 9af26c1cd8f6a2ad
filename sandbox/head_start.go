package sandbox

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// findings is what [New] learns from the engine. That takes a tenth as long as a container's start, so with
// the findings of an earlier process, the first container starts meanwhile. It gets a program only if they still hold.
type findings struct {
	Engine docker.Engine
	Image  string // the id of the default profile's
}

// headStartLead is how long the questions wait on a machine with few cores, where they would slow that container's start.
// They must still end before it is up, or it would import the preloads for a program that needs none.
const headStartLead = 75 * time.Millisecond

// findingsFile is "" for nowhere. Behind another command, such as the gate, the questions come first.
func (cfg Config) findingsFile() string {
	if cfg.Cache == "" || !cfg.plainDocker() {
		return ""
	}
	return filepath.Join(cfg.Cache, cfg.Profiles[0].Name+".json")
}

// headStart returns a sandbox that rests on the last findings and has a container on its way, or else nil.
func headStart(ctx context.Context, cfg Config, cli docker.Client) (s *Sandbox, last findings) {
	saved, _ := os.ReadFile(cfg.findingsFile())
	if json.Unmarshal(saved, &last) != nil || !docker.IDPattern.MatchString(last.Image) || last.Engine.CPUs < 1 {
		return nil, findings{}
	}
	s, err := assemble(cfg, cli, last.Engine)
	if err != nil {
		return nil, last
	}
	s.containers.mu.Lock()
	_, err = s.containers.startIdle(s.profiles[0], last.Image) // if this fails, so will the first run, which reports it
	s.containers.mu.Unlock()
	if err == nil && last.Engine.CPUs <= 2 {
		closedWithin(ctx.Done(), headStartLead)
	}
	return s, last
}

// dropHeadStart closes such a sandbox, and does not wait out an engine that hangs.
// The container has had no program, and ends by itself once its input is closed.
func (s *Sandbox) dropHeadStart() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = s.Close()
	}()
	closedWithin(closed, stopWait)
}

func (f findings) save(cfg Config) {
	text, _ := json.Marshal(f) // plain data, so it cannot fail
	writeCache(cfg.findingsFile(), text)
}
