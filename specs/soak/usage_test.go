//go:build soak

package soak_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// usage is what a server holds.
type usage struct{ Goroutines, Descriptors, Children int }

func measure(server *harness.Server) usage {
	GinkgoHelper()
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", server.Pid()))
	Expect(err).NotTo(HaveOccurred())
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	Expect(err).NotTo(HaveOccurred())
	children := 0 // zombies too
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", server.Pid())) {
			children++
		}
	}
	return usage{int(server.Metric("go_goroutines")), len(descriptors), children}
}

func residentMiB(server *harness.Server) float64 {
	GinkgoHelper()
	return server.Metric("process_resident_memory_bytes") / (1 << 20)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
