package batchfile_test

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/batchfile"
)

// echo stands in for the sandbox. It reads all that it is offered before it answers, which is the
// worst that a backend can do, prints each program's code, and fails the code "fault".
type echo struct {
	rounds int
	down   error
}

func (e *echo) Ready(context.Context) error { return e.down }

func (e *echo) Batch(_ context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	e.rounds++
	return func(yield func(sandbox.Outcome, error) bool) {
		for _, program := range slices.Collect(programs) {
			outcome := sandbox.Outcome{Result: sandbox.Result{Status: sandbox.StatusOK, Stdout: program.Code}}
			if program.Code == "fault" {
				outcome = sandbox.Outcome{Err: sandbox.ErrUnavailable}
			}
			if !yield(outcome, nil) {
				return
			}
		}
	}
}

func batchOf(input io.Reader) *batchfile.Batch {
	return batchfile.New(input, batchfile.Config{MaxLineBytes: 1 << 10, Warn: func(string, ...any) {}})
}

func run(input io.Reader, backend *echo) (string, error) {
	var results strings.Builder
	err := batchOf(input).Run(context.Background(), backend, &results)
	return results.String(), err
}

const input = `{"id": [1], "code": "é"}` + "\n\nbad\n" + `{"code": "c", "expected_stdout": "c"}` + "\n"

var _ = Describe("A batch file", func() {
	var clean string
	BeforeEach(func() {
		var err error
		clean, err = run(strings.NewReader(input), &echo{})
		Expect(err).NotTo(HaveOccurred())
		Expect(clean).To(MatchRegexp(`^{"id":\[1\],"line":1,.*"stdout":"é".*\n{"line":3,.*"error".*\n{"line":4,.*"passed":true}\n$`))
	})

	DescribeTable("gives the same results, however it arrives, with",
		func(lineEnd string) {
			Expect(run(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(input, "\n", lineEnd))), &echo{})).To(Equal(clean))
		},
		Entry("CRLF", "\r\n"), Entry("CR", "\r"), Entry("padding and the marks of joined files", " \t\n\ufeff"),
	)

	It("holds a bounded number of lines, even when all but the ends are bad", func() {
		backend, good := &echo{}, `{"code": "a"}`+"\n"
		results, err := run(strings.NewReader(good+strings.Repeat("bad\n", 40_000)+good), backend)
		Expect(err).NotTo(HaveOccurred())
		Expect(backend.rounds).To(Equal(2))
		lines := slices.Collect(strings.Lines(results))
		Expect(lines).To(HaveLen(40_002))
		Expect(lines[40_001]).To(MatchRegexp(`^{"line":40002,.*"status":"ok"`))
	})

	It("reports a line past the limit, and runs the next", func() {
		Expect(run(strings.NewReader(strings.Repeat("x", 200<<10)+"\n"+`{"code": "a"}`), &echo{})).
			To(MatchRegexp(`^{"line":1,.*over the limit of 1 KiB.*\n{"line":2,.*"status":"ok".*\n$`))
	})

	It("records one container's fault, but stops without a record when the engine is gone", func() {
		const faulty = `{"code": "a"}` + "\n" + `{"code": "fault"}` + "\n" + `{"code": "b"}`
		Expect(run(strings.NewReader(faulty), &echo{})).To(MatchRegexp(`"ok".*\n.*"unavailable".*\n.*"ok"`))
		results, err := run(strings.NewReader(faulty), &echo{down: io.ErrClosedPipe})
		Expect(err).To(MatchError(io.ErrClosedPipe))
		Expect(strings.Count(results, "\n")).To(Equal(1))
	})

	It("does not take a line that a failed read cut short", func() {
		results, err := run(io.MultiReader(strings.NewReader(`{"code": "a"}`+"\n"+`{"co`), iotest.ErrReader(io.ErrNoProgress)), &echo{})
		Expect(err).To(MatchError(io.ErrNoProgress))
		Expect(strings.Count(results, "\n")).To(Equal(1))
	})

	Describe("that is resumed", func() {
		var path string
		BeforeEach(func() { path = filepath.Join(GinkgoT().TempDir(), "results") })
		resume := func(earlier string) (string, error) {
			Expect(os.WriteFile(path, []byte(earlier), 0o600)).To(Succeed())
			batch := batchOf(strings.NewReader(input))
			file, err := batch.Resume(path)
			if err == nil {
				Expect(batch.Run(context.Background(), &echo{}, file)).To(Succeed())
				Expect(file.Close()).To(Succeed())
				Expect(batch.Summary.String()).To(Equal("3 lines: 2 ok, 1 not run; 1 of 1 passed"))
			}
			after, _ := os.ReadFile(path)
			return string(after), err
		}

		It("ends the same, at whatever byte it was cut, and with the zeros that a crash leaves", func() {
			for cut := range len(clean) + 1 {
				Expect(resume(clean[:cut])).To(Equal(clean), "cut at %d", cut)
				Expect(resume(clean[:cut]+"\x00\x00\x00")).To(Equal(clean), "cut at %d, with zeros", cut)
			}
		})

		It("refuses any other file, and leaves it as it was", func() {
			lines := slices.Collect(strings.Lines(clean))
			for earlier, cause := range map[string]string{
				input:                      "line 1 is not a result",
				"my notes":                 "line 1 is not a result",
				`{"id":1,"code":"a"}`:      "line 1 is not a result",
				lines[0][:30] + "\n":       "line 1 is not a result",
				lines[0] + lines[2]:        "line 2 does not match the input's line 3",
				clean + lines[0] + `{"li`:  "line 4 is a result past the input's end",
				"\xff\xfe{\x00\"\x00i\x00": "UTF-16",
			} {
				after, err := resume(earlier)
				Expect(err).To(MatchError(ContainSubstring(cause)))
				Expect(after).To(Equal(earlier))
			}
		})

		It("refuses a file that another batch is writing", func() {
			first, err := batchOf(strings.NewReader(input)).Resume(path)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(first.Close)
			Expect(batchOf(strings.NewReader(input)).Resume(path)).Error().To(MatchError(ContainSubstring("another `brz batch`")))
		})
	})
})
