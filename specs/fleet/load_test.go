package fleet_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// load makes live calls, single runs and batches at once, and checks each answer.
type load struct {
	answered atomic.Int64
	stopping atomic.Bool
	callers  sync.WaitGroup

	mu       sync.Mutex
	failures []string
}

func startLoad(via harness.Client) *load {
	l := &load{}
	for _, path := range []string{"/v1/execute", "/v1/batch"} {
		l.callers.Go(func() {
			for n := 0; !l.stopping.Load(); n++ {
				if failure := call(via, path, fmt.Sprint(path, n)); failure != "" {
					l.mu.Lock()
					l.failures = append(l.failures, failure)
					l.mu.Unlock()
					time.Sleep(100 * time.Millisecond)
				} else {
					l.answered.Add(1)
				}
			}
		})
	}
	DeferCleanup(func() { l.stop() })
	return l
}

// call returns the error's code, another complaint, or "" for the right answer.
func call(via harness.Client, path, word string) string {
	var body any = object{"code": "import time; time.sleep(0.5); print(input(), end='')", "stdin": word}
	if path == "/v1/batch" {
		body = object{"runs": []any{body}}
	}
	response, err := via.Try(http.MethodPost, path, body)
	if err != nil {
		return err.Error()
	}
	var answer struct {
		api.BatchResult
		Results []api.BatchResult `json:"results"`
	}
	if err := json.Unmarshal([]byte(response.Body), &answer); err != nil {
		return err.Error()
	}
	result := answer.BatchResult
	if len(answer.Results) == 1 {
		result = answer.Results[0]
	}
	switch {
	case result.Error != nil:
		return string(result.Error.Code)
	case result.Result == nil || result.Stdout != word:
		return fmt.Sprintf("%s was answered with %s", word, response.Body)
	}
	return ""
}

// goesOn waits for more right answers.
func (l *load) goesOn() {
	GinkgoHelper()
	Eventually(l.answered.Load).Should(BeNumerically(">=", l.answered.Load()+2))
}

// stop returns the failures.
func (l *load) stop() []string {
	l.stopping.Store(true)
	l.callers.Wait()
	return l.failures
}
