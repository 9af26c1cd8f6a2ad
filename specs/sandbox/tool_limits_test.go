package sandbox_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func takes(pause time.Duration) sandbox.Tool {
	return tool("slow", func(ctx context.Context, _ json.RawMessage) (any, error) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		return "done", ctx.Err()
	})
}

// rawCall sends the supervisor what the program likes, past the functions that it was given.
const rawCall = `
import socket
def raw(body):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect("\0brz-tools")
        s.sendall(len(body).to_bytes(4, "big") + body)
        return s.makefile("rb").read()[5:].decode()
`

var _ = Describe("Tools", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	var session sandbox.Session
	BeforeAll(func() {
		var err error
		box = newBox(sandbox.Config{Concurrency: 1, Profiles: patient(), Reuse: []string{""}})
		session, err = box.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
	})

	It("leave nothing that a later program in the container can see", func() {
		const looks = `import builtins, os, sys
print(sorted(sys.modules), dir(builtins), dir(), os.listdir("/proc/self/fd"), os.listdir("/tmp"), os.environ, open("/proc/net/unix").read())`
		before := run(box, sandbox.Program{Code: looks})
		Expect(printedWith(box, "print(echo(1))", echo)).To(Equal("{'a': 1}\n"))
		Expect(run(box, sandbox.Program{Code: looks})).To(And(HaveField("Container", before.Container), HaveField("Stdout", before.Stdout)))
	})

	It("reach a program that gets a new interpreter, and the modules that it imports", func() {
		for _, program := range []sandbox.Program{
			{Env: map[string]string{"PYTHONPATH": "/work", "TZ": "UTC"}},
			{Files: []sandbox.File{file("select.py", "1/0"), file("json.py", "1/0"), file("socket.py", "1/0"), file("inspect.py", "1/0")}},
		} {
			program.Code, program.Tools = "import helper, os; print(helper.got, os.listdir('/tmp'))", []sandbox.Tool{echo}
			program.Files = append(program.Files, file("helper.py", "got = echo(1)"))
			Expect(run(box, program)).To(And(HaveField("Stderr", ""), HaveField("Stdout", "{'a': 1} []\n")))
		}
	})

	It("end a program with a ToolError as with any exception", func() {
		Expect(run(box, sandbox.Program{Code: "weather('Atlantis')", Tools: []sandbox.Tool{weather}})).To(And(
			HaveField("Status", sandbox.StatusError), HaveField("Stderr", And(HaveSuffix("\nToolError: no such city\n"), Not(ContainSubstring("guest"))))))
	})

	It("take one dict as the first argument where it cannot be all of them", func() {
		store := echo
		store.Parameters = []byte(`{"properties": {"record": {"type": "object"}, "from": {}}, "required": ["record"]}`)
		Expect(printedWith(session, `print(echo({"id": 1}), echo({}), echo({"record": {}, "from": 1}), echo({}, 2))`, store)).To(Equal(
			"{'record': {'id': 1}} {'record': {}} {'record': {}, 'from': 1} {'record': {}, 'from': 2}\n"))
	})

	It("may have any description and parameters, and the name of a built-in function", func() {
		odd := sandbox.Tool{Name: "len", Call: echo.Call, Description: "\"\"\"\nraise SystemExit #\\\r\x00\u2028\"",
			Parameters: []byte(`{"properties": {"more": {"default": "\"\n"}, "a-b": {"const": 1e999}, "None": {}, "c": {"enum": [[{}]]}}, "required": ["c"]}`)}
		Expect(printedWith(session, "import builtins; print(len(1, 2), builtins.len('ab'), len.__doc__[:3])", odd)).To(Equal("{'more': 1, 'a-b': 2} 2 \"\"\"\n"))
		Expect(printed(session, "print(len('abc'))")).To(Equal("3\n"))
	})

	It("belong to one call of a session, and never touch its variables", func() {
		printedWith(session, failures+"kept, also = echo, weather\nweather = 'mine'", echo, weather)
		Expect(printedWith(session, "print(weather, also('Oslo'), 'echo' in dir(__builtins__)); failures(kept)", weather)).To(Equal(
			"mine ['Oslo'] False\necho is not among the tools of this call\n"))
		Expect(printed(session, "print(weather); failures(also)\ndel weather\ntry: weather\nexcept NameError: print('gone')")).To(Equal(
			"mine\nweather is not among the tools of this call\ngone\n"))
	})

	It("fail a call that a thread still waits for when its cell ends", func() {
		called := make(chan context.Context, 1)
		heard := tool("heard", func(context.Context, json.RawMessage) (any, error) { called <- <-called; return nil, nil })
		printedWith(session, `
from concurrent.futures import ThreadPoolExecutor
left = ThreadPoolExecutor().submit(stuck)
heard()`, stuck(called), heard)
		Eventually((<-called).Done()).Should(BeClosed())
		Expect(printed(session, "print(repr(left.exception()))")).To(Equal("ToolError('the call that offered stuck has ended')\n"))
	})

	It("pass on only a declared name with an object, whatever the program sends", func() {
		Expect(strings.Split(printedWith(session, rawCall+`
for body in (b'weather\n{}', b'Echo\n{}', b'', b'echo', b'echo\n[]', b'echo\n{"a":', b'echo\n{"a":"\xff"}', b'echo\n{"a":1}'): print(raw(body))`, echo), "\n")).
			To(HaveExactElements(`"weather" is not among the tools of this call`, ContainSubstring("not among"), ContainSubstring("not among"),
				HaveSuffix("a JSON object"), HaveSuffix("a JSON object"), HaveSuffix("a JSON object"), HaveSuffix("a JSON object"), `{"a":1}`, ""))
	})

	It("stop the clock, and the host's own, for as long as they take and no longer", func() {
		result := run(session, sandbox.Program{
			Code: "import time; print(slow()); time.sleep(60)", Timeout: 500 * time.Millisecond, Tools: []sandbox.Tool{takes(3600 * time.Millisecond)},
		})
		Expect(result).To(And(HaveField("Stdout", "done\n"), HaveField("Status", sandbox.StatusTimeout), HaveField("StateLost", false)))
	})

	It("do not count a call's way to the host and back against the program", func() {
		slowLink := harness.DockerWrapper(`if [[ $1 == run ]]; then
			exec < <(exec python3 -c 'import os, time
while piece := os.read(0, 1 << 20): time.sleep(0.008); os.write(1, piece)'); fi`)
		result := run(newBox(sandbox.Config{Docker: strings.Fields(slowLink)}), sandbox.Program{
			Code: "for _ in range(150): echo()", Timeout: time.Second, Tools: []sandbox.Tool{echo}, SkipCleanupWait: true,
		})
		Expect(result.Status).To(Equal(sandbox.StatusOK))
	})

	It("do not stop the clock for a call that the program has left", func() {
		called := make(chan context.Context, 1)
		result := run(session, sandbox.Program{Timeout: 1500 * time.Millisecond, Tools: []sandbox.Tool{stuck(called)}, Code: `
import signal, time
def leave(*_): raise LookupError
signal.signal(signal.SIGALRM, leave); signal.setitimer(signal.ITIMER_REAL, 0.2)
try: stuck()
except LookupError: time.sleep(60)`})
		Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), HaveField("StateLost", false)))
		Expect(called).To(Receive())
	})

	It("give a program that computes while it waits no more CPU time than its limit times its quota", func() {
		result := run(box, sandbox.Program{Timeout: time.Second, Tools: []sandbox.Tool{takes(time.Hour)}, Code: `
import os
if os.fork(): slow()
while True: pass`})
		Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), HaveField("CPU", BeNumerically("~", 400*time.Millisecond, 150*time.Millisecond))))
	})

	It("hold no slot while they wait, and take one again before the program goes on", func() {
		called, answer, printing := make(chan struct{}), make(chan struct{}), make(chan string, 1)
		waits := tool("waits", func(context.Context, json.RawMessage) (any, error) { close(called); <-answer; return nil, nil })
		ended := make(chan error)
		go func() {
			_, err := session.Run(ctx, sandbox.Program{Code: "waits(); print(end='on')", Tools: []sandbox.Tool{waits}, Stdout: channelWriter(printing)})
			ended <- err
		}()
		Eventually(called).Should(BeClosed())
		stop := occupy(ctx, box)
		close(answer)
		Eventually(box.Stats).Should(And(HaveField("Running", 1), HaveField("Waiting", 1)))
		Expect(printing).NotTo(Receive())
		Expect(stop()).To(MatchError(context.Canceled))
		Eventually(ended).Should(Receive(BeNil()))
		Expect(printing).To(Receive(Equal("on")))
		Expect(box.Stats()).To(And(HaveField("Running", 0), HaveField("Waiting", 0)))
	})
})

