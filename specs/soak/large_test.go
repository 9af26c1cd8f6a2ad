//go:build soak

package soak_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// largeWorker offers "wide": the limits of the profile data on the default image, whose containers start sooner.
// The key "spec" reuses containers, since it is the gateway that is measured.
func largeWorker() *harness.Server {
	GinkgoHelper()
	harness.RequireImage("brz-default")
	profiles := filepath.Join(GinkgoT().TempDir(), "profiles.toml")
	Expect(os.WriteFile(profiles, []byte("[wide]\nbase = 'data'\nimage = 'brz-default'\npreload = []\nmemory = '512MiB'\n"), 0o600)).To(Succeed())
	return harness.Worker("BRZ_PROFILE_FILE="+profiles, "BRZ_PROFILES=default,judge,wide", "BRZ_REUSE_KEYS=spec")
}

// startQueue returns the setting that names a new NATS server.
func startQueue() string {
	GinkgoHelper()
	address := harness.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	queue := harness.Program(harness.RequireProgram("nats-server"), "--jetstream", "--store_dir", GinkgoT().TempDir(), "--addr", host, "--port", port).Start()
	Eventually(queue.Logs).Should(ContainSubstring("Server is ready"))
	return "BRZ_NATS_URL=nats://" + address
}

// request is one that may be sent many times. With no body it is a GET.
type request struct {
	path, body string
	header     http.Header
}

var (
	events  = http.Header{"Accept": {"text/event-stream"}, "Brz-Whole-Exit": {"1"}}
	overMCP = http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
)

// send returns once the answer has begun.
func (r request) send(ctx context.Context, to *harness.Server, key string) (*http.Response, error) {
	method := http.MethodPost
	if r.body == "" {
		method = http.MethodGet
	}
	sent, err := http.NewRequestWithContext(ctx, method, to.URL+r.path, strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		sent.Header = r.header.Clone()
	}
	if sent.Close = true; len(r.body) > mib {
		sent.Header.Set("Expect", "100-continue") // or a refusal could cut the upload short
	}
	sent.Header.Set("Authorization", "Bearer "+key)
	return patient.RoundTrip(sent)
}

var patient = &http.Transport{ExpectContinueTimeout: time.Minute}

// readSlowly reads 64 KiB a second, and the rest at once when hurry is closed.
func readSlowly(from io.Reader, to io.Writer, hurry <-chan struct{}) error {
	for {
		select {
		case <-hurry:
			_, err := io.Copy(to, from)
			return err
		case <-time.After(time.Second / 4):
			if _, err := io.CopyN(to, from, 16<<10); err != nil {
				_, rest := io.Copy(to, from)
				return rest
			}
		}
	}
}

// slashes counts the base64 of the bytes 0xff, of which the programs' files are made.
type slashes struct {
	count int
	start []byte // for an error's words
	begun func()
}

func (s *slashes) Write(data []byte) (int, error) {
	s.start = append(s.start, data[:min(len(data), 500-len(s.start))]...)
	if s.count += bytes.Count(data, []byte("/")); s.count > 1000 {
		s.begun()
	}
	return len(data), nil
}

// writes is a program that leaves so many MiB, three of them in the file a.
func writes(size int) string {
	return fmt.Sprintf(`open('a', 'wb').write(bytes([255]) * (3 << 20)); open('b', 'wb').write(bytes([255]) * (%d << 20))`, size-3)
}

