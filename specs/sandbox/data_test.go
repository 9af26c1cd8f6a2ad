package sandbox_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The data profile", Ordered, ContinueOnFailure, func() {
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
		const spy = "import os, sys\nsys.addaudithook(lambda event, _, write=os.write: event.endswith('_Clear') and write(1, b'teardown'))\n"
		result := run(box, sandbox.Program{Profile: "data", Code: chart + spy + "import ctypes\nctypes.CDLL(None).printf(b'from C')"})
		Expect(result.Stdout).To(Equal("from C"))
		result = run(box, sandbox.Program{Profile: "data", Code: chart + "f = open('left', 'w')\nf.write('kept')"})
		Expect(result.Files).To(Equal([]sandbox.File{file("left", "kept")}))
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

// bigWorkbook has 250,000 rows of ten random numbers.
func bigWorkbook() []byte {
	const (
		schemas = "http://schemas.openxmlformats.org/"
		office  = schemas + "officeDocument/2006/relationships"
	)
	relation := func(kind, target string) string {
		return fmt.Sprintf(`<Relationships xmlns="%spackage/2006/relationships"><Relationship Id="r" Type="%s/%s" Target="%s"/></Relationships>`, schemas, office, kind, target)
	}
	var sheet, book bytes.Buffer
	random := rand.New(rand.NewPCG(1, 1))
	for range 250_000 {
		sheet.WriteString("<row>")
		for range 10 {
			sheet.WriteString("<c><v>" + strconv.FormatFloat(random.Float64(), 'f', 20, 64) + "</v></c>")
		}
		sheet.WriteString("</row>")
	}
	archive := zip.NewWriter(&book)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.HuffmanOnly) })
	for name, content := range map[string]string{
		"_rels/.rels":                relation("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/a.xml"),
		"xl/workbook.xml":            `<workbook xmlns:r="` + office + `"><sheets><sheet name="a" sheetId="1" r:id="r"/></sheets></workbook>`,
		"xl/worksheets/a.xml":        "<worksheet><sheetData>" + sheet.String() + "</sheetData></worksheet>",
	} {
		part, err := archive.Create(name)
		Expect(err).NotTo(HaveOccurred())
		Expect(io.WriteString(part, content)).To(Equal(len(content)))
	}
	Expect(archive.Close()).To(Succeed())
	return book.Bytes()
}
