//go:build soak

package soak_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var length = flag.Duration("soak", 10*time.Minute, "how long the load lasts")

func TestSoak(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "Soak", Label("engine"))
}

// tally is what became of the calls of one kind.
type tally struct{ right, busy, wrong int }

var _ = It("A gateway and a worker under twice their capacity cross no result, leak nothing and keep their memory flat", Label("leaks"), func(ctx SpecContext) {
	harness.RequireImage("brz-default")
	worker := harness.Worker("BRZ_POOL") // unset, for the default pool
	gateway := cappedGateway(worker.URL)
	servers := map[string]*harness.Server{"gateway": gateway, "worker": worker}
	slots := int(gateway.Get("/v1/info").Field("concurrency").(float64))
	rest := func() {
		GinkgoHelper()
		for series, value := range map[string]int{"brz_running": 0, "brz_sessions": 0, "brz_pool_ready": slots, "brz_containers": slots} {
			Eventually(worker.Metric).WithArguments(series).Should(BeEquivalentTo(value), series)
		}
	}
	rest()
	before := map[string]usage{"gateway": measure(gateway), "worker": measure(worker)}

	var (
		mu      sync.Mutex
		tallies = map[string]tally{}
		wrongs  []string
		callers sync.WaitGroup
	)
	kinds, end := mix(), time.Now().Add(*length)
	for i := range 2 * slots {
		remote, err := client.New(client.Config{URL: gateway.URL, Key: []string{harness.Key, harness.OtherKey}[i%2]})
		Expect(err).NotTo(HaveOccurred())
		random := mathrand.New(mathrand.NewPCG(uint64(GinkgoRandomSeed()), uint64(i)))
		callers.Go(func() {
			defer remote.Close()
			for time.Now().Before(end) && ctx.Err() == nil {
				kind := kinds[random.IntN(len(kinds))]
				err := kind.call(ctx, remote, rand.Text())
				mu.Lock()
				t := tallies[kind.name]
				switch {
				case err == nil:
					t.right++
				case isBusy(err):
					t.busy++
				default:
					t.wrong++
					wrongs = append(wrongs, fmt.Sprintf("%s: %.500v", kind.name, err))
				}
				tallies[kind.name] = t
				mu.Unlock()
				if err != nil {
					time.Sleep(100 * time.Millisecond)
				}
			}
		})
	}
	const samples = 120
	resident := map[string][]float64{}
	for range samples {
		time.Sleep(*length / samples)
		for name, server := range servers {
			resident[name] = append(resident[name], residentMiB(server))
		}
	}
	callers.Wait()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush() // the figures are printed whatever fails below
	fmt.Fprintf(table, "\n%s, %d callers, %d slots\n\nCALL\tRIGHT\tBUSY\tWRONG\n", *length, 2*slots, slots)
	var all tally
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[name]
		all = tally{all.right + t.right, all.busy + t.busy, all.wrong + t.wrong}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", name, t.right, t.busy, t.wrong)
	}
	fmt.Fprintf(table, "all\t%d\t%d\t%d\n\n", all.right, all.busy, all.wrong)

	leaks := InterceptGomegaFailures(func() {
		rest()
		fmt.Fprintln(table, "SERVER\tGOROUTINES\tDESCRIPTORS\tCHILDREN\tRESIDENT MiB, 2ND QUARTER -> LAST")
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			var after usage
			first := before[name]
			// Idle connections between the two close after half a minute.
			Eventually(func() usage { after = measure(servers[name]); return after }).Should(And(
				HaveField("Goroutines", BeNumerically("<=", first.Goroutines)),
				HaveField("Descriptors", BeNumerically("<=", first.Descriptors)),
				HaveField("Children", BeNumerically("<=", first.Children)),
			), name)
			early, late := median(resident[name][samples/4:samples/2]), median(resident[name][samples*3/4:])
			fmt.Fprintf(table, "%s\t%d -> %d\t%d -> %d\t%d -> %d\t%.1f -> %.1f\n", name,
				first.Goroutines, after.Goroutines, first.Descriptors, after.Descriptors, first.Children, after.Children, early, late)
			Expect(late).To(BeNumerically("<=", 1.1*early+2), "the %s's memory", name)
		}
		failures, atRest := worker.Metric("brz_removal_failures_total"), worker.Containers()
		worker.Stop()
		left := worker.Containers()
		fmt.Fprintf(table, "\nContainers: %d at rest, with a pool of %d; %d after the stop; %g removals needed a retry\n",
			len(atRest), slots, len(left), failures)
		Expect(atRest).To(HaveLen(slots))
		Expect(left).To(BeEmpty())
	})
	Expect(wrongs[:min(len(wrongs), 10)]).To(BeEmpty())
	Expect(leaks).To(BeEmpty())
	Expect(all.right).To(BeNumerically(">", all.busy), "most calls should be served")
})
