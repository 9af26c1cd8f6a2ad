package faults_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// impostor runs a script in place of the supervisor, in a real container, while one is set.
type impostor struct {
	script, said flag
	docker       string
}

func newImpostor() impostor {
	i := impostor{script: newFlag(), said: newFlag()}
	i.docker = harness.DockerWrapper(fmt.Sprintf(
		`if [[ $1 == run && -e %[1]s ]]; then set -- "${@:1:$#-1}" "$(<%[1]s)"; exec 2>>%[2]s; fi`, i.script, i.said))
	return i
}

// play sets the script, which ends when the host hangs up. What it writes to stderr is in said.
func (i impostor) play(script string) {
	GinkgoHelper()
	i.said.clear()
	i.script.set(`import os, re, sys, time
host = sys.stdin.buffer
if bytecode := re.search(rb"\nstart\(sys.stdin.buffer.read\((\d+)", host.read(int(host.readline()))):
    host.read(int(bytecode[1]))
request = bytes(4)
def send(kind, payload=b""):
    sys.stdout.buffer.write(kind.encode() + request + len(payload).to_bytes(4, "big") + payload)
    sys.stdout.flush()
def ready():
    global request
    send("Y")
    request = host.read(9)[1:5]
def start(): ready(); send("S")
def end(): start(); send("X", b'{"code": 0}')
` + script + "\nhost.read()")
	DeferCleanup(i.script.clear)
}

