package sandbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// images remembers what each image's name resolves to, and builds those that are missing.
type images struct {
	cli   docker.CLI
	build func(context.Context, Profile) error // nil for never
	life  context.Context

	mu       sync.Mutex
	resolved map[string]docker.Image
	building map[string]*build
}

type build struct {
	done chan struct{}
	err  error
}

// known returns what is remembered, which may be nothing.
func (i *images) known(name string) docker.Image {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.resolved[name]
}

func (i *images) forget(name string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.resolved, name)
}

// inspect asks the engine. An engine that does not answer changes nothing that is remembered.
func (i *images) inspect(ctx context.Context, name string) (docker.Image, error) {
	image, err := i.cli.Image(ctx, name)
	i.mu.Lock()
	defer i.mu.Unlock()
	if err == nil {
		i.resolved[name] = image
	} else if errors.Is(err, docker.ErrNoImage) {
		delete(i.resolved, name)
	}
	return image, err
}

func (i *images) refresh(ctx context.Context) {
	i.mu.Lock()
	names := slices.Collect(maps.Keys(i.resolved))
	i.mu.Unlock()
	for _, name := range names {
		_, _ = i.inspect(ctx, name)
	}
}

// find returns the profile's image, and asks the engine only if it must.
func (i *images) find(ctx context.Context, profile Profile) (docker.Image, error) {
	if image := i.known(profile.Image); image.ID != "" {
		return image, nil
	}
	return i.check(ctx, profile)
}

// check asks the engine for the profile's image, and says how to get it if it is missing.
func (i *images) check(ctx context.Context, profile Profile) (docker.Image, error) {
	image, err := i.inspect(ctx, profile.Image)
	switch {
	case err == nil:
		return image, nil
	case ctx.Err() != nil:
		return image, context.Cause(ctx)
	case errors.Is(err, docker.ErrNoImage):
		return image, unavailable("%w: the profile %q needs %s; build it with `brz image build %s`",
			err, profile.Name, profile.Image, profile.Name)
	}
	return image, unavailable("%w", err)
}

// ensure is find, but waits for a missing image to be built. The build outlives the call that began it.
func (i *images) ensure(ctx context.Context, profile Profile) (docker.Image, error) {
	image, err := i.find(ctx, profile)
	if i.build == nil || !errors.Is(err, docker.ErrNoImage) {
		return image, err
	}
	b := i.startBuild(profile)
	select {
	case <-ctx.Done():
		return image, context.Cause(ctx)
	case <-b.done:
	}
	if b.err != nil {
		return image, unavailable("the image %s is missing, and `brz image build %s` failed: %w", profile.Image, profile.Name, b.err)
	}
	return i.check(ctx, profile)
}

func (i *images) startBuild(profile Profile) *build {
	i.mu.Lock()
	defer i.mu.Unlock()
	b := i.building[profile.Image]
	if b == nil || isClosed(b.done) {
		b = &build{done: make(chan struct{})}
		i.building[profile.Image] = b
		go func() {
			defer close(b.done)
			b.err = i.build(i.life, profile)
		}()
	}
	return b
}
