// Package docker builds every Docker command that running needs, runs it, and can recognise
// it again, which is all that the gate does.
package docker

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// Label marks every container that brz starts.
	Label = "brz"
	// OwnerLabel names the process that started it.
	OwnerLabel = "brz.owner"
	// PackagesLabel lists, with commas, the packages that an image was built with.
	PackagesLabel = "brz.packages"

	bootstrap = "import sys;i=sys.stdin.buffer;exec(i.read(int(i.readline())))"
	inodes    = 10000 // in each of /work and /tmp
	openFiles = 1024
)

// The forms of the words that vary from one command to the next.
var (
	NamePattern  = regexp.MustCompile(`^brz-[0-9a-f]{12}$`)
	OwnerPattern = regexp.MustCompile(`^[0-9a-f]{12}-[0-9]{1,10}-[0-9]{1,20}-[0-9a-f]{8}$`)
	IDPattern    = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)
)

// Profile has the fields of sandbox.Profile, which converts to it. So the sandbox and the gate
// cannot disagree about a limit, and a field that is added to only one of the two does not compile.
type Profile struct {
	Name, Image                string
	Packages, Preload          []string
	Memory                     int64
	CPUs                       float64
	Processes                  int
	Timeout                    time.Duration
	Output, Stdin, Files       int64
	WorkSize, TmpSize, ShmSize int64
	Stack                      int64
}

// Invocation is all that a `docker run` depends on.
type Invocation struct {
	Profile
	Engine           Engine
	ImageID          string
	Container, Owner string
}

// Args returns the words after `docker`: the fixed ones, and then only what tightens them.
func (v Invocation) Args() []string {
	pids := v.Processes
	if v.Engine.GVisor() {
		pids *= 8 // gVisor needs about 38 host threads, and 5 more for each process of its guest
	}
	args := []string{
		"run", "--network", "none", "--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges",
		"--memory", size(v.Memory), "--cpus", strconv.FormatFloat(v.CPUs, 'f', -1, 64), "--pids-limit", strconv.Itoa(pids),

		"--user", "65534:65534",
		"--memory-swap", size(v.Memory),
		"--tmpfs", v.tmpfs("/work", v.WorkSize, ",uid=65534,gid=65534"),
		"--tmpfs", v.tmpfs("/tmp", v.TmpSize, ""),
		"--shm-size", size(v.ShmSize),
		"--ipc", "private",
		"--log-driver", "none",
		"--stop-timeout", "0",
		"--ulimit", "core=0",
		"--ulimit", "nofile=" + strconv.Itoa(openFiles),
	}
	if v.Engine.GVisor() {
		args = append(args, "--ulimit", "nproc="+strconv.Itoa(v.Processes))
	}
	if v.Engine.Runtime != v.Engine.DefaultRuntime {
		args = append(args, "--runtime", v.Engine.Runtime)
	}
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "ALL_PROXY",
		"http_proxy", "https_proxy", "ftp_proxy", "no_proxy", "all_proxy",
	} {
		args = append(args, "-e", name+"=")
	}
	if v.Engine.Podman {
		args = append(args, "--read-only-tmpfs=false", "--http-proxy=false")
	}
	return append(args,
		"--pull", "never", "--no-healthcheck", "--init=false", "--workdir", "/work", "--entrypoint", "python3",
		"--rm", "-i", "--name", v.Container, "--label", Label, "--label", OwnerLabel+"="+v.Owner,
		v.ImageID, "-ISc", bootstrap,
	)
}

func (v Invocation) tmpfs(folder string, bytes int64, owner string) string {
	more := fmt.Sprintf("nr_inodes=%d%s,", inodes, owner)
	if v.Engine.Podman {
		more = "" // it refuses these options, so there only the memory limit bounds the inodes
	}
	return fmt.Sprintf("%s:rw,nosuid,nodev,noexec,size=%s,%smode=1777", folder, size(bytes), more)
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%dm", bytes>>20)
	}
	return strconv.FormatInt(bytes, 10)
}

// RemoveArgs kills and removes one container.
func RemoveArgs(name string) []string { return []string{"rm", "-f", name} }

// FindArgs prints the name of the container if it exists, in any state.
func FindArgs(name string) []string {
	return []string{"ps", "-a", "--filter", "label=" + Label, "--filter", "name=" + name, "--format", "{{.Names}}"}
}

// ListArgs prints the name and the labels of each of brz's containers.
func ListArgs() []string {
	return []string{"ps", "-a", "--filter", "label=" + Label, "--format", "{{.Names}} {{.Labels}}"}
}

const asJSON = "{{json .}}"

// InfoArgs describes the engine.
func InfoArgs() []string { return []string{"info", "--format", asJSON} }

// InspectArgs describes an image.
func InspectArgs(image string) []string { return inspectArgs(asJSON, image) }

func inspectArgs(format, image string) []string {
	return []string{"image", "inspect", "--format", format, image}
}

// FindImageArgs prints the id of the image if it exists.
func FindImageArgs(image string) []string {
	if !strings.Contains(path.Base(image), ":") {
		image += ":latest" // or the listing would have all its tags
	}
	return []string{"image", "ls", "--quiet", "--no-trunc", image}
}
