package cli_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("From a clone,", Ordered, func() {
	var clone string
	BeforeAll(func() {
		clone = filepath.Join(folder(), "brz")
		harness.Program("git", "clone", "--quiet", harness.Root(), clone).Succeeds()
	})

	It("another module can import the sandbox package and run a program", func() {
		module := folder("go.mod", `module example.test/user

go 1.26.0

require github.com/blast-radius-zero/brz v0.0.0

replace github.com/blast-radius-zero/brz => `+clone, "go.sum", contentOf(clone, "go.sum"), "main.go", `package main

import (
	"context"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
)

func main() {
	box, err := sandbox.New(context.Background(), sandbox.Config{Pool: sandbox.None})
	if err != nil {
		panic(err)
	}
	defer box.Close()
	result, err := box.Run(context.Background(), sandbox.Program{Code: "print(6 * 7)"})
	fmt.Print(result.Stdout, err)
}`)
		Expect(harness.Program("go", "run", "-mod=mod", ".").In(module).Succeeds()).To(Equal("42\n<nil>"))
	})

	It("go install gives a binary that knows its version and runs a script once the clone is gone", func() {
		bin := folder()
		harness.Program("go", "install", "-buildvcs=true", "./server/cmd/brz").In(clone).Env("GOBIN=" + bin).Succeeds()
		Expect(os.RemoveAll(clone)).To(Succeed())

		brz := filepath.Join(bin, "brz")
		Expect(harness.Program(brz, "run", "a.py").In(folder("a.py", "print(6 * 7)")).Succeeds()).To(Equal("42\n"))
		Expect(harness.Program(brz, "version").Succeeds()).To(MatchRegexp(`^brz v\d+\.\d+\.\d+`))
	})
})
