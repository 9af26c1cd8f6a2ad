package sandbox_test

import (
	"io"
	"strings"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("A program's writers", func() {
	It("get its output in whole characters, and then OnExit is called", func() {
		pieces, stderr := make(chan string, 100), gbytes.NewBuffer()
		var atExit sandbox.Result
		result := run(newBox(sandbox.Config{}), sandbox.Program{
			Code:   "import os, time\nfor byte in '語é'.encode():\n    os.write(1, bytes([byte])); time.sleep(0.05)\nos.write(2, b'\\xe8')",
			Stdout: channelWriter(pieces), Stderr: stderr,
			OnExit: func(result sandbox.Result) { atExit = result; close(pieces) },
		})
		var whole strings.Builder
		for piece := range pieces {
			Expect(utf8.ValidString(piece)).To(BeTrue())
			whole.WriteString(piece)
		}
		Expect(whole.String()).To(Equal("語é"))
		Expect(string(stderr.Contents())).To(Equal("\xe8"))
		Expect(atExit).To(And(HaveField("Stdout", result.Stdout), HaveField("Cleanup", sandbox.CleanupUnchecked)))
	})

	It("hold neither the program, its slot nor its container when they stall", func() {
		box, stalled := newBox(sandbox.Config{}), make(chan string)
		results := make(chan sandbox.Result, 1)
		go func() {
			defer GinkgoRecover()
			results <- run(box, sandbox.Program{
				Code: "import time\nprint(end='a'); time.sleep(0.1)\nprint(end='b' * 60000); time.sleep(60)", Timeout: 2 * time.Second, Stdout: channelWriter(stalled),
			})
		}()
		Eventually(box.Stats).Should(HaveField("Containers", 1))
		Eventually(box.Stats).Should(And(HaveField("Containers", 0), HaveField("Running", 0)))
		for received := ""; len(received) < 60001; {
			received += <-stalled
		}
		Eventually(results).Should(Receive(And(HaveField("Status", sandbox.StatusTimeout), HaveField("Stdout", HaveLen(60001)))))
	})

	It("stop the program when they fail", func() {
		reader, writer := io.Pipe()
		Expect(reader.Close()).To(Succeed())
		box := newBox(sandbox.Config{Profiles: patient()})
		_, err := box.Run(ctx, sandbox.Program{Code: "import time\nprint(1); time.sleep(100)", Stdout: writer})
		Expect(err).To(MatchError(io.ErrClosedPipe))
		Eventually(box.Stats).Should(HaveField("Containers", 0))
	})
})
