package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"
)

const (
	// grace is how long after the supervisor's deadline the host applies its own.
	grace = 2 * time.Second
	// interruptGrace is how long the supervisor lets a session's call react to an interrupt.
	interruptGrace = time.Second
)

// errNeverStarted marks a container that failed before the program began, so another may be tried.
var errNeverStarted = errors.New("the container failed before the program began")

// order is a program as the supervisor takes it.
type order struct {
	request
	files []File
	stdin string
}

func newOrder(program Program, offer *offer, files []File) order {
	o := order{files: files, stdin: program.Stdin, request: request{
		Args: append([]string{}, program.Args...), Env: map[string]string{}, Files: [][2]any{},
		Stdin: len(program.Stdin), Timeout: cmp.Or(program.Timeout, offer.Timeout).Seconds(),
		// Under gVisor a memory kill would take held output with it.
		Live: program.Stdout != nil || program.Stderr != nil || offer.gVisor,
	}}
	maps.Copy(o.Env, program.Env)
	for _, file := range files {
		o.Files = append(o.Files, [2]any{cleanName(file.Name), len(file.Content)})
	}
	return o
}

// send hands over the order. A write that fails leaves the rest to receive, whose read fails too.
func (c *container) send(o order) {
	c.setDeadline(c.offer.transferLimit())
	pipe := bufio.NewWriter(c.stdin)
	_, _ = pipe.Write(appendFrame(nil, frameRequest, o.request))
	for _, file := range o.files {
		_, _ = pipe.Write(file.Content)
	}
	_, _ = pipe.WriteString(o.stdin)
	_ = pipe.Flush()
}

// receive follows one run to its end, under the host's own deadlines.
func (c *container) receive(o order, out *output) (*report, error) {
	r := &report{profile: &c.offer.Profile, output: out}
	limit := seconds(o.Timeout) + grace
	if o.Cell != nil {
		limit += interruptGrace
	}
	began := time.Now()
	for r.done == nil {
		f, err := readFrame(c.frames)
		if err != nil {
			return r, c.interpret(r, err, time.Since(began), o.Cell != nil)
		}
		if err := r.add(f); err != nil {
			return r, c.blame(err)
		}
		switch f.kind {
		case frameStarted:
			began = time.Now()
			c.setDeadline(limit)
		case frameExited:
			c.setDeadline(c.offer.transferLimit())
		}
	}
	return r, nil
}

// interpret gives a verdict where a silent supervisor can only mean one thing, and else an error.
func (c *container) interpret(r *report, err error, elapsed time.Duration, inSession bool) error {
	late := errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case errors.Is(err, errGarbage), errors.Is(err, os.ErrClosed):
		return c.blame(err)
	case !r.started && !inSession && late: // another container will do no better on a hung engine
		return c.blame(cmp.Or(c.askEngine(), errNeverStarted))
	case !r.started && !inSession:
		return c.blame(errNeverStarted)
	case late && r.started && r.exited == nil:
		return c.presume(r, exited{TimedOut: true, Seconds: elapsed.Seconds()})
	case late || !within(c.exited, lastWordsWait):
		return c.blame(errors.New("it stopped answering"))
	case c.exitCode == killedExit && r.started && r.exited == nil:
		// This is how gVisor meets the memory limit: the kill takes its kernel, and PID 1 with it.
		return c.presume(r, exited{OOMKilled: c.offer.gVisor, Seconds: elapsed.Seconds()})
	}
	return c.blame(fmt.Errorf("it ended with exit code %d: %.300q", c.exitCode, c.stderr.lastLine()))
}

// presume gives the host's own verdict, unless the engine is at fault and not the program.
func (c *container) presume(r *report, verdict exited) error {
	if err := c.askEngine(); err != nil {
		return c.blame(err)
	}
	r.abandon(verdict)
	return nil
}

// askEngine returns nil if the engine answers at all.
func (c *container) askEngine() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*lastWordsWait)
	defer cancel()
	_, err := c.cli.Exists(ctx, c.name)
	return err
}

func (c *container) blame(err error) error {
	if _, refused := errors.AsType[*InputError](err); refused {
		return err
	}
	return unavailable("lost the container %s (%w); try again, and if it recurs check the Docker engine", c.name, err)
}

// interrupt asks the supervisor to stop a session's call, as a timeout would.
func (c *container) interrupt() {
	_ = c.stdin.SetWriteDeadline(time.Now().Add(grace))
	_, _ = c.stdin.Write(appendFrame(nil, frameInterrupt, nil))
}
