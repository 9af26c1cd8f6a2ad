package compat_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const apidiffVersion = "v0.0.0-20261211212107-2c960c75c82f"

var _ = forEachRelease("A Go program written for the release", func(r release) {
	It("finds every package that it could import, with no incompatible change", func() {
		// Both sides get the same Go, or its standard library's changes would count as ours.
		apidiff, toolchain := installApidiff(), r.toolchain()
		released := filepath.Join(GinkgoT().TempDir(), "released")
		var changes strings.Builder
		for _, path := range r.importable() {
			compile(harness.Program(apidiff, "-w", released, path).In(r.source()).Env(toolchain))
			// apidiff fails if the package is gone, but only prints an incompatible change.
			if report := compile(harness.Program(apidiff, "-incompatible", released, path).In(harness.Root()).Env(toolchain)); report != "" {
				changes.WriteString(path + "\n" + report)
			}
		}
		if changes.Len() > 0 {
			Fail("These changes break released code. Keep the old name, deprecated, beside the new one:\n" + changes.String())
		}
	})
})

// importable lists the release's packages, but for commands, spec suites and internal ones.
func (r release) importable() []string {
	GinkgoHelper()
	const libraries = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`
	paths := strings.Fields(compile(harness.Program("go", "list", "-f", libraries, "./...").In(r.source()).Env(r.toolchain())))
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })
	Expect(paths).To(ContainElement(HaveSuffix("/sandbox")))
	return paths
}

func installApidiff() string {
	GinkgoHelper()
	dir := cached("apidiff@" + apidiffVersion)
	path := filepath.Join(dir, "apidiff")
	if _, err := os.Stat(path); err != nil {
		compile(harness.Program("go", "install", "golang.org/x/exp/cmd/apidiff@"+apidiffVersion).Env("GOBIN=" + dir))
	}
	return path
}
