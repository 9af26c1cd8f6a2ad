//go:build soak

package soak_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// greedyLoads ask for more than there is of slots, the queue, batches, sessions, and room for bodies and answers.
func greedyLoads() map[string]load {
	const sleeps = `"code": "import time; time.sleep(1)"`
	return map[string]load{
		"runs":          {40, request{"/v1/execute", `{` + sleeps + `}`, nil}},
		"patient runs":  {40, request{"/v1/execute", `{"max_wait_ms": 60000, ` + sleeps + `}`, nil}},
		"batches":       {30, request{"/v1/batch", `{` + sleeps + `, "runs": [{}` + strings.Repeat(",{}", 99) + `]}`, nil}},
		"idle sessions": {2, request{"/v1/sessions", `{}`, nil}},
		"large bodies":  {10, request{"/v1/execute", `{"max_wait_ms": 60000, ` + sleeps + `, "files": ` + filesOf(15*mib, "base64") + `}`, nil}},
		"slow readers":  {20, request{"/v1/execute", `{"max_wait_ms": 60000, "code": "` + writes(15) + `"}`, nil}},
	}
}

var _ = It("A modest key has every call served beside a greedy one", Label("fairness"), func(spec SpecContext) {
	harness.RequireImage("brz-default")
	worker := harness.Worker("BRZ_POOL")
	gateway := cappedGateway(worker.URL)
	ctx, cancel := context.WithTimeout(spec, min(*length, 3*time.Minute))
	var (
		greedy          sync.WaitGroup
		served, refused atomic.Int64
	)
	defer greedy.Wait()
	defer cancel()
	for _, load := range greedyLoads() {
		for range load.callers {
			greedy.Go(func() {
				for ; ctx.Err() == nil; pause(ctx, time.Second) {
					if response, err := load.send(ctx, gateway, harness.Key); err == nil {
						if response.StatusCode == 429 {
							refused.Add(1)
						} else {
							served.Add(1)
						}
						_ = readSlowly(response.Body, io.Discard, ctx.Done())
						_ = response.Body.Close()
					}
				}
			})
		}
	}
	Eventually(refused.Load).Should(BeNumerically(">", 0), "the greedy key must have taken all that it can")

	modest, err := client.New(client.Config{URL: gateway.URL, Key: harness.OtherKey})
	Expect(err).NotTo(HaveOccurred())
	defer modest.Close()
	kinds := []kind{single("good", "", sandbox.StatusOK, 0), {"files", files}, {"streamed", streamed}, {"batch", batch}, {"session", session}}
	calls, longest := 0, map[string]time.Duration{}
	for ; ctx.Err() == nil || calls < len(kinds); calls++ {
		kind, began := kinds[calls%len(kinds)], time.Now()
		Expect(kind.call(spec, modest, rand.Text())).To(Succeed(), func() string {
			return fmt.Sprintf("call %d, %s; the engine was late with %g removals", calls+1, kind.name, worker.Metric("brz_removal_failures_total"))
		})
		longest[kind.name] = max(longest[kind.name], time.Since(began).Round(100*time.Millisecond))
	}
	fmt.Printf("\nThe modest key had all its %d calls served, the slowest in %v.\nThe greedy one had %d served and %d refused. The gateway's peak was %.0f MiB.\n",
		calls, longest, served.Load(), refused.Load(), peakMiB(gateway))
	Expect(calls).To(BeNumerically(">", len(kinds)), "every kind must be served while the greedy key is at work")
})
