package deploy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestDeploy(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(harness.Patience / 1000)
	RunSpecs(t, "Deploy")
}

// config is a folder that brz init wrote.
type config string

func newConfig(flags ...string) config {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	harness.Brz(append([]string{"init", dir}, flags...)...).Succeeds()
	return config(dir)
}

func (c config) path(name string) string { return filepath.Join(string(c), name) }

// brz runs a command with a role's settings, read as a shell reads them.
func (c config) brz(role string, args ...string) harness.Command {
	return c.sourcing(role, harness.Brz(args...))
}

func (c config) sourcing(role string, command harness.Command) harness.Command {
	return command.Under("sh", "-c", `set -a; . "$0"; exec "$@"`, c.path(role+"/"+role+".env"))
}

func (c config) setting(role, name string) string {
	GinkgoHelper()
	return strings.TrimSuffix(c.sourcing(role, harness.Program("printenv", name)).Succeeds(), "\n")
}

func read(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func write(path, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o644)).To(Succeed())
}

func example(name string) string { return filepath.Join(harness.Root(), "examples", "deploy", name) }
