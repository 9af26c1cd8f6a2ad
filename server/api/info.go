package api

import "github.com/blast-radius-zero/brz/sandbox"

// Info answers GET /v1/info.
type Info struct {
	Version      string    `json:"version"`
	Model        *string   `json:"model"`
	Runtime      string    `json:"runtime"`
	SharedKernel bool      `json:"shared_kernel"`
	Concurrency  int       `json:"concurrency"`
	Profiles     []Profile `json:"profiles" doc:"The default first."`
}

// Profile is a profile on offer.
type Profile struct {
	Name     string   `json:"name"`
	Image    string   `json:"image"`
	Packages []string `json:"packages"`
	Preload  []string `json:"preload"`
	Command  []string `json:"command" doc:"The Docker command."`
	Limits   Limits   `json:"limits"`
}

// Limits are a profile's limits.
type Limits struct {
	MemoryBytes int64   `json:"memory_bytes"`
	CPUs        float64 `json:"cpus"`
	Processes   int     `json:"processes"`
	TimeoutMS   int64   `json:"timeout_ms"`
	OutputBytes int64   `json:"output_bytes"`
	StdinBytes  int64   `json:"stdin_bytes"`
	FilesBytes  int64   `json:"files_bytes"`
	WorkBytes   int64   `json:"work_bytes"`
	TmpBytes    int64   `json:"tmp_bytes"`
	ShmBytes    int64   `json:"shm_bytes"`
	StackBytes  int64   `json:"stack_bytes,omitzero" doc:"If the profile sets it."`
}

// NewInfo describes a server. An empty model means that it has none.
func NewInfo(info sandbox.Info, version, model string) Info {
	encoded := Info{
		Version: version, Model: optional(model),
		Runtime: info.Runtime, SharedKernel: info.SharedKernel, Concurrency: info.Concurrency,
	}
	for _, p := range info.Profiles {
		encoded.Profiles = append(encoded.Profiles, Profile{
			Name: p.Name, Image: p.Image, Packages: p.Packages, Preload: p.Preload, Command: p.Command,
			Limits: Limits{
				MemoryBytes: p.Memory, CPUs: p.CPUs, Processes: p.Processes, TimeoutMS: p.Timeout.Milliseconds(),
				OutputBytes: p.Output, FilesBytes: p.Files, WorkBytes: p.WorkSize, TmpBytes: p.TmpSize, ShmBytes: p.ShmSize,
				StdinBytes: p.StdinLimit(), StackBytes: p.Stack,
			},
		})
	}
	return encoded
}

// Parse decodes the description, and refuses one that no sandbox could have given.
func (i Info) Parse() (sandbox.Info, error) {
	info := sandbox.Info{Runtime: i.Runtime, SharedKernel: i.SharedKernel, Concurrency: i.Concurrency}
	if len(i.Profiles) == 0 {
		return info, invalid("profiles", "there are none")
	}
	for _, p := range i.Profiles {
		l := p.Limits
		profile := sandbox.Profile{
			Name: p.Name, Image: p.Image, Packages: append([]string(nil), p.Packages...), Preload: append([]string(nil), p.Preload...),
			Memory: l.MemoryBytes, CPUs: l.CPUs, Processes: l.Processes, Timeout: duration(float64(l.TimeoutMS)),
			Output: l.OutputBytes, Files: l.FilesBytes, WorkSize: l.WorkBytes, TmpSize: l.TmpBytes, ShmSize: l.ShmBytes, Stack: l.StackBytes,
		}
		if l.StdinBytes != sandbox.MaxStdinBytes { // which a profile has by leaving it out
			profile.Stdin = l.StdinBytes
		}
		if err := profile.Validate(); err != nil {
			return info, err
		}
		info.Profiles = append(info.Profiles, sandbox.ProfileInfo{Profile: profile, Command: p.Command})
	}
	return info, nil
}
