package gateway

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
)

func TestGateway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gateway")
}

var _ = Describe("A gateway", func() {
	const secret = "0123456789abcdef"
	with := func(keys ...Key) (*Server, error) {
		neverCalled, err := client.New(client.Config{URL: "http://127.0.0.1:1", Key: secret})
		Expect(err).NotTo(HaveOccurred())
		return New(Config{Backend: Observe(neverCalled, Audit{}), Keys: keys})
	}

	It("mounts the very routes that the OpenAPI document has, beside those of E2B's own API", func() {
		var document struct{ Paths map[string]map[string]any }
		Expect(json.Unmarshal(api.OpenAPI(), &document)).To(Succeed())
		var documented []string
		for path, item := range document.Paths {
			delete(item, "parameters")
			for method := range item {
				documented = append(documented, strings.ToUpper(method)+" "+strings.NewReplacer("{id}", ":id", "{name}", "*").Replace(path))
			}
		}
		server, err := with(Key{"a", secret})
		Expect(err).NotTo(HaveOccurred())
		mounted := slices.DeleteFunc(server.routes.Routes(), func(route string) bool {
			return strings.HasPrefix(route, "HEAD ") || strings.Contains(route, " /e2b/")
		})
		Expect(mounted).To(ConsistOf(documented))
	})

	DescribeTable("does not start", func(keys ...Key) {
		_, err := with(keys...)
		Expect(err).To(MatchError(And(ContainSubstring("key"), Not(ContainSubstring(secret[1:])))))
	},
		Entry("with no key"),
		Entry("with a short key", Key{"a", secret[1:]}),
		Entry("with a key that has no name", Key{"", secret}),
		Entry("with one key under two names", Key{"a", secret}, Key{"b", secret}),
	)
})
