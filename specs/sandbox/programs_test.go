package sandbox_test

import (
	_ "embed"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

//go:embed testdata/programs.toml
var programsTOML []byte

// expand turns {repeat, times, then} into its text.
func expand(value any) any {
	pattern, ok := value.(map[string]any)
	if !ok {
		return value
	}
	then, _ := pattern["then"].(string)
	return strings.Repeat(pattern["repeat"].(string), int(pattern["times"].(int64))) + then
}

var _ = Describe("In a case that broke another sandbox,", Ordered, ContinueOnFailure, func() {
	var server *harness.Server
	BeforeAll(func() {
		harness.RequireImage("brz-data")
		server = harness.Serve()
	})

	sessions := map[any]string{}
	sessionPath := func(profile any) string {
		if sessions[profile] == "" {
			sessions[profile] = fmt.Sprint("/v1/sessions/", server.Post("/v1/sessions", harness.Object{"profile": profile}).Field("id"), "/execute")
		}
		return sessions[profile]
	}

	var table struct{ Case []map[string]any }
	Expect(toml.Unmarshal(programsTOML, &table)).To(Succeed())
	Expect(table.Case).NotTo(BeEmpty())
	for _, example := range table.Case {
		It(example["name"].(string), func() {
			request := harness.Object{}
			for _, field := range []string{"code", "stdin", "profile", "timeout_ms", "files"} {
				if value, given := example[field]; given {
					request[field] = expand(value)
				}
			}
			path := "/v1/execute"
			if cells, inSession := example["cells"].([]any); inSession {
				path, request["code"] = sessionPath(request["profile"]), cells[len(cells)-1]
				for _, cell := range append([]any{"!rm -rf /work/*"}, cells[:len(cells)-1]...) {
					Expect(server.Post(path, harness.Object{"code": cell}).Field("status")).To(Equal("ok"))
				}
			}
			answer := server.Post(path, request)
			Expect(answer.Status).To(Equal(200), string(answer.Body))

			for field, want := range example["want"].(map[string]any) {
				want = expand(want)
				switch name, test, _ := strings.Cut(field, "_"); {
				case field == "within_s": // of the program, so that a loaded engine does not count
					Expect(answer.Field("duration_ms")).To(BeNumerically("<", 1000*want.(int64)))
				case field == "file_names":
					Expect(answer.Field("files")).To(HaveLen(len(want.([]any))))
					for i, name := range want.([]any) {
						Expect(answer.Field(fmt.Sprintf("files.%d.name", i))).To(Equal(name))
					}
				case test == "has":
					Expect(answer.Field(name)).To(ContainSubstring(want.(string)))
				case test == "lacks":
					Expect(answer.Field(name)).NotTo(ContainSubstring(want.(string)))
				default:
					Expect(answer.Field(field)).To(BeEquivalentTo(want), field)
				}
			}
		})
	}
})
