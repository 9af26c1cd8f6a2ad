package verify_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// faulty is a real sandbox that breaks its word. It takes off the guards that are no Docker flag.
type faulty struct {
	*sandbox.Sandbox
	claim  func(*sandbox.Info)
	before func(*sandbox.Program) error
	after  func(*sandbox.Result)
}

func (f faulty) Info(ctx context.Context) (sandbox.Info, error) {
	info, err := f.Sandbox.Info(ctx)
	if f.claim != nil {
		f.claim(&info)
	}
	return info, err
}

func (f faulty) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	if f.before != nil {
		if err := f.before(&program); err != nil {
			return sandbox.Result{}, err
		}
	}
	result, err := f.Sandbox.Run(ctx, program)
	if f.after != nil {
		f.after(&result)
	}
	return result, err
}

var _ = Describe("Verifying a faulty runner", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	BeforeAll(func(ctx SpecContext) {
		var err error
		// Its runs share containers, which keeps these specs short.
		box, err = sandbox.New(ctx, sandbox.Config{Concurrency: 2, Pool: sandbox.None, Reuse: []string{"", "newcomer"}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(box.Close)
	})
	run := func(ctx context.Context, ids string, f faulty) (verify.Report, error) {
		f.Sandbox = box
		return verify.Run(ctx, f, verify.Options{
			Docker: []string{"docker"},
			Select: func(id string) bool { return slices.Contains(strings.Fields(ids), id) },
		})
	}

	DescribeTable("fails",
		func(ctx SpecContext, ids string, f faulty) {
			report, err := run(ctx, ids, f)
			Expect(err).NotTo(HaveOccurred())
			Expect(with(report, verify.Fail)).To(ConsistOf(strings.Fields(ids)), "%+v", report)
		},
		Entry("the normal-run check if the input is lost", "normal-run",
			faulty{before: func(p *sandbox.Program) error { p.Stdin = ""; return nil }}),
		Entry("the exception check if the exit code is lost", "exception",
			faulty{after: func(r *sandbox.Result) { r.ExitCode = 0 }}),
		Entry("the timeout check if a run may ask for longer than the stated limit", "timeout",
			faulty{claim: func(i *sandbox.Info) { i.Profiles[0].Timeout /= 2 }}),
		Entry("the timeout check if the limit is not enforced", "timeout",
			faulty{before: func(p *sandbox.Program) error {
				p.Timeout = max(p.Timeout, sandbox.Profiles()[0].Timeout)
				return nil
			}}),
		Entry("each flood check if the output limit is higher than stated", "stdout-flood stderr-flood combined-flood",
			faulty{claim: func(i *sandbox.Info) { i.Profiles[0].Output /= 2 }}),
		Entry("the returned-files check if the limit is higher than stated", "returned-files",
			faulty{claim: func(i *sandbox.Info) { i.Profiles[0].Files = 100 }}),
		Entry("the busy check if there are more slots than stated", "busy", faulty{
			claim:  func(i *sandbox.Info) { i.Concurrency = 1 },
			before: func(p *sandbox.Program) error { p.Timeout = 1e8; return nil },
		}),
	)

	DescribeTable("judges the core-dumps check by the host's core_pattern, and",
		func(ctx SpecContext, pattern string, status verify.Status, seen string) {
			report, err := run(ctx, "core-dumps", faulty{before: func(p *sandbox.Program) error {
				p.Stdin = strings.Replace(p.Stdin, corePattern, "pattern", 1)
				p.Files = []sandbox.File{{Name: "pattern", Content: []byte(pattern + "\n")}}
				return nil
			}})
			Expect(report.Checks, err).To(ConsistOf(And(HaveField("Status", status), HaveField("Seen", ContainSubstring(seen)))))
		},
		Entry("fails it for apport", "|/usr/share/apport/apport -p%p -- %E", verify.Fail, "|/usr/share/apport/apport, "),
		Entry("fails it for a socket", "@/run/systemd/coredump", verify.Fail, "sysctl kernel.core_pattern=core"),
		Entry("passes it for a file", "/var/crash/%e|%p@%h", verify.Pass, "starts nothing"),
		Entry("passes it for no name at all", "", verify.Pass, "starts nothing"),
	)

	DescribeTable("judges the host-paths check where /dev has",
		func(ctx SpecContext, root, kind string, gVisor bool, status verify.Status) {
			dev := regexp.MustCompile(`"root": "/", ("point": "/dev", "flags": "[^"]*"), "type": "tmpfs"`)
			report, err := run(ctx, "host-paths", faulty{
				claim: func(i *sandbox.Info) { i.SharedKernel = !gVisor },
				after: func(r *sandbox.Result) {
					r.Stdout = dev.ReplaceAllString(r.Stdout, `"root": "`+root+`", $1, "type": "`+kind+`"`)
				},
			})
			Expect(with(report, status), err).To(ConsistOf("host-paths"))
		},
		Entry("the type that a recent gVisor gives it", "/", "dev", true, verify.Pass),
		Entry("that type without gVisor", "/", "dev", false, verify.Fail),
		Entry("that type and another root", "/dummy", "dev", true, verify.Fail),
		Entry("the type of a host's folder under gVisor", "/", "9p", true, verify.Fail),
	)

	It("fails the cleanup and single-use checks if a container that still exists is reported gone", func(ctx SpecContext) {
		report, err := run(sandbox.WithCaller(ctx, "newcomer"), "cleanup single-use", faulty{
			claim: func(i *sandbox.Info) { i.Concurrency = 1 },
			after: func(r *sandbox.Result) { r.Cleanup = sandbox.CleanupConfirmed },
		})
		Expect(with(report, verify.Fail), err).To(ConsistOf("cleanup", "single-use"))
	})

	It("looks for leftover files in the same container that it wrote them in, when several are reused", func(ctx SpecContext) {
		_, err := run(ctx, "exception stdout-flood stderr-flood", faulty{})
		Expect(err).NotTo(HaveOccurred())
		var containers []string
		report, err := run(ctx, "state", faulty{after: func(r *sandbox.Result) { containers = append(containers, r.Container) }})
		Expect(with(report, verify.Pass), err).To(ConsistOf("state"))
		Expect(containers[1:]).To(ContainElement(containers[0]))
	})

	It("tries again if the runner is busy", func(ctx SpecContext) {
		refusals := []error{sandbox.ErrBusy, nil}
		report, err := run(ctx, "exception", faulty{before: func(*sandbox.Program) (err error) {
			err, refusals = refusals[0], refusals[1:]
			return err
		}})
		Expect(with(report, verify.Pass), err).To(ConsistOf("exception"))
	})

	It("passes no check on an answer that is empty, cut short or an error", func(ctx SpecContext) {
		for _, answer := range []string{"{}", `{"User": {"value": [655`, `{"User": {"error": "OSError()"}}`} {
			report, err := run(ctx, surveyed+" network cpu", faulty{after: func(r *sandbox.Result) { r.Stdout = answer }})
			Expect(err).To(MatchError(ContainSubstring("could not be made")))
			Expect(report.Checks).To(HaveEach(HaveField("Status", verify.Skipped)))
		}
	})

	It("stops at once if the runner is unavailable", func(ctx SpecContext) {
		var calls atomic.Int32
		report, err := run(ctx, strings.Join(verify.IDs(), " "), faulty{before: func(*sandbox.Program) error {
			calls.Add(1)
			return errors.Join(sandbox.ErrUnavailable, errors.New("the engine is off"))
		}})
		Expect(err).To(MatchError(sandbox.ErrUnavailable))
		Expect(report.Checks).To(HaveEach(HaveField("Status", verify.Skipped)))
		Expect(calls.Load()).To(BeNumerically("<=", 2))
	})
})

var _ = It("brz verify fails the cleanup check if the engine cannot say whether a container is gone", func() {
	o := check("cleanup normal-run", "BRZ_DOCKER="+harness.DockerWrapper(`if [[ $1 == ps ]]; then exit 1; fi`))
	Expect(o.failed()).To(ConsistOf("cleanup"))
	Expect(o.Code).To(Equal(1))
})
