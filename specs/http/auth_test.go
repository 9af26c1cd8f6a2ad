package http_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Authentication", func() {
	It("guards every documented route of the gateway but the three open ones", func() {
		var open []string
		for path, item := range harness.Body(api.OpenAPI()).Field("paths").(object) {
			for method := range item.(object) {
				if method == "parameters" {
					continue
				}
				for _, key := range []string{"", harness.Key + "x", harness.Key[:len(harness.Key)-1], harness.Token} {
					answer := gateway.As(key).Do(strings.ToUpper(method), strings.ReplaceAll(path, "{id}", "brz.0"), nil)
					if answer.Status == http.StatusOK {
						open = append(open, path)
						break
					}
					Expect(answer).To(refuse(401, "unauthorized", "BRZ_API_KEYS"), "%s %s", method, path)
					Expect(answer.Header.Get("WWW-Authenticate")).To(HavePrefix("Bearer"))
				}
			}
		}
		Expect(open).To(ConsistOf("/healthz", "/readyz", "/openapi.json"))
	})

	It("guards the worker with its token, and not with a gateway's key", func() {
		for _, route := range []string{
			"POST /v1/execute", "POST /v1/batch", "POST /v1/sessions", "POST /v1/sessions/brz.0/execute",
			"DELETE /v1/sessions/brz.0", "GET /v1/info", "GET /metrics",
		} {
			method, path, _ := strings.Cut(route, " ")
			for _, key := range []string{"", harness.Key, harness.Token + "x"} {
				Expect(worker.As(key).Do(method, path, nil)).To(refuse(401, "unauthorized", "BRZ_WORKER_TOKEN"), route)
			}
			Expect(worker.Do(method, path, nil).Status).NotTo(Equal(401), route)
		}
	})

	It("comes before the body is read", func() {
		for _, server := range []*harness.Server{gateway, worker} {
			Expect(answerOn(rawPost(server.As("wrong"), "/v1/execute", 1000, "{"))).To(refuse(401, "unauthorized"))
		}
	})

	It("accepts Bearer in any case, no key in the query, and a key as a password only for SandboxFusion", func() {
		anonymous := gateway.As("")
		Expect(anonymous.WithHeader("Authorization", "bearer  "+harness.Key).Get("/v1/info").Status).To(Equal(200))
		Expect(anonymous.Get("/v1/info?key=" + harness.Key).Status).To(Equal(401))
		anonymous.URL = strings.Replace(anonymous.URL, "//", "//x:"+harness.Key+"@", 1)
		Expect(anonymous.Get("/v1/info").Status).To(Equal(401))
		Expect(anonymous.Get("/v1/ping").Status).To(Equal(200))
	})

	It("with the worker's token gives no access to a model", func() {
		Expect(worker.Post("/v1/ask", object{"prompt": "5!"})).To(refuse(404, "not_found"))
		Expect(worker.Post("/v1/generate", object{"prompt": "5!"})).To(refuse(404, "not_found"))
		Expect(worker.Get("/v1/info").Field("model")).To(BeNil())
	})
})
