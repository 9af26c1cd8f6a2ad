package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// container is one `docker run` and the supervisor at the far end of its pipes. It serves
// single runs, batches and sessions alike, and one goroutine at a time.
type container struct {
	cli        docker.Client
	name       string
	profile    *servedProfile
	image      string // its id
	created    time.Time
	conn       *protocol.Conn
	killClient context.CancelFunc

	// These are under the lock of [containers].
	tenant   tenant    // whose runs it serves; zero in the pool
	runs     int       // after which it was kept for another
	taken    time.Time // when it left the pool
	removing bool

	preload  atomic.Bool   // whether to import the preloads, which the supervisor asks once it is up
	ready    chan struct{} // closed once startErr is known
	startErr error
	exited   chan struct{} // closed once the Docker client has ended, and these three are set:
	exitCode int
	exitErr  error
	stderr   docker.Tail

	removed     chan struct{} // closed when the engine has confirmed that the container is gone
	unconfirmed chan struct{} // closed when it has failed to, or has taken too long
}

const (
	supervisorFailed = 70 // the exit code in guest/hook.py
	noSignals        = 77 // and in guest/container.py
	killedExit       = 128 + protocol.SIGKILL
)

var errSlowStart = errors.New("the Docker engine did not start a container in time")

// startContainer returns at once. The container is usable when ready is closed with no startErr.
func startContainer(cli docker.Client, run docker.Invocation, profile *servedProfile, preload bool, env map[string]string) (*container, error) {
	clientIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, clientOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, clientIn.Close(), stdin.Close())
	}
	ctx, kill := context.WithCancel(context.Background())
	c := &container{
		cli: cli, name: run.Container, profile: profile, image: run.ImageID, created: time.Now(),
		conn: protocol.NewConn(stdin, stdout, profile.limits()), killClient: kill,
		ready: make(chan struct{}), exited: make(chan struct{}),
		removed: make(chan struct{}), unconfirmed: make(chan struct{}),
	}
	c.preload.Store(preload)
	go func() {
		defer close(c.exited)
		defer kill()
		client := cli.Command(ctx, run.Args()...)
		client.Stdin, client.Stdout, client.Stderr = clientIn, clientOut, &c.stderr
		err := client.Start()
		_, _ = clientIn.Close(), clientOut.Close()
		if err == nil {
			err = client.Wait()
		}
		c.exitCode, c.exitErr = client.ProcessState.ExitCode(), err
	}()
	go func() {
		defer close(c.ready)
		c.startErr = c.startSupervisor(env)
	}()
	return c, nil
}

// startSupervisor waits until the supervisor has finished its preloads, or explains why it has not.
func (c *container) startSupervisor(env map[string]string) error {
	bytecode, err := c.conn.Start(c.profile.startScript(c.image, env), c.profile.startTimeout, c.preload.Load)
	if bytecode != nil {
		c.profile.bytecode.set(c.image, bytecode)
	}
	switch {
	case err == nil, errors.Is(err, os.ErrClosed):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w (%s); on a slow host raise BRZ_START_TIMEOUT, or else check the engine's load and its log",
			errSlowStart, c.profile.startTimeout)
	case errors.Is(err, protocol.ErrBroken):
		return fmt.Errorf("%w at its start; the image's python3 and BRZ_DOCKER must print nothing of their own", protocol.ErrBroken)
	case !closedWithin(c.exited, c.clientExitWait()):
		return fmt.Errorf("the container closed its output as it started; check BRZ_DOCKER (%w)", err)
	case len(env) > 0 && (c.exitCode == supervisorFailed || c.exitCode == 1 || c.exitCode == 2):
		return invalid("env", "Python cannot start with these variables; leave out those that it reads, such as PYTHONHOME")
	case c.exitCode == supervisorFailed:
		return fmt.Errorf("the supervisor could not start in the image %s; check that it has CPython 3.9 or later and the profile's preloads (%s)",
			c.profile.Image, c.stderr.LastLine())
	case c.exitCode == noSignals:
		return errors.New("this host lets no process in a container signal another, so no program could be stopped; " +
			"with crun, turn off AppArmor's profile /etc/apparmor.d/crun, or use another runtime")
	case c.exitCode == killedExit:
		return fmt.Errorf("the container was killed as it started; the profile %q may have too little memory for its preloads", c.profile.Name)
	}
	return c.cli.Explain(errors.Join(c.exitErr, err), string(c.stderr))
}

// clientExitWait is how long the Docker client gets to exit once the container's output has ended.
func (c *container) clientExitWait() time.Duration { return c.cli.Patience / 3 }

// dead reports whether the container is known to be of no use.
func (c *container) dead() bool {
	return isClosed(c.exited) || (isClosed(c.ready) && c.startErr != nil)
}
