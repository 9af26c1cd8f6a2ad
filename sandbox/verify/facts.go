package verify

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/blast-radius-zero/brz/sandbox"
)

//go:embed probes/facts.py
var factsScript string

// facts is all that one program can learn without meeting a limit that would end it.
// Each is what a function of facts.py returned, or raised.
type facts map[string]struct {
	Value json.RawMessage
	Error string
}

// The shapes of the probes' answers. A Refusal is an error's name, such as EACCES, or "" if the call worked.
type (
	connectivity struct {
		Interfaces []string
		Refusal    string
	}
	limitProbe struct {
		Amount  int64
		Refusal string
	}
	mount     struct{ Root, Point, Flags, Type string }
	variables struct{ Names, Passwords, Files []string }
	cgroup    struct{ CPUs, Memory, Swap *float64 } // nil if it does not show, negative if there is no limit
)

// fact returns one of the facts, by its name in gatherFacts.
func fact[T any](v *verifier, name string) (none T, err error) {
	all, err := v.facts()
	if err != nil {
		return none, err
	}
	var value *T
	if json.Unmarshal(all[name].Value, &value) != nil || value == nil {
		return none, fmt.Errorf("its program raised %.200s", all[name].Error)
	}
	return *value, nil
}

func (v *verifier) scratchSizes() map[string]int64 {
	return map[string]int64{"/work": v.profile.WorkSize, "/tmp": v.profile.TmpSize, "/dev/shm": v.profile.ShmSize}
}

// gatherFacts keeps a listener and a file on this host for as long as the program looks for them.
func (v *verifier) gatherFacts() (facts, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	hostFile := filepath.Join(os.TempDir(), "brz-verify-"+rand.Text())
	if err := os.WriteFile(hostFile, nil, 0o644); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that this user can write to", err)
	}
	defer os.Remove(hostFile)

	questions, err := json.Marshal(map[string][]any{
		"User": {"user"}, "Capabilities": {"capabilities"}, "NoNewPrivileges": {"no_new_privileges"},
		"Seccomp": {"seccomp"}, "Supervisor": {"supervisor"}, "Mounts": {"mounts"}, "Sockets": {"sockets"},
		"Devices": {"devices"}, "Environment": {"environment"}, "Cgroup": {"cgroup"},
		"Network":   {"network", listener.Addr().(*net.TCPAddr).Port},
		"Write":     {"write", []string{"/", openFolder}},
		"HostFile":  {"host_file", hostFile},
		"Execute":   {"execute", []string{"/work", "/tmp", "/dev/shm"}},
		"Scratch":   {"scratch", v.scratchSizes()},
		"OpenFiles": {"hard_limit", "RLIMIT_NOFILE"},
		"CoreSize":  {"hard_limit", "RLIMIT_CORE"},
		"Crashes":   {"read", "/proc/sys/kernel/core_pattern"},
	})
	if err != nil {
		return nil, err
	}
	return decode[facts](v.run(sandbox.Program{Code: factsScript, Stdin: string(questions), SkipCleanupWait: true}))
}
