package harness

import (
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Require skips the spec unless a condition holds, saying what it needs. Where CI=true it fails instead.
func Require(holds bool, need string) {
	GinkgoHelper()
	if holds {
		return
	}
	if os.Getenv("CI") == "true" {
		Fail("this spec needs " + need)
	}
	Skip("this spec needs " + need)
}

// RequireEngine requires a Docker engine that answers.
func RequireEngine() {
	GinkgoHelper()
	Require(exec.Command("docker", "version").Run() == nil, "a Docker engine; `make test` starts one")
}

// RequireImage requires the engine and an image, such as "brz-default".
func RequireImage(name string) {
	GinkgoHelper()
	if exec.Command("docker", "image", "inspect", name).Run() != nil {
		RequireEngine()
		Require(false, "the image "+name+"; `make test` builds it")
	}
}

// RequireProgram requires a program on PATH, and returns its path.
func RequireProgram(name string) string {
	GinkgoHelper()
	path, err := exec.LookPath(name)
	Require(err == nil, name+" on PATH")
	return path
}

// RequireRoot requires that the suite runs as root.
func RequireRoot() {
	GinkgoHelper()
	Require(os.Geteuid() == 0, "to run as root")
}

// RequireVariable requires one of the SPEC_ variables that `make test` sets, and returns its value.
func RequireVariable(name string) string {
	GinkgoHelper()
	Require(os.Getenv(name) != "", name+"; `make test` sets it")
	return os.Getenv(name)
}

// Shared returns the path of a file in the folder of large test sets beside the repository.
// Where there is no such folder it skips the spec, in CI too.
func Shared(name string) string {
	GinkgoHelper()
	dir := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(dir); err != nil {
		Skip("this spec needs " + filepath.Join(dir, name))
	}
	path := filepath.Join(dir, name)
	Expect(path).To(BeAnExistingFile())
	return path
}
