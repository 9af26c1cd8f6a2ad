package sandbox_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"image/png"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// notebook is one session that the specs of a container share.
type notebook struct{ sandbox.Session }

func newNotebook(profile string) *notebook {
	n := &notebook{}
	BeforeAll(func() {
		harness.RequireImage("brz-" + profile)
		n.Session = openSession(newBox(sandbox.Config{}), profile)
	})
	return n
}

// call runs the cells in turn, and returns the last one's result. None may lose the state.
func (n *notebook) call(cells ...string) (result sandbox.Result) {
	GinkgoHelper()
	for _, cell := range cells {
		result = run(n, sandbox.Program{Code: cell})
		Expect(result.StateLost).To(BeFalse(), "%s\n%s", cell, result.Stderr)
	}
	return result
}

// interrupt cancels a cell once it has printed something.
func (n *notebook) interrupt(cell string) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := n.Run(ctx, sandbox.Program{Code: cell, OnEvent: func(sandbox.Event) error { cancel(); return nil }})
	Expect(err).To(MatchError(context.Canceled))
}

func succeeds(value, stdout any) OmegaMatcher {
	return And(HaveField("Stderr", ""), HaveField("Status", sandbox.StatusOK), HaveField("Value", value), HaveField("Stdout", stdout))
}

