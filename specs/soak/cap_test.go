//go:build soak

package soak_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const mib = 1 << 20

// keyOf returns the secret of one of a capped gateway's keys.
func keyOf(number int) string { return fmt.Sprintf("key-%02d-0123456789abcdef", number) }

const keyCount = 12

// cappedGateway starts a gateway in a cgroup of its own, where the kernel kills it at 1 GiB.
func cappedGateway(workerURL string, env ...string) *harness.Server {
	GinkgoHelper()
	name := "brz-soak-" + rand.Text()
	group, limit, swap := filepath.Join("/sys/fs/cgroup/memory", name), "memory.limit_in_bytes", "memory.swappiness"
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		group, limit, swap = filepath.Join("/sys/fs/cgroup", name), "memory.max", "memory.swap.max"
	}
	err := os.Mkdir(group, 0o755)
	harness.Require(err == nil, fmt.Sprintf("to make a memory cgroup, as root can (%v)", err))
	DeferCleanup(os.Remove, group)
	Expect(os.WriteFile(filepath.Join(group, limit), fmt.Append(nil, 1024*mib), 0)).To(Succeed())
	_ = os.WriteFile(filepath.Join(group, swap), []byte("0"), 0) // a kernel with no swap has no such file

	keys := []string{"spec:" + harness.Key, "other:" + harness.OtherKey}
	for i := range keyCount {
		keys = append(keys, fmt.Sprintf("key%d:%s", i, keyOf(i)))
	}
	address := harness.FreeAddress()
	gateway := harness.StartServer(harness.Brz("gateway").
		Under("sh", "-c", `echo $$ >"$0" && exec "$@"`, filepath.Join(group, "cgroup.procs")).
		Env("GOMEMLIMIT", "GOGC", "BRZ_LISTEN="+address, "BRZ_API_KEYS="+strings.Join(keys, ","), "BRZ_WORKER_URL="+workerURL, "BRZ_WORKER_TOKEN="+harness.Token).
		Env(env...), harness.Client{URL: "http://" + address, Key: harness.Key})
	Expect(os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", gateway.Pid()))).To(ContainSubstring(name))
	return gateway
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB returns the most resident memory that a server has ever had, as the kernel counts it.
func peakMiB(server *harness.Server) float64 {
	GinkgoHelper()
	Expect(server.ExitCode()).To(Equal(-1), "the server has ended; 137 is a kill at its memory cap")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid()))
	Expect(err).NotTo(HaveOccurred())
	kib, err := strconv.ParseFloat(string(highWaterMark.FindSubmatch(status)[1]), 64)
	Expect(err).NotTo(HaveOccurred())
	return kib / 1024
}
