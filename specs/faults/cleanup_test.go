package faults_test

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = It("While the engine cannot answer, cleanup_success is false for a run, a batch and a session, and the removals are retried", func() {
	// Without --rm, only a retry can remove these containers.
	deaf := newFlag()
	worker := harness.Worker(oneSlot, noQueue, "BRZ_DOCKER="+harness.DockerWrapper(fmt.Sprintf(`
		if [[ -e %s ]]; then
			if [[ $1 == ps || $1 == rm ]]; then echo "Cannot connect to the Docker daemon" >&2; exit 1; fi
			for word; do shift; [[ $word == --rm ]] || set -- "$@" "$word"; done
		fi`, deaf)))
	gateway := harness.Gateway(worker.URL)
	deaf.set("")
	DeferCleanup(deaf.clear)

	run := execute(gateway, "print(1)")
	Expect(run.Field("stdout")).To(Equal("1\n"))
	Expect(run.Field("cleanup_success")).To(BeFalse())

	batch := gateway.Post("/v1/batch", harness.Object{"runs": []harness.Object{{"code": "print(2)"}}})
	Expect(batch.Field("results.0.stdout")).To(Equal("2\n"))
	Expect(batch.Field("cleanup_success")).To(BeFalse())

	session := fmt.Sprint("/v1/sessions/", gateway.Post("/v1/sessions", harness.Object{}).Field("id"))
	Expect(gateway.Do(http.MethodDelete, session, nil).Field("cleanup_success")).To(BeFalse())

	Expect(worker.Containers()).To(And(HaveLen(3), ContainElement(run.Field("container"))))
	Expect(worker.Metric("brz_removal_failures_total")).To(BeEquivalentTo(3))
	Expect(worker.Logs()).To(ContainSubstring(run.Field("container").(string)))

	deaf.clear()
	expectRecovery(worker)
})
