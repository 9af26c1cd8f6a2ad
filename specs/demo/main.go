// Demo records the README's animation: a model and a container answering a question about a file on
// the page, in headless Chromium. `make demo` runs it.
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxBytes = 600 << 10
	maxTakes = 3 // a small model sometimes fails the task
)

func main() {
	brz := flag.String("brz", "bin/brz", "the binary to record")
	modelURL := flag.String("model-url", "", "the model's OpenAI-compatible server")
	model := flag.String("model", "", "the model's name")
	out := flag.String("out", "docs/demo.gif", "the file to write")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *brz, *modelURL, *model, *out)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, brz, modelURL, model, out string) error {
	if modelURL == "" {
		return errors.New("name a model's server with -model-url, or use `make demo`")
	}
	link, stop, err := serve(ctx, brz, "BRZ_INFERENCE_URL="+modelURL, "BRZ_MODEL="+model)
	if err != nil {
		return err
	}
	defer stop()

	reel, err := record(ctx, link)
	for take := 1; errors.Is(err, errBadTake) && take < maxTakes; take++ {
		fmt.Fprintln(os.Stderr, "demo: starting again, because", err)
		reel, err = record(ctx, link)
	}
	if err != nil {
		return err
	}
	for range 4 {
		animation, err := reel.encode()
		if err != nil {
			return err
		}
		if len(animation) <= maxBytes {
			return os.WriteFile(out, animation, 0o644)
		}
		reel.thin()
	}
	return fmt.Errorf("the recording is over %d KiB, even with frames left out; try again", maxBytes>>10)
}

// serve starts `brz serve` with none of the user's settings, and returns the link that it prints.
func serve(ctx context.Context, brz string, settings ...string) (link string, stop func(), err error) {
	cmd := exec.CommandContext(ctx, brz, "serve")
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BRZ_") || strings.HasPrefix(variable, "VULTR_")
	})
	cmd.Env = slices.Concat(inherited, settings, []string{
		"BRZ_LISTEN=127.0.0.1:0", "BRZ_PROFILES=default,data", "BRZ_POOL=1", "BRZ_INFERENCE_TIMEOUT=10m",
	})
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, time.Minute
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = cmd.Cancel(), cmd.Wait() }
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, link, found := strings.Cut(lines.Text(), "Open "); found {
			return link, stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("brz serve did not start: %s", &log)
}
