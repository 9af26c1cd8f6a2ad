//go:build deploycheck

package deploy_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The Vultr module", Label("slow"), func() {
	It("is formatted as tofu fmt would", func() {
		harness.Program(harness.RequireProgram("tofu"), "fmt", "-check", "-diff", example("vultr")).Succeeds()
	})

	It("fits the schema of the real provider, and opens only the stated ports in a mocked plan", func() {
		provider := os.Getenv("SPEC_VULTR_PROVIDER")
		if provider == "" {
			Skip("this spec needs SPEC_VULTR_PROVIDER: a folder that holds the program terraform-provider-vultr")
		}
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, os.DirFS(example("vultr")))).To(Succeed())
		settings := filepath.Join(dir, "tofurc")
		write(settings, "provider_installation {\n dev_overrides {\n  \"vultr/vultr\" = \""+provider+"\"\n }\n}\n")
		// The host has no network, so nothing here can reach an account.
		offline := newHost()
		for _, command := range []string{"validate", "test"} {
			offline.on(harness.Program(harness.RequireProgram("tofu"), "-chdir="+dir, command, "-no-color")).
				Env("TF_CLI_CONFIG_FILE=" + settings).Succeeds()
		}
	})
})
