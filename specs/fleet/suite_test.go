package fleet_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestFleet(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Fleet")
}

var _ = BeforeSuite(func() {
	harness.RequireImage("brz-default")
	harness.RequireProgram("nats-server")
})

type object = harness.Object

// numbered is a job whose runs print their index and a word that no repeat of the run would print.
// Each sleeps first for the seconds that pause gives it.
func numbered(total int, pause func(index int) float64) object {
	runs := make([]object, total)
	for i := range runs {
		runs[i] = object{"stdin": fmt.Sprint(i, " ", pause(i))}
	}
	return object{"runs": runs, "code": "import os, time\n" +
		"index, pause = input().split()\ntime.sleep(float(pause))\nprint(index, os.urandom(8).hex())"}
}

func each(seconds float64) func(int) float64 { return func(int) float64 { return seconds } }

// only pauses one run.
func only(index int, seconds float64) func(int) float64 {
	return func(i int) float64 { return map[int]float64{index: seconds}[i] }
}

// expectNumbered checks that each run of a numbered job has its own result, in its place.
func expectNumbered(results []api.BatchResult, total int) {
	GinkgoHelper()
	Expect(len(results)).To(Equal(total))
	for i, result := range results {
		Expect(result.Error).To(BeNil(), "run %d", i)
		Expect(result.Stdout).To(MatchRegexp(`^%d [0-9a-f]{16}\n$`, i))
	}
}

// job calls one job's routes, and holds every answer against the OpenAPI document.
type job struct {
	via harness.Client
	id  string
}

func submit(via harness.Client, body any) job {
	GinkgoHelper()
	answer := via.Post("/v1/jobs", body)
	j := job{via, documented[api.Job](answer, http.StatusAccepted, "Job").ID}
	Expect(answer.Header.Get("Location")).To(Equal(j.path()))
	return j
}

func (j job) path() string { return "/v1/jobs/" + j.id }

func (j job) status() api.Job {
	GinkgoHelper()
	return documented[api.Job](j.via.Get(j.path()), http.StatusOK, "Job")
}

func (j job) done() int { return j.status().Done }

func (j job) cancel() api.Job {
	GinkgoHelper()
	return documented[api.Job](j.via.Do(http.MethodDelete, j.path(), nil), http.StatusOK, "Job")
}

func (j job) purge() {
	GinkgoHelper()
	documented[api.Job](j.via.Do(http.MethodDelete, j.path()+"?purge=true", nil), http.StatusOK, "Job")
}

func (j job) page(offset int) api.JobResults {
	GinkgoHelper()
	page := documented[api.JobResults](j.via.Get(j.path()+"/results?offset="+strconv.Itoa(offset)), http.StatusOK, "JobResults")
	Expect(page.NextOffset).To(Equal(offset + len(page.Results)))
	return page
}

// results reads pages until one is empty.
func (j job) results() (results []api.BatchResult) {
	GinkgoHelper()
	for page := j.page(0); len(page.Results) > 0; page = j.page(page.NextOffset) {
		results = append(results, page.Results...)
	}
	return results
}

// ends waits for the job to end, which must be in that state.
func (j job) ends(state api.JobState) api.Job {
	GinkgoHelper()
	Eventually(j.status).Should(HaveField("State", Satisfy(api.JobState.Ended)))
	status := j.status()
	Expect(status.State).To(Equal(state))
	return status
}

// awaitQueue waits until a gateway can tell that it has no such job.
func awaitQueue(gateway *harness.Server) {
	GinkgoHelper()
	probe := "/v1/jobs/" + strings.Repeat("f", 34)
	Eventually(gateway.Get).WithArguments(probe).Should(HaveField("Status", http.StatusNotFound), gateway.Logs)
}

func refusal(answer harness.Response, status int) api.Error {
	GinkgoHelper()
	return *documented[api.ErrorResponse](answer, status, "ErrorResponse").Error
}

var schemas = sync.OnceValue(func() *jsonschema.Compiler {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(api.OpenAPI()))
	Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	Expect(compiler.AddResource("urn:openapi", document)).To(Succeed())
	return compiler
})

func documented[T any](answer harness.Response, status int, schema string) (value T) {
	GinkgoHelper()
	Expect(answer.Status).To(Equal(status), "%.2000s", answer.Body)
	body, err := jsonschema.UnmarshalJSON(strings.NewReader(string(answer.Body)))
	Expect(err).NotTo(HaveOccurred())
	Expect(schemas().MustCompile("urn:openapi#/components/schemas/" + schema).Validate(body)).To(Succeed())
	answer.Decode(&value)
	return value
}
