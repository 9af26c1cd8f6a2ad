package http_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("POST /v1/judge", func() {
	echoes := []object{{"stdin": "a", "expected_stdout": "a"}, {"stdin": "b", "expected_stdout": "b"}}
	verdicts := func(verdicts ...string) OmegaMatcher {
		var tests []any
		for _, verdict := range verdicts {
			tests = append(tests, HaveKeyWithValue("verdict", verdict))
		}
		return HaveKeyWithValue("tests", HaveExactElements(tests...))
	}

	It("judges each program, with an audit line and a count for each run that was made", func() {
		series := []string{`brz_runs_total{kind="judge",status="ok"}`, `brz_runs_total{kind="checker",status="error"}`, `brz_judge_verdicts_total{verdict="skipped"}`}
		counts := func() (counts []float64) {
			for _, name := range series {
				counts = append(counts, metric(gateway.Client, name), metric(worker.Client, name))
			}
			return counts
		}
		const checker, test = "assert open('output.txt').read() == open('input.txt').read() + '\\n'", "assert x"
		before := counts()
		answer := gateway.WithHeader("X-Request-Id", "judged").Post("/v1/judge", object{
			"programs": []string{"x = 1; print(input())", "print('b')"}, "tests": []object{{"stdin": "a"}, {"code": test, "stdin": "c"}}, "checker": checker,
		})
		Expect(answer.Field("results")).To(HaveExactElements(
			And(HaveKeyWithValue("passed", true), verdicts("passed", "passed"), Not(HaveKey("failure"))),
			And(HaveKeyWithValue("passed", false), verdicts("wrong_answer", "skipped"), HaveKeyWithValue("failure", HaveKeyWithValue("stdout", "b\n"))),
		))
		Expect(answer.Field("cleanup_success")).To(BeTrue())
		for i, added := range []float64{3, 3, 1, 1, 1, 1} {
			Expect(counts()[i]).To(Equal(before[i]+added), series[i/2])
		}

		hash := func(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }
		line := func(kind, code, run string) OmegaMatcher {
			return And(HaveKeyWithValue("kind", kind), HaveKeyWithValue("key", "spec"), HaveKeyWithValue("code_sha256", hash(code)),
				HaveKeyWithValue("container", answer.Field("results."+run+".container")), Not(HaveKey("code")))
		}
		Expect(jsonLines(readFile(auditFile), "request_id", "judged")).To(HaveExactElements(
			line("judge", "x = 1; print(input())", "0.tests.0"), line("checker", checker, "0.tests.0.checker_runs.0"),
			And(line("judge", "x = 1; print(input())", "0.tests.1"), HaveKeyWithValue("test", 1.0), HaveKeyWithValue("test_sha256", hash(test))),
			And(line("judge", "print('b')", "1.tests.0"), HaveKeyWithValue("verdict", "wrong_answer")), line("checker", checker, "1.tests.0.checker_runs.0"),
			And(HaveKeyWithValue("kind", "batch_end"), HaveKeyWithValue("cleanup_success", true)),
		))
	})

	It("is refused as a whole, with no audit line, for a request that cannot be judged", func() {
		programs, refused := []string{"pass"}, gateway.WithHeader("X-Request-Id", "not-judged")
		for words, request := range map[string]object{
			"programs: ":             {"tests": echoes},
			"tests: ":                {"programs": programs},
			"tests[0]: ":             {"programs": programs, "tests": []object{{"stdin": "a"}}},
			"tests[0].code: ":        {"programs": programs, "tests": []object{{"code": "pass", "expected_stdout": ""}}},
			"problems: ":             {"problems": []object{{"programs": programs, "tests": echoes}}, "timeout_ms": 5},
			"problems[0].programs: ": {"problems": []object{{"tests": echoes}}},
			"profile: ":              {"programs": programs, "tests": echoes, "profile": "big"},
			"timeout_ms: ":           {"programs": programs, "tests": echoes, "timeout_ms": 10001},
			"stream_results: ":       {"programs": programs, "tests": echoes, "stream_results": true},
		} {
			Expect(refused.Post("/v1/judge", request)).To(refuse(400, "invalid_request", words))
		}
		for _, size := range [][2]int{{1001, 1}, {1, 5001}, {1000, 101}} {
			request := object{"programs": slices.Repeat(programs, size[0]), "tests": slices.Repeat(echoes[:1], size[1])}
			Expect(refused.Post("/v1/judge", request)).To(refuse(413, "too_large"))
		}
		Expect(gateway.As("").Post("/v1/judge", object{})).To(refuse(401, "unauthorized"))
		Expect(jsonLines(readFile(auditFile), "request_id", "not-judged")).To(BeEmpty())
	})

	Describe("between a gateway and its worker", Ordered, ContinueOnFailure, func() {
		var between *link
		var front *harness.Server
		BeforeAll(func() {
			between = newLink(worker.URL)
			front = checked(harness.Gateway(between.URL))
		})
		const firstFailed = "event: judgement\ndata: {\"index\": 0, \"passed\": false, \"tests\": [{\"verdict\": \"timeout\"}, {\"verdict\": \"skipped\"}]}\n\n"
		request := object{"programs": []string{"'first'", "print(input())"}, "tests": echoes}

		It("sends a large test once for all programs, and after a lost try only the programs that are left", func() {
			large := strings.Repeat("x", 100<<10)
			between.inject(streams(firstFailed))
			answer := front.Post("/v1/judge", object{
				"programs": []string{"'first'", "print(input()[0])", "print('x')"},
				"tests":    []object{{"stdin": large, "expected_stdout": "x"}, {"stdin": "b", "expected_stdout": "b"}},
			})
			Expect(answer.Field("results")).To(HaveExactElements(verdicts("timeout", "skipped"), verdicts("passed", "passed"), verdicts("passed", "wrong_answer")))
			Expect(answer.Field("cleanup_success")).To(BeFalse(), "nobody saw the first try's containers go")
			Expect(between.requests()).To(HaveLen(2))
			for i, body := range between.requests() {
				Expect(body.Field("programs")).To(HaveLen(3 - i))
				Expect(strings.Count(string(body), large)).To(Equal(1))
			}
		})

		It("keeps the judgements so far when the worker stays away, and fails no program for that", func() {
			between.inject(streams(firstFailed), drops, drops)
			Expect(front.Post("/v1/judge", request).Field("results")).To(HaveExactElements(HaveKeyWithValue("passed", false),
				And(HaveKeyWithValue("passed", BeNil()), verdicts("not_judged", "not_judged"), HaveKeyWithValue("error", HaveKeyWithValue("code", "unavailable")))))
		})

		DescribeTable("answers 503 for a worker that", func(fault http.HandlerFunc, words string) {
			between.inject(fault, fault, fault)
			Expect(front.Post("/v1/judge", request)).To(refuse(503, "unavailable", words))
		},
			Entry("passes a program that failed a test", streams(strings.Replace(firstFailed, "false", "true", 1)), "does not agree"),
			Entry("makes up a verdict", streams(strings.Replace(firstFailed, "timeout", "ok", 1)), "not a verdict"),
			Entry("leaves out a test", streams(strings.Replace(firstFailed, `, {"verdict": "skipped"}`, "", 1)), "not asked for"),
			Entry("is of an earlier release", fails(404, "not_found"), "upgrade the worker"),
		)

		It("gets as many requests from the Go client as its programs need, and one after a busy answer", func() {
			direct := newLink(gateway.URL)
			const passed = "event: judgement\ndata: {\"passed\": true, \"tests\": [{\"verdict\": \"passed\"}]}\n\n"
			info := answers(200, string(gateway.Get("/v1/info").Body))
			direct.inject(info, streams(strings.Repeat(passed, 1000)+"event: result\ndata: {\"cleanup_success\": true}\n\n"), fails(429, "busy"))
			problem := sandbox.Problem{Programs: append(slices.Repeat([]string{""}, 1000), "print(1)"), Tests: []sandbox.Test{{ExpectedStdout: "1"}}}
			count := 0
			for judgement, err := range goClient(harness.Client{URL: direct.URL, Key: gateway.Key}).Judge(GinkgoT().Context(), sandbox.Judging{Problems: []sandbox.Problem{problem}}) {
				Expect(judgement.Passed, err).To(BeTrue())
				count++
			}
			Expect(count).To(Equal(1001))
			Expect(direct.requests()).To(HaveLen(4))
			Expect(direct.requests()[1].Field("programs")).To(HaveLen(1000))
			Expect(direct.requests()[3].Field("programs")).To(ConsistOf("print(1)"))
		})
	})
})
