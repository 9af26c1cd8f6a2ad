package agents_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// replies answers a request that is not streamed.
func replies(message object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(object{"choices": []object{{"message": message}}})
	}
}

func callsPython(code string) http.HandlerFunc {
	return replies(object{"role": "assistant", "tool_calls": []object{
		{"id": "call", "type": "function", "function": object{"name": "run_python", "arguments": `{"code":"` + code + `"}`}},
	}})
}

var _ = Describe("The example", Ordered, ContinueOnFailure, func() {
	var model *harness.Model
	var server *harness.Server
	BeforeAll(func() {
		model = harness.NewModel(harness.Writes("print(120)"))
		server = harness.Serve(model.Env()...)
	})
	example := func(name string) string { return filepath.Join(harness.Root(), "examples", name) }
	goRun := func(name string) string {
		return harness.Program("go", "run", "./examples/"+name).In(harness.Root()).Env(server.Env()...).Succeeds()
	}

	It("that uses the library runs a program and confirms that its container is gone", func() {
		Expect(goRun("library")).To(Equal("120\nstatus ok, cleanup confirmed\n"))
	})

	It("that uses the Go client streams a run and keeps a session", func() {
		Expect(goRun("client")).To(Equal("HELLO\n42\n"))
	})

	It("that uses curl runs code and streams a task", func() {
		harness.RequireProgram("curl")
		model.Script(harness.Writes("import math\nprint(math.factorial(5))"))
		Expect(harness.Program(example("curl.sh")).Env(server.Env()...).Succeeds()).To(MatchRegexp(
			`(?s)"stdout":"42\\n".*"out.txt".*event: code.*event: result.*"stdout":"120\\n"`))
	})

	It("that uses the openai package gives the model its results, and closes its session", func() {
		model.Script(callsPython("x = 6"), callsPython("x * 7"), replies(object{"role": "assistant", "content": "It is done."}))
		Expect(python(example("agent.py"), "Six sevens?").Env(server.Env()...).Env(
			"OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY="+harness.ModelKey, "OPENAI_MODEL="+harness.ModelName,
			"PYTHONPATH="+filepath.Join(harness.Root(), "server/client/python"),
		).Succeeds()).To(Equal("It is done.\n"))
		Expect(model.Requests()[2].Messages[4]).To(And(HaveField("Role", "tool"), HaveField("Content", ContainSubstring(`"value": "42"`))))
		Expect(server.Containers()).To(BeEmpty())
	})

	It("table, sales.csv, is described to the model and becomes a chart", func() {
		harness.RequireImage("brz-data")
		model.Script(harness.Writes("import pandas as pd, matplotlib.pyplot as plt\ndf = pd.read_csv('sales.csv')\n" +
			"df.groupby(df.date.str[:7]).revenue.sum().plot.bar()\nplt.show()"))
		out := GinkgoT().TempDir()
		harness.Brz("ask", "--profile", "data", "--file", "sales.csv", "--out", out, "Plot revenue by month").
			In(example("")).Env(server.Env()...).Succeeds()
		Expect(model.Requests()[0].Messages[1].Content).To(MatchRegexp(`(?s)a table of 36 rows.*"revenue" \(number\)`))
		Expect(os.ReadFile(filepath.Join(out, "figure-1.png"))).To(HavePrefix("\x89PNG"))
	})
})