var _ = Describe("The limits on tools", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	var session sandbox.Session
	BeforeAll(func() {
		var err error
		limits := sandbox.ToolLimits{Calls: 5, AtOnce: 2, Bytes: 100, Reply: 400 * time.Millisecond, TotalWait: time.Millisecond}
		box = newBox(sandbox.Config{Profiles: patient(), Tools: limits})
		session, err = box.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
	})

	It("let a flood reach the tool only so often, and end it at the time limit", func() {
		var calls atomic.Int64
		counted := tool("counted", func(context.Context, json.RawMessage) (any, error) { return calls.Add(1), nil })
		result := run(session, sandbox.Program{Timeout: time.Second, Tools: []sandbox.Tool{counted},
			Code: "while True:\n    try: counted()\n    except ToolError as error: last = error"})
		Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), HaveField("StateLost", false)))
		Expect(calls.Load()).To(BeEquivalentTo(5))
		Expect(printed(session, "print(last)")).To(Equal("this run has made 5 tool calls, which is the limit\n"))
	})

	It("count the calls that a program leaves among those at once", func() {
		var most atomic.Int64
		printedWith(session, `
import socket
for _ in range(4):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect("\0brz-tools"); s.sendall(b"\0\0\0\7meet\n{}")
try: meet()
except ToolError: pass`, slowToLeave(&most))
		Expect(most.Load()).To(BeEquivalentTo(2))
	})

	It("hold at the host for the size of the arguments", func() {
		Expect(printedWith(session, rawCall+`for size in (92, 93): print(raw(b'echo\n{"b":"%b"}' % (b"x" * size))[-16:])`, echo)).
			To(Equal(`xxxxxxxxxxxxxx"}` + "\nthe limit is 100\n"))
	})

	It("refuse a late reply while the run goes on, and give it to no later call", func() {
		var ids []string
		result := run(session, sandbox.Program{Code: failures + "failures(ask, ask)", Tools: []sandbox.Tool{tool("ask", nil)}, OnEvent: func(event sandbox.Event) error {
			defer GinkgoRecover()
			if call, ok := event.(sandbox.ToolCallEvent); ok {
				if ids = append(ids, call.ID); len(ids) == 2 {
					Expect(box.Reply(ctx, ids[0], sandbox.ToolReply{Result: []byte(`"late"`)})).To(MatchError(sandbox.ErrNoToolCall))
				}
			}
			return nil
		}})
		Expect(ids).To(HaveLen(2))
		Expect(result.Stdout).To(Equal(strings.Repeat("ask did not reply within 400ms\n", 2)))
	})

	It("fail a call with no reply in time, and every call once the run has waited long enough", func() {
		result := run(session, sandbox.Program{Timeout: 700 * time.Millisecond, Tools: []sandbox.Tool{takes(time.Hour)}, Code: failures + "failures(slow, slow, slow)"})
		Expect(strings.Split(result.Stdout, "\n")).To(HaveExactElements(
			"slow did not reply within 400ms", HavePrefix("this run has waited for its tools"), HavePrefix("this run has waited for its tools"), ""))
	})
})

