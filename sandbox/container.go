package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// container is one `docker run` and the supervisor at the far end of its pipes. It serves
// single runs, batches and sessions alike, and one goroutine at a time.
type container struct {
	cli   docker.CLI
	name  string
	offer *offer
	image string
	born  time.Time

	// Set by the fleet, under its lock.
	share   share // whose runs it has served; zero while it has served none
	runs    int
	taken   time.Time // for its first run
	leaving bool

	stdin, stdout *os.File
	frames        *bufio.Reader
	killClient    context.CancelFunc

	ready    chan struct{} // closed once startErr is known
	startErr error
	exited   chan struct{} // closed once the client has ended, and these are set:
	exitCode int
	exitErr  error
	stderr   tail

	removed chan struct{} // closed when the engine has confirmed that the container is gone
	doubted chan struct{} // closed when it has failed to
}

var errSlowStart = errors.New("the Docker engine did not start a container in time; check its load and its log, or restart it")

// startContainer returns at once. The container is usable when ready is closed with no startErr.
func startContainer(cli docker.CLI, run docker.Invocation, offer *offer, preload bool) (*container, error) {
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
		cli: cli, name: run.Container, offer: offer, image: run.ImageID, born: time.Now(),
		stdin: stdin, stdout: stdout, frames: bufio.NewReader(stdout), killClient: kill,
		ready: make(chan struct{}), exited: make(chan struct{}),
		removed: make(chan struct{}), doubted: make(chan struct{}),
	}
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
		c.startErr = c.greet(preload)
	}()
	return c, nil
}

// greet sends the supervisor, and waits for it to finish its preloads.
func (c *container) greet(preload bool) error {
	c.setDeadline(c.offer.startLimit())
	_, _ = c.stdin.Write(c.offer.greeting(c.image, preload)) // if the client has gone, the read says so
	answer, err := readFrame(c.frames)
	if err == nil && answer.kind == frameCompiled {
		c.offer.compiled.Store(&compiled{c.image, answer.payload})
		answer, err = readFrame(c.frames)
	}
	switch {
	case err == nil && answer.kind == frameReady:
		return nil
	case errors.Is(err, os.ErrClosed):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSlowStart
	case err == nil || errors.Is(err, errGarbage):
		return fmt.Errorf("%w at its start; the image's python3 and BRZ_DOCKER must print nothing of their own", errGarbage)
	case !within(c.exited, lastWordsWait):
		return fmt.Errorf("the container closed its output as it started; check BRZ_DOCKER (%w)", err)
	case c.exitCode == supervisorFailed:
		return fmt.Errorf("the supervisor could not start in the image %s; check that it has CPython 3.9 or later and the profile's preloads (%s)",
			c.offer.Image, c.stderr.lastLine())
	case c.exitCode == killedExit:
		return fmt.Errorf("the container was killed as it started; the profile %q may have too little memory for its preloads", c.offer.Name)
	}
	return c.cli.Explain(errors.Join(c.exitErr, err), string(c.stderr))
}

const (
	supervisorFailed = 70 // see guest/hook.py
	killedExit       = 128 + sigkill
	lastWordsWait    = 5 * time.Second // for the client to exit once its output has ended
)

func (c *container) setDeadline(limit time.Duration) {
	deadline := time.Now().Add(limit)
	_, _ = c.stdin.SetWriteDeadline(deadline), c.stdout.SetReadDeadline(deadline)
}

// hangUp ends any exchange. The supervisor exits at the end of its input, and --rm does the rest.
func (c *container) hangUp() { _, _ = c.stdin.Close(), c.stdout.Close() }

// dead reports whether the container is known to be of no use.
func (c *container) dead() bool {
	return isClosed(c.exited) || (isClosed(c.ready) && c.startErr != nil)
}

// tail keeps the last of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-2*kib):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(*t))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// within reports whether the channel is closed before the time is up.
func within(channel <-chan struct{}, limit time.Duration) bool {
	select {
	case <-channel:
		return true
	case <-time.After(limit):
		return false
	}
}
