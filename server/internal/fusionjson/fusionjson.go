// Package fusionjson has SandboxFusion's JSON, apart from package fusion so that the OpenAPI document can describe it.
package fusionjson

// FusionRequest is the body of POST /run_code.
type FusionRequest struct {
	Code       *string            `json:"code"`
	Language   string             `json:"language" schema:"enum=python|pytest" doc:"pytest needs a profile that has it."`
	Stdin      string             `json:"stdin,omitzero"`
	RunTimeout *float64           `json:"run_timeout,omitzero" schema:"default=10" doc:"Seconds, held to the profile's limit."`
	MemoryMB   *float64           `json:"memory_limit_MB,omitzero" doc:"MiB, held to the profile's limit, which is also what 0 or less means."`
	Files      map[string]*string `json:"files,omitzero" doc:"Path to base64."`
	FetchFiles []string           `json:"fetch_files,omitzero"`

	CompileTimeout *float64 `json:"compile_timeout,omitzero" schema:"default=10" doc:"Nothing is compiled. The request waits for a slot this many seconds and 8 more, up to 60."`
}

// FusionResponse answers a [FusionRequest].
type FusionResponse struct {
	Status        string            `json:"status" schema:"enum=Success|Failed|SandboxError"`
	Message       string            `json:"message"`
	CompileResult *FusionRun        `json:"compile_result" doc:"Always null."`
	RunResult     FusionRun         `json:"run_result"`
	PodName       *string           `json:"executor_pod_name"`
	Files         map[string][]byte `json:"files"`
}

// FusionRun is how the program ended.
type FusionRun struct {
	Status        string  `json:"status" schema:"enum=Finished|TimeLimitExceeded|Error"`
	ExecutionTime float64 `json:"execution_time"`
	ReturnCode    *int    `json:"return_code"`
	Stdout        string  `json:"stdout"`
	Stderr        string  `json:"stderr"`
}
