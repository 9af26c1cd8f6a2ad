//go:build vmcheck

package deploy_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// An emulated machine needs more time than the defaults give. Every other limit is as shipped.
const (
	slowProfiles = "[default]\ntimeout = \"90s\"\n"
	slowStart    = "BRZ_START_TIMEOUT=5m"
)

// installation is brz on a virtual machine, as its user reaches it.
type installation struct {
	worker machine
	model  *harness.Model
	brz    func(args ...string) harness.Command
	verify func() harness.Output // a whole brz verify
	server harness.Client        // of the gateway, if there is one
}

// install runs an install script. Its last step is brz verify, which a spec of its own judges.
func (i *installation) install(script harness.Command) {
	GinkgoHelper()
	out := finishes(script)
	Expect(out.Stdout).To(ContainSubstring("Running brz verify"), out.Stderr)
	i.verify = func() harness.Output { return out }
}

func (i *installation) run(code string) harness.Body {
	GinkgoHelper()
	return harness.Body(finishes(i.brz("run", "--json", "-").Stdin(code)).Stdout)
}

// checks lists the rows of brz verify's table that have the result.
func checks(out harness.Output, result string) (ids []string) {
	for line := range strings.Lines(out.Stdout) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == result {
			ids = append(ids, words[1])
		}
	}
	return ids
}

// handlesACrash crashes a program, and reports whether the host's handler was started for it.
func (i *installation) handlesACrash() bool {
	GinkgoHelper()
	count := func() string {
		return i.worker.root(`while pgrep -f '^\S*/(systemd-coredump|apport) ' >/dev/null; do sleep 1; done
			systemctl show --property NAccepted systemd-coredump.socket; cat /run/apport.calls 2>/dev/null || true`)
	}
	before := count()
	Expect(i.run("import ctypes; ctypes.string_at(0)").Field("signal")).To(Equal("SIGSEGV"))
	return count() != before
}

// itRunsPrograms declares what must hold on every host. brz verify may skip only the checks named.
func itRunsPrograms(i *installation, runtime, skipped string) {
	It("turns a task into a result, and confirms that the container is gone", func() {
		i.model.Script(harness.Writes("import math\nprint(math.factorial(5))"))
		answer := harness.Body(succeeds(i.brz("ask", "--json", "Calculate the factorial of five and print the result.")))
		Expect(answer.Field("execution")).To(And(
			HaveKeyWithValue("stdout", "120\n"), HaveKeyWithValue("status", "ok"), HaveKeyWithValue("cleanup_success", true)))
	})

	DescribeTable("gives the verdict",
		func(code, status, stdout string) {
			var result harness.Object
			i.run(code).Decode(&result)
			Expect(result).To(And(HaveKeyWithValue("status", status), HaveKeyWithValue("oom_killed", status == "memory_limit"),
				HaveKeyWithValue("stdout", stdout), HaveKeyWithValue("cleanup_success", true)))
		},
		Entry("ok under the memory limit", "print(len(b'm' * (50 << 20)) >> 20)", "ok", "50\n"),
		Entry("memory_limit over it", "b'm' * (200 << 20)\nprint('over')", "memory_limit", ""),
		Entry("killed for a SIGKILL that is not the limit's", "import os; os.kill(os.getpid(), 9)", "killed", ""),
	)

	It("passes brz verify", func() {
		out := i.verify()
		Expect(checks(out, "FAIL")).To(BeEmpty())
		Expect(checks(out, "skipped")).To(ConsistOf(strings.Fields(skipped)))
		Expect(append(checks(out, "pass"), checks(out, "skipped")...)).To(ContainElements(verify.IDs()))
		Expect(out.Stdout).To(ContainSubstring("runtime " + runtime + "."))
		Expect(out.Code).To(BeZero())
	})
}

func itKeepsASession(i *installation) {
	It("keeps a session's variables, and says when a memory kill has taken them", func() {
		path := "/v1/sessions/" + i.server.Post("/v1/sessions", harness.Object{}).Field("id").(string)
		cell := func(code string) harness.Response {
			return i.server.Post(path+"/execute", harness.Object{"code": code, "max_wait_ms": 60_000})
		}
		Expect(cell("x = 6").Field("status")).To(Equal("ok"))
		Expect(cell("x * 7").Field("value")).To(Equal("42"))
		killed := cell("b'm' * (200 << 20)")
		Expect(killed.Field("status")).To(Equal("memory_limit"))
		Expect(killed.Field("state_lost")).To(BeTrue())
		Expect(cell("'x' in dir()").Field("value")).To(Equal("False"))
		Expect(i.server.Do(http.MethodDelete, path, nil).Field("cleanup_success")).To(BeTrue())
	})
}
