package budget_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/budget"
)

const mib = 1 << 20

var suite *testing.T

func TestBudget(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "Budget")
}

func onFakeClock(spec func(ctx context.Context, b *budget.Budget)) func() {
	return func() {
		synctest.Test(suite, func(t *testing.T) {
			defer GinkgoRecover()
			spec(t.Context(), budget.New(budget.Config{Bodies: 100 * mib, Wait: time.Second}))
		})
	}
}

var _ = Describe("A budget", func() {
	It("gives a key half of what the others leave, so that there is room after several greedy ones", onFakeClock(func(ctx context.Context, b *budget.Budget) {
		var held []int
		for _, key := range []string{"a", "b", "c", "d"} {
			count := 0
			for b.Open(key).HoldBody(ctx, mib) == nil {
				count++
			}
			held = append(held, count)
		}
		Expect(held).To(Equal([]int{50, 25, 12, 6}))
	}))

	It("takes one body of any size, counts all of it, and has all its room again afterwards", onFakeClock(func(ctx context.Context, b *budget.Budget) {
		first := b.Open("a")
		Expect(first.HoldBody(ctx, 80*mib)).To(Succeed())
		Expect(first.HoldBody(ctx, 5*mib)).To(Succeed())
		Expect(b.Open("b").HoldBody(ctx, 16*mib)).To(MatchError(sandbox.ErrBusy))
		Expect(b.Open("a").HoldBody(ctx, budget.Small)).To(Succeed())
		first.Close()
		Expect(b.Open("b").HoldBody(ctx, 500*mib)).To(Succeed())
	}))

	It("lets requests that fill their key's share each take a little more", onFakeClock(func(ctx context.Context, b *budget.Budget) {
		both := []*budget.Account{b.Open("a"), b.Open("a")}
		for _, size := range []int64{25 * mib, mib} {
			for _, account := range both {
				Expect(account.HoldBody(ctx, size)).To(Succeed())
			}
		}
	}))

	It("frees a body that was passed on, unless its route keeps it", onFakeClock(func(ctx context.Context, b *budget.Budget) {
		first := b.Open("a")
		Expect(first.HoldBody(ctx, 60*mib)).To(Succeed())
		first.PassedOn()
		Expect(b.Open("a").HoldBody(ctx, 60*mib)).To(MatchError(sandbox.ErrBusy))
		budget.Forwarding(budget.With(ctx, first))
		first.PassedOn()
		Expect(b.Open("a").HoldBody(ctx, 60*mib)).To(Succeed())
	}))

	It("keeps answers waiting for as long as it takes, and serves the keys in turn", onFakeClock(func(ctx context.Context, b *budget.Budget) {
		keys := []string{"greedy", "greedy", "greedy", "greedy", "modest"}
		served := make(chan string, len(keys))
		for _, key := range keys {
			go func() {
				account := b.Open(key)
				defer account.Close()
				if account.HoldAnswer(ctx, 80*mib) == nil {
					served <- key
					time.Sleep(time.Hour)
				}
			}()
			synctest.Wait()
		}
		Expect(served).To(HaveLen(1))
		time.Sleep(5 * time.Hour)
		Expect(served).To(HaveLen(5))
		Expect([]string{<-served, <-served, <-served}).To(ContainElement("modest"))
	}))

	It("has room for one key's 512 requests with small bodies, and refuses at once what is past its share", func() {
		b := budget.New(budget.Config{})
		count := 0
		for b.Open("a").Charge(budget.RequestBytes+2*budget.Small) == nil {
			count++
		}
		Expect(count).To(Equal(512))
		Expect(b.Open("b").Charge(budget.RequestBytes)).To(Succeed())
	})
})

var _ = Describe("A spool", func() {
	DescribeTable("gives back what was written, leaves no file, and counts against its own key alone,", func(folder string, size int) {
		root := GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", filepath.Join(root, folder))
		b, source := budget.New(budget.Config{Spool: 2 * mib}), rand.NewChaCha8([32]byte{})
		random, all := rand.New(source), make([]byte, size)
		_, _ = source.Read(all)
		for _, length := range []int{0, 1, 16 << 10, 16<<10 + 1, mib / 2, mib/2 + 1, size} {
			account := b.Open("a")
			Expect(account.CheckBacklog()).To(Succeed())
			spool := account.NewSpool()
			for piece := range slices.Chunk(all[:length], 1+random.IntN(50_000)) {
				Expect(spool.Write(piece)).To(Equal(len(piece)))
			}
			read, err := io.ReadAll(spool.Reader())
			Expect(bytes.Equal(read, all[:length]), err).To(BeTrue())
			whole, err := spool.Bytes()
			Expect(bytes.Equal(whole, all[:length]), err).To(BeTrue())
			Expect(os.ReadDir(root)).To(BeEmpty())
			if length == size {
				Expect(b.Open("a").CheckBacklog()).To(MatchError(sandbox.ErrBusy))
				Expect(b.Open("b").CheckBacklog()).To(Succeed())
			}
			account.Close()
		}
		Expect(b.Open("a").CheckBacklog()).To(Succeed())
	},
		Entry("on disk", ".", 3*mib),
		Entry("in memory if there is no disk", "missing", 17*mib),
	)
})
