package generator

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A figure in an answer", func(answer, output string, missing ...string) {
	Expect(unsupported(answer, output)).To(HaveExactElements(missing))
},
	Entry("may be rounded, and have commas", "$1,234.57, or about 1,200.", "1234.5678"),
	Entry("may be a percentage or in millions", "12.5% of 1.25 million", "0.12503 1.2512e+06"),
	Entry("may be written as in German", "Es sind 1.234,57 Euro und 45,5 kg.", "1234.5678 45.5"),
	Entry("may be a cell of a CSV line", "It is 345.", "12,345"),
	Entry("may be part of a date", "On 31 March 2024.", "2024-03-31"),
	Entry("may count a list", "1. Alby\n2. Brill, of the 12 shops", ""),
	Entry("is named once if it was made up", "4,218, yes 4,218.", "4217", "4,218"),
	Entry("is named if it was worked out in the head", "30 and 45 make 75, or 37.5 each.", "30 45", "75", "37.5"),
	Entry("is named if its decimals differ", "12.34", "12.43", "12.34"),
)
