package generator

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// slowModel is a model server in memory. A reply with the status 200 never ends.
type slowModel struct {
	status     int // zero for no answer at all
	retryAfter string
	body       string
	repeats    string // sent each second after the body

	requests int
}

func (m *slowModel) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if m.requests++; m.status == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if m.status != http.StatusOK {
		return &http.Response{StatusCode: m.status, Header: http.Header{"Retry-After": {m.retryAfter}}, Body: io.NopCloser(strings.NewReader(m.body))}, nil
	}
	reader, writer := io.Pipe()
	go func() {
		for text := m.body; ctx.Err() == nil; text = m.repeats {
			if text != "" {
				_, _ = io.WriteString(writer, text)
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	return &http.Response{StatusCode: m.status, Body: reader}, nil
}

// infoOnly is a sandbox that lists the shipped default profile, and panics if it is asked to run anything.
type infoOnly struct{ sandbox.Runner }

func (infoOnly) Info(context.Context) (sandbox.Info, error) {
	return sandbox.Info{Profiles: []sandbox.ProfileInfo{{Profile: sandbox.Profiles()[0]}}}, nil
}

// timed makes a call under [synctest], whose clock jumps ahead whenever every goroutine waits.
func (m *slowModel) timed(call func(*Generator, context.Context, Task) error) (took time.Duration, err error) {
	gen, err := New(Config{URL: "http://model/v1", Key: "secret"}, infoOnly{})
	Expect(err).NotTo(HaveOccurred())
	gen.chat.client.Transport = m
	synctest.Test(suite, func(t *testing.T) {
		defer GinkgoRecover()
		began := time.Now()
		err = call(gen, t.Context(), Task{Prompt: "Print 1."})
		took = time.Since(began)
	})
	return took, err
}

var _ = Describe("With the default timeout of five minutes, the chat client", func() {
	chunk := func(text, finish string) string {
		return fmt.Sprintf(`data: {"choices":[{"delta":{"content":%q},"finish_reason":%q}]}`+"\n\n", text, finish)
	}

	DescribeTable("fails with a clear error, and runs nothing,", func(model slowModel, message string, requests int, after OmegaMatcher) {
		took, err := model.timed(func(gen *Generator, ctx context.Context, task Task) error {
			answer, err := gen.Ask(ctx, task)
			Expect(answer.Attempts).To(BeEmpty())
			return err
		})
		Expect(err).To(And(MatchError(ErrInference), MatchError(And(MatchRegexp(message), Not(ContainSubstring("secret"))))))
		Expect(model.requests).To(Equal(requests))
		Expect(took).To(after)
	},
		Entry("after half that time if the reply never starts", slowModel{}, "stalled", 1, Equal(150*time.Second)),
		Entry("after a minute if the reply stalls, even behind a whole block of code",
			slowModel{status: 200, body: chunk("```python\nprint(1)\n```\n", "")}, "stalled", 1, Equal(time.Minute)),
		Entry("after five minutes if the reply is all keep-alives",
			slowModel{status: 200, repeats: ": ping\n\n"}, "did not end.*BRZ_INFERENCE_TIMEOUT", 1, Equal(5*time.Minute)),
		Entry("after four tries, with growing pauses, if the server keeps answering 503",
			slowModel{status: 503, body: "<h1>Down</h1>\nsecret"}, "503.*Down.*try again", 4, BeNumerically("~", 2625*time.Millisecond, 875*time.Millisecond)),
		Entry("after four tries, as far apart as Retry-After says, if the server keeps answering 429",
			slowModel{status: 429, retryAfter: "20"}, "429", 4, Equal(3*20*time.Second)),
	)

	It("takes a reply that has its finish reason as whole, 5 s later, if the server then hangs", func() {
		model := slowModel{status: 200, body: chunk("print(1)", "stop")}
		Expect(model.timed(func(gen *Generator, ctx context.Context, task Task) error {
			Expect(gen.Generate(ctx, task)).To(HaveField("Code", "print(1)"))
			return nil
		})).To(Equal(5 * time.Second))
	})
})
