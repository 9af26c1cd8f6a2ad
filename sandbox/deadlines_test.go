package sandbox

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("The waits for a start, an answer and a transfer", func(set, start, answer, transfer time.Duration) {
	cfg, err := Config{StartTimeout: set}.withDefaults()
	Expect(err).NotTo(HaveOccurred())
	profile := Profile{Packages: []string{"numpy"}, Files: 16 * mib}
	Expect(cfg.startTimeout(profile)).To(Equal(start))
	Expect(cfg.client().Patience).To(Equal(answer))
	Expect(cfg.transferTimeout(profile)).To(Equal(transfer))
},
	Entry("have defaults", time.Duration(0), 35*time.Second, 15*time.Second, 9*time.Second),
	Entry("grow with StartTimeout", 2*time.Minute, 140*time.Second, time.Minute, 36*time.Second),
	Entry("do not shrink with it, but for the start", time.Second, 6*time.Second, 15*time.Second, 9*time.Second),
)

var _ = DescribeTable("A StartTimeout is refused", func(set time.Duration) {
	_, err := Config{StartTimeout: set}.withDefaults()
	Expect(err).To(MatchError(ContainSubstring("BRZ_START_TIMEOUT")))
},
	Entry("below zero", -time.Second),
	Entry("over an hour", time.Hour+1),
)
