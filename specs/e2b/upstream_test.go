//go:build e2btests

package e2b_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// cannotPass has the tests that need what brz refuses, and the words that each must fail with. docs/e2b.md has the same list.
var cannotPass = []struct{ reason, tests, words string }{
	{"runs another language", `env_vars\.test_(bash|java|js|r)\b|default_kernels|test_cwd_(javascript|typescript|r|java|bash)$`, "brz runs only Python"},
	{"expects a JavaScript context", `test_list_contexts`, "'javascript' in"},
	{"kills E2B's own servers as root, and waits for systemd", `systemd`, "wait_for_health"},
}

type testCase struct {
	Module  string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Failure string  `xml:"failure"`
	Error   string  `xml:"error"`
	Skipped *string `xml:"skipped"`
}

var _ = It("E2B's own tests pass, but for those that need what brz refuses", Label("upstream"), func() {
	checkout := filepath.Join(harness.RequireVariable("SPEC_E2B_CHECKOUT"), "python")
	Expect(filepath.Join(checkout, "tests", "conftest.py")).To(BeARegularFile(), "CHECKOUT must be a checkout of e2b-dev/code-interpreter")

	// A copy of the tests alone, so that they import the pinned SDK and not the one beside them.
	copied := GinkgoT().TempDir()
	Expect(os.CopyFS(filepath.Join(copied, "tests"), os.DirFS(filepath.Join(checkout, "tests")))).To(Succeed())
	harness.Program("cp", filepath.Join(checkout, "pytest.ini"), copied).Succeeds()

	place, report := newIsland("BRZ_PROFILES=data,default"), filepath.Join(copied, "report.xml")
	pytest := place.pytest(harness.RequireVariable("SPEC_E2B_PYTHON"), place.gateway(),
		"--numprocesses=0", "--tb=short", "--show-capture=no", "--junitxml="+report).In(copied).Cmd()
	out, _ := pytest.CombinedOutput() // some fail, and the report says which
	text, err := os.ReadFile(report)
	Expect(err).NotTo(HaveOccurred(), string(out))
	var results struct {
		Cases []testCase `xml:"testsuite>testcase"`
	}
	Expect(xml.Unmarshal(text, &results)).To(Succeed())

	counts, wrong := map[string]int{}, []string{}
	for _, test := range results.Cases {
		name, outcome := test.Module+"."+test.Name, "passes"
		right := test.Failure+test.Error == "" && test.Skipped == nil
		for _, known := range cannotPass {
			if regexp.MustCompile(known.tests).MatchString(name) {
				outcome, right = known.reason, strings.Contains(test.Failure+test.Error, known.words)
			}
		}
		if counts[outcome]++; !right {
			wrong = append(wrong, name+", listed as one that "+outcome+":\n"+test.Failure+test.Error)
		}
	}
	AddReportEntry("E2B's tests", counts)
	for _, problem := range wrong {
		GinkgoWriter.Println(problem)
	}
	Expect(len(wrong)).To(BeZero())
	Expect(counts["passes"]).To(BeNumerically(">", 0), string(out))
})
