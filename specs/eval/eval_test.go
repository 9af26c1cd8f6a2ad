package main

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestEval(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The evaluation")
}

var _ = DescribeTable("An answer", func(q question, text string, right bool) {
	Expect(q.accepts(text)).To(Equal(right))
},
	Entry("may be a sentence", question{Number: 1234.5}, "The 5xx total is **1,234.50**.", true),
	Entry("may be a repr", question{Number: 12.3}, "np.float64(12.299999999)\n", true),
	Entry("must not be rounded further", question{Number: 12.34}, "12.3", false),
	Entry("must have its sign", question{Number: 12}, "-12", false),
	Entry("must not be one of several numbers", question{Number: 12}, "12 or 13", false),
	Entry("must not be part of a number", question{Number: 12}, "120", false),
	Entry("must be given", question{}, "None.", false),
	Entry("may name the winner in any case", question{Word: "Birch", Rivals: []string{"Alder"}}, "BIRCH sold 70.", true),
	Entry("must not list the rivals too", question{Word: "Birch", Rivals: []string{"Alder"}}, "Birch 70\nAlder 9", false),
)

// solutions read the files as they were written, so they check the answers that come from the clean records.
const solutions = `
import json, re, sqlite3, pandas as pd
one = lambda file, query: sqlite3.connect(file).execute(query).fetchone()[0]
rain = pd.read_csv("rain.csv", parse_dates=["Date"], dayfirst=True)
orders = pd.read_excel("orders.xlsx", header=2).merge(pd.read_excel("orders.xlsx", "Prices"))
print(pd.read_csv("invoices.csv", sep=";", decimal=",", thousands=".", skiprows=2, encoding="cp1252").Amount[:-1].sum())
print((pd.read_csv("members.csv").city.str.strip().str.lower() == "york").sum())
print(rain.groupby(rain.Date.dt.month_name())["Rain (mm)"].sum().idxmax())
print(one("music.db", "SELECT name FROM sale JOIN album a ON a.id = album_id JOIN artist r ON r.id = artist_id GROUP BY name ORDER BY sum(copies) DESC"))
print(one("shop.db", "SELECT count(*) FROM purchase JOIN state ON code = state WHERE label LIKE 'RETURNED%'"))
print((orders.Units * orders.Price).sum())
print(sum(item["qty"] for line in open("carts.jsonl") for item in json.loads(line).get("items", [])))
print(len(re.findall("status=5", open("server.log").read())))
`

var _ = Describe("The evaluation", Ordered, ContinueOnFailure, func() {
	var (
		e         evaluation
		model     *harness.Model
		questions []question
	)
	BeforeAll(func(ctx context.Context) {
		harness.RequireImage("brz-data")
		model = harness.NewModel()
		for _, variable := range os.Environ() {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "BRZ_") || strings.HasPrefix(name, "VULTR_") {
				GinkgoT().Setenv(name, "") // to have it put back
				Expect(os.Unsetenv(name)).To(Succeed())
			}
		}
		for _, variable := range append(model.Env(), "BRZ_NO_PULL=true", "BRZ_PREVIEWS=false") {
			name, value, _ := strings.Cut(variable, "=")
			GinkgoT().Setenv(name, value)
		}
		e = evaluation{brz: harness.Binary(), folder: GinkgoT().TempDir(), steps: 2}
		var err error
		questions, err = e.questions(ctx)
		Expect(questions, err).To(HaveLen(8))
	})

	It("has answers that its files bear out", func(ctx context.Context) {
		args := []string{"run", "-", "--profile", "data"}
		for _, q := range questions {
			args = append(args, "--file", filepath.Join(e.folder, q.File))
		}
		printed, err := e.call(ctx, solutions, args...)
		Expect(strings.Fields(string(printed)), err).To(HaveLen(len(questions)))
		for i, answer := range strings.Fields(string(printed)) {
			Expect(answer).To(Satisfy(questions[i].accepts), questions[i].Name)
		}
	})

	It("scores a model both ways, and gives nothing for a right guess", func(ctx context.Context) {
		join := questions[3]
		model.Script(harness.Writes("print('artist album sale')"), harness.Writes("print('"+join.Word+"')"), harness.Says("It is "+join.Word+"."))
		var report strings.Builder
		Expect(e.score(ctx, &report, []question{join})).To(Succeed())
		Expect(report.String()).To(MatchRegexp(`\| join \| \w+ \| wrong: "artist album sale" \(1 run, \w+\) \| right \(1 run, \w+\) \|\n\nscripted: one-shot 0 of 1, in steps 1 of 1\n$`))

		model.Script(harness.Says(join.Word))
		report.Reset()
		Expect(e.score(ctx, &report, []question{join})).To(Succeed())
		Expect(report.String()).To(MatchRegexp(`wrote no Python.*nothing was computed.*\n\n.*one-shot 0 of 1, in steps 0 of 1`))
	})

	It("stops, and gives no score, if the model's server fails", func(ctx context.Context) {
		model.Script(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
		Expect(e.score(ctx, GinkgoWriter, questions)).To(MatchError(ContainSubstring("BRZ_INFERENCE_KEY")))
	})
})
