// Package harness lets the Ginkgo suites use brz as its users do: the real binary, over real
// sockets. Its functions fail the spec rather than return errors, and undo what they start
// with DeferCleanup, so call them from a setup or a subject node.
//
//	out := harness.Brz("run", "-").Stdin("print(6 * 7)").Run()
//	Expect(out.Stdout).To(Equal("42\n"))
//
//	model := harness.NewModel(harness.Writes("print(120)"))
//	server := harness.Serve(model.Env()...)
//	answer := server.Post("/v1/ask", harness.Object{"prompt": "5!"})
//	Expect(answer.Field("execution.stdout")).To(Equal("120\n"))
package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Patience bounds a wait for something that should happen, even on a loaded machine.
const Patience = 2 * time.Minute

// Root returns the repository's folder.
func Root() string { return root }

// root is found from the folder that a suite starts in, since -trimpath leaves no source paths in a binary.
var root = func() string {
	folder, _ := os.Getwd()
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
}()

// Binary returns the path of brz: the one that SPEC_BRZ names, or else one built from the
// checkout, with the race detector if the suite has it.
func Binary() string {
	GinkgoHelper()
	path, err := buildOnce()
	Expect(err).NotTo(HaveOccurred())
	return path
}

var buildOnce = sync.OnceValues(build)

// build keeps one binary per checkout, because Go skips the link when its output is current.
func build() (string, error) {
	if path := os.Getenv("SPEC_BRZ"); path != "" {
		return filepath.Abs(path)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	race := fmt.Sprint("-race=", hasRaceDetector())
	dir := filepath.Join(cache, "brz-specs", fmt.Sprintf("%.8x", sha256.Sum256([]byte(Root()+race))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}

	path := filepath.Join(dir, "brz")
	cmd := exec.Command("go", "build", race, "-buildvcs=false", "-ldflags=-w", "-o", path, "./server/cmd/brz")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building brz: %w\n%s", err, output)
	}
	return path, nil
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
