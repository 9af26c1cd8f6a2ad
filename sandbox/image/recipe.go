package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const (
	recipeLabel       = "brz.recipe"       // the recipe's digest
	requirementsLabel = "brz.requirements" // the added requirements, for the next build
)

//go:embed recipe/*.Dockerfile recipe/pip.sh recipe/data.txt recipe/contest.txt
//go:embed recipe/site/*.pth recipe/site/_brz_charts/*.py recipe/site/_brz_charts/matplotlibrc
var recipeFiles embed.FS

// recipe is the files of a build by name, but for the added requirements and the host's settings.
type recipe map[string]string

func newRecipe(profile sandbox.Profile) (recipe, error) {
	files := recipe{}
	err := fs.WalkDir(recipeFiles, "recipe", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := recipeFiles.ReadFile(path)
		files[strings.TrimPrefix(path, "recipe/")] = string(content)
		return err
	})
	files["shipped.txt"] = ""
	switch {
	case needsData(profile):
		files["shipped.txt"] = files["data.txt"]
	case needsContest(profile):
		files["shipped.txt"], files["packages.Dockerfile"] = files["contest.txt"], files["contest.Dockerfile"]
		files["python.Dockerfile"] = strings.Replace(files["python.Dockerfile"], " tzdata-legacy", "", 1) // part of tzdata there
	}
	for _, name := range []string{"data.txt", "contest.txt", "contest.Dockerfile"} {
		delete(files, name) // so that a change to one recipe does not outdate the other images
	}
	return files, err
}

// needsContest also asks for a stack size, so that an operator's own profile with these two packages keeps its Python.
func needsContest(profile sandbox.Profile) bool {
	contest, _ := sandbox.FindProfile(sandbox.Profiles(), "contest")
	listed := slices.Contains(profile.Packages, "numpy") && slices.Contains(profile.Packages, "sortedcontainers")
	return !needsData(profile) && (strings.TrimSuffix(profile.Image, ":latest") == contest.Image || (listed && profile.Stack > 0))
}

// dataPackages mark a profile as one for the data recipe. Profile files list them, so this list never grows.
var dataPackages = []string{
	"numpy", "pandas", "matplotlib", "scipy", "scikit-learn", "sympy", "pillow", "openpyxl", "python-calamine", "pytest",
}

func needsData(profile sandbox.Profile) bool {
	data, _ := sandbox.FindProfile(sandbox.Profiles(), "data")
	unlisted := func(name string) bool { return !slices.Contains(profile.Packages, name) }
	return strings.TrimSuffix(profile.Image, ":latest") == data.Image || !slices.ContainsFunc(dataPackages, unlisted)
}

func (r recipe) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", r))) // fmt sorts a map's keys
}

func (r recipe) dockerfile(added requirements) string {
	text := r["python.Dockerfile"]
	if r["shipped.txt"] != "" || len(added) > 0 {
		text += r["packages.Dockerfile"]
	}
	labels := fmt.Sprintf("LABEL %s=%q %s=%q %s=%q", recipeLabel, r.digest(),
		docker.PackagesLabel, strings.Join(added.names(), ","), requirementsLabel, added.encode())
	const longestLine = 60_000 // Docker reads no line over 64 KiB
	lines := slices.Collect(slices.Chunk([]byte(labels), longestLine))
	return text + string(bytes.Join(lines, []byte("\\\n"))) + "\n"
}

// archive returns the build context.
func (r recipe) archive(added requirements) ([]byte, error) {
	files := maps.Clone(r)
	files["Dockerfile"], files["requirements.txt"] = r.dockerfile(added), added.String()
	if r["shipped.txt"] != "" || len(added) > 0 {
		var err error
		if files["host/pip.conf"], files["host/ca.pem"], err = hostPip(); err != nil {
			return nil, err
		}
	}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(files[name])); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
