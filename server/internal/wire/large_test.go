package wire_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// joined is some of the pieces in a random order, up to a length that spans several of the encoder's own.
func joined(random *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for length := random.IntN(40_000); text.Len() < length; {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

var _ = Describe("A large value", func() {
	It("is written in pieces exactly as it is encoded whole", func() {
		random := rand.New(rand.NewPCG(2, 2))
		text := func() string {
			return joined(random, "a", "é", "表", "😀", "\n", "\x00", "\xff", "\x80", "\xf0\x9f", `"`, `\`, "\"\xff\"", "\u2028")
		}
		for range 100 {
			value := api.Program{Code: text(), Input: api.Input{
				Args: []string{"\xff", text(), "", text()}, Env: map[string]string{text(): text()}, Files: []api.File{{Content: text()}},
			}}
			var written bytes.Buffer
			Expect(wire.Write(&written, value)).To(Succeed())
			whole, err := wire.Encode(value)
			Expect(bytes.Equal(written.Bytes(), whole), err).To(BeTrue())
			Expect(wire.Size(value)).To(BeEquivalentTo(len(whole)))
		}
	})

	It("has its parts in their places", func() {
		random := rand.New(rand.NewPCG(3, 3))
		for range 50 {
			content := []byte(joined(random, "a", "\xff", "\x00"))
			var written bytes.Buffer
			Expect(wire.Write(&written, []any{wire.Base64(content), "\xff", wire.Raw([]byte(`{"a":1}`))})).To(Succeed())
			expected, err := json.Marshal([]any{content, "\uFFFD", map[string]int{"a": 1}})
			Expect(bytes.Equal(written.Bytes(), expected), err).To(BeTrue())
		}
	})

	It("is decoded as the standard library decodes it, and only Consume changes the document", func() {
		random := rand.New(rand.NewPCG(4, 4))
		text := func() string {
			return joined(random, "a", "u0041", "é", `\n`, `\"`, `\\`, `\/`, `\b`, `\f`, `\r`, `\t`, `\u0000`, `\u00e9`, `\uD7FF`, `\ue000`, `\ud83d\ude00`, `\uDBFF\uDFFF`)
		}
		for range 100 {
			sent := `{"code": "` + text() + `", "stdin": null, "files": [{"content": "` + text() + `"}, {"content": ""}]}` + strings.Repeat(" ", 70_000)
			body := []byte(sent)
			var expected, copied, consumed api.Program
			Expect(json.Unmarshal(body, &expected)).To(Succeed())
			Expect(wire.Decode(body, &copied)).To(Succeed())
			Expect(string(body) == sent).To(BeTrue())
			document, err := wire.Check(body)
			Expect(err).NotTo(HaveOccurred())
			Expect(document.Consume(&consumed, true, nil)).To(Succeed())
			Expect(copied).To(Equal(expected))
			Expect(consumed).To(Equal(expected))
		}
	})
})
