package protocol

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestProtocol(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The protocol")
}

// framed takes each frame of the first request as its kind followed by its payload.
func framed(frames ...string) (stream []byte) {
	for _, text := range frames {
		f := frame{kind(text[0]), 1, []byte(text[1:])}
		stream = slices.Concat(stream, f.header(), f.payload)
	}
	return stream
}

var honest = []string{"S", "Oout", "Eerr", `X{"code":3}`, `F{"name":"a/b","size":2}`, "Bhi", `D{"omitted":["c"]}`}

type heard struct {
	*Reply
	Stdout, Stderr string
}

// readReport reads a supervisor's stream, with 8 bytes allowed for output and 4 for files.
func readReport(stream []byte) (h heard, err error) {
	conn := &Conn{frames: bufio.NewReader(bytes.NewReader(stream)), limits: Limits{Output: 8, FileBytes: 4, Files: 3}}
	h.Reply, err = conn.Run(context.Background(), Request{}, func(stderr bool, piece []byte) {
		if stderr {
			h.Stderr += string(piece)
		} else {
			h.Stdout += string(piece)
		}
	})
	return h, err
}

// withinLimits holds for any stream at all.
func withinLimits(stream []byte) error {
	reply, err := readReport(stream)
	size := 0
	for _, file := range reply.Files {
		if size += len(file.Content); err == nil && !filepath.IsLocal(file.Name) {
			return fmt.Errorf("the file %q came back", file.Name)
		}
	}
	if size > 4 || len(reply.Files) > 3 || len(reply.Omitted) > 3 || len(reply.Stdout)+len(reply.Stderr) > 8 {
		return fmt.Errorf("past a limit: %+v", reply)
	}
	return nil
}

// staysInside holds for any name at all.
func staysInside(name string) error {
	if CheckNames(name) == nil && (!filepath.IsLocal(name) || path.Clean(name) != CleanName(name) || strings.ContainsAny(name, "\\\x00\n")) {
		return fmt.Errorf("the name %q was allowed", name)
	}
	return nil
}

// matches returns the groups of each match of a pattern in a source file.
func matches(file, pattern string) [][]string {
	GinkgoHelper()
	source, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1)
	Expect(found).NotTo(BeEmpty())
	return found
}

var _ = Describe("Each kind of frame", func() {
	kinds := func() map[string]string {
		byName := map[string]string{}
		for _, match := range matches("frames.go", `kind(\w+) +kind = '(.)'`) {
			byName[strings.ToLower(match[1])] = match[2]
		}
		return byName
	}

	It("has the same name and byte in the supervisor", func() {
		inPython := map[string]string{"compiled": matches("../guest/start.py", `b"(.)" .*# a compiled frame`)[0][1]}
		for _, line := range matches("../guest/frames.py", `(?m)^([A-Z, ]+) = (b".*")`) {
			values := strings.Split(line[2], ", ")
			for i, name := range strings.Split(line[1], ", ") {
				inPython[strings.ToLower(name)] = values[i][2:3]
			}
		}
		Expect(inPython).To(Equal(kinds()))
	})

	It("that the supervisor sends in a request is in the package's table, with its states", func() {
		states := map[string]State{"Sent": Sent, "Running": Running, "Exited": Exited, "Idle": Idle}
		rows := matches("doc.go", `//\t([A-Z]\w+) +(\w+) +supervisor +(\w+)`)
		Expect(rows).To(HaveLen(len(transitions)))
		for _, row := range rows {
			transition := transitions[kind(kinds()[row[2]][0])]
			Expect([]State{transition.from, transition.to}).To(Equal([]State{states[row[1]], states[row[3]]}), row[0])
		}
	})
})

