// Command brz runs untrusted Python in locked, single-use containers: from the command line,
// as one server, or as a gateway and its workers. It alone reads the environment.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// version is set by -ldflags "-X main.version=v1.2.3". Read it through buildVersion.
var version string

// commands has a line for each command. A command's Run method may take any of context.Context
// (cancelled by the first signal), *terminal.Console and *setting.Settings. The environment is
// read only for one that takes the settings.
type commands struct {
	Run     runCommand     `cmd:"" help:"Run a Python script."`
	Ask     askCommand     `cmd:"" help:"Have a model write Python for a task, and run it."`
	Batch   batchCommand   `cmd:"" help:"Run many programs, one for each line of a JSONL file."`
	Judge   judgeCommand   `cmd:"" help:"Run a model's samples on their problems' tests, and print pass@k."`
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Serve the sandbox to an MCP client on standard input and output."`
	Serve   serveCommand   `cmd:"" help:"Serve the page, the API and the sandbox in one process."`
	Gateway gatewayCommand `cmd:"" help:"Serve the page and the API, and send code to a worker."`
	Worker  workerCommand  `cmd:"" help:"Run code for a gateway."`
	Verify  verifyCommand  `cmd:"" help:"Check the containment, here or through a gateway."`
	Image   imageCommand   `cmd:"" help:"Manage the profiles' images."`
	Init    initCommand    `cmd:"" help:"Write the settings, secrets and certificates of a gateway and a worker."`
	Gate    gateCommand    `cmd:"" help:"As root, pass a worker's own Docker commands on, and refuse all others."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// exitCode is an error that ends brz with that code and no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// The exit codes that are brz's own. Any other error is printed, and ends with exitFailure.
const (
	exitTimeout exitCode = 124
	exitFailure exitCode = 125
	exitSignal  exitCode = 128 // plus the signal's number
	exitLimit   exitCode = 137
)

func main() {
	if args, ok := gateArguments(os.Args[1:]); ok {
		os.Exit(int(runGate(args)))
	}
	console := terminal.NewConsole(os.Stdout, os.Stderr)
	ctx := interruptible()
	err := dispatch(ctx, console, os.Args[1:])
	console.Close()

	var code exitCode
	switch {
	case err == nil, errors.As(err, &code):
	case errors.As(context.Cause(ctx), &code):
	case console.Broken():
		code = exitSignal + exitCode(syscall.SIGPIPE)
	default:
		console.Say("%v", err)
		code = exitFailure
	}
	os.Exit(int(code))
}

func dispatch(ctx context.Context, console *terminal.Console, args []string) error {
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	} else if args[0] == "--version" {
		args[0] = "version"
	}
	parser, err := kong.New(&commands{},
		kong.Name("brz"),
		kong.Description("Run untrusted Python in locked, single-use containers."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.BindFor(ctx),
		kong.Bind(console),
		kong.BindSingletonProvider(func() (*setting.Settings, error) { return setting.Load(console.Say) }),
	)
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w; add --help for the usage", err)
	}
	return command.Run()
}

// interruptible returns a context that the first signal cancels, with the exit code as its cause.
// A second signal ends brz at once: its containers then meet the end of their input and remove themselves.
func interruptible() context.Context {
	// A write to a closed pipe must fail, not kill, so that brz can clean up. Children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	next := func() exitCode {
		number, _ := (<-signals).(syscall.Signal)
		return exitSignal + exitCode(number)
	}
	go func() {
		cancel(next())
		os.Exit(int(next()))
	}()
	return ctx
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("brz", buildVersion())
	return err
}

// buildVersion is the version given to the linker, or else the module's.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
