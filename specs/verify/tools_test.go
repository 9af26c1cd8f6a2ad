package verify_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/verify"
)

// generous answers a name that its caller did not declare.
type generous struct{ *sandbox.Sandbox }

func (g generous) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	program.Tools = append(slices.Clip(program.Tools), sandbox.NewTool("undeclared", "", func(context.Context, struct{}) (int, error) { return 0, nil }))
	return g.Sandbox.Run(ctx, program)
}

var _ = It("brz verify fails the tools check if a name that was not declared gets a result", func(ctx context.Context) {
	box, err := sandbox.New(ctx, sandbox.Config{Pool: sandbox.None})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
	report, err := verify.Run(ctx, generous{box}, verify.Options{Select: func(id string) bool { return id == "tools" }})
	Expect(report.Checks, err).To(ConsistOf(And(HaveField("Status", verify.Fail), HaveField("Seen", ContainSubstring("undeclared")))))
})
