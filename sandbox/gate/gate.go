// Package gate is a worker's narrow way to Docker. It runs as root, for a worker that cannot
// reach the engine itself, and passes on only the commands that package sandbox would build.
// So whoever takes over the worker can start only locked containers.
//
// It never parses Docker's flags. It picks out the few words that may vary, builds the command
// again from its own configuration, and runs that if the two are equal.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// Config must come from files that the worker cannot write. The Docker client inherits this
// process's environment, so clear that first.
type Config struct {
	Docker        []string          // empty means {"docker"}
	Runtime       string            // the one runtime allowed; empty means the engine's default
	Profiles      []sandbox.Profile // empty means the shipped ones
	MaxContainers int               // of brz's, in any state; zero means 256
	LockFile      string            // where gates take turns to count; they also make the folder LockFile+".d"
}

// patience bounds the gate's own questions to the engine. It is long enough for the slowest host,
// since the worker has the deadline that counts, and the gate does not know it.
const patience = 5 * time.Minute

// Refusal is the error for a command that the gate does not pass on.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Run runs Docker with the arguments if they are allowed, and returns its exit code.
func Run(ctx context.Context, cfg Config, args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	cli := docker.Client{CLI: cfg.Docker, Patience: patience}
	if len(cli.CLI) == 0 {
		cli.CLI = docker.CLI{"docker"}
	}
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = sandbox.Profiles()
	}

	switch name := after(args, "-f", 1); {
	case isQuery(cfg.Profiles, args):
	case docker.NamePattern.MatchString(name) && slices.Equal(args, docker.RemoveArgs(name)):
		// The listing has only containers with brz's label. For Docker too, a missing one is no failure.
		if ours, err := cli.Exists(ctx, name); !ours {
			return 0, err
		}
	case len(args) > 0 && args[0] == "run":
		release, err := admit(ctx, cli, cfg, args)
		if err != nil {
			return 0, err
		}
		defer release()
	default:
		return 0, refuse("%.200q is not a command that brz builds", strings.Join(args, " "))
	}

	client := cli.Command(ctx, args...)
	client.Stdin, client.Stdout, client.Stderr = stdin, stdout, stderr
	err := client.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// isQuery recognises the commands that change nothing.
func isQuery(profiles []sandbox.Profile, args []string) bool {
	queries := [][]string{docker.InfoArgs(), docker.ListArgs()}
	for _, profile := range profiles {
		queries = append(queries, docker.InspectArgs(profile.Image), docker.FindImageArgs(profile.Image))
	}
	// In docker.FindArgs the name is two words after the label: label=brz --filter name=NAME.
	if name := strings.TrimPrefix(after(args, "label="+docker.Label, 2), "name="); docker.NamePattern.MatchString(name) {
		queries = append(queries, docker.FindArgs(name))
	}
	return slices.ContainsFunc(queries, func(query []string) bool { return slices.Equal(args, query) })
}

// admit checks a run, and reserves its place under the cap. It asks the engine afresh for each run.
func admit(ctx context.Context, cli docker.Client, cfg Config, args []string) (release func(), err error) {
	asked, ok := variableWords(args)
	if !ok {
		return nil, refuse("the run lacks brz's name, owner or image id")
	}
	cli, done := cli.Connect()
	defer done()
	if err := checkRun(ctx, cli, cfg, asked, args); err != nil {
		return nil, err
	}
	return reserve(ctx, cli, cfg.LockFile, asked.Container, cmp.Or(cfg.MaxContainers, 256))
}

// checkRun refuses a command that is not a profile's invocation with its image.
func checkRun(ctx context.Context, cli docker.Client, cfg Config, asked docker.Invocation, args []string) error {
	var err error
	if asked.Engine, err = cli.Engine(ctx, cfg.Runtime); err != nil {
		return err
	}
	candidates := matching(cfg.Profiles, asked, args)
	if len(candidates) == 0 {
		return refuse("the run is not the invocation of any profile; the worker and the gate need the same profiles, runtime and version")
	}
	for _, profile := range candidates {
		image, err := cli.Image(ctx, profile.Image)
		if err != nil && !errors.Is(err, docker.ErrNoImage) {
			return err
		}
		if image.ID == asked.ImageID {
			return nil
		}
	}
	return refuse("%s is not the id of the image %s", asked.ImageID, candidates[0].Image)
}

// variableWords picks out the name, the owner and the image, if each has its form. The offsets
// follow the end of [docker.Invocation.Args]:
//
//	--name NAME --label brz --label brz.owner=OWNER IMAGE
//	0      1    2       3   4       5               6
//
// A wrong offset can only make the gate refuse, since the whole command is built again and compared.
func variableWords(args []string) (docker.Invocation, bool) {
	run := docker.Invocation{
		Container: after(args, "--name", 1),
		Owner:     strings.TrimPrefix(after(args, "--name", 5), docker.OwnerLabel+"="),
		ImageID:   after(args, "--name", 6),
	}
	return run, docker.NamePattern.MatchString(run.Container) && docker.OwnerPattern.MatchString(run.Owner) &&
		docker.IDPattern.MatchString(run.ImageID)
}

// matching returns the profiles whose limits make the invocation equal to the arguments.
func matching(profiles []sandbox.Profile, run docker.Invocation, args []string) []sandbox.Profile {
	return slices.DeleteFunc(slices.Clone(profiles), func(p sandbox.Profile) bool {
		run.Profile = docker.Profile(p)
		return p.Validate() != nil || !slices.Equal(args, run.Args())
	})
}

// after returns the word so many places after the first of another, or "".
func after(args []string, word string, places int) string {
	if i := slices.Index(args, word); i >= 0 && i+places < len(args) {
		return args[i+places]
	}
	return ""
}
