package http_test

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// smallWorker has the default limits of a machine with 2 CPUs and 12 GB: four slots, 24 batches,
// and memory for eight containers in the profile "judge" and three in the default one.
func smallWorker(env ...string) *harness.Server {
	GinkgoHelper()
	const machine = `s/"MemTotal":[0-9]+/"MemTotal":12000000000/; s/"NCPU":[0-9]+/"NCPU":2/`
	docker := harness.DockerWrapper(`if [[ $1 == info ]]; then docker "$@" | sed -E '` + machine + `'; exit; fi`)
	return harness.Worker(append(env, "BRZ_PROFILES=default,judge", "BRZ_DOCKER="+docker)...)
}

// begin sends a request whose answer can be read later. The spec's end hangs up on it.
func begin(to harness.Client, path, body string) (answer func() harness.Response) {
	GinkgoHelper()
	conn := rawPost(to, path, len(body), body)
	return func() harness.Response { return answerOn(conn) }
}

var _ = Describe("When one key's idle sessions hold the memory", Ordered, ContinueOnFailure, func() {
	var (
		small         *harness.Server
		greedy, other harness.Client
		sessions      []string // the least recently used first
	)
	gauge := func(name string) func() float64 { return func() float64 { return metric(small.Client, name) } }
	open := func(key harness.Client) harness.Response { return key.Post("/v1/sessions", object{"profile": "judge"}) }
	call := func(session, code string) harness.Response {
		return greedy.Post("/v1/sessions/"+session+"/execute", object{"code": code})
	}

	BeforeAll(func() {
		small = smallWorker("BRZ_POOL=2")
		front := checked(harness.Gateway(small.URL))
		greedy, other = front.Client, front.As(harness.OtherKey)
		for range 8 {
			sessions = append(sessions, open(greedy).Field("id").(string))
			Expect(call(sessions[len(sessions)-1], "x = 42").Status).To(Equal(http.StatusOK))
		}
	})

	It("its runs that cannot fit hold no slot, and leave the pool alone", func() {
		Eventually(gauge("brz_pool_ready")).Should(Equal(2.0))
		before := small.Containers()
		for range 2 {
			begin(greedy, "/v1/execute", `{"code": "pass", "profile": "judge", "max_wait_ms": 60000}`)
		}
		Eventually(gauge("brz_queue_waiting")).Should(Equal(2.0))
		Consistently(gauge("brz_running"), "300ms").Should(BeZero())
		Expect(small.Containers()).To(ConsistOf(before))
		for _, key := range []harness.Client{greedy, other} {
			Expect(key.Post("/v1/execute", object{"code": "print(1)", "max_wait_ms": 1}).Field("stdout")).To(Equal("1\n"))
		}
	})

	It("its run that waits for a slot and then for memory is refused at its own deadline, for lack of memory", func() {
		holders := []*harness.Stream{}
		for _, session := range sessions[6:] {
			holders = append(holders, greedy.Stream("/v1/sessions/"+session+"/execute", object{"code": "import time; print(); time.sleep(30)"}))
		}
		began := time.Now()
		answer := begin(greedy, "/v1/execute", `{"code": "pass", "profile": "judge", "max_wait_ms": 2500}`)
		time.Sleep(2 * time.Second)
		for _, holder := range holders {
			holder.Close()
		}
		Expect(answer()).To(refuse(429, "busy", "no memory came free in 2.5s", "close some sessions"))
		Expect(time.Since(began)).To(BeNumerically(">=", 2500*time.Millisecond)) // TestAdmissionWaits has the exact time
	})

	It("its batch that cannot fit is refused as a whole, at its deadline", func() {
		batch := object{"code": "pass", "profile": "judge", "runs": []object{{}, {}}, "max_wait_ms": 600}
		Expect(greedy.Post("/v1/batch", batch)).To(refuse(429, "busy", "no memory"))
	})

	It("the runs of its batch that cannot fit wait only once, and the others are made", func() {
		runs := slices.Concat([]object{{}}, slices.Repeat([]object{{"profile": "judge"}}, 500), []object{{}})
		answer := greedy.Post("/v1/batch", object{"code": "print(1)", "runs": runs, "max_wait_ms": 600})
		Expect([]any{answer.Field("results.0.stdout"), answer.Field("results.500.error.code"), answer.Field("results.501.stdout")}).
			To(Equal([]any{"1\n", "busy", "1\n"}))
	})

	It("another key gets a run, for which the least recently used session ends, and tells its owner why", func() {
		Expect(other.Post("/v1/execute", object{"code": "print(1)", "profile": "judge"}).Field("stdout")).To(Equal("1\n"))
		Expect(call(sessions[0], "x")).To(refuse(404, "not_found", "another caller needed room", "open a new one"))
		Expect(metric(small.Client, "brz_sessions")).To(Equal(7.0))
		Eventually(small.Logs).Should(MatchRegexp(`ending an idle session.*"key":"spec"`))
	})

	It("another key gets half of the sessions and no more, and the first key keeps the other half", func() {
		for range 4 {
			Expect(open(other).Status).To(Equal(http.StatusCreated))
		}
		for _, key := range []harness.Client{greedy, other} {
			Expect(open(key)).To(refuse(429, "busy", "no memory"))
		}
		for _, session := range sessions[4:] {
			Expect(call(session, "x").Field("value")).To(Equal("42"))
		}
	})
})

var _ = Describe("When one key has as many batches as a worker takes", func() {
	It("its next is refused or waits, and another key's gets its turn", func() {
		small := smallWorker()
		front := checked(harness.Gateway(small.URL))
		endless := fmt.Sprintf(`{"code": "import time; time.sleep(0.1)", "max_wait_ms": 60000, "runs": [%s{}]}`, slices.Repeat([]byte("{},"), 999))
		for range 24 {
			begin(front.Client, "/v1/batch", endless)
		}
		Eventually(metric).WithArguments(small.Client, "brz_queue_waiting").Should(Equal(24.0))
		batch := object{"code": "print(1)", "runs": []object{{}, {}}}
		Eventually(front.Post).WithArguments("/v1/batch", batch).Should(refuse(429, "busy", "24 batches"))
		Expect(front.As(harness.OtherKey).Post("/v1/batch", batch).Field("results.1.stdout")).To(Equal("1\n"))

		batch["max_wait_ms"] = 600
		began := time.Now()
		Expect(front.Post("/v1/batch", batch)).To(refuse(429, "busy", "24 batches"))
		Expect(time.Since(began)).To(BeNumerically(">=", 600*time.Millisecond))
	})
})