func toolCall(arguments string) request {
	return request{"/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_python", "arguments": ` + arguments + `}}`, overMCP}
}

// filesOf returns a request's files: one, of so many bytes.
func filesOf(size int, encoding string) string {
	content := strings.Repeat(`1234567,1234567,1234567,123456,\n`, size/32)
	if encoding == "base64" {
		content = base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{255}, size))
	}
	return `[{"name": "in", "encoding": "` + encoding + `", "content": "` + content + `"}]`
}

var _ = Describe("A gateway", Label("memory"), func() {
	code := `"code": "` + writes(15) + `"`
	always := func(r request) func(*harness.Server) request { return func(*harness.Server) request { return r } }

	DescribeTable("stays under 512 MiB, serves another key and loses nothing while 40 callers read 15 MiB of files at 64 KiB/s from",
		func(ctx SpecContext, answerMiB int, prepare func(*harness.Server) request) {
			model := harness.NewModel(harness.Writes(writes(15)))
			// A task's answer has its files twice, so forty would be refused for the default share of the disk.
			gateway := cappedGateway(largeWorker().URL, append(model.Env(), "BRZ_MODEL_CONCURRENCY=40", "BRZ_SPOOL_BUDGET=8GiB", startQueue())...)
			call, hurry := prepare(gateway), make(chan struct{})
			var readers errgroup.Group
			starting := make(chan struct{}, 4) // so that none is refused a slot
			if strings.Contains(call.path, "sessions") {
				starting = make(chan struct{}, 1)
			}
			for range 40 {
				starting <- struct{}{}
				readers.Go(func() error {
					got := &slashes{begun: sync.OnceFunc(func() { <-starting })}
					defer got.begun()
					response, err := call.send(ctx, gateway, harness.Key)
					if err != nil {
						return err
					}
					defer response.Body.Close()
					if err = readSlowly(response.Body, got, hurry); err == nil && got.count < answerMiB*mib*4/3 {
						err = fmt.Errorf("%s with %d bytes of base64: %s", response.Status, got.count, got.start)
					}
					return err
				})
			}
			for range cap(starting) {
				starting <- struct{}{}
			}
			other := gateway.As(harness.OtherKey).Post("/v1/execute", "{"+code+"}")
			close(hurry)
			Expect(readers.Wait()).To(Succeed())
			Expect(other.Field("files.1.size")).To(BeEquivalentTo(12 * mib))
			fmt.Printf("\n%s: a peak of %.0f MiB\n", CurrentSpecReport().LeafNodeText, peakMiB(gateway))
			Expect(peakMiB(gateway)).To(BeNumerically("<", 512))
		},
		Entry("runs", 15, always(request{"/v1/execute", "{" + code + "}", nil})),
		Entry("streams", 30, always(request{"/v1/execute", "{" + code + "}", events})),
		Entry("a session", 15, func(gateway *harness.Server) request {
			// Only new files come back, so each call gives them new names.
			fresh := `{"code": "import glob, os, uuid; [*map(os.remove, glob.glob('*.bin'))]; ` + writes(15) +
				`; [os.rename(name, f'{uuid.uuid4()}.bin') for name in 'ab'];"}`
			return request{fmt.Sprint("/v1/sessions/", gateway.Post("/v1/sessions", nil).Field("id"), "/execute"), fresh, nil}
		}),
		Entry("batches", 15, always(request{"/v1/batch", `{"runs": [{` + code + `}]}`, nil})),
		Entry("batches' streams", 30, always(request{"/v1/batch", `{"stream_results": true, "runs": [{}, {}], ` + code + `}`, events})),
		Entry("tasks", 30, always(request{"/v1/ask", `{"prompt": "write"}`, nil})),
		Entry("/run_code", 15, always(request{"/run_code", `{"language": "python", "fetch_files": ["a", "b"], ` + code + `}`, nil})),
		Entry("MCP", 12, func(gateway *harness.Server) request {
			agent := gateway.WithHeader("Accept", overMCP.Get("Accept")).WithHeader("Mcp-Protocol-Version", "2025-06-18")
			uri := agent.Post("/mcp", toolCall("{"+code+"}").body).Field("result.content.2.uri")
			return request{"/mcp", fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": %q}}`, uri), overMCP}
		}),
		Entry("a job's page", 15, func(gateway *harness.Server) request {
			job := fmt.Sprint("/v1/jobs/", gateway.Post("/v1/jobs", `{"runs": [{`+code+`}]}`).Field("id"))
			Eventually(func() any { return gateway.Get(job).Field("state") }).Should(Equal("done"))
			return request{path: job + "/results"}
		}),
	)

	DescribeTable("takes less than twice a request's size, and passes others on during its run, for a 60 MB file in", func(encoding string) {
		worker := largeWorker()
		gateway := cappedGateway(worker.URL)
		files := filesOf(60e6, encoding)
		upload := func(seconds int) string {
			return fmt.Sprintf(`{"profile": "wide", "code": "import os, time; print(os.stat('in').st_size); time.sleep(%d)", "files": %s}`, seconds, files)
		}
		Expect(gateway.Post("/v1/execute", `{"code": "pass"}`).Field("status")).To(Equal("ok"))
		before := peakMiB(gateway)
		long := gateway.Stream("/v1/execute", upload(115))
		long.Until("stdout")
		cost, size := peakMiB(gateway)-before, float64(len(files))/mib
		fmt.Printf("\n%s: a body of %.0f MiB took %.0f MiB\n", encoding, size, cost)
		Expect(cost).To(BeNumerically("<=", 2*size))

		Expect(gateway.Post("/v1/execute", upload(0)).Field("stdout")).To(Equal("60000000\n"))
		Expect(worker.Metric("brz_running")).To(BeEquivalentTo(1), "the first run must still be under way")
		long.Close()
	},
		Entry("base64", "base64"),
		Entry("text", "utf8"),
	)
})
