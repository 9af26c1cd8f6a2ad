package judgefile

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

func TestJudgefile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Files to judge")
}

const (
	aProblem = `{"task_id": 1, "tests": [{"stdin": "é", "expected_stdout": "NaN"}]}`
	aSample  = `{"task_id": 1, "completion": "print('NaN é')"}`
)

// warnings are those of the last call of prepared.
var warnings []string

func prepared(problems, samples, profile string, offers ...string) (*Judging, error) {
	warnings = nil
	j, info := New(Config{
		Warn:        func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) },
		CheckLimits: func(sandbox.Program, sandbox.Profile) error { return nil },
	}), sandbox.Info{}
	if offers == nil {
		offers = []string{"default", "judge", "contest"}
	}
	for _, name := range offers {
		offered, _ := sandbox.FindProfile(sandbox.Profiles(), name)
		info.Profiles = append(info.Profiles, sandbox.ProfileInfo{Profile: offered})
	}
	err := j.ReadSamples(strings.NewReader(samples))
	if err == nil {
		err = j.ReadProblems(strings.NewReader(problems))
	}
	if err == nil {
		err = j.Prepare(info, profile)
	}
	return j, err
}

func hashOf(problems, samples, profile string) string {
	GinkgoHelper()
	j, err := prepared(problems, samples, profile)
	Expect(err).NotTo(HaveOccurred())
	Expect(j.samples).To(HaveLen(1))
	return j.samples[0].hash()
}

var _ = Describe("Both files", func() {
	DescribeTable("mean the same", func(change func(string) string) {
		Expect(hashOf(change(aProblem), change(aSample), "")).To(Equal(hashOf(aProblem, aSample, "")))
	},
		Entry("as a list", func(line string) string { return "\n[\n" + strings.ReplaceAll(line, ", ", ",\n  ") + "\n]\n" }),
		Entry("from Notepad", func(line string) string { return "\ufeff\r\n" + line + "\r\n\r\n" }),
		Entry("with Python's NaN and Infinity", func(line string) string { return `{"scores": [NaN, -Infinity], ` + line[1:] }),
		Entry("with ids that pandas made floats", func(line string) string { return strings.Replace(line, "1", "1.0", 1) }),
		Entry("with null for what is not there", func(line string) string { return `{"solution": null, "checker": null, ` + line[1:] }),
	)

	It("decide a result's hash, and so does the profile", func() {
		Expect([]string{
			hashOf(strings.Replace(aProblem, "NaN", "nan", 1), aSample, ""), hashOf(`{"compare": "exact", `+aProblem[1:], aSample, ""),
			hashOf(aProblem, strings.Replace(aSample, "NaN", "nan", 1), ""), hashOf(aProblem, aSample, "default"),
		}).NotTo(ContainElement(hashOf(aProblem, aSample, "")))
	})

	DescribeTable("are refused before anything runs", func(problems, samples, message string) {
		_, err := prepared(problems, samples, "")
		Expect(err).To(MatchError(ContainSubstring(message)))
	},
		EntryDescription("with %[3]q"),
		Entry(nil, aSample, aProblem, "name the problems' file first"),
		Entry(nil, aProblem, "\n", "no samples"),
		Entry(nil, aProblem, aSample+"\n\n"+aSample[:20], "line 3: it is not valid JSON"),
		Entry(nil, aProblem, "task_id,completion", "one JSON object on each line"),
		Entry(nil, aProblem, "\x1f\x8b\x08", "cut short"),
		Entry(nil, aProblem, strings.Replace(aSample, "é", "\xe9", 1), "not UTF-8"),
		Entry(nil, aProblem, `{"completion": ""}`, "no task_id"),
		Entry(nil, aProblem, `{"task_id": 1, "completion": null}`, "no completion or solution"),
		Entry(nil, aProblem, `{"task_id": 1, "completion": ["a", "b"]}`, "a line of its own"),
		Entry(nil, aProblem, `{"task_id": 2, "completion": ""}`, "lacks the task_id 2, which line 1"),
		Entry(nil, aProblem+"\n"+aProblem, aSample, "line 2: the task_id 1 is also that of line 1"),
		Entry(nil, `{"task_id": 1, "tests": []}`, aSample, "line 1 of the problems: tests: give at least one"),
		Entry(nil, `{"task_id": 1, "tests": [{"input": "1", "output": "1"}]}`, aSample, "stdin, expected_stdout, code"),
		Entry(nil, `{"task_id": 1, "test_list": []}`, aSample, "every sample would pass"),
		Entry(nil, `{"task_id": 1, "test_list": "['assert f(1) == 2', 'assert f(2) == 4']"}`, aSample, "make test_list a JSON list"),
		Entry(nil, `{"task_id": 1, "test": "class Cases(unittest.TestCase): pass", "entry_point": "f"}`, aSample, "defines no check"),
		Entry(nil, `{"task_id": 1, "test": "pass", "entry_point": "f", "plus_input": [[Infinity]]}`, aSample, "OriginFmt"),
		Entry(nil, `{"task_id": 1, "question": "?"}`, aSample, "it is no problem"),
	)
})

