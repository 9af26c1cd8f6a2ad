package faults_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A worker on a slow host", func() {
	It("names BRZ_START_TIMEOUT when a container misses it, and leaves none behind", func() {
		slow := harness.DockerWrapper(`if [[ $1 == run ]]; then sleep 0.5; fi`)
		worker := harness.Worker("BRZ_DOCKER="+slow, "BRZ_START_TIMEOUT=200ms")
		expectUnavailable(execute(worker, "print(1)"), `in time \(200ms\).*raise BRZ_START_TIMEOUT`)
		awaitMetric(worker, "brz_containers", 0)
		Expect(worker.Containers()).To(BeEmpty())
	})

	It("waits longer for the engine's answers too once that is raised", func() {
		delay := newFlag()
		delay.set("0")
		slow := harness.DockerWrapper(`if [[ $1 == image ]]; then sleep "$(<` + string(delay) + `)"; fi`)
		worker := harness.Worker("BRZ_DOCKER="+slow, "BRZ_START_TIMEOUT=5m")
		delay.set("5.1")
		Expect(worker.Get("/readyz").Status).To(Equal(http.StatusOK))
	})
})

var _ = Describe("brz verify on a slow host", func() {
	It("names BRZ_START_TIMEOUT when a container misses it", func() {
		slow := harness.DockerWrapper(`if [[ $1 == run ]]; then sleep 0.5; fi`)
		out := harness.Brz("verify", "--only", "normal-run").Env("BRZ_DOCKER="+slow, "BRZ_START_TIMEOUT=200ms").Run()
		Expect(out).To(And(HaveField("Code", 125), HaveField("Stderr", MatchRegexp(`in time \(200ms\).*raise BRZ_START_TIMEOUT`))))
	})
})
