package fleet_test

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const printsAndWaits = "import time; print('started', end=''); time.sleep(600)"

var _ = Describe("Workers behind HAProxy", Ordered, func() {
	var f *fleet
	BeforeAll(func() { f = startFleet() })
	BeforeEach(func() { Eventually(f.containers).Should(HaveEach(0)) })

	It("get runs by least connections, stream them unbuffered, and stop them on a hang-up", func() {
		start := func(gateway int) *harness.Stream {
			stream := f.gateways[gateway].Stream("/v1/execute", object{"code": printsAndWaits})
			Expect(stream.Until("stdout").Field("text")).To(Equal("started"))
			return stream
		}
		start(0)
		start(1)
		third := start(0)
		Expect(f.containers()).To(Equal([]int{1, 1, 1}))

		By("sending the next to the worker that is free, where taking turns would not")
		third.Close()
		Eventually(f.containers).Should(ConsistOf(1, 1, 0))
		start(1)
		Expect(f.containers()).To(Equal([]int{1, 1, 1}))
	})

	It("get the calls of the sessions that they hold, through either gateway, and only from the session's key", func() {
		var paths []string
		for slices.Contains(f.containers(), 0) {
			path, _ := f.openSession()
			paths = append(paths, path)
			f.gateways[0].Post(path+"/execute", object{"code": "path = input()", "stdin": path})
		}
		for _, path := range paths {
			for _, gateway := range slices.Repeat(f.gateways, 2) {
				Expect(gateway.Post(path+"/execute", object{"code": "print(path)"}).Field("stdout")).To(Equal(path + "\n"))
			}
			refusal(f.gateways[1].As(harness.OtherKey).Post(path+"/execute", object{"code": "path"}), http.StatusNotFound)
			Expect(f.gateways[1].Do(http.MethodDelete, path, nil).Field("cleanup_success")).To(BeTrue())
		}
		refusal(f.gateways[0].Post("/v1/sessions/worker-9.0123/execute", object{"code": "1"}), http.StatusNotFound)
	})

	It("get a tool's reply through another gateway, and never repeat a run that has called one", func() {
		var streams []*harness.Stream
		var ids []string
		nextCall := func(stream *harness.Stream) string { return stream.Until("tool_call").Field("id").(string) }
		for range f.workers {
			stream := f.gateways[0].Stream("/v1/execute", object{"code": "f(f())", "tools": []object{{"name": "f", "parameters": object{"properties": object{"x": true}}}}})
			streams, ids = append(streams, stream), append(ids, nextCall(stream))
		}
		Expect(ids).To(ConsistOf(HavePrefix("worker-1."), HavePrefix("worker-2."), HavePrefix("worker-3.")))
		for i, id := range slices.Backward(ids) {
			refusal(f.gateways[1].As(harness.OtherKey).Post("/v1/tool-calls/"+id, object{"result": "stolen"}), http.StatusNotFound)
			Expect(f.gateways[1].Post("/v1/tool-calls/"+id, object{"result": id}).Status).To(Equal(http.StatusNoContent))
			Expect(streams[i].Until("tool_call").Field("arguments.x")).To(Equal(id))
		}

		f.workers[0].Kill()
		events := streams[slices.IndexFunc(ids, func(id string) bool { return strings.HasPrefix(id, "worker-1.") })].Rest()
		Expect(events).To(HaveExactElements(HaveField("Name", "error")))
		for _, stream := range streams {
			stream.Close()
		}
		f.restartWorker(0)
	})

	It("get the files of the sessions that they hold, streamed through either gateway", func() {
		content := strings.Repeat("0123456789abcde\xff", 1<<20) + "past the limit on files in JSON"
		for range 2 { // on two workers, or twice on one
			path, _ := f.openSession()
			name := path + "/files/a.b/c%20d"
			Expect(f.gateways[0].Do(http.MethodPut, name, content).Field("size")).To(BeEquivalentTo(len(content)))
			refusal(f.gateways[1].Do(http.MethodPut, name, io.MultiReader(strings.NewReader(content), strings.NewReader(content))), http.StatusRequestEntityTooLarge)
			Expect(f.gateways[1].Get(name).Body == harness.Body(content)).To(BeTrue())
			Expect(f.gateways[0].Get(path + "/files").Field("files.0.name")).To(Equal("a.b/c d"))
			Expect(f.gateways[1].Get(path).Field("profile")).To(Equal("default"))
			Expect(f.gateways[0].Do(http.MethodDelete, name, nil).Status).To(Equal(http.StatusNoContent))
			DeferCleanup(func() { f.gateways[0].Do(http.MethodDelete, path, nil) })
		}
	})

	It("never repeat a session's call, nor a run whose output has been streamed", func() {
		path, holder := f.openSession()
		streams := []*harness.Stream{f.gateways[0].Stream(path+"/execute", object{"code": printsAndWaits})}
		streams[0].Until("stdout")
		for f.containers()[holder] < 2 {
			streams = append(streams, f.gateways[1].Stream("/v1/execute", object{"code": printsAndWaits}))
			streams[len(streams)-1].Until("stdout")
		}
		f.workers[holder].Kill()

		for _, lost := range []*harness.Stream{streams[0], streams[len(streams)-1]} {
			events := lost.Rest()
			Expect(events).To(HaveExactElements(HaveField("Name", "error")))
			Expect(events[0].Field("error.code")).To(Equal("unavailable"))
		}
		for _, stream := range streams {
			stream.Close()
		}
		Eventually(f.containers).Should(HaveEach(0))
		f.restartWorker(holder)
		refusal(f.gateways[0].Post(path+"/execute", object{"code": "1"}), http.StatusNotFound)
	})

	It("lose no request while one of them drains, whose sessions work until it stops", func() {
		const drains = 0
		f.restartWorker(drains, "BRZ_DRAIN_DELAY=5s")
		path, holder := f.openSession()
		for holder != drains {
			f.gateways[0].Do(http.MethodDelete, path, nil)
			path, holder = f.openSession()
		}
		f.gateways[0].Post(path+"/execute", object{"code": "kept = 42"})
		load := startLoad(f.gateways[1].Client)
		load.goesOn()

		f.workers[drains].Terminate()
		Eventually(f.inService).WithArguments(drains).Should(BeFalse())
		outlasting := f.gateways[0].Post(path+"/execute", object{"code": "import time; time.sleep(5); kept"})
		Expect(outlasting.Field("value")).To(Equal("42"))
		Expect(f.workers[drains].Wait().Code).To(BeZero())
		load.goesOn()
		Expect(load.stop()).To(BeEmpty())
	})

	It("are taken out of service if their certificate is from another CA", func() {
		const stranger = 0
		f.balancer.kill()
		other := &fleet{files: newFiles()}
		f.workers[stranger].Transport = other.transport("")
		f.workers[stranger].Transport.(*http.Transport).TLSClientConfig.Certificates = f.transport("gateway/client").TLSClientConfig.Certificates
		f.workers[stranger].Restart("BRZ_DRAIN_DELAY",
			"BRZ_TLS_CERT="+other.path("worker/worker.crt"), "BRZ_TLS_KEY="+other.path("worker/worker.key"))
		f.balancer.start()
		Eventually(f.balancer.logs).Should(MatchRegexp(`worker-1 is DOWN.*SSL`))
		Expect(f.inService(1)).To(BeTrue())
	})

	It("can be reached only with a gateway's certificate, and NATS only with that and its password", func() {
		balancer := func(identity string) (harness.Response, error) {
			return harness.Client{URL: "https://" + f.balancer.address, Transport: f.transport(identity)}.Try(http.MethodGet, "/readyz", nil)
		}
		Expect(balancer("gateway/client")).To(HaveField("Status", http.StatusOK))
		Expect(balancer("")).Error().To(HaveOccurred())
		Expect(balancer("worker/worker")).Error().To(HaveOccurred())

		url := f.setting("gateway", "BRZ_NATS_URL")
		Expect(f.inspect().tickets()).To(BeZero())
		Expect(nats.Connect(url, nats.RootCAs(f.path("gateway/ca.crt")))).Error().To(HaveOccurred())
		Expect(nats.Connect("tls://"+f.nats.address, f.natsTLS()...)).Error().To(MatchError(ContainSubstring("Authorization")))
		Expect(f.env("worker")).NotTo(ContainElement(ContainSubstring("NATS")))
	})
})
