package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// tool takes any arguments.
func tool(name string, call func(context.Context, json.RawMessage) (any, error)) sandbox.Tool {
	return sandbox.Tool{Name: name, Parameters: []byte(`{"properties": {"a": {"type": "integer"}, "b": {}}}`), Call: call}
}

func async(tool sandbox.Tool) sandbox.Tool {
	tool.Async = true
	return tool
}

var (
	echo = tool("echo", func(_ context.Context, arguments json.RawMessage) (any, error) { return arguments, nil })

	weather = sandbox.NewTool("weather", "The forecast.", func(_ context.Context, in struct {
		City string `json:"city" doc:"Its English name."`
		Days int    `json:"days,omitzero"`
	}) ([]string, error) {
		if in.City == "Atlantis" {
			return nil, errors.New("no such city")
		}
		return strings.Fields(strings.Repeat(in.City+" ", max(1, in.Days))), nil
	})
)

// meeting returns once so many calls are under way together, and notes the most that ever were.
func meeting(size int64, most *atomic.Int64) sandbox.Tool {
	var present atomic.Int64
	met := make(chan struct{})
	meet := sync.OnceFunc(func() { time.AfterFunc(100*time.Millisecond, func() { close(met) }) }) // time for one too many to come
	return tool("meet", func(ctx context.Context, arguments json.RawMessage) (any, error) {
		now := present.Add(1)
		defer present.Add(-1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); {
			seen = most.Load()
		}
		if now == size {
			meet()
		}
		select {
		case <-met:
		case <-ctx.Done():
		}
		return arguments, ctx.Err()
	})
}

// stuck tells of each call, and returns when its context ends.
func stuck(called chan<- context.Context) sandbox.Tool {
	return tool("stuck", func(ctx context.Context, _ json.RawMessage) (any, error) {
		called <- ctx
		<-ctx.Done()
		return nil, ctx.Err()
	})
}

// printedWith runs code that must succeed.
func printedWith(runner sandbox.Runner, code string, tools ...sandbox.Tool) string {
	GinkgoHelper()
	result := run(runner, sandbox.Program{Code: code, Tools: tools})
	Expect(result.Status).To(Equal(sandbox.StatusOK), result.Stderr)
	return result.Stdout
}

// failures prints the ToolError of each function in turn.
const failures = `
def failures(*calls):
    for call in calls:
        try: print("no error:", call())
        except ToolError as error: print(error)
`

