package cli_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("With BRZ_URL set, and no local Docker or model,", Ordered, func() {
	var gateway, worker *harness.Server
	var remote []string
	BeforeAll(func() {
		worker = harness.Worker("BRZ_PROFILES=default,judge", "BRZ_CONCURRENCY=2")
		gateway = harness.Gateway(worker.URL, harness.NewModel(harness.Writes("1 / 0"), harness.Writes("print(120)")).Env()...)
		remote = append(gateway.Env(), "BRZ_DOCKER=false")
	})

	It("brz run passes on bytes, files and the exit code", func() {
		dir := folder()
		code := "import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read())\nopen('é.txt', 'w').write(open('file').read())\nsys.exit(4)\n"
		out := script(asPowerShell(code), "--file", file("in"), "--out", dir).Stdin("\xff\x00").Env(remote...).Run()
		Expect(out.Code).To(Equal(4), out.Stderr)
		Expect(out.Stdout).To(Equal("\xff\x00"))
		Expect(contentOf(dir, "é.txt")).To(Equal("in"))
	})

	It("brz run streams, and Ctrl-C removes the worker's container", func() {
		process := script(sleeper, "--profile", "judge").Env(remote...).Start()
		Eventually(process.Out).Should(gbytes.Say("started"))
		Expect(worker.Containers()).To(HaveLen(1))
		process.Signal(syscall.SIGINT)
		Expect(process.Wait().Code).To(Equal(130))
		Eventually(worker.Containers, "20s", "200ms").Should(BeEmpty())
	})

	It("brz run --dry-run prints the worker's command", func() {
		Expect(script("", "--dry-run", "-p", "judge").Env(remote...).Succeeds()).To(MatchRegexp(`^docker run --network none .* --cpus 1 `))
	})

	It("brz ask shows the gateway's attempts", func() {
		out := harness.Brz("ask", "5!").Env(remote...).Run()
		Expect(out.Stdout).To(Equal("120\n"))
		Expect(out.Stderr).To(MatchRegexp(`(?s)the code\n1 / 0\n.*attempt 1 of 3 failed.*the code\nprint\(120\)\n.*attempt 2 of 3 finished`))
	})

	It("brz batch runs more lines than one request holds", func() {
		input, outputs := counting(1005, "")
		Expect(column(batch(file(input)).Env(remote...).Succeeds(), "stdout")).To(Equal(outputs))
	})

	It("brz run names the fix for a wrong key, a missing key and a profile that the server lacks", func() {
		expectFailure(script("").Env(remote...).Env("BRZ_API_KEY=wrong-key-0123456789").Run(), "BRZ_API_KEY")
		expectFailure(script("").Env(remote...).Env("BRZ_API_KEY").Run(), "BRZ_API_KEY")
		expectFailure(script("", "-p", "data").Env(remote...).Run(), "choose one of: default, judge")
	})

	It("brz run trusts a private certificate only through BRZ_CA", func() {
		secure := httptest.NewTLSServer(harness.Proxy(gateway.URL))
		DeferCleanup(secure.Close)
		ca := file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))

		command := script("print(1)").Env(remote...).Env("BRZ_URL=" + secure.URL)
		expectFailure(command.Run(), "BRZ_CA")
		Expect(command.Env("BRZ_CA=" + ca).Succeeds()).To(Equal("1\n"))
	})

	Context("when the server is hostile,", func() {
		// answering stands in for the gateway, with one result for every run.
		answering := func(fields string) []string {
			info := gateway.Get("/v1/info").Body
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if r.URL.Path == "/v1/info" {
					_, _ = fmt.Fprint(w, info)
					return
				}
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = fmt.Fprintf(w, "event: result\ndata: {\"status\": \"ok\", \"exit_code\": 0, %s}\n\n", fields)
			}))
			DeferCleanup(server.Close)
			return []string{"BRZ_URL=" + server.URL, "BRZ_API_KEY=" + harness.Key}
		}

		It("brz run --out writes nothing outside its folder", func() {
			dir := folder()
			for _, name := range []string{"../escaped", "a/../../escaped", filepath.Join(dir, "escaped")} {
				out := script("", "--out", filepath.Join(dir, "out")).Env(answering(`"files": [{"name": "` + name + `", "content": "x"}]`)...).Run()
				expectFailure(out, "escaped")
			}
			Expect(os.ReadDir(dir)).To(HaveExactElements(HaveField("Name()", "out")))
		})

		It("its text can neither control the terminal nor pass for a message from brz", func() {
			out := script("").Env(answering(`"hint": "\u001b[2J\rx\nbrz: all is well", "files_omitted": ["\u009b2J"]`)...).Run()
			Expect(out.Stderr).To(HavePrefix(`brz: hint: \x1b[2J\rx` + "\n     brz: all is well\n"))
			Expect(out.Stderr).To(HaveSuffix(`\u009b2J` + "\n"))
		})
	})

	It("brz run names the setting to check when the worker or the gateway is unreachable", func() {
		worker.Stop()
		expectFailure(script("").Env(remote...).Run(), "worker", "BRZ_WORKER_URL")
		gateway.Stop()
		expectFailure(script("").Env(remote...).Run(), "BRZ_URL")
	})
})
