package generator

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The config", func() {
	It("has a default model and a low effort at Vultr, and only there", func() {
		Expect(Config{URL: VultrURL + "/"}.normalized()).To(And(HaveField("Model", VultrModel), HaveField("Effort", "low")))
		Expect(Config{URL: "http://127.0.0.1/v1"}.normalized()).To(And(HaveField("Model", ""), HaveField("Effort", "")))
	})

	It("accepts a URL with spaces, a last slash or /chat/completions", func() {
		for _, pasted := range []string{"http://127.0.0.1/v1", " http://127.0.0.1/v1/\n", "http://127.0.0.1/v1/chat/completions"} {
			Expect(Config{URL: pasted}.normalized()).To(HaveField("URL", "http://127.0.0.1/v1/chat/completions"))
		}
	})

	DescribeTable("is refused, with no secret in the error, for", func(config Config, message string) {
		_, err := New(config, nil)
		Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("secret")))))
	},
		Entry("a URL with no scheme", Config{URL: "secret:8080/v1"}, "URL must look like"),
		Entry("a password in the URL", Config{URL: "http://a:secret@127.0.0.1/v1"}, "password"),
		Entry("a key of two lines", Config{URL: "http://127.0.0.1/v1", Key: "secret\nkey"}, "one line"),
		Entry("a temperature out of range", Config{URL: "http://127.0.0.1/v1", Temperature: new(3.0)}, "temperature"),
	)
})
