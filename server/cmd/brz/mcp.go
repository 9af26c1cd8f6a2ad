package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
	"github.com/blast-radius-zero/brz/server/mcp"
)

type mcpCommand struct {
	Files []string `name:"file" short:"f" sep:"none" placeholder:"PATH" help:"Copy a file or a folder into every run. Repeatable."`
	Out   string   `short:"o" placeholder:"DIR" help:"Save the files that runs make here. Nothing is overwritten."`
}

func (c mcpCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	profiles, err := s.OfferedProfiles()
	if err != nil {
		return err
	}
	var limit int64
	for _, profile := range profiles {
		limit = max(limit, profile.Files)
	}
	var opened *backend
	defer func() {
		if opened != nil {
			opened.close()
		}
	}()
	config := mcp.Config{
		Connect: func(ctx context.Context) (mcp.Backend, error) {
			b, err := connect(ctx, console, s, "", true)
			if err == nil {
				opened = b
			}
			return b, err
		},
		// Read afresh for each run, since a desktop app keeps its servers for days.
		Files: func() ([]sandbox.File, error) {
			files, _, err := hostfiles.Read(c.Files, limit)
			if err != nil {
				return nil, fmt.Errorf("--file: %w", err)
			}
			return files, nil
		},
	}
	if _, err := config.Files(); err != nil {
		return err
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
	if terminal.Is(os.Stdin) {
		console.Say("waiting for an MCP client on standard input; Ctrl+C stops")
	}
	return mcp.Serve(ctx, config, os.Stdin, os.Stdout)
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