var _ = It("Samples are sent task by task, and only those that import its packages in the profile contest", func() {
	samples := strings.Repeat(`{"task_id": 1, "solution": "# no numpy"}`+"\n"+`{"task_id": 2, "solution": ""}`+"\n", 3) +
		`{"task_id": 1, "solution": "import os, numpy as np"}`
	problems := aProblem + "\n" + strings.Replace(aProblem, "1", "2", 1)
	j, err := prepared(problems, samples, "")
	Expect(err).NotTo(HaveOccurred())
	Expect(plan(j.samples)).To(HaveExactElements(
		And(HaveField("Profile", "contest"), HaveField("Problems", HaveExactElements(HaveField("Programs", HaveLen(1))))),
		And(HaveField("Profile", "judge"), HaveField("Problems", HaveExactElements(HaveField("Programs", HaveLen(3)), HaveField("Programs", HaveLen(3))))),
	))
	j, err = prepared(problems, samples, "judge")
	Expect(plan(j.samples), err).To(HaveLen(1))
})

var _ = DescribeTable("A data set's time limit leaves room for its own solutions", func(fields, profile string, limit time.Duration) {
	j, err := prepared(`{"task_id": 1, `+fields+`}`, aSample, profile)
	Expect(err).NotTo(HaveOccurred())
	Expect(j.samples[0].problem.Problem).To(And(HaveField("Timeout", limit), HaveField("CPULimit", limit)))
},
	Entry("for HumanEval", `"entry_point": "f", "test": "def check(f): pass"`, "", 3*time.Second),
	Entry("for MBPP", `"test_list": ["assert f()"]`, "", 10*time.Second),
	Entry("for EvalPlus", `"entry_point": "f", "test": "\ndef assertion(): pass\ndef check(f): pass"`, "", 30*time.Second),
	Entry("as far as the profile does", `"test_list": [], "test": "\ndef assertion(): pass"`, "default", 10*time.Second),
)

var _ = It("A warning names what may fail right solutions: Markdown, or a smaller profile than judge", func() {
	Expect(prepared(aProblem, aSample, "")).NotTo(BeNil())
	Expect(warnings).To(BeEmpty())
	Expect(prepared(aProblem, aSample+"\n"+`{"task_id": 1, "solution": "Here it is:\n`+"```"+`python\npass"}`, "", "default")).NotTo(BeNil())
	Expect(warnings).To(HaveExactElements(ContainSubstring("run in default, with 128 MiB"), HavePrefix("1 of the samples have a Markdown fence, the first in line 2")))
})

var _ = It("pass@k is 1 - C(n-c, k) / C(n, k)", func() {
	for _, n := range []int{1, 2, 7, 200} {
		for c := 0; c <= n; c += 1 + n/10 {
			for k := 1; k <= n; k += 1 + n/10 {
				allFail, _ := new(big.Rat).SetFrac(new(big.Int).Binomial(int64(n-c), int64(k)), new(big.Int).Binomial(int64(n), int64(k))).Float64()
				Expect(passAtK(n, c, k)).To(BeNumerically("~", 1-allFail, 1e-12), "n=%d c=%d k=%d", n, c, k)
			}
		}
	}
})
