package sandbox

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A comparison", func() {
	DescribeTable("of text", func(output, expected string, lines, tokens, exact bool) {
		for rule, want := range map[Comparison]bool{"": lines, CompareLines: lines, CompareTokens: tokens, CompareExact: exact} {
			Expect([]bool{rule.matches(output, expected, 0), rule.matches(expected, output, 0)}).To(HaveEach(want), "by %q", rule)
		}
	},
		EntryDescription("%q and %q: by lines %t, by tokens %t, exactly %t"),
		Entry(nil, "a b\n", "a b\n", true, true, true),
		Entry(nil, "a \t\r\nb\n\n", "a\nb", true, true, false),
		Entry(nil, "\n", "", true, true, false),
		Entry(nil, " a  b", "a\nb", false, true, false),
		Entry(nil, "a\n\nb", "a\nb", false, true, false),
		Entry(nil, "a\nb", "a", false, false, false),
		Entry(nil, "a", "", false, false, false),
		Entry(nil, "ab", "a b", false, false, false),
		Entry(nil, "a\u00a0b", "a b", false, false, false),
		Entry(nil, "\xff", "\xfe", false, false, false),
		Entry(nil, "YES", "yes", false, false, false),
		Entry(nil, "1.0", "1", false, false, false),
	)

	huge := "1" + strings.Repeat("0", 400)
	DescribeTable("of numbers", func(output, expected string, tolerance float64, want bool) {
		Expect(CompareTokens.matches("x "+output, "x\n"+expected, tolerance)).To(Equal(want))
	},
		EntryDescription("%.24s for %.24s, within %g: %t"),
		Entry(nil, "0.3333333", "0.333333333333", 1e-6, true),
		Entry(nil, "0.3333", "0.333333333333", 1e-6, false),
		Entry(nil, "1000000.9", "1000000", 1e-6, true),
		Entry(nil, "1000001.1", "1000000", 1e-6, false),
		Entry(nil, "0.4", "0.3", 0.1, true), // as floats they differ by more
		Entry(nil, "0.40000000000000000001", "0.3", 0.1, false),
		Entry(nil, "-0.0", "0", 1e-9, true),
		Entry(nil, "+.5", "5.e-1", 1e-30, true),
		Entry(nil, "010", "10", 1e-30, true),
		Entry(nil, "1E-999", "0", 1e-9, true),
		Entry(nil, "-1", "1", 1e-6, false),
		Entry(nil, "9007199254740993", "9007199254740992", 0.0, false),
		Entry(nil, "9007199254740993", "9007199254740992", 1e-18, false), // the same float
		Entry(nil, "2"+huge[1:], huge, 1e-6, false),                      // both past a float's range
		Entry(nil, huge[:400]+"1", huge, 1e-6, true),
		Entry(nil, "5", huge, 1e-6, false),
		Entry(nil, "1e999", "5", 1e-6, false),
		Entry(nil, "1e999999999", "1e999999998", 1e-6, false),
		Entry(nil, "nan", "1.5", 1e-6, false),
		Entry(nil, "1.5", "nan", 1e-6, false),
		Entry(nil, "nan", "nan", 1e-6, true),
		Entry(nil, "1e308", "inf", 1e-6, false),
		Entry(nil, "inf", "1e999", 1e-6, false),
		Entry(nil, "-inf", "inf", 1e-6, false),
		Entry(nil, "inf", "inf", 1e-6, true),
		Entry(nil, "infinity", "inf", 1e-6, false),
		Entry(nil, "0x10", "16", 1e-6, false),
		Entry(nil, "1_0", "10", 1e-6, false),
		Entry(nil, "1/2", "0.5", 1e-6, false),
		Entry(nil, "1.0,", "1,", 1e-6, false),
		Entry(nil, "NO", "0", 1e-6, false),
	)
})
