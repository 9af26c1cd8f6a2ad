// Package compat_test holds today's brz to what each release promised: its Go packages, its
// command line and gateway as clients, and its OpenAPI document.
package compat_test

import (
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// releases are the released commits, oldest first.
var releases = []release{
	"044bac6e1c4cf78f1622e94a97f3f5528edff2a8",
}

func TestCompat(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	RunSpecs(t, "Compatibility")
}

type object = harness.Object

// release is the full hash of a released commit.
type release string

// forEachRelease describes the specs once for each release, whose name ends the title.
func forEachRelease(title string, specs func(release)) bool {
	for _, r := range releases {
		Describe(title+" "+string(r[:7]), Ordered, ContinueOnFailure, func() {
			BeforeAll(func() {
				harness.Require(git("cat-file", "-e", string(r)+"^{commit}").Cmd().Run() == nil,
					"the commit "+string(r)+" in Git's history: use a clone, and `git fetch --unshallow` if it is shallow")
			})
			specs(r)
		})
	}
	return true
}

func git(args ...string) harness.Command { return harness.Program("git", args...).In(harness.Root()) }

// source returns a folder with the release's files. It is kept between runs, because Go's build
// cache knows a package by its folder.
func (r release) source() string {
	GinkgoHelper()
	dir := cached("release-" + string(r))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, partial)
	harness.Program("tar", "-xf", "-", "-C", partial).Stdin(git("archive", string(r)).Succeeds()).Succeeds()
	if err := os.Rename(partial, dir); err != nil {
		Expect(err).To(MatchError(os.ErrExist)) // another run was quicker
	}
	return dir
}

// toolchain returns the setting that selects the Go of the release's day, since a later one may
// not compile it.
func (r release) toolchain() string {
	GinkgoHelper()
	own := "go" + strings.TrimSpace(harness.Program("go", "list", "-m", "-f", "{{.GoVersion}}").In(r.source()).Succeeds())
	if version.Lang(own) == version.Lang(runtime.Version()) {
		return "GOTOOLCHAIN=local"
	}
	return "GOTOOLCHAIN=" + own + "+auto"
}

// binary builds the release's brz, and returns its path.
func (r release) binary() string {
	GinkgoHelper()
	compile(harness.Program("go", "build", "-buildvcs=false", "-o", "bin/brz", "./server/cmd/brz").In(r.source()).Env(r.toolchain()))
	return filepath.Join(r.source(), "bin", "brz")
}

// compile is Succeeds without a time limit, for a command that may find Go's build cache empty.
func compile(command harness.Command) string {
	GinkgoHelper()
	var stderr strings.Builder
	cmd := command.Cmd()
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s printed:\n%s", cmd, &stderr)
	return string(stdout)
}

// cached returns a path in the folder where the make targets keep their tools.
func cached(name string) string {
	GinkgoHelper()
	dir, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	Expect(os.MkdirAll(filepath.Join(dir, "brz"), 0o755)).To(Succeed())
	return filepath.Join(dir, "brz", name)
}
