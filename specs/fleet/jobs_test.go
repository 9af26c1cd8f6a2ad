package fleet_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A job", Ordered, func() {
	var (
		nats   queue
		server *harness.Server
	)
	BeforeAll(func() {
		nats = startQueue("")
		server = nats.serve("BRZ_CONCURRENCY=3")
	})

	It("gives each run the result that a batch would, and confirms that its containers are gone", func() {
		j := submit(server.Client, object{
			"code":  "print(open('n.txt').read() * int(input()))",
			"files": []object{{"name": "n.txt", "content": "é"}},
			"runs": []object{
				{"stdin": "2", "expected_stdout": "éé"},
				{"stdin": "3", "expected_stdout": "éé"},
				{"stdin_base64": "!"},
				{"stdin": "1", "files": []object{{"name": "../n.txt", "content": ""}}},
				{"code": "import sys; sys.stdout.buffer.write(b'\\xff'); sys.exit(3)"},
			},
		})
		status := j.ends(api.JobDone)
		Expect(server.Containers()).To(BeEmpty())
		Expect(status).To(And(HaveField("Done", 5), HaveField("Total", 5), HaveField("CleanupSuccess", HaveValue(BeTrue()))))
		Expect(j.results()).To(HaveExactElements(
			And(HaveField("Stdout", "éé\n"), HaveField("Passed", HaveValue(BeTrue()))),
			And(HaveField("Stdout", "ééé\n"), HaveField("Passed", HaveValue(BeFalse()))),
			HaveField("Error.Field", "stdin_base64"),
			HaveField("Error.Field", "files"),
			And(HaveField("StdoutBase64", "/w=="), HaveField("ExitCode", HaveValue(Equal(3)))),
		))
		Expect(j.page(3).Results).To(Equal(j.results()[3:]))
		Expect(j.page(5).Results).To(BeEmpty())
		Expect(j.page(1 << 40).Results).To(BeEmpty())
		Expect(j.cancel()).To(Equal(status))
	})

	It("is seen by no other key", func() {
		j := submit(server.Client, numbered(1, each(0)))
		other := server.As(harness.OtherKey)
		unknown := refusal(other.Get("/v1/jobs/"+strings.Repeat("f", 34)), http.StatusNotFound)
		Expect(refusal(other.Get(j.path()), http.StatusNotFound)).To(Equal(unknown))
		refusal(other.Get(j.path()+"/results"), http.StatusNotFound)
		refusal(other.Do(http.MethodDelete, j.path()+"?purge=true", nil), http.StatusNotFound)
		refusal(server.As("").Get(j.path()), http.StatusUnauthorized)
		for _, id := range []string{"*", "%3E", j.id + ".chunk.0", j.id + "%20x", "..", "a%2Fb"} {
			refusal(server.Get("/v1/jobs/"+id), http.StatusNotFound)
		}
		j.ends(api.JobDone)
	})

	It("lists no result past an unfinished run, and lists them all once cancelling has stopped that run", func() {
		j := submit(server.Client, numbered(230, only(99, 600)))
		Eventually(j.done).Should(Equal(229))
		expectNumbered(j.results(), 99)
		Expect(j.page(100).Results).To(BeEmpty())
		Expect(server.Containers()).NotTo(BeEmpty())

		Expect(j.cancel()).To(And(HaveField("State", api.JobCancelled), HaveField("Done", 229)))
		Eventually(server.Containers).Should(BeEmpty())
		results := j.results()
		Expect(len(results)).To(Equal(230))
		Expect(results[99].Error.Code).To(Equal(api.CodeCancelled))
		Expect(results[229].Stdout).To(HavePrefix("229 "))
		Eventually(nats.inspect().tickets).Should(BeZero())
	})

	It("takes 10,000 runs, stores their shared file once, and leaves room for live calls and other keys", func() {
		store := nats.inspect()
		before := store.state(dataStream)
		request := numbered(api.MaxJobRuns, each(600))
		request["files"] = []object{{"name": "big.txt", "content": strings.Repeat("x", 2<<20)}}
		j := submit(server.Client, request)
		Expect(store.tickets()).To(BeEquivalentTo(100))
		Expect(store.state(dataStream).Bytes - before.Bytes).To(BeNumerically("~", 2<<20, 1<<20))
		Eventually(server.Containers).Should(HaveLen(3))
		Expect(server.Post("/v1/execute", object{"code": "print(6 * 7)"}).Field("stdout")).To(Equal("42\n"))
		Expect(j.cancel()).To(And(HaveField("State", api.JobCancelled), HaveField("Done", 0)))
		Expect(j.results()).To(BeEmpty())
		Eventually(server.Containers).Should(BeEmpty())

		By("running another key's job before a long one that came first")
		long := submit(server.Client, numbered(api.MaxJobRuns, each(1)))
		Eventually(long.status).Should(HaveField("State", api.JobRunning))
		submit(server.As(harness.OtherKey), numbered(2, each(0))).ends(api.JobDone)
		Expect(long.done()).To(BeNumerically("<", 100))

		By("leaving nothing when it is purged")
		j.purge()
		long.purge()
		refusal(server.Get(j.path()), http.StatusNotFound)
		Eventually(server.Containers).Should(BeEmpty())
		Eventually(store.tickets).Should(BeZero())
		Expect(store.state(dataStream).Bytes - before.Bytes).To(BeNumerically("<", 16<<10))
	})

	It("carries input and results above NATS's message limit, in pages of bounded size", func() {
		content := make([]byte, 1500<<10)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		encoded := base64.StdEncoding.EncodeToString(content)
		j := submit(server.Client, object{
			"code": "import sys; open('out.bin', 'wb').write(sys.stdin.buffer.read())",
			"runs": []object{{"stdin_base64": encoded}, {"stdin_base64": encoded}},
		})
		j.ends(api.JobDone)
		for offset := range 2 {
			results := j.page(offset).Results
			Expect(len(results)).To(Equal(1))
			Expect(results[0].Files[0].Content == encoded).To(BeTrue())
		}
	})

	It("has at most 1,000 results in a page", func() {
		runs := make([]object, 1050)
		for i := range runs {
			runs[i] = object{"timeout_ms": 0}
		}
		j := submit(server.Client, object{"code": "pass", "runs": runs})
		j.ends(api.JobDone)
		Expect(j.page(20).NextOffset).To(Equal(1020))
		Expect(j.page(1020).NextOffset).To(Equal(1050))
	})

	DescribeTable("is not stored, and the error names the field, if it is sent", func(body any, status int, field string) {
		store := nats.inspect()
		before := store.state(jobStream).LastSeq
		Expect(refusal(server.Post("/v1/jobs", body), status).Field).To(Equal(field))
		Expect(store.state(jobStream).LastSeq).To(Equal(before))
	},
		Entry("with no runs", object{"code": "pass"}, 400, "runs"),
		Entry("with 10,001 runs", numbered(api.MaxJobRuns+1, each(0)), 413, "runs"),
		Entry("with an unknown field", `{"runs": [{"cdoe": "pass"}]}`, 400, "runs[0].cdoe"),
		Entry("with a profile that is not on offer", `{"runs": [{"code": "pass"}], "profile": "jugde"}`, 400, "profile"),
		Entry("with tools", `{"runs": [{"code": "f()", "tools": [{"name": "f"}]}]}`, 400, "runs[0].tools"),
		Entry("with stream_results", `{"runs": [{"code": "pass"}], "stream_results": true}`, 400, "stream_results"),
	)

	It("answers a bad query parameter with an error that names it", func() {
		j := submit(server.Client, "\uFEFF{\"runs\": [{\"timeout_ms\": 0}]}\r\n")
		for _, offset := range []string{"-1", "one", "1.5", "1&offset=2", "%zz"} {
			Expect(refusal(server.Get(j.path()+"/results?offset="+offset), 400).Field).To(Equal("offset"))
		}
		Expect(refusal(server.Do(http.MethodDelete, j.path()+"?purge=maybe", nil), 400).Field).To(Equal("purge"))
		j.ends(api.JobDone)
	})

	It("is submitted, followed, cancelled and purged with the Go client", func(ctx context.Context) {
		remote, err := client.New(client.Config{URL: server.URL, Key: server.Key})
		Expect(err).NotTo(HaveOccurred())
		request := api.BatchRequest{Code: "import time; n = int(input()); time.sleep(n); print(n)"}
		for _, stdin := range []string{"0", "1", "600"} {
			request.Runs = append(request.Runs, api.BatchRun{Program: api.Program{Input: api.Input{Stdin: stdin}}})
		}
		accepted, err := remote.SubmitJob(ctx, request)
		Expect(accepted, err).To(And(HaveField("State", api.JobQueued), HaveField("Total", 3)))

		var printed []string
		for result, err := range remote.FollowJob(ctx, accepted.ID, 0) {
			Expect(err).NotTo(HaveOccurred())
			if printed = append(printed, result.Stdout); len(printed) == 2 {
				Expect(remote.Job(ctx, accepted.ID)).To(HaveField("State", api.JobRunning))
				Expect(remote.CancelJob(ctx, accepted.ID)).To(HaveField("State", api.JobCancelled))
			}
		}
		Expect(printed).To(Equal([]string{"0\n", "1\n"}))
		Expect(remote.JobResults(ctx, accepted.ID, 1)).To(HaveField("Results", HaveLen(1)))

		Expect(remote.PurgeJob(ctx, accepted.ID)).To(Succeed())
		_, err = remote.Job(ctx, accepted.ID)
		Expect(err).To(HaveField("Code", api.CodeNotFound))
		_, err = remote.SubmitJob(ctx, api.BatchRequest{})
		Expect(errors.Unwrap(err)).To(BeAssignableToTypeOf(&sandbox.InputError{}))
	}, SpecTimeout(harness.Patience))
})

