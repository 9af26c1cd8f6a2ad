package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// DockerWrapper writes a Bash script for BRZ_DOCKER and returns its path. The script runs body
// and then, unless body has exited, the real docker with "$@".
//
//	"BRZ_DOCKER=" + harness.DockerWrapper(`if [[ $1 == rm ]]; then exit 1; fi`)
func DockerWrapper(body string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "docker")
	// A child forked while the file is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Expect(os.WriteFile(path, []byte("#!/usr/bin/env bash\n"+body+"\nexec docker \"$@\"\n"), 0o755)).To(Succeed())
	return path
}

// Containers names the containers, in any state, whose owner is the process with that id.
func Containers(pid int) []string {
	GinkgoHelper()
	listing, err := exec.Command("docker", "ps", "--all", "--filter", "label=brz",
		"--format", `{{.Names}} {{.Label "brz.owner"}}`).Output()
	Expect(err).NotTo(HaveOccurred())
	var names []string
	for line := range strings.Lines(string(listing)) {
		name, owner, _ := strings.Cut(line, " ")
		if fields := strings.Split(owner, "-"); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			names = append(names, name)
		}
	}
	return names
}
