package fleet_test

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A session that was named over MCP", Ordered, func() {
	var f *fleet
	BeforeAll(func() { f = startFleet() })

	call := func(gateway int, tool string, arguments object) string {
		GinkgoHelper()
		return f.gateways[gateway].WithHeader("Accept", "application/json, text/event-stream").Post("/mcp", object{
			"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments},
		}).Field("result.content.0.text").(string)
	}
	run := func(gateway int, name, code string) string {
		GinkgoHelper()
		return call(gateway, "run_python", object{"session": name, "code": code})
	}
	workerOf := regexp.MustCompile(`Session: (worker-\d)`)

	It("is one session to gateways that meet its name at once, and is reached again after they have been killed", func() {
		names := []string{"a", "b", "c/../d", "é f"}
		for _, name := range names {
			var both sync.WaitGroup
			for gateway := range f.gateways {
				both.Go(func() {
					defer GinkgoRecover()
					Eventually(run).WithArguments(gateway, name, fmt.Sprintf("seen = globals().get('seen', '') + %q", name)).ShouldNot(HavePrefix("busy"))
				})
			}
			both.Wait()
		}
		for _, gateway := range f.gateways {
			gateway.Kill()
			gateway.Restart()
		}
		for i, name := range names {
			Expect(run(i%2, name, "print(seen)")).To(HavePrefix(name + name + "\n"))
			Expect(call(1-i%2, "close_session", object{"session": name})).To(ContainSubstring("confirmed gone"))
		}
		Eventually(f.containers).Should(HaveEach(0))

		By("starting afresh through the gateway that did not see it closed")
		Expect(run(0, "a", "seen")).To(MatchRegexp("(?s)NameError.*session is new"))
	})

	It("stays with the worker that stood in for a lost one, when that one is back", func() {
		home := workerOf.FindStringSubmatch(run(0, "a", "1"))[1]
		lost := slices.IndexFunc(f.workers, func(w *harness.Server) bool { return workerName(slices.Index(f.workers, w)) == home })
		f.workers[lost].Kill()
		Eventually(f.inService).WithArguments(lost).Should(BeFalse())
		Expect(run(1, "a", "x = 7")).To(And(ContainSubstring("session is new"), Not(ContainSubstring(home))))
		f.restartWorker(lost)
		f.gateways[1].Restart()
		for gateway := range f.gateways {
			Expect(run(gateway, "a", "x")).To(HavePrefix("Value: 7"))
		}
	})
})