var _ = It("A job's chunks share their containers on a worker, and only the last claims their cleanup", func() {
	audit, worker := filepath.Join(GinkgoT().TempDir(), "audit"), harness.Worker(patientProfile(), "BRZ_CONCURRENCY=2")
	gateway := startQueue("").gateway(worker.URL, "BRZ_AUDIT_FILE="+audit)
	cleanups := func() (claims []*bool) {
		text, _ := os.ReadFile(audit)
		for line := range strings.Lines(string(text)) {
			var entry struct {
				Cleanup *bool `json:"cleanup_success"`
			}
			if strings.Contains(line, `"batch_end"`) && json.Unmarshal([]byte(line), &entry) == nil {
				claims = append(claims, entry.Cleanup)
			}
		}
		return claims
	}
	held := submit(gateway.Client, numbered(301, only(0, 600)))
	Eventually(cleanups).Should(HaveExactElements(BeNil(), BeNil(), BeNil()))
	Expect(worker.Containers()).To(HaveLen(2))
	held.cancel()
	Eventually(worker.Containers).Should(BeEmpty())

	Expect(submit(gateway.Client, numbered(201, each(0))).ends(api.JobDone)).To(HaveField("CleanupSuccess", HaveValue(BeTrue())))
	Expect(worker.Containers()).To(BeEmpty())
	Expect(cleanups()).To(ContainElement(HaveValue(BeTrue())))
})
