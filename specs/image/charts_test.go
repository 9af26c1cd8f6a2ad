package image_test

import (
	"bytes"
	"context"
	"image/png"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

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

	// A missing glyph is drawn as a sign that is the same for all of its script.
	DescribeTable("Chinese, Japanese and Korean labels are drawn", func(ctx SpecContext, setup, call string) {
		Expect(run(ctx, "import io\nfrom matplotlib.font_manager import FontProperties\n"+setup+`
pictures = set()
for text in "销", "數", "あ", "ぬ", "한", "글":
    figure, picture = plt.figure(figsize=(1, 1)), io.BytesIO()
    figure.text(0.2, 0.5, `+call+`)
    figure.savefig(picture, format="raw")
    pictures.add(picture.getvalue())
print(len(pictures))
`).Stdout).To(Equal("6\n"))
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

	It("a workbook is written by openpyxl and read by calamine", func(ctx SpecContext) {
		Expect(run(ctx, `
import pandas
pandas.DataFrame({"a": [1, 2]}).to_excel("/tmp/a.xlsx")
print(pandas.read_excel("/tmp/a.xlsx", engine="calamine").a.sum())
`).Stdout).To(Equal("3\n"))
	})
})
