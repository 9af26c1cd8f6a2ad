package image_test

import (
	"bytes"
	"context"
	_ "embed"
	"image/png"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

//go:embed testdata/packages.toml
var packagesTOML []byte

var _ = Describe("In the data image,", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox

	BeforeAll(func() {
		harness.RequireImage("brz-data")
		var err error
		box, err = sandbox.New(context.Background(), sandbox.Config{
			Profiles: sandbox.Profiles()[2:], Pool: sandbox.None, Reuse: []string{"spec"},
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(box.Close)
	})

	// run gives the program plt, and expects no complaint.
	run := func(ctx context.Context, code string) sandbox.Result {
		GinkgoHelper()
		result, err := box.Run(sandbox.WithCaller(ctx, "spec"), sandbox.Program{Code: "import matplotlib.pyplot as plt\n" + code})
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Stderr).To(BeEmpty())
		Expect(result.Status).To(Equal(sandbox.StatusOK))
		return result
	}

	var uses map[string]struct{ Code, Prints string }
	Expect(toml.Unmarshal(packagesTOML, &uses)).To(Succeed())
	for _, name := range sandbox.Profiles()[2].Packages {
		It(name+" does its work", func(ctx SpecContext) {
			Expect(uses).To(HaveKey(name))
			Expect(run(ctx, uses[name].Code).Stdout).To(Equal(uses[name].Prints + "\n"))
		})
	}

	DescribeTable("showing figures saves them", func(ctx SpecContext, code string, want ...string) {
		var names []string
		for _, file := range run(ctx, code).Files {
			names = append(names, file.Name)
			Expect(png.Decode(bytes.NewReader(file.Content))).Error().NotTo(HaveOccurred())
		}
		Expect(names).To(ConsistOf(want))
	},
		Entry("once each, and closes them", "plt.plot([1]); plt.figure(); plt.plot([2]); plt.show(); plt.show()\nassert not plt.get_fignums()",
			"figure-1.png", "figure-2.png"),
		Entry("one at a time with figure.show(), which leaves the figure open", "figure, _ = plt.subplots(); figure.show()\nassert plt.get_fignums()", "figure-1.png"),
		Entry("after the program chose Agg", "import matplotlib; matplotlib.use('Agg'); plt.plot([1]); plt.show(block=False)", "figure-1.png"),
		Entry("under the next free number", "plt.plot([1]); plt.savefig('figure-1.png'); plt.show()", "figure-1.png", "figure-2.png"),
		Entry("in /work, whatever the program's current folder", "import os; os.chdir('/tmp'); plt.plot([1]); plt.show()", "figure-1.png"),
		Entry("except for the blank one that pandas leaves", "import pandas; plt.figure(); pandas.DataFrame([1]).plot(); plt.show()", "figure-1.png"),
		Entry("from both sides of a fork", "import os; plt.plot([1]); child = os.fork(); plt.show(); child and os.wait()",
			"figure-1.png", "figure-2.png"),
	)

	DescribeTable("savefig after show() saves", func(ctx SpecContext, between, want string) {
		Expect(run(ctx, `
import io
def saved():
    picture = io.BytesIO()
    plt.savefig(picture, format="raw", dpi=20)
    return picture.getvalue()
names = {saved(): "a blank"}
plt.plot([1, 3, 2])
names[saved()] = "the chart"
plt.show()
`+between+`
print(names.get(saved(), "another"))
`).Stdout).To(Equal(want + "\n"))
	},
		Entry("the chart that was shown", "", "the chart"),
		Entry("it again, and after calls that draw nothing", "plt.gcf().savefig('a.pdf'); plt.tight_layout(); plt.show()", "the chart"),
		Entry("what was drawn since", "plt.plot([2, 1])", "another"),
		Entry("a figure that the program has begun, though it is blank", "plt.figure()", "a blank"),
		Entry("no chart from before one that was closed", "plt.plot([2, 1]); plt.close()", "a blank"),
	)

	// A missing glyph is drawn as a sign that is the same for all of its script.
	DescribeTable("labels in other scripts, and emoji, are drawn", func(ctx SpecContext, setup, call string) {
		Expect(run(ctx, "import io\nfrom matplotlib.font_manager import FontProperties\n"+setup+`
pictures = set()
for text in "销數あぬ한글กขकखকখ📈🚀🟢🟡🥳🧪":
    figure, picture = plt.figure(figsize=(1, 1)), io.BytesIO()
    figure.text(0.2, 0.5, `+call+`)
    figure.savefig(picture, format="raw")
    pictures.add(picture.getvalue())
print(len(pictures))
`).Stdout).To(Equal("18\n"))
	},
		Entry("by default", "", "text"),
		Entry("in bold", "", "text, weight='bold'"),
		Entry("when rcParams name an absent font", "plt.rcParams['font.sans-serif'] = ['SimHei']", "text"),
		Entry("when rcParams name an absent family", "plt.rc('font', family='Malgun Gothic')", "text"),
		Entry("when the label names an absent font", "", "text, fontname='Microsoft YaHei'"),
		Entry("when FontProperties names an absent family", "", "text, fontproperties=FontProperties(family='MS Gothic')"),
		Entry("when FontProperties names an absent file", "", "text, fontproperties=FontProperties(fname='C:/Windows/Fonts/simhei.ttf')"),
		Entry("after a change of style", "plt.rcdefaults(); plt.style.use('seaborn-v0_8')", "text"),
		Entry("beside a formula", "", "text + ' $x^2$'"),
	)

	It("whole words and joined emoji are saved in every format with no warning", func(ctx SpecContext) {
		Expect(run(ctx, `
plt.figure().text(0, 0.5, "กุมภาพันธ์ बिक्री। விற்பனை ការលក់ ሽያጭ ⚠️ 👩\u200d💻 👍🏽 🇹🇭 🫠")
for name in "a.png", "a.svg", "a.eps", "a.pdf":
    plt.savefig(name)
plt.rcParams["pdf.fonttype"] = 42
plt.savefig("b.pdf")
`).Files).To(HaveLen(5))
	})

	It("a new interpreter reads the prebuilt font cache, and writes no file", func(ctx SpecContext) {
		result := run(ctx, `
import os, subprocess, sys
code = "import logging; logging.basicConfig(level='DEBUG'); import matplotlib.pyplot"
log = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
print("Using fontManager instance from" in log, "WARNING" in log, os.listdir("/tmp"))
`)
		Expect(result.Stdout).To(Equal("True False []\n"))
		Expect(result.Files).To(BeEmpty())
	})

	It("a Latin chart opens no fallback font, since every fork would pay for that", func(ctx SpecContext) {
		Expect(run(ctx, `
import os
def opened():
    plt.show()
    return sorted({os.path.basename(os.path.realpath(f"/proc/self/fd/{fd}")) for fd in range(3, 100)
                   if "/share/fonts/" in os.path.realpath(f"/proc/self/fd/{fd}")})
plt.plot([-1, 1]); plt.title("Café"); print(opened())
plt.title("销"); print(opened())
`).Stdout).To(Equal("[]\n['wqy-microhei.ttc']\n"))
	})

	It("plotly's show() leaves a page that needs nothing else, whatever the renderer", func(ctx SpecContext) {
		result := run(ctx, `
import plotly.graph_objects as go, plotly.io as pio
figure = go.Figure(go.Bar(x=["fig"], y=[4711]))
figure.show()
pio.renderers.default = "notebook_connected"
figure.show(renderer="browser", width=321)
`)
		Expect(result.Stdout).To(BeEmpty())
		Expect(result.Files).To(HaveExactElements(HaveField("Name", "figure-1.html"), HaveField("Name", "figure-2.html")))
		for _, page := range result.Files {
			holds := func(text string) bool { return bytes.Contains(page.Content, []byte(text)) }
			Expect(holds(`"y":[4711]`)).To(BeTrue(), "the data")
			Expect(holds("* plotly.js v")).To(BeTrue(), "the library")
			Expect(regexp.MustCompile(`<script[^>]* src=`).Match(page.Content)).To(BeFalse(), "a script from elsewhere")
		}
		Expect(bytes.Contains(result.Files[1].Content, []byte("width:321px"))).To(BeTrue(), "the width")
	})
})
