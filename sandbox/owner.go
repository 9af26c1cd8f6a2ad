package sandbox

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// newOwner returns the label of one sandbox's containers: where its process runs, its id and
// start time, and a random part, since a process may have several sandboxes.
func newOwner() string {
	return fmt.Sprintf("%s-%d-%s-%s", processSpace(), os.Getpid(), startTime(os.Getpid()), randomHex(4))
}

// ownerIsDead is true only when that is certain. An engine may be shared with other hosts and
// other containers, whose process ids mean nothing here.
func ownerIsDead(owner string) bool {
	if !docker.OwnerPattern.MatchString(owner) {
		return false
	}
	parts := strings.Split(owner, "-")
	pid, err := strconv.ParseInt(parts[1], 10, 32)
	if err != nil || pid == 0 || parts[0] != processSpace() {
		return false
	}
	if errors.Is(syscall.Kill(int(pid), 0), syscall.ESRCH) {
		return true
	}
	started := startTime(int(pid))
	return started != unknownStart && parts[2] != unknownStart && started != parts[2]
}

// processSpace names the set of processes that this one can see: the host, its boot and the namespace.
func processSpace() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256(fmt.Appendln(nil, host, string(boot), namespace))
	return hex.EncodeToString(sum[:6])
}

const unknownStart = "0"

// startTime tells a process from a later one with the same id, where /proc allows.
func startTime(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const field = 19 // counted from the end of the command's name, which may hold anything
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > field {
		return fields[field]
	}
	return unknownStart
}

func randomHex(count int) string {
	random := make([]byte, count)
	_, _ = rand.Read(random) // it never fails
	return hex.EncodeToString(random)
}
