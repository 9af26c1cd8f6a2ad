package api

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The API's types")
}

func contents(pattern string) (all []byte) {
	GinkgoHelper()
	paths, err := filepath.Glob(pattern)
	Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		content, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, content...)
	}
	return all
}

// recorded decodes every event of the transcripts, and checks that it encodes as it was recorded.
func recorded() (events []any) {
	GinkgoHelper()
	stream := contents("transcripts/*.sse")
	reader := wire.NewEvents(bytes.NewReader(stream), 1<<20)
	for range bytes.Count(stream, []byte("\nevent: ")) {
		name, data, err := reader.Next()
		Expect(err).NotTo(HaveOccurred())
		event, err := DecodeEvent(name, bytes.Clone(data))
		Expect(err).NotTo(HaveOccurred())
		nameAgain, dataAgain, err := EncodeEvent(event)
		Expect(nameAgain, err).To(Equal(name))
		Expect(dataAgain).To(MatchJSON(data))
		events = append(events, event)
	}
	return events
}

var _ = Describe("The transcripts", func() {
	It("have each kind of event, and each encodes again as it was recorded", func() {
		events := recorded()
		for _, kind := range eventKinds {
			Expect(events).To(ContainElement(Satisfy(func(event any) bool { _, ok := kind.encode(event); return ok })), kind.name)
		}
	})

	It("have each kind of event that package sandbox declares", func() {
		var types []string
		for _, event := range recorded() {
			types = append(types, reflect.TypeOf(event).String())
		}
		declared := regexp.MustCompile(`func \((?:\w+ )?(\w+)\) isEvent`).FindAllSubmatch(contents("../../sandbox/*.go"), -1)
		Expect(declared).NotTo(BeEmpty())
		for _, match := range declared {
			Expect(types).To(ContainElement(fmt.Sprintf("sandbox.%s", match[1])))
		}
	})
})

var _ = Describe("An event", func() {
	It("of a later release is passed over", func() {
		Expect(DecodeEvent("later", []byte("{}"))).To(BeNil())
	})

	It("of no known type cannot be encoded", func() {
		_, _, err := EncodeEvent("text")
		Expect(err).To(MatchError("a string is not an event"))
	})

	DescribeTable("is refused if it is", func(name, data string) {
		_, err := DecodeEvent(name, []byte(data))
		Expect(err).To(HaveOccurred())
	},
		Entry("not JSON", "stdout", "text"),
		Entry("output with broken base64", "stderr", `{"base64": "!"}`),
		Entry("an exit with no result", "exit", `{}`),
		Entry("an exit with a file that climbs out", "exit", `{"status": "ok", "files": [{"name": "../a"}]}`),
		Entry("an error with no message", "error", `{"error": null}`),
	)
})
