package sandbox

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

func TestInternals(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The sandbox's internals")
}

var _ = DescribeTable("A result stays in range when the supervisor reports", func(exit protocol.Exit, want Result) {
	Expect(new(container).result(&protocol.Reply{Exit: exit}, 0)).To(Equal(want))
},
	Entry("an exit code over 255", protocol.Exit{Code: 999}, Result{Status: StatusError, ExitCode: 231}),
	Entry("an unknown signal", protocol.Exit{Code: -999}, Result{Status: StatusKilled, ExitCode: -1, Signal: "SIG999"}),
	Entry("negative measurements", protocol.Exit{Seconds: -1, CPUSeconds: -1, PeakMemory: -1}, Result{Status: StatusOK}),
	Entry("a time that would overflow", protocol.Exit{Seconds: 1e300}, Result{Status: StatusOK, Duration: 1e9 * time.Second}),
)
