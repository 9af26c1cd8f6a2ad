package generator

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"
)

var suite *testing.T

func TestGenerator(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "Generator internals")
}

type replyCase struct {
	Name, Reply, Code string
	Unclear           bool
}

func replyCases() (all []replyCase) {
	for _, path := range []string{"testdata/replies.toml", "testdata/choices.toml", "testdata/calls.toml"} {
		var file struct{ Case []replyCase }
		data, err := os.ReadFile(path)
		if err == nil {
			err = toml.Unmarshal(data, &file)
		}
		if err != nil || len(file.Case) == 0 {
			panic(fmt.Sprint(path, " gave no cases: ", err))
		}
		all = append(all, file.Case...)
	}
	return all
}

// streamed is what a reader sees of a reply that arrives in pieces of random sizes, before its end is known.
func streamed(reply string, random *rand.Rand) string {
	var out strings.Builder
	live := &liveCode{out: &out}
	for reply != "" {
		n := min(len(reply), 1+random.IntN(12))
		_ = live.add(reply[:n]) // a Builder never fails
		reply = reply[n:]
	}
	return out.String()
}

func randomProgram(random *rand.Rand) string {
	parts := []string{
		"x = 1", "print('```')", "s = '''\n```python\nprint(0)\n```\n'''", "t = \"\"\"\n<think>\n!pip install a\n</think>\n\"\"\"",
		"if x:\n    print(x)\n\n    x += 1", "y = (1\n% 2)", "u = '</think>'  # it's ```", "z = 1 + \\\n    2", "print('é\\'')",
	}
	lines := []string{"import sys"}
	for range random.IntN(6) {
		lines = append(lines, parts[random.IntN(len(parts))])
	}
	return strings.Join(append(lines, "print(1)"), "\n")
}

var _ = Describe("Code extraction", func() {
	for _, c := range replyCases() {
		It("is right for "+c.Name, func() {
			for _, reply := range []string{c.Reply, strings.ReplaceAll(c.Reply, "\n", "\r\n")} {
				code, err := extract(reply, nil)
				Expect(code).To(Equal(c.Code), "%q", reply)
				Expect(err != nil).To(Equal(c.Unclear), "whether %q is unclear", reply)
			}
		})
	}

	It("returns and streams the same program however it is wrapped and split into pieces", func() {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		for range 300 {
			code, fence := randomProgram(random), pick("```", "````", "~~~", "")
			reply := code
			if fence != "" {
				reply = fence + pick("python", "py", " Python ", "") + "\n" + code + "\n" + fence
			}
			reply = pick("", "<think>\n```python\nprint(0)\n```\n</think>\n") + pick("", "Here's how (in short:\n\n") +
				reply + "\n" + pick("", "That's all.", "Output:\n```\nx = 1\n```")
			reply = strings.ReplaceAll(reply, "\n", pick("\n", "\r\n"))
			Expect(extract(reply, nil)).To(Equal(code), reply)
			Expect(streamed(reply, random)).To(Equal(code), reply)
		}
	})

	DescribeTable("neither returns nor streams thinking that is marked by", func(start, end string) {
		random := rand.New(rand.NewPCG(7, 8))
		for _, thought := range []string{"print(0)", "Let's try:\n```python\nprint(0)\n```\nNo.\n", "\n```python\nprint(0)\n```", `{"code": "print(0)"}` + "\n"} {
			Expect(extract(start+thought, nil)).To(BeEmpty())
			Expect(extract(start+thought+end+"I can't.", nil)).To(BeEmpty())
			for _, answer := range []string{"print(1)", "```python\nprint(1)\n```", " here it is:\n```\nprint(1)\n```"} {
				reply := start + thought + end + answer + "\n"
				Expect(extract(reply, nil)).To(Equal("print(1)"), reply)
				Expect(streamed(reply, random)).To(BeElementOf("", "print(1)"), reply)
				Expect(extract(thought+end+answer, nil)).To(Equal("print(1)"), "with the start in the template: %s", reply)
			}
		}
	},
		EntryDescription("%q and %q"),
		Entry(nil, "<think>", "</think>"),
		Entry(nil, `<Thinking mode="deep">`, "</Thinking>"),
		Entry(nil, "<reasoning>", "</reasoning>"),
		Entry(nil, "<thought>", "</thought>"),
		Entry(nil, "<scratchpad>", "</scratchpad>"),
		Entry(nil, "<seed:think>", "</seed:think>"),
		Entry(nil, "<mm:think>", "</mm:think>"),
		Entry(nil, "[THINK]", "[/THINK]"),
		Entry(nil, "◁think▷", "◁/think▷"),
		Entry(nil, "<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
		Entry(nil, "<|channel>thought\n", "<channel|>"),
		Entry(nil, "<unused94>thought\n", "<unused95>"),
		Entry(nil, "<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
		Entry(nil, "<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
		Entry(nil, "<|inner_prefix|>", "<|inner_suffix|>"),
		Entry(nil, "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
		Entry(nil, " to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
		Entry(nil, "Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
		Entry(nil, "Here is my thought process:\n", "\nHere is my response:\n"),
	)

	It("streams the start of the program and nothing else, unless the model withdraws its first block", func() {
		random := rand.New(rand.NewPCG(9, 10))
		for _, c := range replyCases() {
			preview := streamed(c.Reply, random)
			withdraws := c.Unclear || thinkEnd.in(c.Reply) || retracts.MatchString(c.Reply) || corrects.MatchString(c.Reply) || wholeLabel.MatchString(c.Reply)
			if !withdraws && c.Code != "" && !readDocument(c.Reply, false).naive { // a string that never ends shows only at the end
				Expect(withEcho(c.Code)).To(HavePrefix("%s", preview), c.Name)
			}
		}
	})

	It("returns a program unchanged from the fenced block that the prompt's history puts it in", func() {
		random := rand.New(rand.NewPCG(3, 4))
		for range 100 {
			code := randomProgram(random)
			Expect(extract(fenced("python", code), nil)).To(Equal(code))
		}
	})
})

func FuzzExtract(f *testing.F) {
	for _, c := range replyCases() {
		f.Add(c.Reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		g := NewWithT(t)
		reply = strings.ToValidUTF8(reply, "\ufffd") // as decoding the model's JSON leaves it
		code, err := extract(reply, nil)
		g.Expect(err == nil || code == "").To(BeTrue(), "unclear code would be run")
		withEcho(code)
		streamed(reply, rand.New(rand.NewPCG(5, 6)))
		g.Expect(code == "" || strings.TrimSpace(code) != "").To(BeTrue(), "blank code would be run")
		if !slices.ContainsFunc(strings.Split(reply, "\n"), thinkEnd.in) && !messageEnd.in(reply) {
			g.Expect(extract("<think>\n"+reply, nil)).To(BeEmpty(), "thinking would be run")
		}
		if strings.Contains(reply, "{") && strings.Contains(reply, `\`) || strings.Contains(reply, "&") && codeStart.in(reply) || pythonCall.MatchString(reply) {
			return // Python's, JSON's and HTML's escapes are undone
		}
		for line := range strings.SplitSeq(code, "\n") {
			if line = strings.TrimSpace(line); line != "pass" && !strings.Contains(reply, ">>>") && !strings.Contains(reply, "In [") {
				g.Expect(reply).To(ContainSubstring(line), "a line was invented")
			}
		}
	})
}
