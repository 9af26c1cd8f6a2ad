package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// suite is a release of Debian.
type suite string

const (
	currentSuite suite = "trixie"
	// contestSuite has CPython 3.11. In 3.12 and 3.13 a call through C code, such as lru_cache's,
	// counts against a fixed limit on recursion that no program can raise.
	contestSuite suite = "bookworm"
)

func (s suite) pulled() string       { return "docker.io/library/debian:" + string(s) + "-slim" }
func (s suite) bootstrapped() string { return "brz-base:" + string(s) }

// base returns the name of a local Debian image: a fresh pull, else one that is here, else a new one.
func (b *builder) base(ctx context.Context) (string, error) {
	pulledBase, bootstrappedBase := b.suite.pulled(), b.suite.bootstrapped()
	if !b.NoPull {
		if b.stream(b.docker(ctx, "pull", pulledBase), nil) == nil {
			return pulledBase, nil
		}
		b.say("The pull failed; going on without a registry")
	}
	for _, name := range []string{pulledBase, bootstrappedBase} {
		if _, found, err := b.inspect(ctx, name); found || err != nil {
			return name, err
		}
	}
	return bootstrappedBase, b.bootstrap(ctx)
}

// bootstrap goes through a file, since a pipe would import the half of a system that a failure leaves.
func (b *builder) bootstrap(ctx context.Context) error {
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("there is no Debian base: run `docker pull " + b.suite.pulled() +
			"`, or make one without a registry after `apt-get install mmdebstrap debian-archive-keyring`")
	}
	archive, err := os.CreateTemp("", "brz-base-*.tar")
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if err := os.Remove(archive.Name()); err != nil {
		return err
	}

	b.say("Making a Debian base with mmdebstrap")
	cmd := command(ctx, "mmdebstrap", "--variant=apt", "--format=tar",
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/info/*",
		"--dpkgopt=path-exclude=/usr/share/locale/*",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-include=/usr/share/doc/*/copyright",
		string(b.suite), "-")
	cmd.Stdout = archive
	if err := b.stream(cmd, nil); err != nil {
		return fmt.Errorf("mmdebstrap: %w", err)
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return b.stream(b.docker(ctx, "import", "-", b.suite.bootstrapped()), archive)
}
