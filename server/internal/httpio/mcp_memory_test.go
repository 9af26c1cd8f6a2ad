package httpio_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/gateway"
)

func beginMCP(to listener, key, method, params string) net.Conn {
	return begin(to, key, "/mcp", fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": %q, "params": %s}`, method, params),
		"Content-Type: application/json", "Accept: application/json, text/event-stream")
}

// keptFile makes a run, and returns the parameters that read its file.
func keptFile(front listener, key string) string {
	response := headOf(beginMCP(front, key, "tools/call", `{"name": "run_python", "arguments": {"code": "pass"}}`))
	defer response.Body.Close()
	var answer struct {
		Result struct{ Content []struct{ Text string } }
	}
	Expect(json.NewDecoder(response.Body).Decode(&answer)).To(Succeed())
	return fmt.Sprintf(`{"uri": %q}`, regexp.MustCompile(`brz://\S+/out`).FindString(answer.Result.Content[0].Text))
}

var _ = Describe("A gateway's memory over MCP", func() {
	It("holds nothing of a file that is kept, nor of one that is not being read", func() {
		front := gatewayTo(writingWorker(), gateway.Limits{})
		before := liveHeap()
		unread := headOf(beginMCP(front, secret, "resources/read", keptFile(front, secret)))
		Eventually(liveHeap, "15s", "50ms").Should(BeNumerically("<", before+fileBytes/3))
		Expect(filesIn(unread)).To(Equal(1))
	})

	It("drops the oldest kept files of the key that has the most, and refuses no key for them", func() {
		front := gatewayTo(writingWorker(), gateway.Limits{SpoolBudget: 13 * fileBytes / 2})
		others := keptFile(front, otherKey)
		var own []string
		for range 4 {
			own = append(own, keptFile(front, secret))
		}
		Expect(filesIn(headOf(beginMCP(front, otherKey, "resources/read", others)))).To(Equal(1))
		Expect(filesIn(headOf(beginMCP(front, secret, "resources/read", own[0])))).To(Equal(0))
		Expect(filesIn(headOf(beginMCP(front, secret, "resources/read", own[3])))).To(Equal(1))
	})

	DescribeTable("is free of a large call, and so is its room, during", func(session string) {
		arrived, others := make(chan struct{}, 2), writingWorker()
		front := gatewayTo(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // a worker whose runs do not end
			if r.ContentLength < mib {
				others.ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			arrived <- struct{}{}
			<-r.Context().Done()
		}), gateway.Limits{BodyBudget: 20 * mib})
		params := `{"name": "run_python", "arguments": {"code": "pass", "session": "` + session +
			`", "files": [{"name": "a", "content": "` + strings.Repeat("1234567,", 4*mib/8) + `"}]}}`
		before := liveHeap()
		for range 2 { // the budget has room for one
			beginMCP(front, secret, "tools/call", params)
			Eventually(arrived, "15s").Should(Receive())
		}
		Expect(liveHeap()).To(BeNumerically("<", before+2*mib))
		runtime.KeepAlive(params)
	},
		Entry("a run", ""),
		Entry("a session's call", "brz."+strings.Repeat("0", 32)),
	)
})
