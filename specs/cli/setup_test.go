package cli_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A step of make's set-up", func() {
	var log string
	// setUp runs a script as the Makefile's scripts run, with an empty cache.
	setUp := func(script string) harness.Output {
		cache := GinkgoT().TempDir()
		log = filepath.Join(cache, "brz", "logs", "name.log")
		return harness.Program("bash", "-c", "source .make/lib.sh; "+script).In(harness.Root()).Env("XDG_CACHE_HOME=" + cache).Run()
	}

	It("prints one line, and keeps the rest in its log", func() {
		out := setUp(`step name "Counting" sh -c 'seq 200; echo last >&2'`)
		Expect(out).To(And(HaveField("Code", 0), HaveField("Stdout", ""), HaveField("Stderr", MatchRegexp(`^==> Counting \.*\(\d+ s\)\n$`))))
		Expect(os.ReadFile(log)).To(And(HavePrefix("1\n2\n"), HaveSuffix("200\nlast\n")))
	})

	It("names its log, shows the end of it and stops the script when it fails", func() {
		out := setUp(`step name "Counting" sh -c 'seq 200; printf "\033[31mthe cause\033[0m\n"; exit 3'; echo went on`)
		Expect(out).To(And(HaveField("Code", 3), HaveField("Stdout", ""), HaveField("Stderr", And(ContainSubstring(log), HaveSuffix(" the cause\n")))))
		Expect(strings.Count(out.Stderr, "\n")).To(BeNumerically("<", 20))
	})

	It("shows no progress while sudo asks for a password, since its log is still empty", func() {
		// Bash takes EUID from its environment.
		out := setUp(`env EUID=1000 bash -c 'source .make/lib.sh; apt-get() { :; }; sudo() { [[ ! -s $cache/logs/apt.log ]]; }; apt_install dummy'`)
		Expect(out).To(And(HaveField("Code", 0), HaveField("Stderr", HavePrefix("==> Installing dummy, as root by sudo "))))
	})

	It("runs in every script, since none makes a constant of a name that a helper needs", func() {
		out := setUp(`grep -ho '^readonly .*' .make/*.sh | grep -oE '\w+=' | tr -d = | sort -u >"$cache/constants"
			grep -hE '^\s+local ' .make/{lib,model}.sh | sed -E 's/=("[^"]*"|\S*)//g' | grep -owFf "$cache/constants" || wc -l <"$cache/constants"`)
		Expect(out.Stdout).To(MatchRegexp(`^\s*[1-9]\d*\n$`))
	})

	It("ends the script on Ctrl+C, even if its command takes that for an ordinary failure", func() {
		out := setUp(`step name "Waiting" sh -c "kill -INT $$; exit 1" || echo went on`)
		Expect(out).To(And(HaveField("Code", 130), HaveField("Stdout", "")))
	})
})
