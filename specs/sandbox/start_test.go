package sandbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = DescribeTable("A container that is taken from the pool while it starts", func(limit time.Duration, preloaded string) {
	release := filepath.Join(GinkgoT().TempDir(), "release")
	held := harness.DockerWrapper(`while [[ $1 == run && ! -e ` + release + ` ]]; do sleep 0.02; done`)
	box := newBox(sandbox.Config{Docker: []string{held}, Pool: 1})
	Eventually(box.Stats).Should(HaveField("Containers", 1))
	go func() {
		defer GinkgoRecover()
		Eventually(box.Stats).Should(HaveField("Containers", 2), "the pool replaces it")
		Expect(os.WriteFile(release, nil, 0o600)).To(Succeed())
	}()
	Expect(run(box, sandbox.Program{Code: "import sys; print('typing' in sys.modules)", CPULimit: limit}).Stdout).To(Equal(preloaded))
},
	Entry("skips the preloads", time.Duration(0), "False\n"),
	Entry("imports them for a run with a limit of its own", 5*time.Second, "True\n"),
)

var _ = Describe("With a cache from an earlier process", func() {
	var cache, log string
	var before []string
	// onPath puts a script in front of the real client, which logs each container's name.
	onPath := func(script string) {
		docker := harness.RequireProgram("docker")
		spy := harness.DockerWrapper(fmt.Sprintf("[[ $1 != run ]] || grep -oE 'brz-[0-9a-f]{12}' <<<$* >>%s\n%s\nexec %s \"$@\"", log, script, docker))
		GinkgoT().Setenv("PATH", filepath.Dir(spy)+":"+os.Getenv("PATH"))
	}
	started := func() []string {
		names, _ := os.ReadFile(log)
		return strings.Fields(string(names))
	}
	BeforeEach(func() {
		cache, log = GinkgoT().TempDir(), filepath.Join(GinkgoT().TempDir(), "log")
		Expect(newBox(sandbox.Config{Cache: cache}).Close()).To(Succeed())
		before = harness.Containers(os.Getpid())
	})

	It("the first run's container starts while the engine is being checked", func() {
		onPath(`while [[ ! -s ` + log + ` ]]; do sleep 0.02; done`)
		result := run(newBox(sandbox.Config{Cache: cache}), sandbox.Program{Code: "print(1)"})
		Expect(result.Stdout).To(Equal("1\n"))
		Expect(started()).To(Equal([]string{result.Container}))
	})

	DescribeTable("that container gets no program, and is removed, after a change of", func(change func(saved harness.Object)) {
		file := filepath.Join(cache, "default.json")
		current, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		var saved harness.Object
		harness.Body(current).Decode(&saved)
		change(saved)
		stale, err := json.Marshal(saved)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(file, stale, 0o600)).To(Succeed())

		onPath(`while [[ ! -s ` + log + ` ]]; do sleep 0.02; done`)
		result := run(newBox(sandbox.Config{Cache: cache}), sandbox.Program{Code: "print(1)"})
		Expect(started()).To(HaveExactElements(Not(Equal(result.Container)), result.Container))
		Eventually(harness.Containers).WithArguments(os.Getpid()).Should(ConsistOf(before))
		Expect(os.ReadFile(file)).To(Equal(current))
	},
		Entry("engine", func(saved harness.Object) { saved["Engine"].(map[string]any)["Memory"] = 1 << 30 }),
		Entry("image", func(saved harness.Object) { saved["Image"] = "sha256:" + strings.Repeat("0", 64) }),
	)

	It("a cancelled start does not wait for an engine that hangs, and its container goes once that answers", func() {
		release := filepath.Join(cache, "release")
		onPath(`while [[ ! -e ` + release + ` ]]; do sleep 0.02; done`)
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		Expect(sandbox.New(brief, sandbox.Config{Cache: cache, StartTimeout: time.Hour})).Error().To(MatchError(context.DeadlineExceeded))
		Expect(started()).To(HaveLen(1))
		client := func() int { return harness.Program("pgrep", "-f", started()[0]).Run().Code }
		Expect(client()).To(BeZero())
		Expect(os.WriteFile(release, nil, 0o600)).To(Succeed())
		Eventually(client).Should(Equal(1))
		Eventually(harness.Containers).WithArguments(os.Getpid()).Should(ConsistOf(before))
	})

	It("an engine that would drop a limit is still refused, and keeps no container", func() {
		onPath(`[[ $1 != system ]] || exit 1
			if [[ $1 == info ]]; then ` + harness.RequireProgram("docker") + ` "$@" | sed 's/"PidsLimit":true/"PidsLimit":false/'; exit; fi`)
		Expect(sandbox.New(ctx, sandbox.Config{Cache: cache})).Error().To(MatchError(ContainSubstring("without the process limit")))
		Expect(started()).To(HaveLen(1))
		Eventually(harness.Containers).WithArguments(os.Getpid()).Should(ConsistOf(before))
	})
})
