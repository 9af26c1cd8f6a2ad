package textfile_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

func TestTextFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Text files")
}

func streamed(content []byte) ([]byte, error) {
	return io.ReadAll(textfile.NewReader(iotest.OneByteReader(bytes.NewReader(content))))
}

var _ = Describe("Text", func() {
	DescribeTable("comes back as it was written, whole or as a stream, when it is saved as", func(saved encoding.Encoding) {
		random, alphabet := rand.New(rand.NewPCG(7, 7)), []rune("a\n\x00é表😀\uFFFD\uFEFF")
		for range 200 {
			text := []rune{'#'}
			for range random.IntN(3000) {
				text = append(text, alphabet[random.IntN(len(alphabet))])
			}
			content, err := saved.NewEncoder().Bytes([]byte("#" + string(text)))
			Expect(err).NotTo(HaveOccurred())
			Expect(textfile.Decode(content)).To(BeEquivalentTo("#" + string(text)))
			Expect(streamed(content)).To(BeEquivalentTo("#" + string(text)))
		}
	},
		Entry("UTF-8", unicode.UTF8),
		Entry("UTF-8 with a mark", unicode.UTF8BOM),
		Entry("little-endian UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		Entry("little-endian UTF-16 with a mark", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		Entry("big-endian UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		Entry("big-endian UTF-16 with a mark", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	)

	DescribeTable("passes unchanged when it is", func(content string) {
		Expect(textfile.Decode([]byte(content))).To(BeEquivalentTo(content))
		Expect(streamed([]byte(content))).To(BeEquivalentTo(content))
	},
		Entry("empty", ""), Entry("one byte", "1"), Entry("Latin-1", "\xe9t\xe9"), Entry("half a mark", "\xef\xbb"),
	)

	DescribeTable("in UTF-16 is reported as damaged, and keeps the rest, when it has", func(content, kept string) {
		text, err := textfile.Decode([]byte(content))
		Expect(err).To(MatchError(textfile.ErrDamaged))
		Expect(text).To(BeEquivalentTo(kept))
		Expect(streamed([]byte(content))).To(BeEquivalentTo(kept))
	},
		Entry("an odd byte at its end", "a\x00b", "a\uFFFD"),
		Entry("half a pair before another character", "a\x00\x3d\xd8b\x00", "a\uFFFDb"),
		Entry("half a pair at its end", "a\x00\x3d\xd8", "a\uFFFD"),
	)

	It("in UTF-16 gives a line from a pipe before more has been written", func() {
		from, to := io.Pipe()
		DeferCleanup(to.Close)
		go to.Write([]byte("a\x00\n\x00")) //nolint:errcheck // the read shows whether it arrived
		line := make([]byte, 2)
		Expect(io.ReadFull(textfile.NewReader(from), line)).To(Equal(2))
		Expect(line).To(BeEquivalentTo("a\n"))
	})
})
