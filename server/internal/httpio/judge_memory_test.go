package httpio_test

import (
	"context"
	"io"
	"iter"
	"net/http"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/worker"
)

// slowJudge stands where the sandbox would. It begins, says how much input its first test has, and does not end.
type slowJudge struct {
	writer
	begun chan int
}

func (s slowJudge) Judge(ctx context.Context, judging sandbox.Judging) iter.Seq2[sandbox.Judgement, error] {
	return func(yield func(sandbox.Judgement, error) bool) {
		budget.Of(ctx).PassedOn() // as a sandbox does through [sandbox.WithOnStart]
		test, _ := judging.Problems[0].Tests[0].Loaded()
		s.begun <- len(test.Stdin)
		<-ctx.Done()
		runtime.KeepAlive(judging)
		yield(sandbox.Judgement{}, ctx.Err())
	}
}

var _ = Describe("A judging", func() {
	var front listener
	var begun chan int
	BeforeEach(func() {
		begun = make(chan int, 8)
		behind, err := worker.New(worker.Config{Backend: slowJudge{begun: begun}, Token: secret, BodyBudget: 12 * mib})
		Expect(err).NotTo(HaveOccurred())
		front = gatewayTo(behind, gateway.Limits{BodyBudget: 12 * mib})
	})
	start := func(key, body string) {
		go io.Copy(io.Discard, begin(front, key, "/v1/judge", body, streaming)) //nolint:errcheck // it ends with the spec
		Eventually(begun, "15s").Should(Receive(BeNumerically(">", 0)))
	}

	It("holds neither its large tests nor their room, on the gateway or on the worker", func() {
		test := `{"stdin": "` + strings.Repeat("a", mib) + `", "expected_stdout": "` + strings.Repeat("b", mib) + `"}`
		body := `{"programs": ["pass"], "tests": [` + strings.Repeat(test+",", 3) + test + `]}`
		before := liveHeap()
		for range 2 { // each budget has room for one
			start(secret, body)
		}
		Eventually(liveHeap, "15s").Should(BeNumerically("<", before+2*mib))
		runtime.KeepAlive(body)
	})

	It("is charged for its results, so that a key with too many under way is refused and another is not", func() {
		body := `{"programs": [""` + strings.Repeat(`,""`, 999) + `], "tests": [` + strings.Repeat(`{"stdin": "a", "code": "1"},`, 99) + `{"code": "1"}]}`
		for range 3 {
			start(secret, body)
		}
		refused := headOf(begin(front, secret, "/v1/judge", body))
		defer refused.Body.Close()
		Expect(refused.StatusCode).To(Equal(http.StatusTooManyRequests))
		start(otherKey, body)
	})
})
