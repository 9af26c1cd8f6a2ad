package generator_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A task for the real local model", Label("model"), func() {
	// A model this small may write wrong code, no code, or on and on. So only the path is
	// asserted, and a reply with nothing to run is followed by another task.
	It("goes through gateway, model and worker, and its container is confirmed gone", func() {
		gateway, worker := harness.Pair(
			"BRZ_INFERENCE_URL="+harness.RequireVariable("SPEC_MODEL_URL"), "BRZ_MODEL="+harness.RequireVariable("SPEC_MODEL"),
			"BRZ_TEMPERATURE=0", "BRZ_MAX_TOKENS=300")
		var response harness.Response
		for _, task := range []string{
			"Write Python code to calculate the factorial of five and print the result.",
			"Write Python code that prints hello.", "Write one line of Python that prints 2 + 2.",
			"Print the numbers 1 to 3 in Python.", "Write a Python program that prints the word cat.",
		} {
			if response = gateway.Post("/v1/ask", harness.Object{"prompt": task, "max_attempts": 1}); response.Status == http.StatusOK {
				break
			}
			Expect(response.Field("error.code")).To(BeElementOf("reply_truncated", "no_code"), string(response.Body))
		}
		Expect(response.Status).To(Equal(http.StatusOK), string(response.Body))
		var answer api.AskResponse
		response.Decode(&answer)
		AddReportEntry("what the model made", answer.GeneratedCode+"\n→ "+answer.Execution.Stdout+answer.Execution.Stderr, ReportEntryVisibilityFailureOrVerbose)

		Expect(answer.GeneratedCode).NotTo(BeEmpty())
		Expect(answer.Model).NotTo(BeEmpty())
		Expect(answer.Usage.CompletionTokens).To(BeNumerically(">", 0))
		Expect(answer.Execution.Container).To(HavePrefix("brz-"))
		Expect(answer.Execution.CleanupSuccess).To(HaveValue(BeTrue()))
		Expect(worker.Containers()).To(BeEmpty())
	})
})
