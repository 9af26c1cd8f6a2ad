package verify_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestVerify(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Verify", Label("engine"))
}

const corePattern = "/proc/sys/kernel/core_pattern"

var _ = BeforeSuite(func() {
	harness.RequireImage("brz-default")
	pattern, _ := os.ReadFile(corePattern) // on macOS there is none
	harness.Require(strings.IndexAny(string(pattern), "|@") != 0, "a host that passes brz verify: run `sudo sysctl kernel.core_pattern=core`")
})

// outcome is what `brz verify --json` left.
type outcome struct {
	verify.Report
	harness.Output
}

// check runs `brz verify --json` on the ids, or with none on all.
func check(ids string, env ...string) outcome {
	GinkgoHelper()
	args := []string{"verify", "--json"}
	if ids != "" {
		args = append(args, "--only", strings.Join(strings.Fields(ids), ","))
	}
	o := outcome{Output: harness.Brz(args...).Env(env...).Run()}
	GinkgoWriter.Println(o.Stdout, o.Stderr)
	harness.Body(o.Stdout).Decode(&o.Report)
	return o
}

// with lists the checks that had the status.
func with(report verify.Report, status verify.Status) (ids []string) {
	for _, c := range report.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (o outcome) failed() []string  { return with(o.Report, verify.Fail) }
func (o outcome) skipped() []string { return with(o.Report, verify.Skipped) }

// editing is a BRZ_DOCKER that replaces text in each `docker run`: old, new, old, new...
// A text that is not there stops the container from starting.
func editing(pairs ...string) string {
	GinkgoHelper()
	script := `if [[ $1 == run ]]; then bootstrap=${!#}; line="${*:1:$#-1}"` + "\n"
	for i := 0; i < len(pairs); i += 2 {
		script += fmt.Sprintf(`old=%q new=%q; [[ $line == *"$old"* ]] || { echo "no $old" >&2; exit 1; }; line=${line//"$old"/$new}`+"\n",
			pairs[i], pairs[i+1])
	}
	return "BRZ_DOCKER=" + harness.DockerWrapper(script+`set -f -- $line "$bootstrap"; fi`)
}

// adding is a BRZ_DOCKER that adds flags to each `docker run`.
func adding(flags string) string {
	GinkgoHelper()
	return editing(" --pull ", " "+flags+" --pull ")
}

// dummyFolder makes a folder that any user may write to, with files given as name, text, name, text...
func dummyFolder(files ...string) string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	Expect(os.Chmod(folder, 0o777)).To(Succeed())
	for i := 0; i < len(files); i += 2 {
		Expect(os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]+"\n"), 0o644)).To(Succeed())
	}
	return folder
}
