package main

import (
	"context"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/server/internal/profilefile"
	"github.com/blast-radius-zero/brz/server/internal/terminal"
	"github.com/blast-radius-zero/brz/server/internal/textfile"
)

type imageCommand struct {
	Build imageBuildCommand `cmd:"" help:"Build a profile's image, unless it is current."`
}

type imageBuildCommand struct {
	Profile      string `arg:"" optional:"" default:"default" help:"default, judge, data, or one from BRZ_PROFILE_FILE."`
	Requirements string `short:"r" placeholder:"FILE" help:"A pip requirements file with all the packages to add."`
}

func (c *imageBuildCommand) Run(ctx context.Context, console *terminal.Console, s *settings) error {
	profiles, err := s.definedProfiles()
	if err != nil {
		return err
	}
	profile, err := profilefile.Find(profiles, c.Profile)
	if err != nil {
		return err
	}
	options := image.Options{Docker: s.Docker, NoPull: bool(s.NoPull), Progress: console.Quote()}
	if c.Requirements != "" {
		if options.Requirements, err = textfile.Read(c.Requirements, 1<<20); err != nil {
			return fmt.Errorf("--requirements: %w", err)
		}
	}
	if err := image.Build(ctx, profile, options); err != nil {
		return err
	}
	console.Say("the image %s is current", profile.Image)
	return nil
}
