package api

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Result is a [sandbox.Result] as JSON.
type Result struct {
	Status          sandbox.Status `json:"status"`
	Stdout          string         `json:"stdout" doc:"What the program wrote, up to the cap. A byte that is not UTF-8 becomes U+FFFD."`
	Stderr          string         `json:"stderr"`
	StdoutBase64    string         `json:"stdout_base64,omitzero" doc:"The exact bytes, only if some are not UTF-8."`
	StderrBase64    string         `json:"stderr_base64,omitzero"`
	ExitCode        *int           `json:"exit_code" schema:"min=0,max=255" doc:"The program's own."`
	Signal          *string        `json:"signal" doc:"Such as SIGSEGV."`
	Completed       bool           `json:"completed" doc:"The status is ok, and the program ran off the end of its code: no sys.exit or os._exit. False for a command."`
	TimedOut        bool           `json:"timed_out"`
	CPULimited      bool           `json:"cpu_limited" doc:"It timed out by cpu_limit_ms, and not by the clock."`
	OOMKilled       bool           `json:"oom_killed" doc:"Some process of the run was killed for memory, perhaps only a child."`
	OutputLimited   bool           `json:"output_limited"`
	CleanupSuccess  *bool          `json:"cleanup_success" doc:"Whether the engine answered that the container is gone; null if not awaited, or if it lives on."`
	Container       string         `json:"container"`
	Image           string         `json:"image" doc:"The image's id."`
	Containment     *Containment   `json:"containment,omitzero" doc:"With describe: the limits and the Docker command that applied to this run."`
	DurationMS      float64        `json:"duration_ms"`
	QueuedMS        float64        `json:"queued_ms"`
	CPUMS           float64        `json:"cpu_ms" doc:"Summed over all its processes."`
	PeakMemoryBytes int64          `json:"peak_memory_bytes" doc:"The largest process's resident size."`
	Files           []File         `json:"files" doc:"New or changed regular files under /work."`
	FilesOmitted    []string       `json:"files_omitted,omitempty" doc:"Files left behind: over a limit, or with an unsafe name."`
	Hint            string         `json:"hint,omitzero" doc:"Advice from brz."`
	Exception       *Exception     `json:"exception,omitzero" doc:"The uncaught one that ended the program. SystemExit gives only an exit_code."`
	Outputs         []Output       `json:"outputs,omitempty" doc:"In a session: what was displayed, in order. Up to 1,000, of 8 MiB in all."`
	Cell            int            `json:"cell,omitzero" doc:"In a session: the call's number among those that its interpreter has run. A command has none."`
}

// Exception is a [sandbox.Exception] as JSON.
type Exception struct {
	Name      string `json:"name" doc:"Its class, such as KeyError."`
	Message   string `json:"message" doc:"Whole up to 1 MiB, whatever the cap on output."`
	Traceback string `json:"traceback" doc:"As Python prints it. Past 64 KiB the middle is left out."`
}

// Output is a [sandbox.Output] as JSON.
type Output struct {
	Main bool              `json:"main" doc:"It is the last expression's."`
	Data map[string]string `json:"data" doc:"From media type to content. A binary form is in base64, and a JSON one is its text."`
}

// NewResult encodes a result.
func NewResult(r sandbox.Result) Result {
	stdout, stderr := NewText(r.Stdout), NewText(r.Stderr)
	result := Result{
		Status: r.Status, Stdout: stdout.Text, Stderr: stderr.Text, StdoutBase64: stdout.Base64, StderrBase64: stderr.Base64,
		Signal: optional(r.Signal), TimedOut: r.TimedOut, OOMKilled: r.OOMKilled, OutputLimited: r.OutputLimited,
		Completed: r.Completed, CPULimited: r.CPULimited, Container: r.Container, Image: r.Image, Containment: newContainment(r.Containment),
		DurationMS: measured(r.Duration), QueuedMS: measured(r.Queued), CPUMS: measured(r.CPU), PeakMemoryBytes: r.PeakMemory,
		Files: NewFiles(r.Files), FilesOmitted: r.FilesOmitted, Hint: r.Hint, Exception: (*Exception)(r.Exception), Cell: r.Cell,
	}
	for _, output := range r.Outputs {
		result.Outputs = append(result.Outputs, Output(output))
	}
	if r.ExitCode >= 0 {
		result.ExitCode = new(r.ExitCode)
	}
	if r.Cleanup != sandbox.CleanupUnchecked {
		result.CleanupSuccess = new(r.Cleanup == sandbox.CleanupConfirmed)
	}
	for i, file := range r.Files {
		result.Files[i].Size, result.Files[i].MediaType = new(Whole(len(file.Content))), mediaType(file)
	}
	return result
}

