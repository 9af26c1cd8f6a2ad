package fleet_test

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// fixture is all that a release stored for three jobs. One that is committed never changes.
type fixture struct {
	Done, Cancelled, Unfinished string
	Messages                    []message
}

type message struct{ Subject, Format, Data string }

func readFixture(path string) (f fixture) {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	harness.Body(content).Decode(&f)
	return f
}

func (s store) restore(messages []message) {
	GinkgoHelper()
	for _, m := range messages {
		stored := &nats.Msg{Subject: m.Subject, Header: nats.Header{"Brz-Format": {m.Format}}, Data: []byte(m.Data)}
		Expect(s.PublishMsg(context.Background(), stored)).Error().NotTo(HaveOccurred())
	}
}

var _ = Describe("Stored jobs", func() {
	const first = "testdata/format-1.json"

	DescribeTable("can be read, and continue from where they were,", func(path string) {
		queue, stored := startQueue(""), readFixture(path)
		server := queue.serve()
		queue.inspect().restore(stored.Messages)

		done := job{server.Client, stored.Done}
		Expect(done.status()).To(And(HaveField("State", api.JobDone), HaveField("Done", 2), HaveField("CleanupSuccess", HaveValue(BeTrue()))))
		Expect(done.results()).To(HaveExactElements(
			And(HaveField("Stdout", "42\n"), HaveField("Passed", HaveValue(BeTrue())),
				HaveField("Files", HaveExactElements(HaveField("Content", strings.Repeat("ab", 1000))))),
			HaveField("Error.Field", "timeout_ms"),
		))
		cancelled := job{server.Client, stored.Cancelled}
		Expect(cancelled.status().State).To(Equal(api.JobCancelled))
		expectNumbered(cancelled.results(), 1)

		unfinished := job{server.Client, stored.Unfinished}
		unfinished.ends(api.JobDone)
		results := unfinished.results()
		expectNumbered(results, 2)
		Expect(stored.Messages).To(ContainElement(HaveField("Data", ContainSubstring(strings.TrimSpace(results[0].Stdout)))))
	},
		Entry("in format 1", first),
	)

	It("in a later format are left unchanged, and the error says to upgrade", func() {
		queue, stored := startQueue(""), readFixture(first)
		for i := range stored.Messages {
			stored.Messages[i].Format = "999"
		}
		server, store := queue.serve(), queue.inspect()
		store.restore(stored.Messages)
		Expect(refusal(server.Get("/v1/jobs/"+stored.Unfinished), http.StatusServiceUnavailable).Message).To(ContainSubstring("upgrade"))
		Eventually(server.Logs).Should(ContainSubstring("later release"))
		server.Stop()
		Expect(store.messages()).To(BeEquivalentTo(len(stored.Messages)))
	})

	It("whose gateway died before accepting them do not run, and are removed", func() {
		queue, stored := startQueue(""), readFixture(first)
		var abandoned []message
		for _, m := range stored.Messages {
			if strings.Contains(m.Subject+m.Data, stored.Unfinished) && !strings.Contains(m.Data, `"accepted":true`) {
				m.Data = regexp.MustCompile(`"created_at":"\d+`).ReplaceAllString(m.Data, `"created_at":"2001`)
				abandoned = append(abandoned, m)
			}
		}
		server, store := queue.serve(), queue.inspect()
		Expect(abandoned).NotTo(BeEmpty())
		store.restore(abandoned)
		written := store.state(dataStream).LastSeq
		refusal(server.Get("/v1/jobs/"+stored.Unfinished), http.StatusNotFound)
		Eventually(store.messages).Should(BeZero())
		Expect(store.state(dataStream).LastSeq).To(Equal(written))
	})
})
