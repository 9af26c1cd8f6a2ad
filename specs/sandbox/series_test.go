package sandbox_test

import (
	"context"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A batch of a series", func() {
	var (
		box       *sandbox.Sandbox
		container string // of the batch that is still open
		finish    func() error
	)
	part := func(caller, series string) context.Context {
		return sandbox.WithSeries(sandbox.WithCaller(ctx, caller), series)
	}
	runOne := func(ctx context.Context) (container string, end error) {
		for outcome, err := range box.Batch(ctx, slices.Values([]sandbox.Program{{Code: "pass"}})) {
			if end = err; err == nil {
				container = outcome.Container
			}
		}
		return container, end
	}
	BeforeEach(func() {
		box = newBox(sandbox.Config{})
		ran, release, ended := make(chan string, 1), make(chan struct{}), make(chan error, 1)
		go func() {
			defer close(ended)
			for outcome, err := range box.Batch(part("ada", "job"), slices.Values([]sandbox.Program{{Code: "pass"}})) {
				if err != nil {
					ended <- err
					return
				}
				ran <- outcome.Container
				<-release
			}
		}()
		Eventually(ran).Should(Receive(&container))
		finish = func() error {
			close(release)
			return <-ended
		}
	})

	It("uses another's containers and claims no cleanup, and the last removes them", func() {
		used, end := runOne(part("ada", "job"))
		Expect(used).To(Equal(container))
		Expect(end).To(And(MatchError(sandbox.ErrHandedOn), MatchError(sandbox.ErrCleanup)))
		Expect(exists(container)).To(BeTrue())
		Expect(finish()).To(Succeed())
		Expect(harness.Containers(os.Getpid())).To(BeEmpty())
		Expect(runOne(part("ada", "job"))).NotTo(Equal(container))
	})

	It("shares nothing with another caller, another series, or a batch in none", func() {
		for _, other := range []context.Context{part("bob", "job"), part("ada", "other"), part("ada", "")} {
			Expect(runOne(other)).NotTo(Equal(container))
		}
		Expect(harness.Containers(os.Getpid())).To(ConsistOf(container))
		Expect(finish()).To(Succeed())
	})
})
