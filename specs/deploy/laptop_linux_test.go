//go:build deploycheck || vmcheck

package deploy_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// longWait bounds a step that may take longer than harness.Patience, such as a boot or a whole install.
const longWait = 30 * time.Minute

// equip makes the host an operator's laptop, with brz and an SSH key. It returns the private key's path.
func (h host) equip() string {
	GinkgoHelper()
	harness.RequireProgram("ssh")
	key := filepath.Join(GinkgoT().TempDir(), "key")
	harness.Program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Succeeds()
	write(h.path("/etc/ssh/ssh_config"), "IdentityFile "+key+"\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\nLogLevel error\n"+
		"UserKnownHostsFile "+key+".known\nStrictHostKeyChecking accept-new\n")
	h.sh(`install -m 0755 "$1" `+installed, harness.Binary())
	return key
}

func (h host) reaches(address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	connection, err := h.dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

// finishes runs a command for up to longWait, and logs what it prints as it goes.
func finishes(command harness.Command) harness.Output {
	GinkgoHelper()
	var stdout, stderr strings.Builder
	cmd := command.Under("timeout", fmt.Sprint(longWait.Seconds())).Cmd()
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, GinkgoWriter), io.MultiWriter(&stderr, GinkgoWriter)
	err := cmd.Run()
	Expect(cmd.ProcessState).NotTo(BeNil(), "%v", err)
	return harness.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// succeeds is finishes for a command that must exit 0. It returns the standard output.
func succeeds(command harness.Command) string {
	GinkgoHelper()
	out := finishes(command)
	Expect(out.Code).To(BeZero(), out.Stderr)
	return out.Stdout
}
