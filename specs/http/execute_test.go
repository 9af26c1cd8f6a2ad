package http_test

import (
	"encoding/base64"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("POST /v1/execute", func() {
	It("runs a program through gateway and worker, and confirms that its container is gone", func() {
		answer := gateway.Post("/v1/execute", object{"code": "import math; print(math.factorial(5))"})
		var result object
		answer.Decode(&result)
		Expect(result).To(And(
			HaveKeyWithValue("status", "ok"), HaveKeyWithValue("stdout", "120\n"), HaveKeyWithValue("exit_code", 0.0),
			HaveKeyWithValue("signal", BeNil()), HaveKeyWithValue("timed_out", false), HaveKeyWithValue("cleanup_success", true),
			HaveKeyWithValue("files", BeEmpty()), HaveKeyWithValue("image", HavePrefix("sha256:")), HaveKeyWithValue("container", HavePrefix("brz-")),
			HaveKeyWithValue("duration_ms", BeNumerically(">", 0)), HaveKeyWithValue("peak_memory_bytes", BeNumerically(">", 1<<20)),
		))
		Expect(worker.Containers()).NotTo(ContainElement(result["container"]))
	})

	It("gives null for cleanup_success if the caller did not wait for the cleanup", func() {
		answer := gateway.Post("/v1/execute", object{"code": "pass", "wait_for_cleanup": false})
		Expect(answer.Field("cleanup_success")).To(BeNil())
		Eventually(worker.Containers).ShouldNot(ContainElement(answer.Field("container")))
	})

	It("carries input in and files out, text and binary", func() {
		answer := quick.Post("/v1/execute", object{
			"code": `import os, sys
print(sys.stdin.buffer.read(), sys.argv[1:], os.environ["WHO"], open("in/表.txt").read(), open("b", "rb").read())
open("out.csv", "w").write("a,é\n")
open("raw", "wb").write(b"\xff\x00")`,
			"stdin_base64": "/wA=", "args": []string{"a b", ""}, "env": object{"WHO": "me"},
			"files": []object{{"name": "in/表.txt", "content": "text"}, {"name": "b", "content": "AP8\r\n", "encoding": "base64"}},
		})
		Expect(answer.Field("stdout")).To(Equal(`b'\xff\x00' ['a b', ''] me text b'\x00\xff'` + "\n"))
		Expect(answer.Field("files")).To(Equal([]any{
			object{"name": "out.csv", "content": "a,é\n", "encoding": "utf8", "size": 5.0, "media_type": "text/csv"},
			object{"name": "raw", "content": "/wA=", "encoding": "base64", "size": 2.0, "media_type": "application/octet-stream"},
		}))

		again := quick.Post("/v1/execute", object{"code": `print(open("raw", "rb").read())`, "files": answer.Field("files")})
		Expect(again.Field("stdout")).To(Equal(`b'\xff\x00'` + "\n"))
	})

	It("gives output that is not UTF-8 both as readable text and as exact base64", func() {
		answer := quick.Post("/v1/execute", object{"code": `import os; os.write(1, b"a\xff\xfeb")`})
		Expect(answer.Field("stdout")).To(Equal("a\uFFFD\uFFFDb"))
		Expect(answer.Field("stdout_base64")).To(Equal(base64.StdEncoding.EncodeToString([]byte("a\xff\xfeb"))))
	})

	DescribeTable("answers 200 for a program that", func(request object, status string, exitCode any) {
		answer := quick.Post("/v1/execute", request)
		Expect(answer.Status).To(Equal(http.StatusOK))
		Expect([]any{answer.Field("status"), answer.Field("exit_code")}).To(Equal([]any{status, exitCode}))
	},
		Entry("exits with 3", object{"code": "raise SystemExit(3)"}, "error", 3.0),
		Entry("exceeds its time limit", object{"code": "while True: pass", "timeout_ms": 100}, "timeout", nil),
		Entry("dies of a signal", object{"code": "import os; os.kill(os.getpid(), 11)"}, "killed", nil),
		Entry("comes as main.py", object{"files": []object{{"name": "main.py", "content": "pass"}}}, "ok", 0.0),
	)

	It("takes the largest files and the largest stdin that the profile allows in one request", func() {
		zeros := func(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }
		answer := quick.Post("/v1/execute", `{"code": "import os, sys; print(os.path.getsize('a'), len(sys.stdin.read()))", "stdin_base64": "`+
			zeros(8<<20)+`", "files": [{"name": "a", "encoding": "base64", "content": "`+zeros(16<<20)+`"}]}`)
		Expect(answer.Field("stdout")).To(Equal("16777216 8388608\n"))
	})

	It("stops the run of a caller that vanishes", func() {
		const body = `{"code": "import time; time.sleep(1000)", "profile": "judge"}`
		Eventually(running(worker)).Should(BeZero())
		conn := rawPost(gateway.Client, "/v1/execute", len(body), body, "X-Request-Id: vanishes")
		Eventually(running(worker)).Should(Equal(1.0))
		Expect(conn.Close()).To(Succeed())
		for _, server := range []*harness.Server{gateway, worker} {
			Eventually(func() []object { return jsonLines(server.Logs(), "request_id", "vanishes") }).Should(ConsistOf(HaveKeyWithValue("status", 499.0)))
		}
		Eventually(running(worker)).Should(BeZero())
	})
})

var _ = Describe("A server", func() {
	It("describes its profiles, limits, Docker command and model", func() {
		info := gateway.Get("/v1/info")
		Expect(info.Field("model")).To(Equal(harness.ModelName))
		Expect(info.Field("profiles")).To(HaveLen(2))
		Expect(info.Field("profiles.0.limits")).To(And(HaveKeyWithValue("memory_bytes", 128.0*(1<<20)), HaveKeyWithValue("timeout_ms", 10000.0)))
		var described struct{ Profiles []struct{ Command []string } }
		info.Decode(&described)
		Expect(strings.Join(described.Profiles[0].Command, " ")).To(HavePrefix("docker run --network none --read-only --cap-drop ALL"))
	})

	It("answers an unknown route and a wrong method in the shape of its other errors", func() {
		for _, server := range []*harness.Server{gateway, worker} {
			Expect(server.Get("/v1/nothing")).To(refuse(404, "not_found"))
			wrong := server.Get("/v1/execute")
			Expect(wrong).To(refuse(405, "method_not_allowed", "POST"))
			Expect(wrong.Header.Get("Allow")).To(ContainSubstring("POST"))
			Expect(wrong.Header.Get("X-Request-Id")).NotTo(BeEmpty())
		}
	})

	It("names the missing setting when it is not set up for jobs or tasks", func() {
		Expect(gateway.Post("/v1/jobs", object{})).To(refuse(501, "not_configured", "BRZ_NATS_URL"))
		Expect(checked(harness.Gateway(worker.URL)).Post("/v1/ask", object{"prompt": "5!"})).To(refuse(501, "not_configured", "BRZ_INFERENCE_URL"))
	})
})
