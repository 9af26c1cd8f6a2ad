package sandbox

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const maxStartTimeout = time.Hour

// stretch fits a wait for the engine or a container to a slow host. A program's time limit is not such a wait.
func (cfg Config) stretch(wait time.Duration) time.Duration {
	return docker.Stretch(wait, cfg.StartTimeout)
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
// 5 s, and a second more for each 4 MiB of files or of stdin that the profile takes.
func (cfg Config) transferTimeout(profile Profile) time.Duration {
	return cfg.stretch(5*time.Second + time.Duration(max(profile.Files, profile.Stdin)/(4*mib))*time.Second)
}