// Each backend has one slot.
var _ = DescribeTableSubtree("Tools, on a backend", Ordered, ContinueOnFailure, func(open func() api.Backend) {
	var backend api.Backend
	var session sandbox.Session
	BeforeAll(func() {
		var err error
		backend = open()
		session, err = backend.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTableSubtree("in", func(runner func() sandbox.Runner) {
		It("take keywords, positionals or one dict, and have a signature and a docstring", func() {
			Expect(printedWith(runner(), `
import inspect
print(weather("Oslo", 2), weather(days=1, city="Köln"), weather({"city": "Rome"}))
print(inspect.signature(weather), inspect.getdoc(weather))`, weather)).To(Equal(
				"['Oslo', 'Oslo'] ['Köln'] ['Rome']\n(city: str, days: int = ...) The forecast.\n\nArgs:\n    city: Its English name.\n"))
		})

		It("may run a program of their own, with one slot", func() {
			nested := tool("nested", func(ctx context.Context, _ json.RawMessage) (any, error) {
				result, err := backend.Run(ctx, sandbox.Program{Code: "print(echo(a=6)['a'] * 7)", Tools: []sandbox.Tool{echo}, SkipCleanupWait: true})
				return result.Stdout, err
			})
			Expect(printedWith(runner(), "print(nested(), end='')", nested)).To(Equal("42\n"))
		})
	},
		Entry("a single run", func() sandbox.Runner { return backend }),
		Entry("a session", func() sandbox.Runner { return session }),
	)

	It("carry any JSON both ways, up to the limit", func() {
		Expect(printedWith(session, `
deep = None
for _ in range(100): deep = [deep]
for value in (None, [None, 1.5, True], {"env": {"x": None}}, 10**30, "\0\n\u2028<&>\U0001F600", deep, list(range(20000)), "x" * ((8 << 20) - 8)):
    assert echo(b=value) == {"b": value}
print("same")`, echo)).To(Equal("same\n"))
	})

	It("fail with a ToolError that says why", func() {
		panics := tool("panics", func(context.Context, json.RawMessage) (any, error) { panic("oops") })
		large := tool("large", func(context.Context, json.RawMessage) (any, error) { return strings.Repeat("x", 8<<20), nil })
		notJSON := tool("not_json", func(context.Context, json.RawMessage) (any, error) { return make(chan int), nil })
		Expect(strings.Split(printedWith(session, failures+`failures(
    lambda: weather("Atlantis"), weather, lambda: weather(5), lambda: weather("a", hours=1), lambda: weather("a", 1, 2), lambda: weather("a", city="b"),
    lambda: echo(b={1}), lambda: echo(b=float("nan")), lambda: echo(b="\ud800"), lambda: echo(b="x" * (8 << 20)), panics, large, not_json)`,
			weather, echo, panics, large, notJSON), "\n")).To(HaveExactElements(
			"no such city", MatchRegexp(`^wrong arguments for weather: .*city`), MatchRegexp(`^wrong arguments for weather: .*city.*string`),
			MatchRegexp(`^wrong arguments for weather: .*hours`), ContainSubstring("takes 2 positional"), ContainSubstring("'city' twice"),
			ContainSubstring("convert the set"), ContainSubstring("must be JSON"), ContainSubstring("must be JSON"), ContainSubstring("the limit is 8388608"),
			"panics panicked: oops", ContainSubstring("over the limit of 8 MiB"), ContainSubstring("is not JSON"), "",
		))
	})

	It("run at once under asyncio.gather, 64 at a time, and from threads and forks", func() {
		var tasks, threads, forks atomic.Int64
		Expect(printedWith(session, `
import asyncio
async def main(): return await asyncio.gather(*[meet(i) for i in range(1100)])
print(asyncio.run(main()) == [{"a": i} for i in range(1100)])`, async(meeting(64, &tasks)))).To(Equal("True\n"))
		Expect(tasks.Load()).To(BeEquivalentTo(64))
		Expect(printedWith(session, `
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool: print([got["a"] for got in pool.map(meet, range(8))])`, meeting(8, &threads))).To(Equal("[0, 1, 2, 3, 4, 5, 6, 7]\n"))
		Expect(printedWith(session, `
import multiprocessing
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(meet, [1, 2], 1))`, meeting(2, &forks))).To(Equal("[{'a': 1}, {'a': 2}]\n"))
	})

	It("come as events if they have no function, after the output so far, and take one reply", func() {
		replier, ok := backend.(api.ToolReplier)
		Expect(ok).To(BeTrue())
		var heard []string
		result := run(session, sandbox.Program{Code: "print(end='before'); ask(a=1)", Tools: []sandbox.Tool{tool("ask", nil)}, OnEvent: func(event sandbox.Event) error {
			defer GinkgoRecover()
			switch event := event.(type) {
			case sandbox.StdoutEvent:
				heard = append(heard, event.Text)
			case sandbox.ToolCallEvent:
				heard = append(heard, event.Name+string(event.Arguments))
				Expect(replier.Reply(ctx, event.ID+"0", sandbox.ToolReply{})).To(MatchError(sandbox.ErrNoToolCall))
				Expect(replier.Reply(ctx, event.ID, sandbox.ToolReply{Result: []byte("{")})).To(asInputError("result"))
				Expect(replier.Reply(ctx, event.ID, sandbox.ToolReply{Result: []byte(" [1]\n")})).To(Succeed())
				Expect(replier.Reply(ctx, event.ID, sandbox.ToolReply{Error: "again"})).To(MatchError(sandbox.ErrNoToolCall))
			}
			return nil
		}})
		Expect(result.Value).To(Equal("[1]"))
		Expect(heard).To(Equal([]string{"before", `ask{"a":1}`}))
	})

	It("end with a cancelled call, whose session keeps its state", func() {
		called := make(chan context.Context, 1)
		stopping, stop := context.WithCancelCause(ctx)
		ended := make(chan error, 1)
		go func() {
			_, err := session.Run(stopping, sandbox.Program{Tools: []sandbox.Tool{stuck(called)},
				Code: "try: stuck()\nexcept BaseException as error: caught = type(error).__name__"})
			ended <- err
		}()
		var call context.Context
		Eventually(called).Should(Receive(&call))
		stop(errOwn)
		Eventually(ended).Should(Receive(MatchError(errOwn)))
		Eventually(call.Done()).Should(BeClosed())
		Expect(printedWith(session, "print(caught, echo(1))", echo)).To(Equal("KeyboardInterrupt {'a': 1}\n"))
	})

	It("are refused by name in a batch, and when they are badly declared", func() {
		Expect(collect(ctx, backend, sandbox.Program{Code: "pass", Tools: []sandbox.Tool{echo}})).To(HaveExactElements(HaveField("Err", asInputError("tools"))))
		with := func(change func(*sandbox.Tool)) []sandbox.Tool {
			changed := weather
			change(&changed)
			return []sandbox.Tool{echo, changed}
		}
		refused := func(field string, tools []sandbox.Tool) {
			GinkgoHelper()
			for _, runner := range []sandbox.Runner{backend, session} {
				_, err := runner.Run(ctx, sandbox.Program{Code: "pass", Tools: tools})
				Expect(err).To(asInputError(field), "%v", err)
			}
		}
		for _, name := range []string{"", "echo", "get-time", "class", "__import__", "ToolError", "a(): pass\ndef b", strings.Repeat("a", 129)} {
			refused("tools[1].name", with(func(t *sandbox.Tool) { t.Name = name }))
		}
		for _, schema := range []string{"{", "[]", `{"type": "string"}`, `{"properties": []}`} {
			refused("tools[1].parameters", with(func(t *sandbox.Tool) { t.Parameters = []byte(schema) }))
		}
		refused("tools[1].description", with(func(t *sandbox.Tool) { t.Description = "\xff" }))
		refused("tools", with(func(t *sandbox.Tool) { t.Description = strings.Repeat("a", 1<<20) }))
		refused("tools[1]", with(func(t *sandbox.Tool) { t.Call = nil }))
		var many []sandbox.Tool
		for i := range 129 {
			many = append(many, tool(fmt.Sprint("t", i), echo.Call))
		}
		refused("tools", many)
		Expect(printedWith(session, "print(t127(1))", many[:128]...)).To(Equal("{'a': 1}\n"))
	})
},
	Entry("that is the library", func() api.Backend { return newBox(sandbox.Config{Concurrency: 1, Profiles: patient()}) }),
	Entry("that is the client of a gateway and a worker", func() api.Backend { return behindAGateway("BRZ_CONCURRENCY=1") }),
)
