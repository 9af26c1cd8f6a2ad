package sandbox_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestSandbox(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "The sandbox", Label("docker"))
}

var (
	_ = BeforeSuite(func() { harness.RequireImage("brz-default") })
	_ = AfterSuite(func() { Expect(harness.Containers(os.Getpid())).To(BeEmpty()) })
)

// ctx outlives a node, as a sandbox that several specs share must.
var ctx = context.Background()

// newBox opens a sandbox, with no pool unless the config asks for one.
func newBox(cfg sandbox.Config) *sandbox.Sandbox {
	GinkgoHelper()
	if cfg.Pool == 0 {
		cfg.Pool = sandbox.None
	}
	box, err := sandbox.New(ctx, cfg)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
	return box
}

func run(runner sandbox.Runner, program sandbox.Program) sandbox.Result {
	GinkgoHelper()
	result, err := runner.Run(ctx, program)
	Expect(err).NotTo(HaveOccurred())
	return result
}

// printed runs code that must succeed, and returns its output.
func printed(runner sandbox.Runner, code string) string {
	GinkgoHelper()
	result := run(runner, sandbox.Program{Code: code})
	Expect(result.Status).To(Equal(sandbox.StatusOK), result.Stderr)
	return result.Stdout
}

// runAll runs a batch in which every run must be made.
func runAll(box *sandbox.Sandbox, programs ...sandbox.Program) (results []sandbox.Result) {
	GinkgoHelper()
	for outcome, err := range box.Batch(ctx, slices.Values(programs)) {
		Expect(err).NotTo(HaveOccurred())
		Expect(outcome.Err).NotTo(HaveOccurred())
		results = append(results, outcome.Result)
	}
	Expect(results).To(HaveLen(len(programs)))
	return results
}

// occupy starts a program that sleeps, and returns once it runs. stop cancels it and returns its error.
func occupy(ctx context.Context, runner sandbox.Runner) (stop func() error) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	DeferCleanup(cancel)
	running, ended := make(chan string, 8), make(chan error, 1)
	go func() {
		_, err := runner.Run(ctx, sandbox.Program{Code: "import time; print(end='.'); time.sleep(60)", Stdout: channelWriter(running)})
		ended <- err
	}()
	Eventually(running).Should(Receive())
	return func() error {
		cancel()
		return <-ended
	}
}

type channelWriter chan string

func (w channelWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

// patient is the default profile with a time limit that no spec meets by accident.
func patient() []sandbox.Profile {
	profile := sandbox.Profiles()[0]
	profile.Timeout = harness.Patience
	return []sandbox.Profile{profile}
}

func exists(container string) bool {
	GinkgoHelper()
	Expect(container).To(HavePrefix("brz-"))
	return strings.Contains(harness.Program("docker", "ps", "-a", "--format", "{{.Names}}").Succeeds(), container)
}

func file(name, content string) sandbox.File {
	return sandbox.File{Name: name, Content: []byte(content)}
}

func names(files []sandbox.File) []string {
	list := []string{}
	for _, file := range files {
		list = append(list, file.Name)
	}
	return list
}

func refuses(field, reason string) OmegaMatcher {
	return And(BeAssignableToTypeOf(&sandbox.InputError{}), HaveField("Field", field), HaveField("Reason", ContainSubstring(reason)))
}
