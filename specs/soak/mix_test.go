//go:build soak

package soak_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/client"
)

// kind is one way to call. Its programs print the call's mark first, so a crossed result shows.
type kind struct {
	name string
	call func(ctx context.Context, remote *client.Client, mark string) error
}

// mix is drawn from evenly. About half of it is runaway programs.
func mix() []kind {
	good := single("good", "", sandbox.StatusOK, 0)
	return []kind{
		good, good,
		{"files", files}, {"streamed", streamed}, {"batch", batch}, {"session", session},
		single("exception", "raise ValueError", sandbox.StatusError, 0),
		single("endless loop", "while True: pass", sandbox.StatusTimeout, time.Second),
		single("fork loop", forkLoop, sandbox.StatusTimeout, time.Second),
		single("memory hog", "held = [b'x' * 2**20 for _ in range(256)]", sandbox.StatusMemoryLimit, 0),
		single("output flood", "while True: print('x' * 999)", sandbox.StatusOutputLimit, 0),
		single("disk filler", "open('/tmp/a', 'wb').write(bytes(20 << 20))", sandbox.StatusError, 0),
		{"hang-up", hangUp},
	}
}

// Only the first process forks, and 200 times at most, so this is harmless with no limit too.
const forkLoop = `import os, time
for _ in range(200):
    try:
        if not os.fork(): break
    except BlockingIOError: pass
time.sleep(60)`

func marked(mark, code string) sandbox.Program {
	return sandbox.Program{Code: "import os; os.write(1, input().encode())\n" + code, Stdin: mark}
}

func isBusy(err error) bool { return errors.Is(err, sandbox.ErrBusy) }

func judge(result sandbox.Result, mark string, status sandbox.Status, cleanup sandbox.Cleanup) error {
	if strings.Trim(result.Stdout, "x\n") != mark || result.Status != status || result.Cleanup != cleanup {
		return fmt.Errorf("wanted %s and %s, got %s, %.60q, %.200q and cleanup %q",
			status, mark, result.Status, result.Stdout, result.Stderr, result.Cleanup)
	}
	return nil
}

func single(name, code string, status sandbox.Status, timeout time.Duration) kind {
	return kind{name, func(ctx context.Context, remote *client.Client, mark string) error {
		program := marked(mark, code)
		program.Timeout = timeout
		result, err := remote.Run(ctx, program)
		return cmp.Or(err, judge(result, mark, status, sandbox.CleanupConfirmed))
	}}
}

func files(ctx context.Context, remote *client.Client, mark string) error {
	content := strings.Repeat(mark, 10000)
	program := marked(mark, "os.rename('in', 'out')")
	program.Files, program.SkipCleanupWait = []sandbox.File{{Name: "in", Content: []byte(content)}}, true
	result, err := remote.Run(ctx, program)
	if err == nil && (len(result.Files) != 1 || string(result.Files[0].Content) != content) {
		err = errors.New("its file did not come back")
	}
	return cmp.Or(err, judge(result, mark, sandbox.StatusOK, sandbox.CleanupUnchecked))
}

func streamed(ctx context.Context, remote *client.Client, mark string) error {
	var live strings.Builder
	program := marked(mark, "for _ in range(100): print('x' * 99)")
	program.Stdout = &live
	result, err := remote.Run(ctx, program)
	if err == nil && live.String() != result.Stdout {
		err = fmt.Errorf("it streamed %.60q", live.String())
	}
	return cmp.Or(err, judge(result, mark, sandbox.StatusOK, sandbox.CleanupConfirmed))
}

// leaver is a caller that hangs up at the first output.
type leaver struct{}

var errLeft = errors.New("the caller left")

func (leaver) Write([]byte) (int, error) { return 0, errLeft }

func hangUp(ctx context.Context, remote *client.Client, mark string) error {
	program := marked(mark, "while True: pass")
	program.Stdout = leaver{}
	if _, err := remote.Run(ctx, program); !errors.Is(err, errLeft) {
		return cmp.Or(err, errors.New("it ran to its end"))
	}
	return nil
}

func batch(ctx context.Context, remote *client.Client, mark string) error {
	programs := make([]sandbox.Program, 20)
	for i := range programs {
		programs[i] = marked(fmt.Sprint(mark, i), "os.mkdir('/tmp/litter')")
	}
	done := 0
	for outcome, err := range remote.Batch(ctx, slices.Values(programs)) {
		if err := cmp.Or(err, outcome.Err, judge(outcome.Result, fmt.Sprint(mark, done), sandbox.StatusOK, sandbox.CleanupUnchecked)); err != nil {
			return err
		}
		done++
	}
	if done != len(programs) {
		return fmt.Errorf("it gave %d results of %d", done, len(programs))
	}
	return nil
}

func session(ctx context.Context, remote *client.Client, mark string) (err error) {
	s, err := remote.Open(ctx, "")
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(s.Close(ctx), err) }()
	if _, err := s.Run(ctx, sandbox.Program{Code: "mark = input()", Stdin: mark}); err != nil {
		return err
	}
	result, err := s.Run(ctx, sandbox.Program{Code: "print(mark)"})
	return cmp.Or(err, judge(result, mark, sandbox.StatusOK, sandbox.CleanupUnchecked))
}
