// Package python_test installs the Python client, and runs the pytest files of this folder against a real server.
package python_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestPython(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Python")
}

// dictated finds the model's reply in the task: a test that asks for "<<print(1)>>" gets that code.
// In a task with steps, the reply after that step is what it printed.
var (
	dictated = regexp.MustCompile(`(?s)<<(.*)>>`)
	printed  = regexp.MustCompile("(?s)^Its output.*?```\n(.*?)\n")
)

func dictation() *harness.Model {
	model := harness.NewModel()
	model.Script(func(w http.ResponseWriter, r *http.Request) {
		requests := model.Requests()
		messages := requests[len(requests)-1].Messages
		if found := printed.FindStringSubmatch(messages[len(messages)-1].Content); found != nil {
			harness.Says(found[1])(w, r)
			return
		}
		for _, message := range slices.Backward(messages) {
			if found := dictated.FindStringSubmatch(message.Content); found != nil && message.Role == "user" {
				harness.Writes(found[1])(w, r)
				return
			}
		}
		http.Error(w, "the task has no code", http.StatusBadRequest)
	})
	return model
}

// awaitTests has its patience for each test, which prints a dot, and not for a whole file.
func awaitTests(pytest *harness.Process) harness.Output {
	for seen := -1; pytest.ExitCode() < 0 && len(pytest.Logs()) > seen; {
		seen = len(pytest.Logs())
		select {
		case <-pytest.Exited:
		case <-time.After(harness.Patience):
		}
	}
	return pytest.Wait()
}

var _ = Describe("The Python client, installed by pip,", Ordered, ContinueOnFailure, func() {
	var pytest func(file string) harness.Output
	BeforeAll(func() {
		harness.RequireImage("brz-default")
		harness.RequireImage("brz-data")
		python, installed := harness.RequireVariable("SPEC_PYTHON"), GinkgoT().TempDir()
		harness.Program(python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation",
			"--target", installed, filepath.Join(harness.Root(), "server/client/python")).Succeeds()

		// Most tests share containers, to be quick. Those about removal use the other key.
		server := harness.Serve(append(dictation().Env(), "BRZ_REUSE_KEYS=spec")...)
		programs := GinkgoT().TempDir()
		Expect(os.Symlink(harness.Binary(), filepath.Join(programs, "brz"))).To(Succeed())
		pytest = func(file string) harness.Output {
			return awaitTests(harness.Program(python, "-m", "pytest", "--quiet", "--durations=3", file).Env(server.Env()...).Env(
				"SPEC_OTHER_KEY="+harness.OtherKey, "PYTHONPATH="+installed, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
				"PATH="+programs+string(os.PathListSeparator)+os.Getenv("PATH"),
			).Start())
		}
	})

	files, _ := filepath.Glob("test_*.py")
	for _, file := range files {
		It("passes "+file, func() {
			out := pytest(file)
			GinkgoWriter.Print(out.Stdout, out.Stderr)
			Expect(out.Code).To(BeZero())
		})
	}
})
