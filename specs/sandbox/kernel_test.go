package sandbox_test

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var (
	//go:embed testdata/kernel.toml
	kernelTOML []byte
	//go:embed testdata/kernel.py
	kernelDriver string
)

// shown is what a notebook shows of one cell.
type shown struct {
	Stdout, Error string
	Outputs       []sandbox.Output
}

// withoutPixels keeps the first bytes of each picture, which tell its format.
func (s shown) withoutPixels() shown {
	for _, output := range s.Outputs {
		for _, kind := range []string{"image/png", "image/jpeg"} {
			if picture, has := output.Data[kind]; has {
				output.Data[kind] = picture[:8]
			}
		}
	}
	return s
}

func shownOf(result sandbox.Result) shown {
	seen := shown{Stdout: result.Stdout, Outputs: result.Outputs}
	if result.Exception != nil {
		seen.Error = result.Exception.Name + ": " + result.Exception.Message
	}
	return seen.withoutPixels()
}

var _ = Describe("A session behaves as a real Jupyter kernel", Ordered, ContinueOnFailure, func() {
	var (
		cells    []string
		kernel   []shown
		sessions = map[string]sandbox.Session{}
	)
	BeforeAll(func() {
		harness.RequireImage("brz-data")
		request, err := json.Marshal(cells)
		Expect(err).NotTo(HaveOccurred())
		kernelRun := append(strings.Fields(`run --rm -i --network none --read-only --user 65534:65534 --tmpfs /work:mode=1777 --tmpfs /tmp
			-e HOME=/tmp -e PYTHONPATH=/kernel -v`), harness.RequireVariable("SPEC_KERNEL")+":/kernel:ro", "brz-data", "python3", "-c", kernelDriver)
		harness.Body(harness.Program("docker", kernelRun...).Stdin(string(request)).Succeeds()).Decode(&kernel)
		box := newBox(sandbox.Config{})
		sessions["default"], sessions["data"] = openSession(box, "default"), openSession(box, "data")
	})

	var table map[string]map[string][]string
	Expect(toml.Unmarshal(kernelTOML, &table)).To(Succeed())
	for _, topic := range slices.Sorted(maps.Keys(table)) {
		for _, name := range slices.Sorted(maps.Keys(table[topic])) {
			first := len(cells)
			cells = append(cells, table[topic][name]...)
			for _, profile := range map[string][]string{"anywhere": {"default", "data"}, "data": {"data"}}[topic] {
				It("in the case "+strconv.Quote(name)+" on "+profile, func() {
					for i, cell := range table[topic][name] {
						result := run(sessions[profile], sandbox.Program{Code: cell})
						Expect(shownOf(result)).To(Equal(kernel[first+i].withoutPixels()), "%s\n%s", cell, result.Stderr)
						Expect(result.Status == sandbox.StatusOK).To(Equal(result.Exception == nil), cell)
					}
				})
			}
		}
	}
})
