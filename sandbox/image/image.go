// Package image builds the images that package sandbox runs, from recipes embedded in the program:
//
//	err := image.Build(ctx, sandbox.Profiles()[0], image.Options{Progress: os.Stderr})
package image

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Options changes how an image is built. The zero value builds quietly on the local Docker.
type Options struct {
	// Docker is the command that reaches the engine. Empty means {"docker"}.
	Docker []string
	// Requirements is a pip requirements file: all the packages to add to the recipe.
	// Nil keeps those that an earlier build added, and an empty file removes them.
	Requirements []byte
	// NoPull asks no registry for the Debian base. If the engine has none, mmdebstrap makes one,
	// as it does when a pull fails.
	NoPull bool
	// Progress gets the build's output. Nil means silence.
	Progress io.Writer
}

// Build makes the profile's image and tags it profile.Image. It does nothing if that image is
// current, and refuses to replace one that it did not build. A failed build changes no tag.
//
// A profile that lists all the packages of "data" gets that recipe. One that lists those of "contest"
// and sets a stack size gets that one, and any other the default one.
// Builds by one user take turns.
func Build(ctx context.Context, profile sandbox.Profile, options Options) error {
	if err := profile.Validate(); err != nil {
		return err
	}
	b := builder{Options: options, name: profile.Image, suite: currentSuite}
	if needsContest(profile) {
		b.suite = contestSuite
	}
	if len(b.Docker) == 0 {
		b.Docker = []string{"docker"}
	}
	if b.Progress == nil {
		b.Progress = io.Discard
	}
	var err error
	if b.recipe, err = newRecipe(profile); err != nil {
		return err
	}
	if b.added, err = parseRequirements(options.Requirements); err != nil {
		return err
	}
	if err := b.build(ctx); err != nil {
		return fmt.Errorf("cannot build the image %s: %w", profile.Image, cmp.Or(ctx.Err(), err))
	}
	return nil
}

type builder struct {
	Options
	name   string
	suite  suite
	recipe recipe
	added  requirements
}

func (b *builder) build(ctx context.Context) error {
	if current, err := b.isCurrent(ctx); current || err != nil {
		return err
	}
	lockFile, err := lock(ctx, func() { b.say("Waiting for another build to end") })
	if err != nil {
		return err
	}
	defer lockFile.Close()
	if current, err := b.isCurrent(ctx); current || err != nil { // the other build may have made it
		return err
	}

	b.say("Building the image %s; this happens once", b.name)
	if names := b.added.names(); len(names) > 0 {
		b.say("Its added packages: %s", strings.Join(names, ", "))
	}
	archive, err := b.recipe.archive(b.added)
	if err != nil {
		return err
	}
	base, err := b.base(ctx)
	if err != nil {
		return err
	}
	args := []string{"build", "--network", "host", "--force-rm", "--tag", b.name, "--build-arg", "BASE=" + base}
	if err := b.stream(b.docker(ctx, slices.Concat(args, proxyArguments(), []string{"-"})...), bytes.NewReader(archive)); err != nil {
		return err
	}
	b.say("Built the image %s", b.name)
	return nil
}

// isCurrent reports whether the image needs no build. If no requirements were given, it takes over those of the last build.
func (b *builder) isCurrent(ctx context.Context) (current bool, err error) {
	labels, found, err := b.inspect(ctx, b.name)
	if !found {
		return false, err
	}
	if b.Requirements == nil {
		if b.added, err = decodeRequirements(labels[requirementsLabel]); err != nil {
			return false, err
		}
	}
	if labels[recipeLabel] == b.recipe.digest() && labels[requirementsLabel] == b.added.encode() {
		return true, nil
	}
	// Labels are inherited, so only the last step tells our image from one built on top of it.
	history, err := output(b.docker(ctx, "history", "--no-trunc", "--format", "{{.CreatedBy}}", b.name))
	if err != nil {
		return false, err
	}
	if last, _, _ := strings.Cut(history, "\n"); !strings.Contains(last, recipeLabel+"=") {
		return false, fmt.Errorf("brz did not build the image that has this name, and will not replace it: "+
			"use it as it is, give the profile another image name, or run `docker rmi %s`", b.name)
	}
	return false, nil
}

func (b *builder) say(format string, args ...any) {
	_, _ = fmt.Fprintf(b.Progress, format+"\n", args...)
}

// proxyArguments passes the host's proxies by name. Docker keeps these out of an image's history.
func proxyArguments() (args []string) {
	for _, proxy := range []string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"} {
		for _, name := range []string{proxy, strings.ToUpper(proxy)} {
			if os.Getenv(name) != "" {
				args = append(args, "--build-arg", name)
			}
		}
	}
	return args
}