var _ = Describe("The host", func() {
	It("reads an honest supervisor", func() {
		Expect(readReport(framed(honest...))).To(And(
			HaveField("Reply.State", Idle), HaveField("Reply.Exit", Exit{Code: 3}), HaveField("Stdout", "out"), HaveField("Stderr", "err"),
			HaveField("Reply.Files", []File{{"a/b", 2, []byte("hi")}}), HaveField("Reply.Omitted", []string{"c"}),
		))
	})

	It("keeps the output cap itself", func() {
		Expect(readReport(framed("S", "O12345", "E67890"))).To(And(
			HaveField("Reply.State", Abandoned), HaveField("Reply.Exit.OutputLimited", true), HaveField("Stderr", "678")))
	})

	It("omits a file that climbs out or is cut short", func() {
		Expect(readReport(framed("S", "X{}", `F{"name":"../a","size":1}`, "Bx", `F{"name":"b","size":2}`, "Bx", "D{}"))).
			To(And(HaveField("Reply.Files", BeEmpty()), HaveField("Reply.Omitted", []string{"../a", "b"})))
	})

	It("cuts an exception to its limits, and leaves out a malformed one", func() {
		long := strings.Repeat("é", MaxMessage)
		reply, err := readReport(framed("S", "X{}", "Z"+long+"\xffx"+long+"\xff"+long, "D{}"))
		Expect([]int{len(reply.Exception.Name), len(reply.Exception.Message), len(reply.Exception.Traceback)}, err).
			To(Equal([]int{MaxExceptionName, MaxMessage - 1, MaxTraceback}))
		Expect(readReport(framed("S", "X{}", "Zjunk", "D{}"))).To(HaveField("Reply.Exception", BeNil()))
	})

	DescribeTable("leaves out, and says so, the displays that are", func(display string, times, kept int) {
		frames := slices.Concat([]string{"S", "X{}"}, slices.Repeat([]string{"V" + display}, times), []string{"D{}"})
		Expect(readReport(framed(frames...))).To(And(HaveField("Reply.Displays", HaveLen(kept)), HaveField("Reply.Exit.DisplaysOmitted", true)))
	},
		Entry("too many", `{"data":{"a/b":""}}`, MaxDisplays+1, MaxDisplays),
		Entry("too large", `{"data":{"a/b":"`+strings.Repeat("x", MaxDisplayBytes/3)+`"}}`, 3, 2),
		Entry("malformed", `{"data":`, 1, 0),
		Entry("of no media type", `{"data":{"a\nb":""}}`, 1, 0),
	)

	It("does not take a container for clean unless it asked for a wipe", func() {
		Expect(readReport(framed("S", "X{}", `D{"clean":true}`))).To(HaveField("Reply.Reusable", false))
	})

	DescribeTable("refuses", func(stream []byte) {
		_, err := readReport(stream)
		Expect(err).To(MatchError(ErrBroken))
	},
		Entry("a giant frame", []byte("O\x00\x00\x00\x01\xff\xff\xff\xff")),
		Entry("a frame of another request", frame{kind: kindStarted, id: 2}.header()),
		Entry("a frame that only the host may send", framed("S", "I")),
		Entry("a second start, which would move the deadline", framed("S", "S")),
		Entry("a second exit", framed("S", "X{}", "X{}")),
		Entry("a malformed exit", framed("S", "X{")),
		Entry("files over the limit", framed("S", "X{}", `F{"name":"a","size":5}`)),
		Entry("too many files", framed("S", "X{}", `F{"name":"a"}`, `F{"name":"b"}`, `F{"name":"c"}`, `F{"name":"d"}`)),
		Entry("a negative size", framed("S", "X{}", `F{"name":"a","size":-1}`)),
		Entry("data with no file", framed("S", "X{}", "Bx")),
		Entry("more data than was announced", framed("S", "X{}", `F{"name":"a","size":1}`, "Bxx")),
		Entry("files that collide", framed("S", "X{}", `F{"name":"a"}`, `F{"name":"a/b"}`, "D{}")),
	)

	It("keeps its limits whatever frames come", func() {
		random := rand.New(rand.NewPCG(7, 7))
		extras := append([]string{`F{"name":"/a","size":3}`, `F{"name":"z","size":3}`, "Babc", "O12345678", `X{"code":999,"seconds":-1}`}, honest...)
		for range 3000 {
			frames := slices.Clone(honest)
			for range random.IntN(4) {
				i := random.IntN(len(frames))
				frames = slices.Replace(frames, i, i+random.IntN(2), extras[random.IntN(len(extras))])
			}
			Expect(withinLimits(framed(frames...))).To(Succeed(), "%q", frames)
		}
	})

	It("allows no name that leaves its folder", func() {
		random := rand.New(rand.NewPCG(7, 7))
		pieces := []string{"/", ".", "..", "a", "é", `\`, "\x00", "C:", " "}
		for range 20000 {
			name := ""
			for range random.IntN(7) {
				name += pieces[random.IntN(len(pieces))]
			}
			Expect(staysInside(name)).To(Succeed())
		}
	})
})

func FuzzFrames(f *testing.F) {
	f.Add(framed(honest...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if err := withinLimits(stream); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzFileName(f *testing.F) {
	f.Add("./data/表.csv")
	f.Add("a/../../b")
	f.Fuzz(func(t *testing.T, name string) {
		if err := staysInside(name); err != nil {
			t.Fatal(err)
		}
	})
}
