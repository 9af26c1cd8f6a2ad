package http_test

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("max_wait_ms is one deadline", Ordered, ContinueOnFailure, func() {
	const spent = 300 * time.Millisecond
	var (
		between *link
		front   *harness.Server
	)
	padding := strings.Repeat(" ", 600<<10)

	BeforeAll(func() {
		between = newLink(worker.URL)
		front = harness.Gateway(between.URL, "BRZ_BODY_BUDGET=2MiB", "BRZ_API_KEYS=reuse:"+harness.Key)
	})
	passedOn := func() any {
		requests := between.requests()
		return requests[len(requests)-1].Field("max_wait_ms")
	}
	holdTheRoom := func() (release func() error) {
		GinkgoHelper()
		holder := rawPost(front.Client, "/v1/execute", len(padding), "", "Expect: 100-continue")
		Expect(answerOn(holder).Status).To(Equal(http.StatusContinue))
		return holder.Close
	}

	DescribeTable("for a body's room on the gateway and a slot on the worker", func(path, body string, whole time.Duration) {
		release := holdTheRoom()
		time.AfterFunc(3*spent, func() { _ = release() })
		Expect(front.Post(path, padding+body).Status).To(Equal(http.StatusOK))
		Expect(passedOn()).To(BeNumerically("<", (whole - spent).Milliseconds()))
	},
		Entry("in a run", "/v1/execute", `{"code": "pass", "max_wait_ms": 30000}`, 30*time.Second),
		Entry("in a batch", "/v1/batch", `{"runs": [{"code": "pass"}], "max_wait_ms": 30000}`, 30*time.Second),
		Entry("in /run_code", "/run_code", `{"code": "pass", "language": "python", "compile_timeout": 22}`, 30*time.Second),
	)

	It("for a body that waits unread, if a header repeats it", func() {
		holdTheRoom()
		began := time.Now()
		conn := rawPost(front.Client, "/v1/execute", len(padding), "", "Expect: 100-continue", "Brz-Max-Wait-Ms: 100")
		Expect(answerOn(conn)).To(refuse(429, "busy", "BRZ_BODY_BUDGET"))
		Expect(time.Since(began)).To(BeNumerically("<", 8*time.Second), "without the header it waits 10 s")
	})

	DescribeTable("for all of a gateway's tries", func(path, body string) {
		var left []int
		slowlyFails := func(w http.ResponseWriter, r *http.Request) {
			ms, _ := strconv.Atoi(r.Header.Get("Brz-Max-Wait-Ms"))
			left = append(left, ms)
			time.Sleep(spent)
			fails(503, "unavailable")(w, r)
		}
		between.inject(slowlyFails, slowlyFails, slowlyFails)
		Expect(front.Post(path, body)).To(refuse(503, "unavailable"))
		Expect(left).To(HaveExactElements(BeNumerically(">", 500), BeNumerically("<=", 300), 1))
	},
		Entry("of a run", "/v1/execute", `{"code": "pass", "max_wait_ms": 600}`),
		Entry("of a batch", "/v1/batch", `{"runs": [{"code": "pass"}], "max_wait_ms": 600}`),
	)

	It("on a server that is told how much of it is left", func() {
		Expect(front.WithHeader("Brz-Max-Wait-Ms", "20000").Post("/v1/execute", object{"code": "pass", "max_wait_ms": 30000}).Status).To(Equal(http.StatusOK))
		Expect(passedOn()).To(BeNumerically("~", 19500, 500))
	})
})
