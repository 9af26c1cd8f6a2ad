package generator_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestGenerator(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	RunSpecs(t, "Generator")
}

var box *sandbox.Sandbox

var _ = BeforeSuite(func() {
	harness.RequireImage("brz-default")
	var err error
	box, err = sandbox.New(context.Background(), sandbox.Config{Pool: sandbox.None})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
})

// scripted is a generator over the real sandbox, whose model follows a script.
type scripted struct {
	*generator.Generator
	model *harness.Model
}

func script(replies ...http.HandlerFunc) scripted { return configured(generator.Config{}, replies...) }

func configured(config generator.Config, replies ...http.HandlerFunc) scripted {
	GinkgoHelper()
	model := harness.NewModel(replies...)
	config.URL, config.Key, config.Model = model.URL, harness.ModelKey, harness.ModelName
	gen, err := generator.New(config, box)
	Expect(err).NotTo(HaveOccurred())
	return scripted{gen, model}
}

func (s scripted) code(ctx context.Context) (string, error) {
	draft, err := s.Generate(ctx, generator.Task{Prompt: "Print 1."})
	return draft.Code, err
}

// told returns all that the model was told in its latest request.
func (s scripted) told() string {
	requests := s.model.Requests()
	var all strings.Builder
	for _, message := range requests[len(requests)-1].Messages {
		fmt.Fprintf(&all, "[%s] %s\n", message.Role, message.Content)
	}
	return all.String()
}

// answers replies with exactly this status and body, and headers given as name, value.
func answers(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func streams(events ...string) http.HandlerFunc {
	return answers(http.StatusOK, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n", "Content-Type", "text/event-stream")
}

// transcript is a writer that a spec may read meanwhile.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}