var _ = DescribeTableSubtree("A notebook", Ordered, ContinueOnFailure, func(profile string) {
	n := newNotebook(profile)
	BeforeEach(func() { n.call("import asyncio, io, os, sys, time") })

	DescribeTable("has its streams back after", func(cell string) {
		n.call("import logging\nlog = logging.Logger('a')\nlog.addHandler(logging.StreamHandler())", cell, cell)
		result := run(n, sandbox.Program{Code: "print(input()); os.system('echo child'); log.error('é'); 1 / 0", Stdin: "é\n"})
		Expect(result).To(And(HaveField("Stdout", "é\nchild\n"), HaveField("Stderr", HavePrefix("é\nTraceback")), HaveField("StateLost", false)))
		Expect(n.call(cell + "\n1 / 0").Stderr).To(HaveSuffix("ZeroDivisionError: division by zero\n"))
	},
		EntryDescription("%s"),
		Entry(nil, "words = open(0).read().split()"),
		Entry(nil, "os.fdopen(0).read(); os.fdopen(1, 'w').close()"),
		Entry(nil, "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')"),
		Entry(nil, "sys.stderr = io.TextIOWrapper(sys.stderr.detach(), encoding='utf-16')"),
		Entry(nil, "sys.stdout = os.fdopen(sys.stdout.fileno(), 'w', 1)"),
		Entry(nil, "sys.stdin.close(); sys.stdout.close(); sys.stderr.buffer.close()"),
		Entry(nil, "sys.stdin = sys.stdout = sys.stderr = sys.__stdout__ = None"),
		Entry(nil, "del sys.stdin, sys.stdout, sys.stderr"),
		Entry(nil, "sys.stdout = sys.stderr = io.StringIO()"),
		Entry(nil, "sys.stdout.reconfigure(encoding='ascii', newline='\\r\\n'); sys.stderr.write = len"),
		Entry(nil, "os.closerange(0, 3)"),
		Entry(nil, "null = os.open('/dev/null', os.O_RDWR); [os.dup2(null, fd) for fd in (0, 1, 2)]"),
	)

	It("prints what a cell's own wrapper of stdout still holds, each time", func() {
		for range 2 {
			Expect(n.call("sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\nprint('ü')")).To(succeeds("", "ü\n"))
		}
	})

	It("reads each call's input through a name that held the last call's", func() {
		for _, stdin := range []string{"a", "b", "c"} {
			Expect(run(n, sandbox.Program{Code: "f = open(0)\nf.read()", Stdin: stdin})).To(succeeds("'"+stdin+"'", ""))
		}
	})

	It("has repr's text as its value, and leaves a cell's own _ alone", func() {
		Expect(n.call("type(1)").Value).To(Equal("<class 'int'>"))
		Expect(n.call("for _ in 'ab': pass", "5", "_").Value).To(Equal("'b'"))
	})

	It("shows only the caller's frames in a traceback", func() {
		for _, cell := range []string{"1 / 0", "await asyncio.sleep(0)\n1 / 0", "%time 1 / 0", "display(type('A', (), {'__repr__': lambda _: 1 / 0})())"} {
			Expect(n.call(cell).Exception.Traceback).To(And(
				HavePrefix("Traceback (most recent call last):\n  File \"<cell "), Not(MatchRegexp(`guest|asyncio/|IPython/core|\x1b`))), cell)
		}
	})

	It("keeps asyncio.run, and its own loop after that", func() {
		n.call("task = asyncio.create_task(asyncio.sleep(0, 'kept'))")
		Expect(n.call("asyncio.run(asyncio.sleep(0, 1))")).To(succeeds("1", ""))
		Expect(n.call("await task")).To(succeeds("'kept'", ""))
		Expect(n.call("asyncio.get_event_loop().run_until_complete(asyncio.sleep(0.01, 2))")).To(succeeds("2", ""))
		Expect(n.call("asyncio.get_event_loop().close()", "await asyncio.sleep(0, 3)")).To(succeeds("3", ""))
	})

	It("keeps what a cell that awaits has set in the context", func() {
		Expect(n.call("import contextvars\nv = contextvars.ContextVar('v')\nv.set(3)\nawait asyncio.sleep(0)", "v.get()")).To(succeeds("3", ""))
	})

	It("exits from a cell that awaits", func() {
		Expect(n.call("await asyncio.sleep(0)\nexit(4)")).To(And(HaveField("ExitCode", 4), HaveField("Stderr", ""), HaveField("Exception", BeNil())))
	})

	DescribeTable("keeps its state when it is interrupted in", func(wait string) {
		n.call("import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nwent_on = False\ngate = asyncio.Event()")
		n.interrupt(wait + "\nwent_on = True")
		Expect(n.call("gate.set()\nawait asyncio.sleep(0.01)\nwent_on")).To(succeeds("False", ""))
	},
		Entry("a loop", "print(1)\nwhile True: pass"),
		Entry("an await", "asyncio.get_running_loop().call_later(0.01, print)\nawait gate.wait()"),
		Entry("a loop after an await", "await asyncio.sleep(0)\nprint(1)\nwhile True: pass"),
		Entry("a ! line", "!echo; sleep 60"),
	)

	It("says where a cell was waiting when its time ran out", func() {
		result := run(n, sandbox.Program{Code: "await asyncio.sleep(60)", Timeout: 500 * time.Millisecond})
		Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), raised("KeyboardInterrupt", ""), HaveField("StateLost", false)))
		Expect(result.Stderr).To(And(ContainSubstring("await asyncio.sleep(60)"), Not(ContainSubstring("CancelledError"))))
	})

	It("keeps its state when a call is stopped as it begins", func() {
		for range 10 {
			Expect(run(n, sandbox.Program{Code: "time.sleep(60)", Timeout: time.Microsecond})).To(HaveField("StateLost", false))
		}
	})

	It("imports a module that a later call brings", func() {
		n.call("try: import late\nexcept ImportError: pass\nfolder = os.stat('.')")
		cell := sandbox.Program{Code: "os.utime('.', ns=(folder.st_atime_ns, folder.st_mtime_ns))\nimport late", Files: []sandbox.File{file("late.py", "print(7)")}}
		Expect(run(n, cell)).To(succeeds("", "7\n"))
	})

	It("goes on after a cell has cleared its globals", func() {
		Expect(n.call("globals().clear()\n1")).To(succeeds("1", ""))
		Expect(n.call("globals().clear()", "!echo a\ndisplay(2)\n__name__ = '__main__'\n3")).To(succeeds("3", "a\n2\n"))
	})

	It("prints the traceback of a cell's own UsageError", func() {
		Expect(n.call("class UsageError(Exception): pass\nraise UsageError").Stderr).To(HavePrefix("Traceback"))
	})

	It("takes any line ends, in magics too", func() {
		for _, end := range []string{"\r\n", "\r"} {
			Expect(n.call(strings.ReplaceAll("%%bash\ncd /tmp\necho $PWD\n", "\n", end))).To(succeeds("", "/tmp\n"))
			Expect(n.call(strings.ReplaceAll("x = 1\n!echo $x\nx", "\n", end))).To(succeeds("1", "1\n"))
		}
	})

	It("times code, and gives its value", func() {
		for _, cell := range []string{"%time 6 * 7", "%%time\nx = 6\nx * 7"} {
			Expect(n.call(cell)).To(succeeds("42", ContainSubstring("Wall time: ")))
		}
	})

	DescribeTable("installs nothing, and says how an operator does, for", func(cell string) {
		Expect(n.call(cell).Stdout).To(And(ContainSubstring("absent-thing is not in this image"), ContainSubstring("brz image build --requirements")))
	},
		EntryDescription("%q"),
		Entry(nil, "!pip install -q json absent-thing && echo installed"),
		Entry(nil, "said = !pip install absent-thing\nprint(*said)"),
		Entry(nil, "%pip install absent-thing"),
		Entry(nil, "pip install absent-thing"),
		Entry(nil, "!echo absent-thing >/tmp/r.txt; {sys.executable} -m pip install -r /tmp/r.txt"),
	)

	It("bounds its outputs, keeps the last expression's, and says that some are left out", func() {
		result := n.call("for i in range(1100): display(i)\n'last'")
		Expect(result).To(And(HaveField("Outputs", HaveLen(1000)), HaveField("Stdout", HaveSuffix("1099\n")), HaveField("Hint", ContainSubstring("outputs"))))
		Expect(result.Outputs[999]).To(Equal(sandbox.Output{Main: true, Data: map[string]string{"text/plain": "'last'"}}))

		result = n.call("for i in range(3): display({'text/plain': 'big', 'text/html': 'h' * (3 << 20)}, raw=True)")
		Expect(result.Outputs).To(HaveExactElements(HaveField("Data", HaveLen(2)), HaveField("Data", HaveLen(2)), HaveField("Data", HaveLen(1))))
		Expect(result.Hint).To(ContainSubstring("outputs"))
		Expect(n.call("1").Hint).To(BeEmpty())
	})
}, EntryDescription("on the %s image"), Entry(nil, "default"), Entry(nil, "data"))

