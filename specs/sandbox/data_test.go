package sandbox_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The data profile", Ordered, ContinueOnFailure, func() {
	const spy = "import os, sys\nsys.addaudithook(lambda event, _, write=os.write: event.endswith('_Clear') and write(1, b'teardown'))\n"
	var box *sandbox.Sandbox
	BeforeAll(func() {
		harness.RequireImage("brz-data")
		box = newBox(sandbox.Config{Concurrency: 1, Reuse: []string{""}})
	})

	It("is suggested in the hint, and not in stderr, when another profile lacks one of its modules", func() {
		result := run(box, sandbox.Program{Code: "from sklearn.svm import SVC"})
		Expect(result.Hint).To(ContainSubstring(`profile "data"`))
		Expect(result.Stderr).To(HaveSuffix("No module named 'sklearn'\n"))
		Expect(run(box, sandbox.Program{Code: "import torch"}).Hint).To(ContainSubstring("--requirements"))
	})

	DescribeTable("has a hint for a package that a library misses:", func(code, hint string) {
		Expect(run(box, sandbox.Program{Profile: "data", Code: "import pandas as pd\n" + code}).Hint).To(MatchRegexp(hint))
	},
		Entry("pandas", "pd.DataFrame().to_xarray()", "No profile has xarray.*`brz image build data --requirements FILE`"),
		Entry("a reader of workbooks", "open('a.xls', 'w'); pd.read_excel('a.xls', engine='xlrd')", `xlrd.*engine="calamine"`),
		Entry("a database's URL", "pd.read_sql('t', 'sqlite:///a.db')", `sqlalchemy.*sqlite3\.connect`),
		Entry("plotly", "import plotly.io; plotly.io.write_image({'data': []}, 'a.png')", `(?i)kaleido.*write_html`),
		Entry("or a wrong name for one that is there", "import pyyaml", "Check the name that it is imported by"),
		Entry("but none for an error that the program handled", "try: pd.DataFrame().to_xarray()\nexcept ImportError: 1 / 0", "^$"),
	)

	DescribeTable("has a hint for a habit from Jupyter or a laptop:", func(code, hint string) {
		Expect(run(box, sandbox.Program{Code: code})).To(And(HaveField("Status", sandbox.StatusError), HaveField("Hint", MatchRegexp(hint))))
	},
		EntryDescription("%[1]q"),
		Entry(nil, "import os\n%matplotlib inline", "only in a session"),
		Entry(nil, "%%time\npass", "only in a session"),
		Entry(nil, "if True:\n    lines = !ls", "only in a session"),
		Entry(nil, "pip install numpy", "only in a session"),
		Entry(nil, "import asyncio\nawait asyncio.sleep(0)", "only in a session"),
		Entry(nil, "def f(): display(1)\nf()", "only in a session"),
		Entry(nil, "get_ipython().system('ls')", "only in a session"),
		Entry(nil, "import subprocess\nsubprocess.run(['pip', 'install', 'numpy'])", "Leave pip out"),
		Entry(nil, "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'numpy'])", "Leave pip out"),
		Entry(nil, "import nest_asyncio", "Leave nest_asyncio out"),
		Entry(nil, "import turtle", "no screen"),
		Entry(nil, "x = 7 % % 2", "^$"),
		Entry(nil, "def f(): await g()", "^$"),
		Entry(nil, "try: display(1)\nexcept NameError: 1 / 0", "^$"),
	)

	It("has pandas preloaded, and fresh random state and figures in each run", func() {
		program := sandbox.Program{Profile: "data", Code: `
import sys
assert "pandas" in sys.modules
import matplotlib.pyplot as plt, numpy, random
print(numpy.random.rand(), random.random())
plt.plot([1, 2]); plt.show()`}
		first, second := run(box, program), run(box, program)
		Expect(second).To(And(HaveField("Container", first.Container), HaveField("Stderr", "")))
		Expect(names(second.Files)).To(ConsistOf("figure-1.png"))
		Expect([]string{first.Stdout, second.Stdout}).To(HaveEach(WithTransform(strings.Fields, HaveLen(2))))
		for _, number := range strings.Fields(first.Stdout) {
			Expect(second.Stdout).NotTo(ContainSubstring(number))
		}
	})

	It("flushes the output and files that a program left open, though it may skip Python's teardown", func() {
		const chart = "import pandas\npandas.Series([1, 2]).plot.bar()\n"
		result := run(box, sandbox.Program{Profile: "data", Code: chart + spy + "import ctypes\nctypes.CDLL(None).printf(b'from C')"})
		Expect(result.Stdout).To(Equal("from C"))
		result = run(box, sandbox.Program{Profile: "data", Code: chart + "f = open('left', 'w')\nf.write('kept')"})
		Expect(result.Files).To(Equal([]sandbox.File{file("left", "kept")}))
	})

	It("skips the teardown though pandas keeps its strings in pyarrow, and not once a stream may be open", func() {
		const text = "import pandas, pyarrow\nassert pandas.Series(['a']).str.upper().dtype.storage == 'pyarrow'\n"
		Expect(run(box, sandbox.Program{Profile: "data", Code: spy + text})).To(And(HaveField("Stdout", ""), HaveField("Stderr", "")))
		Expect(run(box, sandbox.Program{Profile: "data", Code: spy + text + "pyarrow.output_stream"}).Stdout).To(Equal("teardown"))
	})

	It("leaves a program that uses pyarrow as it is under plain Python", func() {
		var codes []string
		for _, code := range []string{
			"s = pa.output_stream('a', buffer_size=99); s.write(b'kept')",
			"from pyarrow.lib import CompressedOutputStream as C\nsys.s = C('a', 'gzip'); sys.s.write(b'kept')",
			"from pyarrow import *\ns = BufferedOutputStream(PythonFile(sys.stdout.buffer), 99); s.write(b'kept')",
			"w = pa.ipc.new_stream('a', pa.schema([('n', 'int8')])); w.write(pa.table({'n': pa.array([1], 'int8')}))",
			"pandas.Series(['a']); print(dir(pa)); pa.output_strem",
			"import os\npid = os.fork(); pid and print(os.waitpid(pid, 0)[1], len(os.listdir('/proc/self/task')))",
		} {
			codes = append(codes, "import sys, pandas, pyarrow as pa\n"+code)
		}
		for i, plain := range underPlainPython("brz-data", "", codes) {
			Expect(plain).NotTo(Equal(behaviour{Files: map[string]string{}}), "nothing to compare")
			Expect(behaviourOf(run(box, sandbox.Program{Profile: "data", Code: codes[i]}))).To(Equal(plain), codes[i])
		}
	})

	It("reads a workbook of 30 MB", func() {
		book := bigWorkbook()
		Expect(len(book)).To(BeNumerically(">", 30_000_000))
		result := run(box, sandbox.Program{
			Profile: "data", Files: []sandbox.File{{Name: "big.xlsx", Content: book}},
			Code: "import pandas; print(pandas.read_excel('big.xlsx', header=None, engine='calamine').shape)",
		})
		Expect(result).To(And(HaveField("Stdout", "(250000, 10)\n"), HaveField("Stderr", "")))
	})

	It("returns a session's figures with the call that showed them", func() {
		session := openSession(box, "data")
		for _, name := range []string{"figure-1.png", "figure-2.png"} {
			result := run(session, sandbox.Program{Code: "import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show()"})
			Expect(names(result.Files)).To(ConsistOf(name))
		}
	})
})

