package generator

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func allEvents(body io.Reader) (all []string, err error) {
	for data, err := range events(body) {
		if err != nil {
			return all, err
		}
		all = append(all, string(data))
	}
	return all, nil
}

var _ = Describe("The event-stream reader", func() {
	DescribeTable("reads", func(body string, want ...string) {
		Expect(allEvents(strings.NewReader(body))).To(Equal(want))
	},
		Entry("data over several lines", "data: {\ndata: }\n\n", "{\n }"),
		Entry("a last event with no line end", "data: {}\n\ndata: [DONE]", "{}", "[DONE]"),
		Entry("past a byte order mark", "\ufeffdata: {}\n\n", "{}"),
		Entry("a body of plain JSON", "\n {\n\n\"data\": 1\n}\n", `{"data": 1}`),
		Entry("plain JSON after events", "data: {}\n\n{\"error\":1}\n", "{}", `{"error":1}`),
		Entry("an error field", "error: \"no\"\n\n", `{"error": "no"}`),
	)

	DescribeTable("refuses an event over its limit", func(piece string) {
		_, err := allEvents(strings.NewReader("data: " + strings.Repeat(piece, 2*maxEventBytes/len(piece))))
		Expect(err).To(MatchError(errEventTooLarge))
	},
		Entry("that is on one line", "x"),
		Entry("that is on many lines", strings.Repeat("x", 1000)+"\ndata: "),
	)

	It("returns the same events however they are framed and split into reads", func() {
		random := rand.New(rand.NewPCG(7, 8))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		for range 300 {
			var body strings.Builder
			var want []string
			end := pick("\n", "\r\n", "\r")
			for range 1 + random.IntN(5) {
				data, err := json.Marshal(map[string]string{"text": pick("", "é", "data: x\n\n", "[DONE]", ": \r")})
				Expect(err).NotTo(HaveOccurred())
				want = append(want, string(data))
				body.WriteString(pick("", ": ping"+end, ":"+end+end, "event: x"+end+"id: 1"+end) + pick("data:", "data: ") + string(data) + end + pick(end, ""))
			}
			Expect(allEvents(iotest.OneByteReader(strings.NewReader(body.String())))).To(Equal(want), "%q", body.String())
		}
	})
})

func FuzzEvents(f *testing.F) {
	f.Add("data: {\"choices\":[{\"delta\":{\"content\":[{\"text\":\"a\"}]},\"finish_reason\":\"stop\"}]}\r\n\r\n: ping\rdata: [DONE]")
	f.Add("{\n\"error\": {\"message\": \"no\"}}")
	f.Fuzz(func(t *testing.T, body string) {
		g := NewWithT(t)
		whole, err := allEvents(strings.NewReader(body))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(allEvents(iotest.OneByteReader(strings.NewReader(body)))).To(Equal(whole), "the cuts changed the events")
		var r reply
		for _, data := range whole {
			if _, err := r.add([]byte(data)); err != nil {
				break
			}
		}
		g.Expect(!r.whole() || strings.Contains(strings.ToLower(body), "finish_reason") || strings.Contains(body, `\u`)).To(BeTrue())
	})
}