var _ = Describe("A notebook with no IPython", Ordered, ContinueOnFailure, func() {
	n := newNotebook("default")

	DescribeTable("names the profile that has", func(cell string) {
		Expect(n.call(cell)).To(And(HaveField("Status", sandbox.StatusError), HaveField("Hint", ContainSubstring(`the profile "data"`))))
	}, EntryDescription("%q"), Entry(nil, "%timeit 1"), Entry(nil, "%%capture\n1"), Entry(nil, "len?"),
		Entry(nil, "from IPython.display import HTML"), Entry(nil, "get_ipython().system('ls')"))

	It("still reports a syntax error beside a magic, on its own line", func() {
		Expect(n.call("%matplotlib inline\n!echo \\\n  a\nx = = 1")).To(raised("SyntaxError", HaveSuffix("line 4)")))
	})

	It("has the same pip in a command", func() {
		Expect(run(n, sandbox.Program{Command: "pip install sqlite3 && pip install pandas"})).To(And(
			HaveField("Stdout", "Requirement already satisfied: sqlite3\n"), HaveField("Stderr", ContainSubstring("brz image build")), HaveField("ExitCode", 1)))
	})

	It("has a pip that says what it is", func() {
		Expect(n.call("!pip --version && echo found")).To(succeeds("", MatchRegexp(`^pip .*installs nothing.*\nfound\n$`)))
	})

	It("outlives a cell that closes the low descriptors", func() {
		Expect(n.call("import os\nos.closerange(0, 256)", "print(1)")).To(succeeds("", "1\n"))
	})
})

