package http_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A task with steps", func() {
	sessions := func() []any { return quick.Get("/v1/sessions").Field("sessions").([]any) }
	told := func(request int) string {
		messages := model.Requests()[request].Messages
		return messages[len(messages)-1].Content
	}

	It("streams each step, answers in words, and removes its own session", func() {
		before := sessions()
		model.Script(harness.Says("First:\n```python\nimport os\nn = int(open('n').read())\nprint(input(), os.environ['UNIT'])\n```"), harness.Writes("n * int(input())"), harness.Says("It is **42**."))
		events := quick.WithHeader("X-Request-Id", "in-steps").Stream("/v1/ask", object{
			"prompt": "Multiply.", "max_steps": 5, "stdin": "6", "env": object{"UNIT": "kg"}, "files": []object{{"name": "n", "content": "7" + strings.Repeat(" ", 100_000)}},
		}).Rest()
		Expect(order("/v1/ask", events)).To(Equal([]string{"code", "stdout", "exit", "attempt", "code", "exit", "attempt", "result"}))
		var answer object
		events[len(events)-1].Decode(&answer)
		Expect(answer).To(And(HaveKeyWithValue("answer", "It is **42**."), HaveKeyWithValue("computed", true), HaveKeyWithValue("cleanup_success", true),
			HaveKeyWithValue("generated_code", "n * int(input())"), HaveKeyWithValue("execution", HaveKeyWithValue("value", "42")), Not(HaveKey("warning"))))
		Expect(answer["attempts"]).To(HaveExactElements(And(HaveKeyWithValue("text", "First:"), HaveKeyWithValue("output", "6 kg\n")), HaveKeyWithValue("output", "42\n")))
		Expect(sessions()).To(Equal(before))
		Expect(jsonLines(readFile(auditFile), "request_id", "in-steps")).To(HaveLen(3), "the preview and each step")
	})

	It("works in the caller's session, with the files and variables that are there, and leaves it open", func(ctx context.Context) {
		box := goClient(quick)
		session, err := box.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
		Expect(sandbox.FilesOf(session).PutFile(ctx, "a.csv", strings.NewReader("item,cost\nfig,n/a\nlime,2\n"), -1)).To(Succeed())

		model.Script(harness.Writes("rows = 2\nopen('b.csv', 'w').write('shop,units\\nAlby,5\\n');"), harness.Says("Two rows."))
		first, err := box.Ask(ctx, generator.Task{Prompt: "Count.", MaxSteps: 2, Session: session.ID()})
		Expect(first, err).To(And(HaveField("Text", "Two rows."), HaveField("Computed", true), HaveField("Replies", 2),
			HaveField("Cleanup", sandbox.CleanupUnchecked), HaveField("FileNotes", ContainSubstring(`"n/a" is read as missing`))))
		Expect(told(0)).To(And(ContainSubstring(`File "a.csv" (25 bytes)`), ContainSubstring("lime")))
		Expect(told(1)).To(ContainSubstring(`"b.csv" (18 bytes)`))

		model.Script(harness.Says("As I said, two."))
		second := quick.Post("/v1/ask", object{"prompt": "How many?", "max_steps": 2, "session": session.ID(), "history": []object{
			{"prompt": "Count.", "code": first.Attempts[0].Code, "output": first.Attempts[0].Output, "answer": first.Text},
		}})
		Expect(told(0)).To(And(ContainSubstring("rows (int)"), ContainSubstring("Alby")))
		Expect(model.Requests()[0].Messages).To(ContainElement(And(HaveField("Role", "assistant"), HaveField("Content", "Two rows."))))
		Expect([]any{second.Field("computed"), second.Field("execution"), second.Field("attempts"), second.Field("cleanup_success")}).To(Equal([]any{false, nil, []any{}, nil}))
		Expect(second.Field("warning")).To(ContainSubstring("No code ran"))

		By("refusing another key, another profile, and a session that has ended, before the model is asked")
		model.Script(harness.Writes("pass"))
		request := object{"prompt": "a", "max_steps": 2, "session": session.ID()}
		Expect(gateway.As(harness.OtherKey).Post("/v1/ask", request)).To(refuse(404, "not_found", "no such session"))
		Expect(quick.Post("/v1/ask", object{"prompt": "a", "max_steps": 2, "session": session.ID(), "profile": "judge"})).To(refuse(400, "invalid_request", "profile: "))
		Expect(model.Requests()).To(BeEmpty())

		By("keeping the steps if the session ends midway")
		model.Script(harness.Writes("rows"), func(w http.ResponseWriter, r *http.Request) {
			_ = session.Close(ctx)
			harness.Writes("rows + 1")(w, r)
		})
		cut := quick.Post("/v1/ask", request)
		Expect([]any{cut.Field("error.field"), cut.Field("answer"), cut.Field("attempts.0.execution.value")}).To(Equal([]any{"session", "", "2"}))
		Expect(quick.Post("/v1/ask", request).Field("error.field")).To(Equal("session"))
	})

	It("reports its session's removal when the model fails, before or after a step", func(ctx context.Context) {
		model.Script(refusesKey)
		refused := quick.Post("/v1/ask", object{"prompt": "a", "max_steps": 2})
		Expect(refused).To(refuse(502, "inference_failed"))
		Expect(refused.Field("cleanup_success")).To(BeTrue())

		model.Script(harness.Writes("print(1)"), refusesKey)
		answer, err := goClient(quick).Ask(ctx, generator.Task{Prompt: "a", MaxSteps: 2})
		Expect(err).To(MatchError(generator.ErrInference))
		Expect(answer).To(And(HaveField("Attempts", HaveLen(1)), HaveField("Cleanup", sandbox.CleanupConfirmed)))
	})

	It("removes its session when the caller hangs up", func() {
		before := sessions()
		model.Script(harness.Writes("print('begun')\nimport time\ntime.sleep(60)"))
		stream := quick.Stream("/v1/ask", object{"prompt": "Wait.", "max_steps": 2})
		stream.Until("stdout")
		Expect(sessions()).To(HaveLen(len(before) + 1))
		stream.Close()
		Eventually(sessions).Should(Equal(before))
	})

	It("has its tools in each step, goes on after a failure, and does not repeat a step that called one", func(ctx context.Context) {
		var calls atomic.Int32
		tool := sandbox.Tool{Name: "order", Call: func(context.Context, json.RawMessage) (any, error) { return calls.Add(1), nil }}
		const failing = "placed = order()\nplaced['number']"
		model.Script(harness.Writes(failing), harness.Writes(failing), harness.Writes("placed"), harness.Writes("placed"), harness.Writes("order()"), harness.Says("Two orders."))
		answer, err := goClient(quick).Ask(ctx, generator.Task{Prompt: "Order twice.", MaxSteps: 6, Program: sandbox.Program{Tools: []sandbox.Tool{tool}}})
		Expect(answer.Attempts, err).To(HaveExactElements(HaveField("Result.Status", sandbox.StatusError),
			HaveField("Output", "1\n"), HaveField("Output", "1\n"), HaveField("Output", "2\n")))
		Expect(told(1)).To(ContainSubstring("calls that it made before it failed have happened"))
		Expect(told(2)).To(ContainSubstring("was not run again"))
	})

	DescribeTable("is refused before the model is called", func(request object, field string) {
		model.Script(harness.Writes("pass"))
		request["prompt"] = "a"
		Expect(quick.Post("/v1/ask", request)).To(refuse(400, "invalid_request", field+": "))
		Expect(model.Requests()).To(BeEmpty())
	},
		Entry("with 0 steps", object{"max_steps": 0}, "max_steps"),
		Entry("with 21 steps", object{"max_steps": 21}, "max_steps"),
		Entry("with attempts too", object{"max_steps": 2, "max_attempts": 2}, "max_attempts"),
		Entry("with arguments", object{"max_steps": 2, "args": []string{"a"}}, "args"),
		Entry("with a session and no steps", object{"session": "a.b"}, "session"),
		Entry("with a session and variables", object{"max_steps": 2, "session": "a.b", "env": object{"A": "b"}}, "env"),
	)
})

