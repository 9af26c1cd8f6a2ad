package fusion

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/fusionjson"
)

type (
	request   fusionjson.FusionRequest
	response  = fusionjson.FusionResponse
	runResult = fusionjson.FusionRun
)

func (r request) check() error {
	switch {
	case r.Language != "python" && r.Language != "pytest":
		return &sandbox.InputError{Field: "language", Reason: fmt.Sprintf(`%.40q is not supported; this server runs only "python" and "pytest"`, r.Language)}
	case r.Code == nil:
		return &sandbox.InputError{Field: "code", Reason: "is required"}
	default:
		return nil
	}
}

// checkProfile refuses pytest where every run would fail, which a trainer would take for failed tests.
func (r request) checkProfile(profile sandbox.Profile) error {
	if r.Language == "pytest" && !slices.Contains(profile.Packages, "pytest") {
		reason := fmt.Sprintf(`the profile %q lacks pytest; set BRZ_FUSION_PROFILE to one that has it, such as "data"`, profile.Name)
		return &sandbox.InputError{Field: "language", Reason: reason}
	}
	return nil
}

// testFile holds the code for pytest, and leaves the name main.py to the request's own files.
const testFile = "test_run_code.py"

func (r request) program(profile sandbox.Profile) (sandbox.Program, error) {
	given := api.Program{Code: *r.Code, Input: api.Input{Stdin: r.Stdin}}
	if strings.TrimSpace(given.Code) == "" {
		given.Code = "pass" // a model's empty answer is a program that does nothing, not a failure of the sandbox
	}
	if r.Language == "pytest" {
		given.Files = []api.File{{Name: testFile, Content: given.Code}}
		given.Code, given.Command = "", "exec python3 -B -m pytest -p no:cacheprovider "+testFile
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if content := r.Files[name]; content != nil {
			given.Files = append(given.Files, api.File{Name: fileName(name), Content: *content, Encoding: "base64"})
		}
	}
	program, err := given.Parse()
	if timeout := max(duration(r.RunTimeout), time.Millisecond); timeout < profile.Timeout {
		program.Timeout = timeout
	}
	if mb := r.MemoryMB; mb != nil && *mb > 0 && *mb*(1<<20) < float64(profile.Memory) {
		program.MemoryLimit = max(1, int64(*mb*(1<<20)))
	}
	return program, err
}

// fileName accepts ./a.txt and /work/a.txt for a.txt.
func fileName(name string) string { return strings.TrimPrefix(path.Clean(name), "/work/") }

func newResponse(result sandbox.Result, given []sandbox.File, fetch []string) response {
	answer := response{
		Status: "Failed", PodName: &result.Container, Files: map[string][]byte{},
		RunResult: runResult{
			Status: "Finished", ExecutionTime: result.Duration.Seconds(), ReturnCode: &result.ExitCode,
			Stdout: result.Stdout, Stderr: result.Stderr,
		},
	}
	switch result.Status {
	case sandbox.StatusOK:
		answer.Status = "Success"
	case sandbox.StatusError:
	case sandbox.StatusTimeout:
		answer.RunResult.Status, answer.RunResult.ReturnCode = "TimeLimitExceeded", nil
	default:
		answer.Message = strings.TrimSpace(string(result.Status) + " " + result.Signal)
		if result.ExitCode == 0 {
			answer.RunResult.ReturnCode = new(-1)
		}
	}

	contents := map[string][]byte{}
	for _, file := range slices.Concat(given, result.Files) { // a result has only what changed
		contents[file.Name] = file.Content
	}
	for _, name := range fetch {
		if content, found := contents[fileName(name)]; slices.Contains(result.FilesOmitted, fileName(name)) {
			answer.Message = "a file to fetch was over the profile's limit"
		} else if found {
			answer.Files[name] = content
			delete(contents, fileName(name)) // or many spellings of one name would multiply the answer
		}
	}
	return answer
}
