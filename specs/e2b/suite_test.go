// Package e2b_test drives a real worker and gateways with E2B's own SDK, by the pytest files of this folder.
//
// The SDK connects from Rust, past any guard on Python's sockets. So it runs, with the servers,
// in a network namespace that has only a loopback. The engine's socket is a file, and still works there.
package e2b_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestE2B(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "E2B")
}

// island is a network namespace with a worker in it. Nothing else listens there, so its ports can be fixed.
type island struct {
	pid, folder string
	gateways    int
}

func newIsland(workerEnv ...string) *island {
	GinkgoHelper()
	harness.RequireRoot()
	harness.RequireImage("brz-default")
	harness.RequireImage("brz-data")
	stdin, keep, err := os.Pipe() // the namespace ends with this process, however that ends
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(stdin.Close)
	DeferCleanup(keep.Close)
	holder := harness.Program(harness.RequireProgram("unshare"), "--net",
		"sh", "-c", `"$0" link set lo up && echo up && exec cat`, harness.RequireProgram("ip")).StdinFrom(stdin).Start()
	Eventually(holder, harness.Patience).Should(gbytes.Say("up"), holder.Logs)
	i := &island{pid: strconv.Itoa(holder.Pid()), folder: GinkgoT().TempDir()}
	i.serve("worker", 8100, workerEnv)
	return i
}

// on runs the command there, with none of the SDK's settings or the proxies that this process has.
func (i *island) on(command harness.Command) harness.Command {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "E2B_") || strings.HasSuffix(strings.ToLower(name), "_proxy") {
			command = command.Env(name)
		}
	}
	return command.Under("nsenter", "--target", i.pid, "--net")
}

// serve starts a server, whose log goes to a file in the folder, and returns its URL.
func (i *island) serve(role string, port int, env []string) string {
	GinkgoHelper()
	address := "127.0.0.1:" + strconv.Itoa(port)
	log := filepath.Join(i.folder, strconv.Itoa(port)+".log")
	i.on(harness.Brz(role).Under("sh", "-c", `exec "$@" 2>"$0"`, log)).
		Env("BRZ_LISTEN="+address, "BRZ_WORKER_TOKEN="+harness.Token, "BRZ_LOG_LEVEL=debug").Env(env...).Start()
	DeferCleanup(func() { Expect(os.ReadFile(log)).NotTo(ContainSubstring("DATA RACE")) })
	Eventually(func() int {
		return i.on(harness.Program(harness.RequireProgram("curl"), "--silent", "--fail", "http://"+address+"/readyz")).Run().Code
	}, harness.Patience, "50ms").Should(BeZero(), func() string { text, _ := os.ReadFile(log); return string(text) })
	return "http://" + address
}

// gateway starts one more, and returns the URL that the SDK takes.
func (i *island) gateway(env ...string) string {
	GinkgoHelper()
	i.gateways++
	return i.serve("gateway", 8100+i.gateways, append([]string{
		"BRZ_WORKER_URL=http://127.0.0.1:8100", "BRZ_API_KEYS=spec:" + harness.Key + ",other:" + harness.OtherKey,
	}, env...)) + "/e2b"
}

// pytest returns the command, with the SDK set to use the gateway.
func (i *island) pytest(python, url string, args ...string) harness.Command {
	return i.on(harness.Program(python, append([]string{"-m", "pytest", "--quiet", "-p", "no:cacheprovider"}, args...)...)).Env(
		"E2B_API_URL="+url, "E2B_SANDBOX_URL="+url, "E2B_API_KEY="+harness.Key, "PYTHONDONTWRITEBYTECODE=1")
}

var _ = Describe("E2B's SDK, through a gateway and a worker,", func() {
	It("passes the tests of this folder", func() {
		python := harness.RequireVariable("SPEC_PYTHON")
		profiles := filepath.Join(GinkgoT().TempDir(), "profiles.toml")
		Expect(os.WriteFile(profiles, []byte("[brief]\nbase = 'default'\ntimeout = '300ms'\n"), 0o600)).To(Succeed())
		place := newIsland("BRZ_POOL=0", "BRZ_PROFILE_FILE="+profiles, "BRZ_PROFILES=default,data,brief", "BRZ_SESSION_LIFETIME=20m")
		audit := filepath.Join(place.folder, "audit.jsonl")
		out, err := place.pytest(python, place.gateway("BRZ_AUDIT_FILE="+audit), "--tb=short", "--durations=5").Env(
			"SPEC_SECOND_URL="+place.gateway("BRZ_API_KEYS=spec:rotated-key-0123456789,other:"+harness.OtherKey, "BRZ_KEY_CONCURRENCY=1"),
			"SPEC_OTHER_KEY="+harness.OtherKey, "SPEC_FOLDER="+place.folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
		).Cmd().CombinedOutput()
		GinkgoWriter.Print(string(out))
		Expect(err).NotTo(HaveOccurred())
	})
})