var _ = DescribeTable("A run that floods one tool and computes while it waits for another ends at its limit, and leaves nothing", func(config func() sandbox.Config) {
	box, called := newBox(config()), make(chan context.Context, 1)
	result := run(box, sandbox.Program{Timeout: 3 * time.Second, Tools: []sandbox.Tool{echo, stuck(called)}, Code: `
import _thread
print(echo(1))
_thread.start_new_thread(stuck, ())
while True:
    try: echo(sum(range(100_000)))
    except ToolError: pass`})
	Expect(result).To(And(HaveField("Stdout", "{'a': 1}\n"), HaveField("Status", sandbox.StatusTimeout), HaveField("Cleanup", sandbox.CleanupConfirmed)))
	Expect(called).To(Receive(HaveField("Err()", HaveOccurred())))
	Expect(box.Stats()).To(And(HaveField("Running", 0), HaveField("Waiting", 0)))
},
	Entry("with runc", func() sandbox.Config { return sandbox.Config{} }),
	Entry("with gVisor", Label("gvisor"), func() sandbox.Config {
		requireGVisor()
		return sandbox.Config{Runtime: "runsc"}
	}),
)

// slowToLeave takes a tenth of a second, and notes the most calls that were under way together.
func slowToLeave(most *atomic.Int64) sandbox.Tool {
	var present atomic.Int64
	return tool("meet", func(context.Context, json.RawMessage) (any, error) {
		most.Store(max(present.Add(1), most.Load()))
		defer present.Add(-1)
		time.Sleep(100 * time.Millisecond)
		return nil, nil
	})
}