// Parse decodes a result, and refuses one that no sandbox could have given.
func (r Result) Parse() (result sandbox.Result, err error) {
	result = sandbox.Result{
		Status: r.Status, ExitCode: -1, Signal: orZero(r.Signal),
		Completed: r.Completed, TimedOut: r.TimedOut, CPULimited: r.CPULimited, OutputLimited: r.OutputLimited, OOMKilled: r.OOMKilled,
		FilesOmitted: r.FilesOmitted, Hint: r.Hint, Container: r.Container, Image: r.Image,
		Duration: duration(r.DurationMS), Queued: duration(r.QueuedMS), CPU: duration(r.CPUMS), PeakMemory: r.PeakMemoryBytes,
		Exception: (*sandbox.Exception)(r.Exception), Cell: r.Cell,
	}
	for _, output := range r.Outputs {
		result.Outputs = append(result.Outputs, sandbox.Output(output))
	}
	if r.ExitCode != nil {
		result.ExitCode = *r.ExitCode
	}
	if r.CleanupSuccess != nil {
		result.Cleanup = sandbox.CleanupFailed
		if *r.CleanupSuccess {
			result.Cleanup = sandbox.CleanupConfirmed
		}
	}
	if result.Stdout, err = (Text{r.Stdout, r.StdoutBase64}).Parse(); err != nil {
		return result, err
	}
	if result.Stderr, err = (Text{r.Stderr, r.StderrBase64}).Parse(); err != nil {
		return result, err
	}
	if result.Containment, err = r.Containment.parse(); err != nil {
		return result, err
	}
	if result.Files, err = parseFiles(r.Files); err != nil {
		return result, err
	}
	return result, checkResult(result)
}

var statuses = []sandbox.Status{
	sandbox.StatusOK, sandbox.StatusError, sandbox.StatusTimeout, sandbox.StatusMemoryLimit, sandbox.StatusOutputLimit, sandbox.StatusKilled,
}

func checkResult(r sandbox.Result) error {
	switch {
	case !slices.Contains(statuses, r.Status):
		return fmt.Errorf("%.40q is not a status", r.Status)
	case r.ExitCode < -1 || r.ExitCode > 255 || r.PeakMemory < 0:
		return fmt.Errorf("the exit code %d or the peak memory %d is out of range", r.ExitCode, r.PeakMemory)
	case max(len(r.Signal), len(r.Container), len(r.Image)) > 128 || len(r.Hint) > maxMessage:
		return fmt.Errorf("the signal, container, image or hint of %.40q is too long", r.Container)
	}
	seen := make(map[string]bool, len(r.Files))
	for _, file := range r.Files {
		if seen[file.Name] || sandbox.CheckFileName(file.Name) != nil {
			return fmt.Errorf("the file name %.60q is unsafe or given twice", file.Name)
		}
		seen[file.Name] = true
	}
	return r.CheckLimits()
}

// Text is the data of a stdout or stderr event.
type Text struct {
	Text   string `json:"text" doc:"With U+FFFD for each byte that is not UTF-8."`
	Base64 string `json:"base64,omitzero" doc:"The exact bytes, only if some are not UTF-8."`
}

// NewText encodes bytes that are probably text.
func NewText(content string) Text {
	if utf8.ValidString(content) {
		return Text{Text: content}
	}
	return Text{string([]rune(content)), toBase64(wire.Bytes(content))}
}

// Parse returns the exact bytes.
func (t Text) Parse() (string, error) {
	if t.Base64 == "" {
		return t.Text, nil
	}
	content, err := parseBase64("base64", t.Base64)
	return wire.Text(content), err
}
