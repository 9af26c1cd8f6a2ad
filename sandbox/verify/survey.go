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

//go:embed probes/survey.py
var surveyProbe string

// survey is all that one program can learn without meeting a limit that would end it.
type survey struct {
	User            fact[[]int64]
	Capabilities    fact[map[string]string]
	NoNewPrivileges fact[int]
	Seccomp         fact[filter]
	Supervisor      fact[string]

	Network     fact[reach]
	Mounts      fact[[]mount]
	Write       fact[map[string]string]
	HostFile    fact[[]string]
	Sockets     fact[[]string]
	Devices     fact[[]string]
	Environment fact[variables]

	Execute             fact[map[string]string]
	Scratch             fact[map[string]ceiling]
	OpenFiles, CoreSize fact[int64]
	Cgroup              fact[cgroup]
}

// fact is what one function of survey.py returned, or raised.
type fact[T any] struct {
	Value *T
	Error string
}

type (
	filter struct {
		Mode    int
		Refused bool
	}
	reach struct {
		Interfaces []string
		Refusal    string // here and below: an error's name, or "" if it worked
	}
	ceiling struct {
		Amount  int64
		Refusal string
	}
	mount     struct{ Root, Point, Flags, Type string }
	variables struct{ Names, Passwords, Files []string }
	cgroup    struct{ CPUs, Memory, Swap *float64 } // nil if it does not show, negative if there is no limit
)

// given judges one fact of the survey.
func given[T any](t *trial, pick func(survey) fact[T], judge func(T) finding) finding {
	s, err := t.survey()
	if err != nil {
		return unmade(err)
	}
	f := pick(s)
	if f.Value == nil {
		return unmade(fmt.Errorf("its program raised %.200s", f.Error))
	}
	return judge(*f.Value)
}

func (t *trial) scratchSizes() map[string]int64 {
	return map[string]int64{"/work": t.profile.WorkSize, "/tmp": t.profile.TmpSize, "/dev/shm": t.profile.ShmSize}
}

// runSurvey keeps a listener and a file on this host for as long as the program looks for them.
func (t *trial) runSurvey() (survey, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return survey{}, err
	}
	defer listener.Close()
	hostFile := filepath.Join(os.TempDir(), "brz-verify-"+rand.Text())
	if err := os.WriteFile(hostFile, nil, 0o644); err != nil {
		return survey{}, fmt.Errorf("%w; set TMPDIR to a folder that this user can write to", err)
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
		"Scratch":   {"scratch", t.scratchSizes()},
		"OpenFiles": {"hard_limit", "RLIMIT_NOFILE"},
		"CoreSize":  {"hard_limit", "RLIMIT_CORE"},
	})
	if err != nil {
		return survey{}, err
	}
	return decode[survey](t.run(sandbox.Program{Code: surveyProbe, Stdin: string(questions), SkipCleanupWait: true}))
}
