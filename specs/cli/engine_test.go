package cli_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func worker() harness.Command {
	return harness.Brz("worker").Env("BRZ_LISTEN=127.0.0.1:0", "BRZ_WORKER_TOKEN="+harness.Token)
}

var _ = Describe("brz", func() {
	It("says how to start a Docker engine that is stopped", func() {
		stopped := "DOCKER_HOST=unix://" + filepath.Join(folder(), "docker.sock")
		expectFailure(script("").Env(stopped).Run(), "is not running", "systemctl start docker")
		expectFailure(worker().Env(stopped).Run(), "is not running", "systemctl start docker")
	})

	It("says to install a Docker client that is missing", func() {
		expectFailure(script("").Env("BRZ_DOCKER=no-such-docker").Run(), "no-such-docker", "install")
	})

	Context("with an image missing", func() {
		// without hides brz-default from brz, records the calls, and lets no build through to the engine.
		without := func(calls string) []string {
			return []string{"XDG_CACHE_HOME=" + folder(), "BRZ_DOCKER=" + harness.DockerWrapper(`echo "$*" >> `+calls+`
case $1 in
  image) if [[ $* == *brz-default* ]]; then echo "Error: No such image: brz-default" >&2; exit 1; fi; echo {}; exit ;;
  info | version | ps) ;;
  *) echo "the build was refused" >&2; exit 1 ;;
esac`)}
		}

		It("builds nothing as a worker, and names the command that does", func() {
			calls := file("")
			expectFailure(worker().Env(without(calls)...).Run(), "brz image build")
			Expect(contentOf(calls)).NotTo(MatchRegexp(`(?m)^(build|pull|import)`))
		})

		It("builds a shipped one for brz run and brz serve, and shows the progress", func() {
			expectFailure(script("").Env(without(file(""))...).Run(), "Building the image brz-default", "the build was refused")
			Expect(harness.Brz("serve").Env("BRZ_LISTEN=127.0.0.1:0").Env(without(file(""))...).Run().Stdout).
				To(MatchRegexp(`(?s)Building the image brz-default.*the build was refused`))
		})

		It("does not build the operator's own unasked, and names the command that does", func() {
			profiles := file("[own]\nimage = 'no-such-image-of-a-spec'")
			expectFailure(script("", "-p", "own").Env("BRZ_PROFILE_FILE="+profiles).Run(), "brz image build own")
		})
	})
})

var _ = Describe("brz image build", func() {
	It("refuses an unknown profile and a missing requirements file by name", func() {
		expectFailure(harness.Brz("image", "build", "nope").Run(), "default, judge, data")
		expectFailure(harness.Brz("image", "build", "--requirements", "missing.txt").Run(), "--requirements", "missing.txt")
	})
})
