package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestInternals(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The sandbox's internals")
}

// framed takes each frame as its kind followed by its payload.
func framed(frames ...string) (stream []byte) {
	for _, f := range frames {
		stream = append(binary.BigEndian.AppendUint32(append(stream, f[0]), uint32(len(f)-1)), f[1:]...)
	}
	return stream
}

var honest = []string{"S", "Oout", "Eerr", `X{"code":3}`, `F{"name":"a/b","size":2}`, "Bhi", `D{"omitted":["c"]}`}

// readReport reads a supervisor's stream, with 8 bytes allowed for output and 4 for files.
func readReport(stream []byte) (Result, error) {
	r := &report{profile: &Profile{Files: 4}, output: newOutput(8, nil, nil, nil)}
	for from := bytes.NewReader(stream); r.done == nil; {
		f, err := readFrame(from)
		if err == nil {
			err = r.add(f)
		}
		if err != nil {
			return Result{}, err
		}
	}
	result := r.result()
	result.Stdout, result.Stderr, _ = r.output.end(result.OutputLimited)
	return result, nil
}

// withinLimits holds for any stream at all.
func withinLimits(stream []byte) error {
	result, err := readReport(stream)
	if err != nil {
		return nil
	}
	size := 0
	for _, file := range result.Files {
		if size += len(file.Content); !filepath.IsLocal(file.Name) {
			return fmt.Errorf("the file %q came back", file.Name)
		}
	}
	if size > 4 || len(result.Stdout)+len(result.Stderr) > 8 || result.ExitCode < -1 || result.ExitCode > 255 || result.Duration < 0 {
		return fmt.Errorf("past a limit: %+v", result)
	}
	return nil
}

// staysInside holds for any name at all.
func staysInside(name string) error {
	if CheckFileName(name) == nil && (!filepath.IsLocal(name) || path.Clean(name) != cleanName(name) || strings.ContainsAny(name, "\\\x00\n")) {
		return fmt.Errorf("the name %q was allowed", name)
	}
	return nil
}

var _ = Describe("The host", func() {
	It("reads an honest supervisor", func() {
		Expect(readReport(framed(honest...))).To(Equal(Result{
			Status: StatusError, ExitCode: 3, Stdout: "out", Stderr: "err",
			Files: []File{{"a/b", []byte("hi")}}, FilesOmitted: []string{"c"},
		}))
	})

	It("keeps the output cap itself", func() {
		Expect(readReport(framed("S", "O12345", "E67890"))).To(And(HaveField("Status", StatusOutputLimit), HaveField("Stderr", "678")))
	})

	It("omits a file that climbs out or is cut short", func() {
		Expect(readReport(framed("S", "X{}", `F{"name":"../a","size":1}`, "Bx", `F{"name":"b","size":2}`, "Bx", "D{}"))).
			To(And(HaveField("Files", BeEmpty()), HaveField("FilesOmitted", []string{"../a", "b"})))
	})

	DescribeTable("refuses", func(stream []byte) {
		_, err := readReport(stream)
		Expect(err).To(MatchError(errGarbage))
	},
		Entry("a giant frame", []byte("O\xff\xff\xff\xff")),
		Entry("a second start, which would move the deadline", framed("S", "S")),
		Entry("a second exit", framed("S", "X{}", "X{}")),
		Entry("a malformed exit", framed("S", "X{")),
		Entry("files over the limit", framed("S", "X{}", `F{"name":"a","size":5}`)),
		Entry("a negative size", framed("S", "X{}", `F{"name":"a","size":-1}`)),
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
