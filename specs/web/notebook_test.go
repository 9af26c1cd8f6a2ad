package web_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// inJupyter checks a notebook's form, runs it in a real kernel in an empty folder, and returns what its cells print.
func inJupyter(notebook string) harness.Output {
	GinkgoHelper()
	const driver = `import sys, nbclient, nbformat
book = nbformat.read(sys.stdin, 4)
nbformat.validate(book)
for cell in nbclient.execute(book, timeout=120, startup_timeout=120).cells:
    print(*(output.text for output in cell.get("outputs", []) if output.get("name") == "stdout"), sep="", end="")`
	command := append(strings.Fields(`run --rm -i --network none --read-only --user 65534:65534 --tmpfs /tmp -w /tmp
		-e HOME=/tmp -e PYTHONPATH=/kernel -v`), harness.RequireVariable("SPEC_KERNEL")+":/kernel:ro", "brz-data", "python3", "-c", driver)
	return harness.Program("docker", command...).Stdin(notebook).Run()
}

var _ = Describe("A thread as a notebook", func() {
	type object = map[string]any
	step := func(status, code string) object {
		return object{"code": code, "result": object{"status": status, "stdout": "then", "stderr": ""}}
	}
	// notebook takes each of a turn's files as its name and its size.
	notebook := func(turns ...object) string {
		GinkgoHelper()
		return eval[string](open(server.URL), `import("/assets/lib/notebook.js").then(({ toNotebook }) => toNotebook(%s.map((turn) => ({ ...turn,
			files: Object.entries(turn.files).map(([name, size]) => ({ id: name + size, name, blob: new Blob([new Uint8Array(size).fill(200)]) })) }))))`, turns)
	}

	It("runs in Jupyter with each question's own files, past a step that failed and one that a limit stopped", func() {
		drawn := step("ok", "print(len(data), data[0])")
		drawn["result"].(object)["outputs"] = []object{{"main": true, "data": object{"text/plain": "7", "text/html": "<img src=//a>", "image/png": "AAAA"}}}
		text := notebook(object{
			"files":    object{`in/"é" {a}.csv`: 70_000},
			"question": "Sum\n![a](b) *all*", "answer": "$5 or $6, by `$x` ![a](//b) <img src=//c>",
			"steps": []object{step("error", `data = open('/mnt/data/in/"é" {a}.csv', 'rb').read(); 1/0`), step("timeout", "while True: pass"), drawn},
		}, object{
			"files": object{`in/"é" {a}.csv`: 5}, "question": "And with this one?",
			"steps": []object{step("ok", `import glob; print(len(open('in/"é" {a}.csv', 'rb').read()), len(glob.glob('in/*.old')))`)},
		})
		Expect(inJupyter(text)).To(And(HaveField("Code", 0), HaveField("Stdout", "70000 200\n5 1\n")))
		Expect(text).To(And(ContainSubstring("while True"), ContainSubstring(`"image/png": "AAAA"`), ContainSubstring("\\\\$5 or \\\\$6, by `$x`")))
		Expect(text).NotTo(MatchRegexp(`<img|!\[|\*all`))
	})

	It("asks by name for a file that is too large to travel in it", func() {
		out := inJupyter(notebook(object{"files": object{"big.csv": 16<<20 + 1}, "question": "Sum", "steps": []object{}}))
		Expect(out).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("big.csv was too large to include"))))
	})
})
