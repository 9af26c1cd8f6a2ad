package http_test

import (
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A server's limits", func() {
	retryAfter := func(answer harness.Response) (int, error) { return strconv.Atoi(answer.Header.Get("Retry-After")) }
	status := func(c harness.Client, path string, body any) func() int {
		return func() int { return c.Post(path, body).Status }
	}

	It("refuse a run as busy while the one slot is taken, and take it once the slot is free", func() {
		small := checked(harness.Worker("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0"))
		front := checked(harness.Gateway(small.URL))
		holder := front.Stream("/v1/execute", object{"code": endless})
		holder.Until("stdout")
		for _, server := range []*harness.Server{front, small} {
			answer := server.Post("/v1/execute", object{"code": "pass"})
			Expect(answer).To(refuse(429, "busy"))
			Expect(retryAfter(answer)).To(Equal(1))
		}
		Expect(front.Post("/v1/batch", object{"runs": []object{{"code": "pass"}}})).To(refuse(429, "busy"))
		holder.Close()
		Eventually(status(front.Client, "/v1/execute", object{"code": "pass"})).Should(Equal(http.StatusOK))
	})

	It("hold a key to its request rate, and leave other keys alone", func() {
		front := checked(harness.Gateway(worker.URL, "BRZ_RATE_LIMIT=1"))
		Eventually(front.Get).WithArguments("/v1/ping").WithPolling(0).Should(refuse(504, "rate_limited"))
		Eventually(front.Get).WithArguments("/v1/info").WithPolling(0).Should(And(
			refuse(429, "rate_limited", "BRZ_RATE_LIMIT"), WithTransform(retryAfter, Equal(1))))
		Expect(front.As(harness.OtherKey).Get("/v1/info").Status).To(Equal(http.StatusOK))
		Eventually(front.Get).WithArguments("/v1/info").Should(HaveField("Status", http.StatusOK))
	})

	It("cap a key's concurrent requests across /v1/execute, /mcp and /run_code", func() {
		front := checked(harness.Gateway(worker.URL, "BRZ_KEY_CONCURRENCY=1"))
		holder := front.Stream("/v1/execute", object{"code": endless})
		holder.Until("stdout")
		Expect(front.Post("/v1/execute", object{})).To(refuse(429, "rate_limited", "BRZ_KEY_CONCURRENCY"))
		Expect(front.Post("/mcp", object{})).To(refuse(429, "rate_limited"))
		Expect(front.Post("/run_code", object{})).To(refuse(504, "rate_limited"))
		Expect(front.As(harness.OtherKey).Get("/v1/info").Status).To(Equal(http.StatusOK))
		holder.Close()
		Eventually(status(front.Client, "/v1/execute", object{})).Should(Equal(http.StatusBadRequest))
		Eventually(running(worker)).Should(BeZero())
	})

	It("count every model call of a task against the key", func() {
		model.Script(harness.Says("No."), harness.Writes("1 / 0"))
		front := checked(harness.Gateway(worker.URL, append(model.Env(),
			"BRZ_MODEL_RATE_LIMIT=2", "BRZ_API_KEYS=reuse:"+harness.Key+",other:"+harness.OtherKey)...))
		task := front.Post("/v1/ask", object{"prompt": "divide"})
		Expect(task.Field("attempts")).To(HaveLen(2))
		Expect(task.Field("replies")).To(Equal(3.0))
		answer := front.Post("/v1/generate", object{"prompt": "divide"})
		Expect(answer).To(refuse(429, "rate_limited", "BRZ_MODEL_RATE_LIMIT"))
		Expect(retryAfter(answer)).To(BeNumerically("~", 30, 30))
		Expect(model.Requests()).To(HaveLen(3))
		Expect(front.Get("/v1/info").Status).To(Equal(http.StatusOK))
		Expect(front.As(harness.OtherKey).Post("/v1/generate", object{"prompt": "divide"}).Status).To(Equal(http.StatusOK))
	})

	It("make a large body wait for room in its key's half of the budget, while small ones and other keys go on", func() {
		front := checked(harness.Gateway(worker.URL, "BRZ_BODY_BUDGET=2MiB"))
		large := strings.Repeat(" ", 600<<10) + "{}"
		holder := rawPost(front.Client, "/v1/execute", len(large), "", "Expect: 100-continue")
		Expect(answerOn(holder).Status).To(Equal(http.StatusContinue)) // it has its room

		waiter := make(chan harness.Response, 1)
		go func() {
			answer, _ := front.Try(http.MethodPost, "/v1/execute", large)
			waiter <- answer
		}()
		Expect(front.Post("/v1/execute", "{}")).To(refuse(400, "invalid_request", "code: "))
		Expect(front.As(harness.OtherKey).Post("/v1/execute", large)).To(refuse(400, "invalid_request", "code: "))
		Consistently(waiter, "300ms").ShouldNot(Receive())
		Expect(holder.Close()).To(Succeed())
		Eventually(waiter).Should(Receive(refuse(400, "invalid_request", "code: ")))
	})
})
