package api

import (
	"slices"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Input is what a program is given.
type Input struct {
	Stdin            string            `json:"stdin,omitzero" doc:"Up to the profile's stdin_bytes."`
	StdinBase64      string            `json:"stdin_base64,omitzero" schema:"base64" doc:"In place of stdin, for bytes that are not text."`
	Args             []string          `json:"args,omitempty" doc:"sys.argv[1:], up to 64 KiB."`
	Env              map[string]string `json:"env,omitempty" doc:"Up to 64 KiB."`
	Files            []File            `json:"files,omitempty" schema:"max=1001" doc:"Written under /work: main.py and up to 1,000 more, within the profile's files_bytes."`
	Profile          string            `json:"profile,omitzero" doc:"One of those in /v1/info; the first if not given."`
	TimeoutMS        *Whole            `json:"timeout_ms,omitzero" schema:"min=1" doc:"At most the profile's, which is the default."`
	CPULimitMS       *Whole            `json:"cpu_limit_ms,omitzero" schema:"min=1" doc:"CPU time over all its processes, at most the profile's timeout_ms. With it, timeout_ms leaves out the waits for a CPU."`
	MemoryLimitBytes *Whole            `json:"memory_limit_bytes,omitzero" schema:"min=1" doc:"Resident memory over all its processes. At most the profile's, which is the default."`
	Buffered         bool              `json:"buffered,omitzero" doc:"Output is buffered as under plain python3 main.py. Not for a session's code."`
	TruncateOutput   bool              `json:"truncate_output,omitzero" doc:"Past the cap on output the program goes on, and the start and the end are kept."`
	Describe         bool              `json:"describe,omitzero" doc:"Asks for containment in the result, and in a stream for a start event."`
	Tools            []Tool            `json:"tools,omitempty" doc:"Functions of the caller's that the program may call: each call is a tool_call event. Only with a stream, and not in a batch or a job."`

	Context string `json:"context,omitzero" doc:"Only in a session: names one of up to 8 more interpreters, which share its files and limits."`
	Reset   bool   `json:"reset,omitzero" doc:"Only in a session: first end the context's interpreter. The call then needs no code."`
}

// Program is code and its input.
type Program struct {
	Code string `json:"code,omitzero" doc:"The text of main.py, up to 1 MiB. Give this or a main.py among the files, not both."`
	Input
	Command string `json:"command,omitzero" doc:"A Bash command line in place of code, with the same limits and result. args are its $1, $2 and so on."`
}

// Waits says what the caller waits for.
type Waits struct {
	WaitForCleanup *bool  `json:"wait_for_cleanup,omitzero" schema:"default=true" doc:"false answers while the container is still being removed."`
	MaxWaitMS      *Whole `json:"max_wait_ms,omitzero" schema:"min=1,max=60000" doc:"The longest wait for a slot, in a deeper queue than the default's."`
}

// ExecuteRequest is the body of POST /v1/execute and of POST /v1/sessions/{id}/execute.
type ExecuteRequest struct {
	Program
	Waits
}

// NewExecuteRequest encodes a program. Code that is not UTF-8 travels as the file main.py.
// Arguments, variables and names that are not UTF-8 are a [sandbox.InputError], as JSON would change them.
func NewExecuteRequest(p sandbox.Program) (ExecuteRequest, error) {
	if !utf8.ValidString(p.Code) {
		p.Code, p.Files = "", append(slices.Clip(p.Files), sandbox.File{Name: sandbox.MainFile, Content: []byte(p.Code)})
	}
	request := ExecuteRequest{
		Program{Code: p.Code, Input: Input{Args: p.Args, Env: p.Env, Files: NewFiles(p.Files), Profile: p.Profile, TimeoutMS: wholeMS(p.Timeout), Tools: newTools(p.Tools)}},
		Waits{MaxWaitMS: wholeMS(p.MaxWait)},
	}
	request.TruncateOutput = p.TruncateOutput
	request.CPULimitMS, request.MemoryLimitBytes, request.Buffered = wholeMS(p.CPULimit), optional(Whole(p.MemoryLimit)), p.Buffered
	request.Command, request.Context, request.Reset = p.Command, p.Context, p.Reset
	request.Describe = p.Describe
	if wire.FitsAsText(p.Stdin, new(wire.SpareBytes)) {
		request.Stdin = p.Stdin
	} else {
		request.StdinBase64 = toBase64(wire.Bytes(p.Stdin))
	}
	if p.SkipCleanupWait {
		request.WaitForCleanup = new(false)
	}
	return request, checkText(p)
}

func checkText(p sandbox.Program) error {
	const reason = "%.60q is not valid UTF-8"
	if !utf8.ValidString(p.Command) {
		return invalid("command", reason, p.Command)
	}
	for _, arg := range p.Args {
		if !utf8.ValidString(arg) {
			return invalid("args", reason, arg)
		}
	}
	for name, value := range p.Env {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return invalid("env", reason, name)
		}
	}
	for _, file := range p.Files {
		if !utf8.ValidString(file.Name) {
			return invalid("files", reason, file.Name)
		}
	}
	return checkTools(p.Tools)
}

// Parse decodes the program. The sandbox checks it against its profile when it runs.
func (p Program) Parse() (program sandbox.Program, err error) {
	program = sandbox.Program{Code: p.Code, Command: p.Command, Stdin: p.Stdin, Args: p.Args, Env: p.Env, Profile: p.Profile, Tools: parseTools(p.Tools)}
	program.TruncateOutput, program.Buffered = p.TruncateOutput, p.Buffered
	program.Describe = p.Describe
	program.Context, program.Reset = p.Context, p.Reset
	if p.StdinBase64 != "" {
		if p.Stdin != "" {
			return program, invalid("stdin_base64", "give stdin or stdin_base64, not both")
		}
		stdin, err := parseBase64("stdin_base64", p.StdinBase64)
		if err != nil {
			return program, err
		}
		program.Stdin = wire.Text(stdin)
	}
	if program.Timeout, err = parseLimit("timeout_ms", p.TimeoutMS); err != nil {
		return program, err
	}
	if program.CPULimit, err = parseLimit("cpu_limit_ms", p.CPULimitMS); err != nil {
		return program, err
	}
	if program.MemoryLimit, err = parsePositive("memory_limit_bytes", p.MemoryLimitBytes); err != nil {
		return program, err
	}
	program.Files, err = parseFiles(p.Files)
	return program, err
}

// Parse decodes the program and its waits.
func (r ExecuteRequest) Parse() (sandbox.Program, error) {
	program, err := r.Program.Parse()
	if err != nil {
		return program, err
	}
	program.SkipCleanupWait = r.WaitForCleanup != nil && !*r.WaitForCleanup
	if program.MaxWait, err = parseLimit("max_wait_ms", r.MaxWaitMS); program.MaxWait > sandbox.MaxQueueWait {
		err = invalid("max_wait_ms", "must be at most %d", sandbox.MaxQueueWait.Milliseconds())
	}
	return program, err
}