var _ = Describe("A supervisor", Ordered, ContinueOnFailure, func() {
	var worker *harness.Server
	var fake impostor
	BeforeAll(func() {
		fake = newImpostor()
		worker = harness.Worker(oneSlot, noQueue, noDeadline(), "BRZ_DOCKER="+fake.docker)
	})
	AfterEach(func() {
		fake.script.clear()
		expectRecovery(worker)
	})

	It("that is killed mid-run gives the verdict killed, with the output so far", func() {
		stream := underWay(worker, harness.Object{"code": sleeper})
		docker("kill", only(worker))

		result := ending(stream)
		Expect(result.Field("status")).To(Equal("killed"))
		Expect(result.Field("stdout")).To(HavePrefix("started"))
		Expect(result.Field("cleanup_success")).To(BeTrue())
	})

	It("that is killed in a session's call loses the state, says so, and leaves the session usable", func() {
		session := fmt.Sprint("/v1/sessions/", worker.Post("/v1/sessions", harness.Object{}).Field("id"))
		stream := worker.Stream(session+"/execute", harness.Object{"code": "x = 1; " + sleeper})
		stream.Until("stdout")
		docker("kill", only(worker))

		Expect(ending(stream).Field("state_lost")).To(BeTrue())
		Expect(worker.Post(session+"/execute", harness.Object{"code": "'x' in globals()"}).Field("value")).To(Equal("False"))
		Expect(worker.Do(http.MethodDelete, session, nil).Field("cleanup_success")).To(BeTrue())
	})

	It("that is killed in a batch spoils only the run that it had", func() {
		answer := later(worker, http.MethodPost, "/v1/batch", harness.Object{"runs": []harness.Object{
			{"code": "import os, time; time.sleep(0.1); os.mkdir('/tmp/started'); time.sleep(60)"}, {"code": "print(2)"},
		}})
		Eventually(worker.Containers).Should(HaveLen(1))
		name := only(worker)
		Eventually(func() int { return harness.Program("docker", "exec", name, "test", "-d", "/tmp/started").Run().Code }).Should(BeZero())
		docker("kill", name)

		batch := <-answer
		Expect(batch.Field("results.0.status")).To(Equal("killed"))
		Expect(batch.Field("results.1.stdout")).To(Equal("2\n"))
		Expect(batch.Field("cleanup_success")).To(BeTrue())
	})

	It("that is killed under a judged program fails no program", func() {
		answer := later(worker, http.MethodPost, "/v1/judge", harness.Object{
			"programs": []string{"import os, time; time.sleep(0.1); os.mkdir('/tmp/started'); time.sleep(60)", "print(2)"},
			"tests":    []harness.Object{{"expected_stdout": "2"}},
		})
		Eventually(worker.Containers).Should(HaveLen(1))
		name := only(worker)
		Eventually(func() int { return harness.Program("docker", "exec", name, "test", "-d", "/tmp/started").Run().Code }).Should(BeZero())
		docker("kill", name)

		judged := <-answer
		Expect(judged.Field("results.0.passed")).To(BeNil())
		Expect(judged.Field("results.0.error.code")).To(Equal("unavailable"))
		Expect(judged.Field("results.1.passed")).To(BeTrue())
	})

	It("that dies before it reports the start of a batch's later run does not have it run again", func() {
		fake.play(`end(); send("D", b'{"clean": true}')
while host.read(1) != b"R": pass
sys.exit(3)`)
		batch := worker.Post("/v1/batch", harness.Object{"runs": []harness.Object{{"code": "pass"}, {"code": "pass"}}})
		Expect(batch.Field("results.0.status")).To(Equal("ok"))
		Expect(batch.Field("results.1.error.message")).To(ContainSubstring("exit code 3"))
	})

	DescribeTable("spoils no run of a batch's group when it", func(fault string) {
		fake.play(`send("Y")
while header := host.read(9):
    request, _ = header[1:5], host.read(int.from_bytes(header[5:], "big"))
    if header[:1] == b"R": send("S"); send("X", b'{"code": 0}'); send("D", b'{"clean": true}')
    if header[:1] == b"G": print("a group", file=sys.stderr); ` + fault + `; break`)
		Eventually(func() ([]byte, error) { // on a busy machine a batch may form no group; a spoilt run fails at once
			batch := worker.Post("/v1/batch", harness.Object{"code": "pass", "runs": slices.Repeat([]harness.Object{{}}, 7)})
			Expect(batch.Field("results")).To(And(HaveLen(7), HaveEach(HaveKeyWithValue("status", "ok"))))
			return os.ReadFile(string(fake.said))
		}).Should(ContainSubstring("a group"))
	},
		Entry("dies before it says which have begun", "sys.exit(3)"),
		Entry("claims runs that it was not sent", `send("G", b"\0\0\1\0")`),
	)

	DescribeTable("causes an error that says what went wrong when it sends",
		func(script, message string) {
			fake.play(script)
			expectUnavailable(execute(worker, "print(1)"), message)
		},
		Entry("text in place of its greeting", `print("Welcome!", flush=True)`, "broke the protocol.* must print nothing"),
		Entry("a frame of 4 GiB", `start(); os.write(1, b"O" + request + b"\xff\xff\xff\xff")`, "broke the protocol.* a frame of 4294967295 bytes for request 1,"),
		Entry("a frame of another request", `start(); request = bytes(4); send("O", b"x")`, "broke the protocol.* for request 0, during request 1"),
		Entry("a frame of no known kind", `start(); send("?")`, "broke the protocol.* out of turn"),
		Entry("a verdict that is not JSON", `start(); send("X", b"[" * 100000)`, "broke the protocol.* a malformed frame"),
		Entry("a file past the limit", `end(); send("F", b'{"name": "a", "size": 1099511627776}')`, "broke the protocol.* files past the limit"),
		Entry("half a frame and exits", `start(); os.write(1, b"O" + request + b"\0\0\1\0half"); sys.exit(3)`, "lost the container.* exit code 3"),
	)

	It("that floods is cut at the cap by the host", func() {
		fake.play("start()\nwhile True: send('O', b'x' * 50000)")
		answer := execute(worker, "print(1)")
		Expect(answer.Field("status")).To(Equal("output_limit"))
		Expect(answer.Field("stdout")).To(Equal(strings.Repeat("x", 64<<10)))
	})

	It("that keeps talking past the deadline and ignores the hang-up is stopped by the host", func() {
		fake.play("start()\nfor _ in range(6000):\n  try: send('O')\n  except OSError: pass\n  time.sleep(0.1)")
		answer := worker.Post("/v1/execute", harness.Object{"code": "print(1)", "timeout_ms": 1})
		Expect(answer.Field("status")).To(Equal("timeout"))
		Expect(answer.Field("cleanup_success")).To(BeTrue())
	})

	It("that names a file outside /work has it left out", func() {
		fake.play(`end(); send("F", b'{"name": "../a", "size": 1}'); send("B", b"x"); send("D", b"{}")`)
		answer := execute(worker, "print(1)")
		Expect(answer.Field("files")).To(BeEmpty())
		Expect(answer.Field("files_omitted")).To(HaveLen(1))
	})
})