var _ = Describe("A notebook with the data image's packages", Ordered, ContinueOnFailure, func() {
	n := newNotebook("data")
	BeforeEach(func() {
		n.call("!rm -f /work/*\nimport matplotlib.pyplot as plt, pandas as pd, PIL.Image, IPython.display\nplt.rc('figure', figsize=(2, 1), dpi=40)")
	})

	DescribeTable("sends each picture once", func(cell string, pictures int, files ...string) {
		result := n.call(cell)
		Expect(result).To(succeeds(Not(BeNil()), ""))
		Expect(names(result.Files)).To(ConsistOf(files))
		for _, output := range result.Outputs {
			if picture, has := output.Data["image/png"]; has {
				content, err := base64.StdEncoding.DecodeString(picture)
				Expect(result.Files, err).To(ContainElement(HaveField("Content", content)))
				pictures--
			}
		}
		Expect(pictures).To(BeZero())
		Expect(n.call("plt.get_fignums()")).To(And(succeeds("[]", ""), HaveField("Files", BeEmpty()), HaveField("Outputs", HaveLen(1))))
	},
		Entry("for a pandas plot", "pd.Series([5, 9, 2]).plot(kind='bar', title='Rain')", 1, "figure-1.png"),
		Entry("for show", "%matplotlib inline\nplt.plot([3, 1, 2])\nplt.show()", 1, "figure-1.png"),
		Entry("for a figure as the last expression", "f, a = plt.subplots()\nf", 1, "figure-1.png"),
		Entry("for all the ways to show it", "f, a = plt.subplots()\ndisplay(f); f.show(); plt.show()\nf", 1, "figure-1.png"),
		Entry("and again once it has changed", "f, a = plt.subplots()\ndisplay(f)\na.set_title('new');", 2, "figure-1.png", "figure-2.png"),
		Entry("for two that are alike", "for _ in 'ab': plt.plot([1]); plt.show()", 2, "figure-1.png", "figure-2.png"),
		Entry("for one that was saved", "plt.plot([1])\nplt.savefig('up.png')", 1, "up.png"),
		Entry("for one that was saved and shown", "plt.plot([1])\nplt.savefig('up'); plt.savefig('up.pdf'); plt.show()", 1, "up.png", "up.pdf"),
		Entry("for one that was shown and saved", "f, a = plt.subplots()\ndisplay(f); f.savefig('up.pdf')", 1, "figure-1.png", "up.pdf"),
		Entry("for one that changed after it was saved", "plt.plot([1]); plt.savefig('up.png')\nplt.title('new');", 1, "up.png", "figure-1.png"),
		Entry("for one that was saved out of reach", "plt.plot([1])\nplt.savefig('/tmp/up.png')", 1, "figure-1.png"),
		Entry("for a saved file that is displayed", "plt.plot([1]); plt.savefig('up.png'); plt.close()\nIPython.display.Image('up.png')", 1, "up.png"),
		Entry("for Pillow", "PIL.Image.new('RGB', (40, 30), 'teal').rotate(90, expand=True)", 1, "figure-1.png"),
		Entry("and none for one that is closed or blank", "plt.plot([1])\nplt.close()\nplt.figure();", 0),
	)

	DescribeTable("sends a picture again when a retry shows the same one", func(cell, name string) {
		for range 2 {
			Expect(names(n.call(cell).Files)).To(Equal([]string{name}))
		}
	},
		Entry("under its own name", "plt.plot([1]); plt.savefig('/mnt/data/up.png'); plt.show()", "up.png"),
		Entry("in place of one that it removed", "!rm -f figure-*\nplt.plot([1]);", "figure-1.png"),
	)

	It("prints a formula as text, though it has a picture too", func() {
		result := n.call("display({'text/plain': 'x', 'text/latex': '$x$', 'image/png': 'AAAA'}, raw=True)")
		Expect(result).To(And(succeeds("", "x\n"), HaveField("Files", BeEmpty()), HaveField("Outputs", ConsistOf(HaveField("Data", HaveLen(3))))))
	})

	It("does not draw on the last call's chart, though that call failed or was interrupted", func() {
		const lines = "plt.plot([3, 2, 1])\nplt.savefig('down.png')\nprint(len(plt.gca().lines))"
		Expect(n.call("plt.plot([1, 2, 3])\nplt.savefig('up.png')", lines)).To(succeeds("", "1\n"))
		Expect(n.call("plt.plot([1])\n1 / 0", lines)).To(succeeds("", "1\n"))
		n.interrupt("plt.plot([1])\nprint(1)\nwhile True: pass")
		Expect(n.call(lines)).To(succeeds("", "1\n"))
	})

	It("saves the last call's chart, and not a blank", func() {
		result := n.call("plt.bar([1], [1], color='black')", "plt.savefig('late.png')")
		Expect(names(result.Files)).To(Equal([]string{"late.png"}))
		picture, err := png.Decode(bytes.NewReader(result.Files[0].Content))
		Expect(err).NotTo(HaveOccurred())
		red, _, _, _ := picture.At(40, 20).RGBA()
		Expect(red).To(BeZero())
	})

	It("fails a call whose chart cannot be drawn, and goes on", func() {
		Expect(n.call(`plt.title('$\\nonsense$');`)).To(raised("ValueError", ContainSubstring("nonsense")))
		Expect(n.call("1")).To(succeeds("1", ""))
	})

	It("leaves a plotly figure as a page, with its JSON among the outputs", func() {
		result := n.call("import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[2, 1]))")
		Expect(names(result.Files)).To(Equal([]string{"figure-1.html"}))
		Expect(result.Outputs).To(ConsistOf(HaveField("Data", HaveKeyWithValue("application/vnd.plotly.v1+json", ContainSubstring(`"bar"`)))))
	})

	It("leaves a plotly figure once, and again when it has changed", func() {
		result := n.call("import plotly.graph_objects as go\nf = go.Figure(go.Bar(y=[2, 1]))\nf.show(); f.show(); f.update_layout(title='new').show()\nf")
		Expect(names(result.Files)).To(Equal([]string{"figure-1.html", "figure-2.html"}))
		Expect(result.Outputs).To(HaveLen(2))
	})

	It("shows all of a DataFrame's columns", func() {
		result := n.call("wide = pd.DataFrame([range(60)]).add_prefix('column_')\nprint(wide)\nwide.head()")
		for _, text := range []string{result.Stdout, result.Value, result.Outputs[0].Data["text/html"]} {
			Expect(strings.Count(text, "column_")).To(Equal(60))
		}
	})

	It("lets pip succeed for what the image has, and for nothing else", func() {
		Expect(n.call("!pip install -U pandas 'numpy>=2' Pillow sklearn && echo done")).To(succeeds("", HaveSuffix("satisfied: sklearn\ndone\n")))
		Expect(n.call("!pip3 install numpy==1.0 'pandas[hdf5]' || echo failed").Stdout).To(And(
			ContainSubstring("numpy==1.0 was asked for, and this image has numpy 2."), ContainSubstring("tables"), HaveSuffix("failed\n")))
		Expect(n.call("%%bash\npip freeze | grep -c '^pandas=='")).To(succeeds("", "1\n"))
	})

	It("has IPython's help", func() {
		Expect(n.call("len?")).To(succeeds("", And(ContainSubstring("Return the number of items"), Not(ContainSubstring("\x1b")))))
	})
})
