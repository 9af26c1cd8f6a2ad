package generator

import (
	"fmt"
	"math/rand/v2"
	"os"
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

type replyCase struct{ Name, Reply, Code string }

func replyCases() []replyCase {
	var file struct{ Case []replyCase }
	data, err := os.ReadFile("testdata/replies.toml")
	if err == nil {
		err = toml.Unmarshal(data, &file)
	}
	if err != nil || len(file.Case) == 0 {
		panic(fmt.Sprint("testdata/replies.toml gave no cases: ", err))
	}
	return file.Case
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
			Expect(extract(c.Reply)).To(Equal(c.Code))
			Expect(extract(strings.ReplaceAll(c.Reply, "\n", "\r\n"))).To(Equal(c.Code), "with CRLF")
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
			Expect(extract(reply)).To(Equal(code), reply)
			Expect(streamed(reply, random)).To(Equal(code), reply)
		}
	})

	It("returns a program unchanged from the fenced block that the prompt's history puts it in", func() {
		random := rand.New(rand.NewPCG(3, 4))
		for range 100 {
			code := randomProgram(random)
			Expect(extract(fenced("python", code))).To(Equal(code))
		}
	})
})

func FuzzExtract(f *testing.F) {
	for _, c := range replyCases() {
		f.Add(c.Reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		g := NewWithT(t)
		code := extract(reply)
		streamed(reply, rand.New(rand.NewPCG(5, 6)))
		g.Expect(code == "" || strings.TrimSpace(code) != "").To(BeTrue(), "blank code would be run")
		if !thinkEnd.MatchString(reply) {
			g.Expect(extract("<think>\n"+reply)).To(BeEmpty(), "thinking would be run")
		}
		for line := range strings.SplitSeq(code, "\n") {
			if line = strings.TrimSpace(line); line != "pass" && !strings.Contains(reply, ">>>") && !strings.Contains(reply, "In [") {
				g.Expect(reply).To(ContainSubstring(line), "a line was invented")
			}
		}
	})
}
