//go:build soak

package soak_test

import (
	"context"
	"fmt"
	"go/version"
	"io"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// load is one kind of request, and how many callers repeat it.
type load struct {
	callers int
	request
}

func tinyHeaders() http.Header {
	header, count := http.Header{}, 4000
	if version.Compare(runtime.Version(), "go1.27") >= 0 { // whose servers refuse more than 500
		count = 490
	}
	for i := range count {
		header[fmt.Sprintf("%x", i)] = []string{""}
	}
	return header
}

// worstLoads has the costliest request within the limits for each thing that a gateway holds.
func worstLoads() map[string]load {
	const wide = `"profile": "wide", `
	files, stdin := `"files": `+filesOf(64*mib, "base64"), `"stdin": "`+strings.Repeat("a", 8*mib)+`", `
	tiny := `{"args": [""` + strings.Repeat(`,""`, 9000) + `]}`
	flood := `"profile": "judge", "code": "import os; os.write(1, bytes([1, 255]) * (2 << 20)); ` + writes(16) + `"`
	return map[string]load{
		"largest bodies":    {3, request{"/v1/execute", `{` + wide + stdin + `"max_wait_ms": 60000, "code": "pass", ` + files + `}`, nil}},
		"largest batches":   {2, request{"/v1/batch", `{` + wide + `"max_wait_ms": 60000, "code": "pass", "runs": [{}, {}], ` + files + `}`, nil}},
		"largest jobs":      {1, request{"/v1/jobs", `{` + wide + `"code": "` + writes(64) + `", "runs": [{}], ` + files + `}`, nil}},
		"largest tasks":     {2, request{"/v1/ask", `{` + wide + stdin + `"max_wait_ms": 60000, "prompt": "write", "max_attempts": 2, ` + files + `}`, nil}},
		"largest MCP calls": {2, toolCall(`{"code": "pass", "files": ` + filesOf(16*mib, "base64") + `}`)},
		"UTF-16":            {1, request{"/v1/execute", strings.Join(strings.Split(`{"code": "pass", "files": `+filesOf(15*mib, "utf8")+`}`, ""), "\x00") + "\x00", nil}},
		"tiny values":       {6, request{"/v1/batch", `{"code": "pass", "runs": [` + strings.Repeat(tiny+",", 50) + tiny + `]}`, nil}},
		"largest answers":   {6, request{"/v1/execute", `{` + wide + `"max_wait_ms": 60000, "code": "` + writes(64) + `"}`, events}},
		"largest output":    {4, request{"/v1/batch", `{"max_wait_ms": 60000, "runs": [{}, {}], ` + flood + `}`, nil}},
		"ten attempts":      {3, request{"/v1/ask", `{` + wide + `"max_wait_ms": 60000, "prompt": "write", "max_attempts": 10}`, nil}},
		"twenty steps":      {1, request{"/v1/ask", `{` + wide + `"max_wait_ms": 60000, "prompt": "write", "max_steps": 20}`, nil}},
		"tiny headers":      {100, request{"/v1/execute", `{"max_wait_ms": 60000, "code": "pass"}`, tinyHeaders()}},
		"small bodies":      {700, request{"/v1/execute", `{"max_wait_ms": 60000, "code": "pass", "stdin": "` + strings.Repeat("a", 63<<10) + `"}`, nil}},
	}
}

// stall opens a connection with no key, and never ends its headers.
func stall(ctx context.Context, address string) {
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\n")
	_ = tinyHeaders().Write(conn)
	_, _ = io.Copy(io.Discard, conn)
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

var _ = It("A gateway with default settings stays under 1 GiB when many keys send the costliest requests of every kind", Label("memory"), func(spec SpecContext) {
	// The files and the error differ each time, or else a step would return no file and soon be the last.
	model := harness.NewModel(harness.Writes(writes(64) + "\nimport os\nfor name in 'ab': open(name, 'r+b').write(os.urandom(8))\nraise ValueError(os.urandom(8))"))
	gateway := cappedGateway(largeWorker().URL, append(model.Env(), startQueue())...)
	loads := worstLoads()
	ctx, cancel := context.WithCancel(spec)
	defer cancel()
	var (
		mu       sync.Mutex
		statuses = map[string]map[int]int{} // 0 stands for no answer
		callers  sync.WaitGroup
	)
	for name := range loads {
		statuses[name] = map[int]int{}
	}
	// A load that is only refused shows nothing. So after the time that all run together, each goes on until it is served.
	together := time.Now().Add(min(*length, 3*time.Minute))
	unserved := func() (names []string) {
		mu.Lock()
		defer mu.Unlock()
		for name, counts := range statuses {
			if counts[http.StatusOK]+counts[http.StatusAccepted] == 0 {
				names = append(names, name)
			}
		}
		return names
	}
	for kind, name := range slices.Sorted(maps.Keys(loads)) {
		counts := statuses[name]
		for i := range loads[name].callers {
			key := keyOf((kind + i) % (keyCount / 2))
			if loads[name].callers >= 100 { // so that a large run does not wait behind all of its key's small ones
				key = keyOf(keyCount/2 + i%(keyCount/2))
			}
			callers.Go(func() {
				for ; ctx.Err() == nil && (time.Now().Before(together) || slices.Contains(unserved(), name)); pause(ctx, 2*time.Second) {
					response, err := loads[name].send(ctx, gateway, key)
					status := 0
					if err == nil {
						status = response.StatusCode
						reading, hangUp := context.WithTimeout(ctx, 30*time.Second)
						context.AfterFunc(reading, func() { _ = response.Body.Close() })
						if status == http.StatusBadRequest {
							if words, _ := io.ReadAll(response.Body); strings.Contains(string(words), "too slowly") {
								status = 0 // this machine could not keep up with so many senders
							} else {
								fmt.Printf("%s: %.200s\n", name, words)
							}
						}
						_ = readSlowly(response.Body, io.Discard, nil)
						hangUp()
					}
					if mu.Lock(); err == nil || ctx.Err() == nil {
						counts[status]++
					}
					mu.Unlock()
				}
			})
		}
	}
	for range 300 {
		callers.Go(func() {
			for ; ctx.Err() == nil; pause(ctx, 10*time.Second) {
				stall(ctx, strings.TrimPrefix(gateway.URL, "http://"))
			}
		})
	}
	pause(ctx, time.Until(together))
	for end := time.Now().Add(5 * time.Minute); len(unserved()) > 0 && ctx.Err() == nil && time.Now().Before(end); {
		pause(ctx, time.Second)
	}
	cancel()
	callers.Wait()

	fmt.Println("\nAnswers by status:")
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		fmt.Printf("  %-18s %v\n", name, statuses[name])
	}
	fmt.Printf("A peak of %.0f MiB, with %.0f GiB allocated in all\n", peakMiB(gateway), gateway.Metric("go_memstats_alloc_bytes_total")/(1<<30))
	Expect(peakMiB(gateway)).To(BeNumerically("<", 1024))
	for name, counts := range statuses {
		Expect(counts).NotTo(Or(HaveKey(400), HaveKey(413), HaveKey(500)), "%s must be within the limits", name)
	}
	Expect(unserved()).To(BeEmpty())
	Eventually(func() int { return gateway.Post("/v1/execute", loads["largest bodies"].body).Status }).Should(Equal(200), "its room must come back")
})
