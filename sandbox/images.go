package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// images remembers what each image's name resolves to, and builds those that are missing.
type images struct {
	cli   docker.Client
	build func(context.Context, Profile) error // nil for never
	life  context.Context

	underWay singleflight.Group
	mu       sync.Mutex
	resolved map[string]docker.Image
}

// once has all who need some work wait for one run of it. That run outlives the call that began it.
func (i *images) once(ctx context.Context, key string, work func() (docker.Image, error)) (docker.Image, error) {
	select {
	case done := <-i.underWay.DoChan(key, func() (any, error) { return work() }):
		image, _ := done.Val.(docker.Image)
		return image, cmp.Or(context.Cause(i.life), done.Err)
	case <-ctx.Done():
		return docker.Image{}, context.Cause(ctx)
	}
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
	return i.once(ctx, "inspect "+name, func() (docker.Image, error) {
		image, err := i.cli.Image(i.life, name)
		i.mu.Lock()
		defer i.mu.Unlock()
		if err == nil {
			i.resolved[name] = image
			return image, nil
		}
		if errors.Is(err, docker.ErrNoImage) {
			delete(i.resolved, name)
		}
		return image, unavailable("%w", err)
	})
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
	if errors.Is(err, docker.ErrNoImage) {
		err = fmt.Errorf("%w: the profile %q needs %s; build it with `brz image build %s`", err, profile.Name, profile.Image, profile.Name)
	}
	return image, err
}

// ensure is find, but waits for a missing image to be built.
func (i *images) ensure(ctx context.Context, profile Profile) (docker.Image, error) {
	image, err := i.find(ctx, profile)
	if i.build == nil || !errors.Is(err, docker.ErrNoImage) {
		return image, err
	}
	return i.once(ctx, "build "+profile.Image, func() (docker.Image, error) {
		if err := i.build(i.life, profile); err != nil {
			return image, unavailable("the image %s is missing, and `brz image build %s` failed: %w", profile.Image, profile.Name, err)
		}
		return i.check(i.life, profile)
	})
}
