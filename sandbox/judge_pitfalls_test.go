package sandbox

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A test's code, or a checker,", func() {
	const cases = "import unittest\nclass T(unittest.TestCase):\n    def test_f(self):\n        self.assertEqual(f(1), 2)\n"

	DescribeTable("is refused if it cannot fail", func(code, reason string) {
		Expect(refuseIdle("code", code)).To(MatchError(ContainSubstring(reason)))
	},
		Entry(nil, "def check(candidate):\n    assert candidate(1) == 2", "only defines"),
		Entry(nil, "\ufeff\"\"\"Tests.\"\"\"\r\nimport pytest\r\n\r\n@pytest.mark.parametrize(\r\n    'x', [1]\r\n)\r\ndef test_f(x):\r\n\tassert f(x)\r\n", "only defines"),
		Entry(nil, cases+"# unittest.main()\n", "only defines"),
		Entry(nil, cases+"unittest.main(exit=False)", "drops the result"),
		Entry(nil, cases+"if __name__ == '__main__':\n    unittest.main(argv=[''], exit=False)  # for Jupyter\n", "drops the result"),
	)

	DescribeTable("is taken if it can", func(code string) { Expect(refuseIdle("code", code)).To(Succeed()) },
		Entry(nil, "def check(candidate):\n    assert candidate(1) == 2\ncheck(f)"),
		Entry(nil, "def check():\r    assert f(1) == 2\rcheck()"),
		Entry(nil, "def check():\n    assert f(1) == 2\nimport sys; check()"),
		Entry(nil, "@lambda test: test()\ndef check():\n    assert f(1) == 2"),
		Entry(nil, "from __main__ import f"),
		Entry(nil, "class T:\n    assert f(1) == 2"),
		Entry(nil, cases+"assert unittest.main(exit=False).result.wasSuccessful()"),
		Entry(nil, cases+"unittest.main(exit=False).result.wasSuccessful() or exit(1)"),
		Entry(nil, cases+"unittest.main(exit=False)\nassert not failures"),
	)
})
