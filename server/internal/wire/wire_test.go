package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func TestWire(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Wire")
}

func anyText(random *rand.Rand) string {
	pieces := []string{"a", "é", "😀", "\n", "\r\n", "\x00", "\x01", "\xff", `"`, `\`, "\u2028", "\uFEFF", "data: ", strings.Repeat("x", 5000)}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

var _ = Describe("The wire", func() {
	It("has its timeouts in the order that their comment gives", func() {
		Expect(slices.IsSorted([]time.Duration{wire.HeartbeatInterval, wire.WorkerBodyWait, wire.LinkTimeout, wire.MaxSilence, wire.WriteStall})).To(BeTrue())
		Expect(wire.FirstKeepAlive).To(BeNumerically(">", sandbox.DefaultQueueWait))
	})

	It("carries any results' bytes as events, however the stream is cut", func() {
		random := rand.New(rand.NewPCG(1, 1))
		var sent []sandbox.Result
		var stream bytes.Buffer
		for range 200 {
			result := sandbox.Result{
				Status: sandbox.StatusOK, Stdout: anyText(random), Stderr: anyText(random),
				Files: []sandbox.File{{Name: "a", Content: []byte(anyText(random) + ".")}},
			}
			encoded, err := wire.Encode(api.NewResult(result))
			Expect(err).NotTo(HaveOccurred())
			fmt.Fprintf(&stream, ": keep-alive\n\nevent: run\ndata: %s\n\n", encoded)
			sent = append(sent, result)
		}
		events := wire.NewEvents(iotest.HalfReader(&stream), 1<<20)
		for _, result := range sent {
			name, data, err := events.Next()
			Expect(name, err).To(Equal("run"))
			var decoded api.Result
			Expect(wire.Decode(data, &decoded)).To(Succeed())
			Expect(decoded.Parse()).To(Equal(result))
		}
		_, _, err := events.Next()
		Expect(err).To(MatchError(io.ErrUnexpectedEOF))
	})

	It("makes no file much longer than its base64", func() {
		for _, char := range []string{"\x01", "\n", "a"} {
			content := bytes.Repeat([]byte(char), 3<<20)
			encoded, err := wire.Encode(api.NewFiles([]sandbox.File{{Name: "a", Content: content}}))
			Expect(len(encoded), err).To(BeNumerically("<", 5<<20))
		}
	})

	It("reads a body at its limit, and not one byte more", func() {
		for _, size := range []int{0, 1023, 1024, 1025, 100_000} {
			body := bytes.Repeat([]byte("0123456789"), 10_001)[:size+1]
			Expect(wire.ReadAll(bytes.NewReader(body[:size]), int64(size))).To(Equal(body[:size]))
			Expect(wire.ReadAll(bytes.NewReader(body), int64(size))).Error().To(MatchError(wire.ErrTooLong))
		}
	})
})

func FuzzEvents(f *testing.F) {
	f.Add([]byte(": a\n\nevent: stdout\r\ndata: {\"text\": \"a\"}\r\n\r\ndata:"), uint8(40))
	f.Fuzz(func(t *testing.T, stream []byte, limit uint8) {
		whole, cut := wire.NewEvents(bytes.NewReader(stream), int64(limit)), wire.NewEvents(iotest.OneByteReader(bytes.NewReader(stream)), int64(limit))
		for {
			name, data, err := whole.Next()
			cutName, cutData, cutErr := cut.Next()
			if name != cutName || !bytes.Equal(data, cutData) || !errors.Is(err, cutErr) || len(name)+len(data) > int(limit) {
				t.Fatalf("whole: %q %q %v; byte by byte: %q %q %v", name, data, err, cutName, cutData, cutErr)
			}
			if err != nil {
				return
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"code": "1", "runs": [{"env": {"A": "b"}, "timeout_ms": 1e3, "files": [{"name": "a", "content": "YQ", "encoding": "base64"}]}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var request api.BatchRequest
		err := wire.Decode(body, &request)
		if err == nil {
			_, _, err = request.Parse(api.MaxBatchRuns)
		}
		if refusal, ok := errors.AsType[*sandbox.InputError](err); err != nil && (!ok || refusal.Field == "") {
			t.Fatalf("a refusal names no field: %v", err)
		}
	})
}
