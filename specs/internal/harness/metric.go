package harness

import (
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Metric returns the value of a series that /metrics must have, such as "brz_running".
func (c Client) Metric(series string) float64 {
	GinkgoHelper()
	_, rest, found := strings.Cut(string(c.Get("/metrics").Body), "\n"+series+" ")
	Expect(found).To(BeTrue(), "/metrics has no %s", series)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	Expect(err).NotTo(HaveOccurred())
	return value
}
