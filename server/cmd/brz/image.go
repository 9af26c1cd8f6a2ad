package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type imageCommand struct {
	Build imageBuildCommand `cmd:"" help:"Build a profile's image, unless it is current."`
}

type imageBuildCommand struct {
	Profile      string `arg:"" optional:"" default:"default" help:"default, judge, data, contest, or one from BRZ_PROFILE_FILE."`
	Requirements string `short:"r" placeholder:"FILE" help:"A pip requirements file with all the packages to add."`
}

func (c *imageBuildCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	profiles, err := s.DefinedProfiles()
	if err != nil {
		return err
	}
	profile, err := sandbox.FindProfile(profiles, c.Profile)
	if err != nil {
		return err
	}
	options := image.Options{Docker: s.Docker, NoPull: bool(s.NoPull), Progress: console.Quote()}
	if c.Requirements != "" {
		if options.Requirements, err = hostfiles.ReadText(c.Requirements, 1<<20); err != nil {
			return fmt.Errorf("--requirements: %w", err)
		}
	}
	recipe, _ := recipeFor(profile)
	if err := image.Build(ctx, recipe, options); err != nil {
		return err
	}
	console.Say("the image %s is current", profile.Image)
	return nil
}

// imageBuilder builds a shipped image on first use. Any other name is the operator's own image,
// which one of brz's recipes must not stand in for unasked.
func imageBuilder(s *setting.Settings, progress io.Writer) func(context.Context, sandbox.Profile) error {
	return func(ctx context.Context, profile sandbox.Profile) error {
		recipe, shipped := recipeFor(profile)
		if !shipped {
			return errors.New("only shipped images are built on first use; run that command yourself, or pull the image")
		}
		return image.Build(ctx, recipe, image.Options{Docker: s.Docker, NoPull: bool(s.NoPull), Progress: progress})
	}
}

// recipeFor returns the profile to build. A shipped image keeps its recipe, whatever the profile file lists as its packages.
func recipeFor(profile sandbox.Profile) (recipe sandbox.Profile, shipped bool) {
	for _, candidate := range sandbox.Profiles() {
		if candidate.Image == profile.Image {
			return candidate, true
		}
	}
	return profile, false
}
