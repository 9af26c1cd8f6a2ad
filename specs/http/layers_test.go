package http_test

import (
	"context"
	"io"
	"iter"
	"net/http"
	"reflect"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	gatewayserver "github.com/blast-radius-zero/brz/server/gateway"
	workerserver "github.com/blast-radius-zero/brz/server/worker"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// filled returns a value in which no field of data is zero, so that a layer that drops a new field shows.
func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func fill(value reflect.Value) {
	special := map[reflect.Type]any{
		reflect.TypeFor[sandbox.Status](): sandbox.StatusKilled, reflect.TypeFor[sandbox.Cleanup](): sandbox.CleanupFailed,
		reflect.TypeFor[time.Duration](): 7 * time.Millisecond, reflect.TypeFor[map[string]string](): map[string]string{"a/b": "c"},
		reflect.TypeFor[[]sandbox.Tool](): []sandbox.Tool(nil), // they need a stream, and have specs of their own
	}
	switch kind := value.Kind(); {
	case special[value.Type()] != nil:
		value.Set(reflect.ValueOf(special[value.Type()]))
	case kind == reflect.Func, value.Type() == reflect.TypeFor[io.Writer](): // listeners stay with the caller
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			fill(field)
		}
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case kind == reflect.String:
		value.SetString("text")
	case kind == reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(7).Convert(value.Type()))
	}
}

// lastLayer stands where the sandbox would, notes the program that reaches it, and answers with every field set.
// It knows only the shorthands, as a backend written for an earlier release does.
type lastLayer struct {
	api.Backend
	reached chan sandbox.Program
}

func (l lastLayer) Run(_ context.Context, program sandbox.Program) (sandbox.Result, error) {
	if program.Stdout != nil {
		_, _ = io.WriteString(program.Stdout, "out")
		_, _ = io.WriteString(program.Stderr, "err")
		program.OnExit(filled[sandbox.Result]())
	}
	program.OnEvent, program.Stdout, program.Stderr, program.OnExit = nil, nil, nil, nil
	l.reached <- program
	return filled[sandbox.Result](), nil
}

func (l lastLayer) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		for program := range programs {
			if result, err := l.Run(ctx, program); !yield(sandbox.Outcome{Result: result}, err) {
				return
			}
		}
	}
}

func (l lastLayer) Session(string) sandbox.Session { return lastSession{run: l.Run} }

func (lastLayer) Info(context.Context) (sandbox.Info, error) {
	profile := sandbox.Profiles()[0]
	profile.Name = "text"
	return sandbox.Info{Profiles: []sandbox.ProfileInfo{{Profile: profile}}}, nil
}

type lastSession struct {
	sandbox.Session
	run func(context.Context, sandbox.Program) (sandbox.Result, error)
}

func (s lastSession) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	return s.run(ctx, program)
}

var _ = Describe("Every field of a program and of its result passes the client, a gateway and a worker", func() {
	var (
		onLink  func(*http.Request) // sees each request from the gateway to the worker
		front   harness.Client
		box     *client.Client
		reached chan sandbox.Program
		program sandbox.Program
		result  sandbox.Result
	)
	BeforeEach(func() {
		reached, program, result = make(chan sandbox.Program, 2), filled[sandbox.Program](), filled[sandbox.Result]()
		back, err := workerserver.New(workerserver.Config{Backend: lastLayer{reached: reached}, Token: harness.Token})
		Expect(err).NotTo(HaveOccurred())
		onLink = func(*http.Request) {}
		watched := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { onLink(r); back.ServeHTTP(w, r) })
		link, err := client.New(client.Config{URL: localServer(watched), Key: harness.Token, Worker: true})
		Expect(err).NotTo(HaveOccurred())
		observed := gatewayserver.Observe(link, gatewayserver.Audit{})
		writer, err := generator.New(generator.Config{URL: model.URL, Model: harness.ModelName, NoPreviews: true}, observed)
		Expect(err).NotTo(HaveOccurred())
		handler, err := gatewayserver.New(gatewayserver.Config{Backend: observed, Generator: writer, Keys: []gatewayserver.Key{{Name: "spec", Secret: harness.Key}}})
		Expect(err).NotTo(HaveOccurred())
		front = harness.Client{URL: localServer(handler), Key: harness.Key}
		box = goClient(front)
	})
	outsideASession := func() { result.Value, result.StateLost = "", false }

	It("in a single run", func(ctx context.Context) {
		outsideASession()
		Expect(box.Run(ctx, program)).To(Equal(result))
		Expect(reached).To(Receive(Equal(program)))
	})

	It("in a session's call, and in its events", func(ctx context.Context) {
		program.SkipCleanupWait = false // a session's container stays
		var events []sandbox.Event
		listening := program
		listening.OnEvent = func(event sandbox.Event) error { events = append(events, event); return nil }
		Expect(box.Session("id").Run(ctx, listening)).To(Equal(result))
		Expect(reached).To(Receive(Equal(program)))
		Expect(events).To(Equal([]sandbox.Event{sandbox.StdoutEvent{Text: "out"}, sandbox.StderrEvent{Text: "err"}, sandbox.ExitEvent{Result: result}}))
	})

	It("in the answer, though the worker is too old to send a whole exit", func(ctx context.Context) {
		outsideASession()
		onLink = func(r *http.Request) { r.Header.Del("Brz-Whole-Exit") }
		program.OnExit = func(sandbox.Result) {}
		Expect(box.Run(ctx, program)).To(Equal(result))
	})

	It("once, unless the caller asks for a whole exit", func() {
		asked := make(chan string, 1)
		onLink = func(r *http.Request) { asked <- r.Header.Get("Brz-Whole-Exit") }
		stream := front.Stream("/v1/execute", object{"code": "pass"})
		Expect(stream.Until("exit").Field("files")).To(BeEmpty())
		Expect(stream.Until("result").Field("files")).To(HaveLen(1))
		Expect(asked).To(Receive(BeEmpty()))
	})

	It("in a batch", func(ctx context.Context) {
		outsideASession()
		program.SkipCleanupWait = false // a batch checks its containers at its end
		for outcome, err := range box.Batch(ctx, slices.Values([]sandbox.Program{program, program})) {
			Expect(outcome, err).To(Equal(sandbox.Outcome{Result: result}))
		}
		Expect(reached).To(HaveLen(2))
		Expect([]sandbox.Program{<-reached, <-reached}).To(HaveEach(Equal(program)))
	})

	It("in a task", func(ctx context.Context) {
		outsideASession()
		model.Script(harness.Writes("print(1)"))
		program.Code, program.Command, program.Context, program.Reset = "", "", "", false
		answer, err := box.Ask(ctx, generator.Task{Prompt: "count", MaxAttempts: 1, Program: program})
		Expect(answer.Attempts, err).To(ConsistOf(HaveField("Result", result)))
		program.Code = answer.Attempts[0].Code
		Expect(reached).To(Receive(Equal(program)))
	})
})
