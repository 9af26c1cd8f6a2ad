package sandbox

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The queue", func() {
	const half = wholeMachine / 2
	var a *admission
	BeforeEach(func() { a = &admission{queue: 2, held: map[flow]int{}} })

	join := func(caller string, weight int) *waiter {
		GinkgoHelper()
		w := &waiter{flow: flow{caller: caller}, weight: weight, granted: make(chan struct{})}
		Expect(a.join(w)).To(BeTrue())
		return w
	}

	It("refuses a call when it is full, unless the caller has none waiting or the call sets its own wait", func(ctx context.Context) {
		for range 4 {
			join("greedy", half)
		}
		_, err := a.acquire(ctx, flow{caller: "greedy"}, half, 0)
		Expect(err).To(And(MatchError(ErrBusy), MatchError(ContainSubstring("queue is full"))))
		_, err = a.acquire(ctx, flow{caller: "greedy"}, half, time.Millisecond)
		Expect(err).To(And(MatchError(ErrBusy), MatchError(ContainSubstring("came free in 1ms"))))
		Expect(join("modest", half).granted).NotTo(BeClosed())
		Expect(a.waiting).To(HaveLen(3))
	})

	It("gives a free slot to the caller that holds the least", func() {
		first := join("greedy", half)
		join("greedy", half)
		older, newer := join("greedy", half), join("modest", half)
		a.leave(first)
		Expect(newer.granted).To(BeClosed())
		Expect(older.granted).NotTo(BeClosed())
	})

	It("does not let a light program overtake a heavy one that is next", func() {
		first := join("a", half)
		heavy, light := join("b", wholeMachine), join("c", half)
		Expect(light.granted).NotTo(BeClosed())
		a.leave(first)
		Expect(heavy.granted).To(BeClosed())
	})

	It("forgets a call that is cancelled", func(ctx context.Context) {
		first := join("a", wholeMachine)
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		_, err := a.acquire(ctx, flow{}, half, 0)
		Expect(err).To(MatchError(context.Canceled))
		a.leave(first)
		Expect(a.waiting).To(BeEmpty())
		Expect(a.held).To(BeEmpty())
	})

	It("lets just one live call past a batch that holds every slot", func(ctx context.Context) {
		a.queue = 0
		Expect(a.acquire(ctx, flow{batch: true}, wholeMachine, 0)).NotTo(BeNil())
		Expect(a.acquire(ctx, flow{}, half, 0)).NotTo(BeNil())
		_, err := a.acquire(ctx, flow{}, half, 0)
		Expect(err).To(MatchError(ErrBusy))
	})
})

// The clock in a synctest bubble jumps ahead whenever every goroutine waits, so these waits take no real time.
func TestQueueWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, a := NewWithT(t), &admission{queue: 2, held: map[flow]int{}}
		wait := func(batch bool, maxWait time.Duration) (release func(), took time.Duration, err error) {
			began := time.Now()
			release, err = a.acquire(t.Context(), flow{batch: batch}, wholeMachine, maxWait)
			return release, time.Since(began), err
		}
		endBatch, _, _ := wait(true, 0)

		endLive, took, err := wait(false, 0)
		g.Expect(took, err).To(Equal(time.Second), "a live call runs beside a batch after a second")

		for maxWait, want := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Minute: time.Minute} {
			_, took, err = wait(false, maxWait)
			g.Expect(err).To(MatchError(ErrBusy))
			g.Expect(took).To(Equal(want), "another is refused after its own wait, or ten seconds")
		}

		endLive()
		time.AfterFunc(time.Hour, endBatch)
		_, took, err = wait(true, 0)
		g.Expect(took, err).To(Equal(time.Hour), "a batch's run waits for as long as it takes")
	})
}
