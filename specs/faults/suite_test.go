package faults_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestFaults(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Faults", Label("engine"))
}

var _ = BeforeSuite(func() { harness.RequireImage("brz-default") })

const (
	// With one slot and no queue, a slot that is not freed refuses the next run.
	oneSlot, noQueue = "BRZ_CONCURRENCY=1", "BRZ_QUEUE=0"

	sleeper = "import time; print('started'); time.sleep(600)"
)

// defaultProfile is the setting that changes one key of the default profile.
func defaultProfile(line string) string {
	GinkgoHelper()
	file := newFlag()
	file.set("[default]\n" + line)
	return "BRZ_PROFILE_FILE=" + string(file)
}

// noDeadline keeps the time limit from ending a run before the fault does.
func noDeadline() string { return defaultProfile("timeout = '10m'") }

func execute(server *harness.Server, code string) harness.Response {
	GinkgoHelper()
	return server.Post("/v1/execute", harness.Object{"code": code})
}

// underWay starts a run and waits for its first output.
func underWay(server *harness.Server, request harness.Object) *harness.Stream {
	GinkgoHelper()
	stream := server.Stream("/v1/execute", request)
	stream.Until("stdout")
	return stream
}

// later makes a request in the background. One that gets no answer has the status 0.
func later(server *harness.Server, method, path string, body any) <-chan harness.Response {
	answer := make(chan harness.Response, 1)
	go func() {
		response, _ := server.Try(method, path, body)
		answer <- response
	}()
	return answer
}

// ending returns the last event of a stream.
func ending(stream *harness.Stream) harness.Event {
	GinkgoHelper()
	events := stream.Rest()
	Expect(events).NotTo(BeEmpty())
	return events[len(events)-1]
}

func expectUnavailable(response harness.Response, message string) {
	GinkgoHelper()
	Expect(response.Status).To(Equal(http.StatusServiceUnavailable), "%s", response.Body)
	expectError(response.Body, message)
}

func expectError(body harness.Body, message string) {
	GinkgoHelper()
	Expect(body.Field("error.code")).To(Equal("unavailable"))
	Expect(body.Field("error.message")).To(MatchRegexp(message))
}

func awaitMetric(server *harness.Server, name string, value int) {
	GinkgoHelper()
	Eventually(server.Metric).WithArguments(name).Should(BeEquivalentTo(value), name)
}

// expectServes expects the very next run to be right, and its container confirmed gone.
func expectServes(server *harness.Server) {
	GinkgoHelper()
	answer := execute(server, "print(6 * 7)")
	Expect(answer.Field("stdout")).To(Equal("42\n"))
	Expect(answer.Field("cleanup_success")).To(BeTrue())
}

// expectRecovery is the end of every fault, for a worker with no pool: the slot is free, the
// books and the engine agree that no container is left, and it serves again.
func expectRecovery(worker *harness.Server) {
	GinkgoHelper()
	awaitMetric(worker, "brz_running", 0)
	awaitMetric(worker, "brz_containers", 0)
	Expect(worker.Containers()).To(BeEmpty())
	expectServes(worker)
}

// flag is a file through which a spec and its BRZ_DOCKER wrapper tell each other things.
type flag string

func newFlag() flag { return flag(filepath.Join(GinkgoT().TempDir(), "flag")) }

func (f flag) set(text string) {
	GinkgoHelper()
	Expect(os.WriteFile(string(f), []byte(text), 0o644)).To(Succeed())
}

func (f flag) clear() { _ = os.Remove(string(f)) }

func (f flag) text() string {
	text, _ := os.ReadFile(string(f))
	return string(text)
}

func docker(args ...string) string {
	GinkgoHelper()
	return harness.Program("docker", args...).Succeeds()
}

// only returns the one container that the worker has.
func only(worker *harness.Server) string {
	GinkgoHelper()
	names := worker.Containers()
	Expect(names).To(HaveLen(1))
	return names[0]
}
