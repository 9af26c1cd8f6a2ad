package image_test

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestImage(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Images")
}

func docker(args ...string) string {
	GinkgoHelper()
	return strings.TrimSpace(harness.Program("docker", args...).Succeeds())
}

func python(name, code string) string {
	GinkgoHelper()
	return docker("run", "--rm", "--network", "none", "--read-only", "--user", "65534", name, "python3", "-c", code)
}

func id(name string) string {
	GinkgoHelper()
	return docker("image", "inspect", "--format", "{{.Id}}", name)
}

// ownProfile is the default profile with an image name that only this spec uses.
func ownProfile() sandbox.Profile {
	profile := sandbox.Profiles()[0]
	profile.Image = "brz-spec-" + strings.ToLower(rand.Text())
	DeferCleanup(remove, profile.Image)
	return profile
}

func remove(name string) { _ = exec.Command("docker", "rmi", name).Run() }

func derive(name, dockerfile string) {
	GinkgoHelper()
	harness.Program("docker", "build", "--network", "host", "--tag", name, "-").Stdin(dockerfile).Succeeds()
}

// standIn is an engine with a base and no other image, which records what it is asked and builds nothing.
type standIn struct {
	image.Options
	folder string
}

// newStandIn takes shell code that answers first.
func newStandIn(first string) standIn {
	folder := GinkgoT().TempDir()
	GinkgoT().Setenv("XDG_CACHE_HOME", folder)
	wrapper := harness.DockerWrapper(`cd ` + folder + `; echo "$*" >>calls
` + first + `
case "$*" in
"image inspect "*brz-base:*) echo null ;;
"image inspect "*) echo "Error: No such image" >&2; exit 1 ;;
build*) cat >context.tar ;;
import*) cat >imported ;;
esac
exit 0`)
	return standIn{image.Options{Docker: []string{wrapper}, NoPull: true}, folder}
}

func (s standIn) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.folder, name))
	return string(text)
}

// context returns the files of the last build.
func (s standIn) context() map[string]string {
	GinkgoHelper()
	files := map[string]string{}
	for archive := tar.NewReader(strings.NewReader(s.read("context.tar"))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		Expect(err).NotTo(HaveOccurred())
		content, err := io.ReadAll(archive)
		Expect(err).NotTo(HaveOccurred())
		files[header.Name] = string(content)
	}
}
