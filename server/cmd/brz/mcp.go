package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
	"github.com/blast-radius-zero/brz/server/mcp"
)

type mcpCommand struct {
	Profile string   `short:"p" placeholder:"NAME" help:"The profile of a call that names none."`
	Files   []string `name:"file" short:"f" sep:"none" placeholder:"PATH" help:"Copy a file or a folder into every run. Repeatable."`
	Out     string   `short:"o" placeholder:"DIR" help:"Save the files that runs make here. Nothing is overwritten."`
	toolsFlag
}

func (c mcpCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	profiles, err := s.OfferedProfiles()
	if err != nil {
		return err
	}
	if s.URL == "" { // a gateway has profiles of its own
		if _, err := sandbox.FindProfile(profiles, c.Profile); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	for _, path := range c.Files {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("--file: %w", err)
		}
	}
	var opened *backend
	defer func() {
		if opened != nil {
			opened.close()
		}
	}()
	config := mcp.Config{
		Connect: func(ctx context.Context) (mcp.Backend, error) {
			b, err := connect(ctx, console, s, c.Profile, true)
			if err == nil {
				opened = b
			}
			return b, err
		},
		Profile: c.Profile,
	}
	if len(c.Files) > 0 {
		config.FilesWithin = c.readFiles(console)
		if profile, err := sandbox.FindProfile(profiles, c.Profile); err == nil && s.URL == "" {
			config.FilesWithin(profile.Files, sandbox.MaxFiles) // says at once what is left out
		}
	}
	if c.Out != "" {
		folder, err := hostfiles.OpenFolder(c.Out, false)
		if err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		defer folder.Close()
		config.Save = folder.Save
	}
	if s.URL == "" {
		config.Profiles = profiles
		if err := findDocker(); err != nil {
			return err
		}
	}
	if c.Tools != "" {
		servers, err := c.loadTools(console)
		if err != nil {
			return err
		}
		defer servers.Close()
		config.Tools = workingTools(servers, console)
	}
	if terminal.Is(os.Stdin) {
		console.Say("waiting for an MCP client on standard input; Ctrl+C stops")
	}
	return mcp.Serve(ctx, config, os.Stdin, os.Stdout)
}

// readFiles reads them afresh for each run, since a desktop app keeps its servers for days. It says each thing once.
func (c mcpCommand) readFiles(console *terminal.Console) func(int64, int) ([]sandbox.File, []string) {
	var said sync.Map
	return func(size int64, count int) ([]sandbox.File, []string) {
		files, leftOut := hostfiles.ReadWithin(c.Files, size, count)
		if _, again := said.LoadOrStore(firstFew(leftOut), true); !again && len(leftOut) > 0 {
			console.Say("--file: left out %s", firstFew(leftOut))
		}
		return files, leftOut
	}
}

// findDocker adds Docker's usual folders to a PATH that lacks it, as that of a desktop app often does.
func findDocker() error {
	if _, err := exec.LookPath("docker"); err == nil {
		return nil
	}
	folders := append(filepath.SplitList(os.Getenv("PATH")),
		"/usr/local/bin", "/usr/bin", "/opt/homebrew/bin", "/Applications/Docker.app/Contents/Resources/bin", "/snap/bin")
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".docker", "bin"), filepath.Join(home, ".orbstack", "bin"))
	}
	return os.Setenv("PATH", strings.Join(folders, string(filepath.ListSeparator)))
}
