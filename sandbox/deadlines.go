package sandbox

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const (
	defaultStartTimeout = 30 * time.Second
	maxStartTimeout     = time.Hour
)

// stretch lengthens a wait for the engine or a container by as much as StartTimeout exceeds its
// default, since a host that is slow to start containers is slow at the rest too. It never shortens
// one. A program's time limit is not such a wait.
func (cfg Config) stretch(wait time.Duration) time.Duration {
	return max(wait, time.Duration(float64(wait)*float64(cfg.StartTimeout)/float64(defaultStartTimeout)))
}

// client reaches the engine. Its patience also bounds a removal, which is then reported as failed.
func (cfg Config) client() docker.Client {
	return docker.Client{CLI: cfg.Docker, Patience: cfg.stretch(docker.Patience)}
}

// startTimeout bounds the wait for a new container. Importing packages takes seconds of its own.
func (cfg Config) startTimeout(profile Profile) time.Duration {
	return cfg.StartTimeout + time.Duration(len(profile.Packages))*cfg.stretch(5*time.Second)
}

// transferTimeout bounds the handing over of a program, and again of its files:
// 5 s, and a second more for each 4 MiB of files that the profile takes.
func (cfg Config) transferTimeout(profile Profile) time.Duration {
	return cfg.stretch(5*time.Second + time.Duration(profile.Files/(4*mib))*time.Second)
}