var _ = It("A task with steps waits for its session's memory as long as max_wait_ms says", func() {
	total, err := strconv.Atoi(strings.TrimSpace(harness.Program("docker", "info", "--format", "{{.MemTotal}}").Succeeds()))
	Expect(err).NotTo(HaveOccurred())
	profiles := filepath.Join(GinkgoT().TempDir(), "profiles.toml") // with room for one container
	Expect(os.WriteFile(profiles, fmt.Appendf(nil, "[big]\nbase = 'default'\nmemory = '%dMiB'\ntimeout = '60s'\n", total>>20*2/5), 0o600)).To(Succeed())
	front := harness.Gateway(harness.Worker("BRZ_PROFILE_FILE="+profiles, "BRZ_PROFILES=default,big", "BRZ_POOL=0").URL, model.Env()...)
	holder := front.Stream("/v1/execute", object{"profile": "big", "code": "print(1)\nimport time\ntime.sleep(60)"})
	holder.Until("stdout")

	model.Script(harness.Says("None."))
	request := object{"prompt": "a", "profile": "big", "max_steps": 1, "max_wait_ms": 200}
	Expect(front.Post("/v1/ask", request).Field("error.message")).To(MatchRegexp(`held the memory for \d+ms`))
	time.AfterFunc(500*time.Millisecond, holder.Close)
	request["max_wait_ms"] = 60000
	Expect(front.Post("/v1/ask", request).Field("answer")).To(Equal("None."))
})