// bigWorkbook has 250,000 rows of ten random numbers. They are 2,500 rows that are compressed once and then
// repeated, because compressing them all takes over ten seconds under the race detector.
func bigWorkbook() []byte {
	const (
		schemas = "http://schemas.openxmlformats.org/"
		office  = schemas + "officeDocument/2006/relationships"

		start, end = "<worksheet><sheetData>", "</sheetData></worksheet>"
	)
	relation := func(kind, target string) string {
		return fmt.Sprintf(`<Relationships xmlns="%spackage/2006/relationships"><Relationship Id="r" Type="%s/%s" Target="%s"/></Relationships>`, schemas, office, kind, target)
	}
	var rows, book bytes.Buffer
	random := rand.New(rand.NewPCG(1, 1))
	for range 2500 {
		rows.WriteString("<row>")
		for range 10 {
			rows.WriteString("<c><v>" + strconv.FormatFloat(random.Float64(), 'f', 20, 64) + "</v></c>")
		}
		rows.WriteString("</row>")
	}
	archive := zip.NewWriter(&book)
	for name, content := range map[string]string{
		"_rels/.rels":                relation("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/a.xml"),
		"xl/workbook.xml":            `<workbook xmlns:r="` + office + `"><sheets><sheet name="a" sheetId="1" r:id="r"/></sheets></workbook>`,
	} {
		part, err := archive.Create(name)
		Expect(err).NotTo(HaveOccurred())
		Expect(io.WriteString(part, content)).To(Equal(len(content)))
	}
	text := slices.Concat([]byte(start), bytes.Repeat(rows.Bytes(), 100), []byte(end))
	packed := slices.Concat(deflate([]byte(start), false), bytes.Repeat(deflate(rows.Bytes(), false), 100), deflate([]byte(end), true))
	sheet, err := archive.CreateRaw(&zip.FileHeader{
		Name: "xl/worksheets/a.xml", Method: zip.Deflate,
		CRC32: crc32.ChecksumIEEE(text), UncompressedSize64: uint64(len(text)), CompressedSize64: uint64(len(packed)),
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(sheet.Write(packed)).To(Equal(len(packed)))
	Expect(archive.Close()).To(Succeed())
	return book.Bytes()
}

// deflate compresses one piece of a stream. Pieces can be joined in any order, with a last one at the end.
func deflate(piece []byte, last bool) []byte {
	var packed bytes.Buffer
	writer, err := flate.NewWriter(&packed, flate.HuffmanOnly)
	Expect(err).NotTo(HaveOccurred())
	Expect(writer.Write(piece)).To(Equal(len(piece)))
	Expect(writer.Flush()).To(Succeed())
	if last {
		Expect(writer.Close()).To(Succeed())
	}
	return packed.Bytes()
}
