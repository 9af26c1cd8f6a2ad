package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The waits on an ordinary host.
const (
	// Patience is how long the engine has to answer a query. Docker Desktop takes up to 10 s to wake.
	Patience = 15 * time.Second
	// StartTimeout is how long a container has to start.
	StartTimeout = 30 * time.Second
)

// Stretch lengthens a wait by as much as a host's start timeout exceeds [StartTimeout], since a host
// that is slow to start containers is slow at the rest too. It never shortens one.
func Stretch(wait, startTimeout time.Duration) time.Duration {
	return max(wait, time.Duration(float64(wait)*float64(startTimeout)/float64(StartTimeout)))
}

// CLI is the command that reaches the engine, such as {"docker"}.
type CLI []string

// Command prepares the client with more arguments. It gets a session of its own, so that a
// terminal's Ctrl-C reaches only brz, which then removes its containers in order.
func (c CLI) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c[0], slices.Concat(c[1:], args)...)
	// The client is a Go program with little to do: more threads and collections only cost it CPU.
	cmd.Env = append(cmd.Environ(), "GOMAXPROCS=1", "GOGC=400")
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The whole group, so that a wrapper script leaves no child behind.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Client puts questions to the engine.
type Client struct {
	CLI
	Patience time.Duration // for each answer

	connection *connection // nil unless it comes from Connect
}

// output runs a short command and returns what it printed.
func (c Client) output(ctx context.Context, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("the Docker engine did not answer `%s` in time; check that it is running, or on a slow host raise BRZ_START_TIMEOUT", args[0])
		}
		return nil, c.Explain(err, stderr.String())
	}
	return stdout.Bytes(), nil
}

var (
	noImage  = regexp.MustCompile(`(?i)no such image|image not known|unable to find image`)
	noEngine = regexp.MustCompile(`(?i)cannot connect|failed to connect|error during connect|daemon running`)
	noAccess = regexp.MustCompile(`(?i)permission denied.*(docker\.sock|daemon socket|docker API)`)
	// The runtime's words, old and new, when the kernel refuses a container's first program.
	noExec = regexp.MustCompile(`exec (\S+:|user process caused:?) "?operation not permitted`)
)

// Explain turns the client's failure into a message that names the fix.
func (c CLI) Explain(err error, stderr string) error {
	stderr = strings.TrimSpace(stderr)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the command %q was not found; install Docker, or give its full path in BRZ_DOCKER", c[0])
	case noAccess.MatchString(stderr):
		return fmt.Errorf("this user may not reach the Docker engine; join the docker group, or go through `brz gate` (%s)", stderr)
	case noEngine.MatchString(stderr):
		return fmt.Errorf("the Docker engine is not running; start it, with `sudo systemctl start docker` or Docker Desktop (%s)", stderr)
	case noExec.MatchString(stderr):
		return fmt.Errorf("this Docker engine cannot start a program under no-new-privileges, which is so of Ubuntu's snap; "+
			"if `snap list docker` shows it, replace it with the package docker.io or docker-ce (%s)", stderr)
	case noImage.MatchString(stderr):
		return ErrNoImage
	case stderr != "":
		return fmt.Errorf("`%s` failed; check that the Docker engine is running (%s)", strings.Join(c, " "), stderr)
	}
	return fmt.Errorf("`%s` failed; check that the Docker engine is running (%w)", strings.Join(c, " "), err)
}

// Remove asks the engine to kill and remove a container. Only [Client.Exists] tells whether it did.
func (c Client) Remove(ctx context.Context, name string) error {
	_, err := c.output(ctx, RemoveArgs(name))
	return err
}

// Exists asks the engine whether one of brz's containers exists.
func (c Client) Exists(ctx context.Context, name string) (bool, error) {
	owners, err := c.list(ctx, `,"name":["`+name+`"]`, FindArgs(name))
	_, exists := owners[name]
	return exists, err
}

// Owners returns the owner of each of brz's containers, in any state, by name; "" for one that has none.
func (c Client) Owners(ctx context.Context) (map[string]string, error) {
	return c.list(ctx, "", ListArgs())
}

// Docker prints labels as a=b,c=d and Podman as map[a:b c:d].
var ownerInLabels = regexp.MustCompile(`[ ,\[]` + regexp.QuoteMeta(OwnerLabel) + `[=:]([^ ,\]]*)`)

// list takes one question in two forms: as more of the API's filters, and as a command.
func (c Client) list(ctx context.Context, filters string, args []string) (owners map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	var listed []struct {
		Names  []string
		Labels map[string]string
	}
	owners = map[string]string{}
	if json.Unmarshal(c.connection.get(ctx, "/containers/json?all=1&filters="+url.QueryEscape(`{"label":["`+Label+`"]`+filters+`}`)), &listed) == nil {
		for _, container := range listed {
			for _, name := range container.Names {
				owners[strings.TrimPrefix(name, "/")] = container.Labels[OwnerLabel]
			}
		}
	} else {
		var out []byte
		out, err = c.output(ctx, args)
		for line := range strings.Lines(string(out)) {
			line = strings.TrimSpace(line)
			name, _, _ := strings.Cut(line, " ")
			if owners[name] = ""; ownerInLabels.MatchString(line) {
				owners[name] = ownerInLabels.FindStringSubmatch(line)[1]
			}
		}
	}
	maps.DeleteFunc(owners, func(name, _ string) bool { return !NamePattern.MatchString(name) })
	return owners, err
}

// Tail keeps the last screenful of what a command writes to it.
type Tail []byte

func (t *Tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-2048):]
	return len(p), nil
}

// LastLine returns the last line that is not blank.
func (t Tail) LastLine() string {
	text := strings.TrimSpace(string(t))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
