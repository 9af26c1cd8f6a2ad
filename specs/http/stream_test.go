package http_test

import (
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// order returns the events' names without repeats, and holds their data against the route's in the OpenAPI document.
func order(route string, events []harness.Event) (names []string) {
	GinkgoHelper()
	content := "/paths/" + strings.NewReplacer("/", "~1", "{id}", "%7Bid%7D").Replace(route) + "/post/responses/200/content/"
	for _, event := range events {
		schema := content + "text~1event-stream/x-events/" + event.Name
		if event.Name == "result" {
			schema = content + "application~1json/schema"
		}
		Expect(openAPI().validate(schema, event.Body)).To(Succeed())
		names = append(names, event.Name)
	}
	return slices.Compact(names)
}

func textOf(events []harness.Event, name string) string {
	var text strings.Builder
	for _, event := range events {
		if event.Name == name {
			text.WriteString(event.Field("text").(string))
		}
	}
	return text.String()
}

const endless = "import time\nprint('started')\ntime.sleep(1000)"

var _ = Describe("A stream", func() {
	It("has the output, the exit and then the usual answer, whatever the output looks like", func() {
		const printed = "é\n\nevent: result\r\ndata: {}\n\n"
		events := gateway.Stream("/v1/execute", object{"code": "import sys; print(end=sys.stdin.buffer.read().decode())", "stdin": printed}).Rest()
		Expect(order("/v1/execute", events)).To(Equal([]string{"stdout", "exit", "result"}))
		Expect(textOf(events, "stdout")).To(Equal(printed))
		exit, result := events[len(events)-2], events[len(events)-1]
		Expect([]any{exit.Field("status"), exit.Field("cleanup_success")}).To(Equal([]any{"ok", nil}))
		Expect([]any{result.Field("stdout"), result.Field("cleanup_success")}).To(Equal([]any{printed, true}))
	})

	It("brings output while the program runs, and hanging up stops it on the worker", func() {
		stream := gateway.WithHeader("X-Request-Id", "hung-up").Stream("/v1/execute", object{"code": endless, "profile": "judge"})
		Expect(stream.Until("stdout").Field("text")).To(HavePrefix("started"))
		Expect(running(worker)()).To(Equal(1.0))
		stream.Close()
		Eventually(func() []object { return jsonLines(worker.Logs(), "request_id", "hung-up") }).Should(ConsistOf(HaveKeyWithValue("status", 499.0)))
		Eventually(running(worker)).Should(BeZero())
	})

	It("is an ordinary error if the request is refused", func() {
		Expect(gateway.WithHeader("Accept", "text/event-stream").Post("/v1/execute", object{})).To(refuse(400, "invalid_request", "code"))
	})

	It("ends in an error event if the work fails after it began", func() {
		model.Script(func(w http.ResponseWriter, _ *http.Request) {
			harness.SendText(w, "```python\nprint(1)\nprint(2)\n")
			harness.SendFinish(w, "length")
		})
		events := gateway.Stream("/v1/generate", object{"prompt": "count"}).Rest()
		Expect(order("/v1/generate", events)).To(Equal([]string{"code", "error"}))
		Expect(events[len(events)-1].Field("error.code")).To(Equal("reply_truncated"))
	})

	It("stops the model call when the caller hangs up", func() {
		stopped := make(chan struct{})
		model.Script(func(w http.ResponseWriter, r *http.Request) {
			harness.SendText(w, "```python\nprint(1)\nprint(2)\n")
			<-r.Context().Done()
			close(stopped)
		})
		stream := gateway.Stream("/v1/ask", object{"prompt": "count"})
		stream.Until("code")
		stream.Close()
		Eventually(stopped).Should(BeClosed())
	})
})
