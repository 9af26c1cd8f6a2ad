package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	// ErrNoImage means that the engine answered, and lacks the image.
	ErrNoImage = errors.New("no such image")

	errAsleep = errors.New("the engine lists the image but will not describe it, as Docker Desktop does while it sleeps; " +
		"start any container to wake it, or turn off Resource Saver in its settings")
)

// Inspect prints an image in the format. Its engine is behind ask, which returns errors as [CLI.Explain] does.
//
// A sleeping Docker Desktop says "No such image" of one that it has, while its listing is right. So only
// the listing proves an image missing: a build in its place would drop the packages that were added to it.
func Inspect(ask func(args []string) ([]byte, error), format, name string) ([]byte, error) {
	out, err := ask(inspectArgs(format, name))
	if !errors.Is(err, ErrNoImage) {
		return out, err
	}
	if out, err = ask(FindImageArgs(name)); err != nil {
		return nil, err
	}
	id, _, _ := strings.Cut(string(out), "\n")
	if !IDPattern.MatchString(id) {
		return nil, ErrNoImage
	}
	if out, err = ask(inspectArgs(format, id)); errors.Is(err, ErrNoImage) {
		return nil, errAsleep
	}
	return out, err
}

// Image is a local image that is fit to run.
type Image struct {
	ID       string
	Packages []string
}

// Image resolves a name. It refuses an image with a volume, which would be writable,
// unbounded and on the host's disk.
func (c Client) Image(ctx context.Context, name string) (Image, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	out := c.connection.get(ctx, "/images/"+name+"/json")
	if out == nil {
		var err error
		if out, err = Inspect(func(args []string) ([]byte, error) { return c.output(ctx, args) }, asJSON, name); err != nil {
			return Image{}, err
		}
	}
	var image struct {
		ID     string
		Config struct {
			Volumes map[string]any
			Labels  map[string]string
		}
	}
	out = bytes.Trim(out, "[] \n") // Podman prints a list of one
	if json.Unmarshal(out, &image) != nil || !IDPattern.MatchString(image.ID) {
		return Image{}, fmt.Errorf("`%s image inspect` did not describe the image %s; check BRZ_DOCKER", strings.Join(c.CLI, " "), name)
	}
	if volumes := image.Config.Volumes; len(volumes) > 0 {
		return Image{}, fmt.Errorf("the image %s declares the volume %s, which a program could fill on the host's disk; build it without VOLUME",
			name, strings.Join(slices.Sorted(maps.Keys(volumes)), ", "))
	}
	packages := strings.FieldsFunc(image.Config.Labels[PackagesLabel], func(r rune) bool { return r == ',' })
	return Image{ID: image.ID, Packages: packages}, nil
}
