package harness

import . "github.com/onsi/ginkgo/v2"

// Detach is [Command.Start] for a process that must outlive the spec. The caller stops it.
func (c Command) Detach() *Process {
	GinkgoHelper()
	return c.start()
}
