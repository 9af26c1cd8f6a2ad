//go:build humaneval

package cli_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// harnessDriver calls the harness on the problems that have samples. It prints the results, and last the scores.
const harnessDriver = `
import contextlib, json, sys, types
sys.modules["tqdm"] = types.SimpleNamespace(tqdm=lambda items, **_: items)  # only its progress bar
from human_eval.data import stream_jsonl, write_jsonl
from human_eval.evaluation import evaluate_functional_correctness
samples = list(stream_jsonl("/input/samples"))
tasks = {sample["task_id"] for sample in samples}
write_jsonl("/tmp/samples", samples)
write_jsonl("/tmp/problems", [problem for problem in stream_jsonl("/input/problems") if problem["task_id"] in tasks])
with contextlib.redirect_stdout(sys.stderr):
    scores = evaluate_functional_correctness("/tmp/samples", [1, 2, 10], n_workers=2, problem_file="/tmp/problems")
for result in stream_jsonl("/tmp/samples_results.jsonl"):
    print(json.dumps({"passed": result["passed"], "result": ascii(result["result"][:200])}))
print(json.dumps(scores))`

// patiently runs a command that takes longer than a spec usually waits.
func patiently(command harness.Command) (stdout, stderr string) {
	GinkgoHelper()
	process := command.Start()
	Eventually(process.Exited, time.Hour).Should(BeClosed())
	out := process.Wait()
	Expect(out.Code).To(BeZero(), out.Stderr)
	return out.Stdout, out.Stderr
}

var _ = Describe("brz judge agrees with OpenAI's human-eval, on every sample and on pass@k, for", Label("human-eval"), func() {
	var checkout, problems string
	BeforeEach(func() {
		harness.RequireImage("brz-data")
		checkout = harness.RequireVariable("SPEC_HUMAN_EVAL")
		unzipped, err := gzip.NewReader(strings.NewReader(contentOf(checkout, "data/HumanEval.jsonl.gz")))
		Expect(err).NotTo(HaveOccurred())
		content, err := io.ReadAll(unzipped)
		Expect(err).NotTo(HaveOccurred())
		problems = string(content)
	})

	compare := func(problems, samples string) {
		GinkgoHelper()
		input := folder("problems", problems, "samples", samples)
		// The harness has no sandbox of its own, so it gets a plain container, with the Python of the profile judge.
		theirs, _ := patiently(harness.Program("docker", "run", "--rm", "--init", "--network", "none", "--read-only", "--cap-drop", "ALL",
			"--security-opt", "no-new-privileges", "--memory", "2g", "--pids-limit", "256", "--tmpfs", "/tmp", "--user", fmt.Sprint(os.Getuid()),
			"-v", checkout+"/human_eval:/harness/human_eval:ro", "-v", input+":/input:ro", "-e", "PYTHONPATH=/harness",
			"--entrypoint", "python3", "brz-data", "-c", harnessDriver))
		ours, said := patiently(harness.Brz("judge", "-k", "1,2,10", filepath.Join(input, "problems"), filepath.Join(input, "samples")))

		want, got := resultsOf(theirs), resultsOf(ours)
		Expect(got).To(HaveLen(len(want) - 1))
		var passed int
		var differences []string
		for i, result := range got {
			if result.Field("passed") != want[i].Field("passed") {
				differences = append(differences, fmt.Sprintf("line %d: %s, where the harness has %s", i+1, result.Field("verdict"), want[i].Field("result")))
			} else if result.Field("passed") == true {
				passed++
			}
		}
		AddReportEntry("counts", fmt.Sprintf("%d samples: %d pass in both, %d fail in both, %d differ",
			len(got), passed, len(got)-passed-len(differences), len(differences)))
		Expect(differences).To(BeEmpty())
		var scores map[string]float64
		want[len(got)].Decode(&scores)
		Expect(strings.Count(said, "pass@")).To(Equal(len(scores)))
		for name, score := range scores {
			Expect(said).To(ContainSubstring("%s: %.6f\n", name, score))
		}
	}

	It("the canonical solutions, and each of them without its last line", func() {
		var samples string
		for _, problem := range resultsOf(problems) {
			solution := strings.TrimSpace("#" + problem.Field("canonical_solution").(string))[1:]
			for _, completion := range []string{solution, solution[:max(0, strings.LastIndex(solution, "\n"))]} {
				samples += asLines(harness.Object{"task_id": problem.Field("task_id"), "completion": completion})
			}
		}
		compare(problems, samples)
	})

	It("solutions that meet the harness's own conditions", func() {
		samples, _ := samplesOf(slices.Concat(completions, [][2]string{
			{"    while True: pass"},
			{adds + "import time\ntime.sleep(1)"},
			{adds + "import time\ntime.sleep(5)"},
			{"    import numpy as np\n    return int(np.add(a, b))"},
			{adds + "def down(n): return n and down(n - 1)\ndown(900)"},
			{adds + "def down(n): return n and down(n - 1)\ndown(1100)"},
		}))
		compare(asLines(addition), samples)
	})

	It("GPT-4's solutions", func() {
		tests := map[string]string{}
		for _, problem := range resultsOf(problems) {
			tests[problem.Field("task_id").(string)] = problem.Field("test").(string)
		}
		var samples string
		for _, row := range resultsOf(contentOf(harness.Shared("corpus/programs.jsonl"))) {
			if task, found := strings.CutPrefix(row.Field("id").(string), "reflexion/"); found {
				solution, _, _ := strings.Cut(row.Field("code").(string), strings.TrimSpace(tests[task]))
				samples += asLines(harness.Object{"task_id": task, "completion": "\n" + solution})
			}
		}
		compare(problems, samples)
	})

	It("your own samples", func() {
		if os.Getenv("SPEC_SAMPLES") == "" {
			Skip("SAMPLES names no file")
		}
		compare(problems, contentOf(os.Getenv("SPEC_SAMPLES")))
	})
})
