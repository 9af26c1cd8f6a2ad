package deploy_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// contents returns every file under a folder, by its relative name.
func contents(dir string) map[string]string {
	GinkgoHelper()
	files := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = read(filepath.Join(dir, name))
		}
		return err
	})).To(Succeed())
	return files
}

var _ = Describe("brz init", func() {
	It("needs no argument, makes every file readable by its owner alone, and prints no secret", func() {
		dir := GinkgoT().TempDir()
		printed := harness.Brz("init").In(dir).Under("sh", "-c", `umask 0; exec "$@"`, "sh").Succeeds()

		written := config(filepath.Join(dir, "brz-config"))
		files := contents(string(written))
		Expect(files).To(And(HaveKey("worker/worker.env"), HaveKey("gateway/gateway.env"), HaveKey("client/client.env")))
		for name := range files {
			Expect(os.Stat(written.path(name))).To(HaveField("Mode()", fs.FileMode(0o600)), name)
			Expect(os.Stat(filepath.Dir(written.path(name)))).To(HaveField("Mode()", fs.ModeDir|0o700), name)
		}
		Expect(printed).To(ContainSubstring(written.path("worker/worker.env")))
		Expect(printed).NotTo(ContainSubstring(written.setting("worker", "BRZ_WORKER_TOKEN")))
		Expect(printed).NotTo(ContainSubstring(written.setting("client", "BRZ_API_KEY")))
	})

	It("gives each machine only its own secrets, and does not keep the CA's private key", func() {
		written := newConfig("--gateway", "brz.example", "--balancer", "--nats", "10.0.0.5")
		holders := func(secret string) (names []string) {
			for name, content := range contents(string(written)) {
				if strings.Contains(content, secret) {
					names = append(names, name)
				}
			}
			return names
		}
		Expect(holders(written.setting("client", "BRZ_API_KEY"))).To(ConsistOf("client/client.env", "gateway/gateway.env"))
		Expect(holders(written.setting("worker", "BRZ_WORKER_TOKEN"))).To(ConsistOf("worker/worker.env", "gateway/gateway.env"))
		Expect(holders("PRIVATE KEY")).To(ConsistOf(
			"worker/worker.key", "gateway/client.key", "gateway/gateway.key", "balancer/balancer.pem", "nats/nats.key"))
		Expect(holders(written.setting("nats", "NATS_PASSWORD"))).To(ConsistOf("nats/nats.env", "gateway/gateway.env"))
	})

	It("makes new secrets every time", func() {
		first, second := newConfig(), newConfig()
		Expect(first.setting("client", "BRZ_API_KEY")).NotTo(Equal(second.setting("client", "BRZ_API_KEY")))
		Expect(first.setting("worker", "BRZ_WORKER_TOKEN")).NotTo(Equal(second.setting("worker", "BRZ_WORKER_TOKEN")))
	})

	It("writes nothing into a folder that still holds some of its earlier files", func() {
		written := newConfig()
		Expect(os.RemoveAll(written.path("worker"))).To(Succeed())
		before := contents(string(written))

		out := harness.Brz("init", string(written)).Run()
		Expect(out.Code).To(Equal(125))
		Expect(out.Stderr).To(ContainSubstring("never overwrites"))
		Expect(contents(string(written))).To(Equal(before))
		Expect(written.path("worker")).NotTo(BeADirectory())
	})

	It("writes paths that a shell reads back, whatever the folder's name", func() {
		written := config(filepath.Join(GinkgoT().TempDir(), "Zoë's \"new\" $HOME `id` \\ #1; 設定"))
		harness.Brz("init", string(written)).Succeeds()
		Expect(written.setting("worker", "BRZ_TLS_KEY")).To(Equal(written.path("worker/worker.key")))
	})

	DescribeTable("reads an address that is typed as",
		func(typed, url, workerListens, gatewayListens string) {
			written := newConfig("--worker", typed, "--gateway", typed)
			Expect(written.setting("gateway", "BRZ_WORKER_URL")).To(Equal(url))
			Expect(written.setting("worker", "BRZ_LISTEN")).To(Equal(workerListens))
			Expect(written.setting("gateway", "BRZ_LISTEN")).To(Equal(gatewayListens))
		},
		Entry("an IP address", "10.0.0.4", "https://10.0.0.4:8081", "10.0.0.4:8081", ":8080"),
		Entry("an IPv6 address", "fd00::4", "https://[fd00::4]:8081", "[fd00::4]:8081", ":8080"),
		Entry("a name and a port", " Box.Example:9000 ", "https://box.example:9000", ":9000", ":9000"),
		Entry("a URL", "https://box.example/", "https://box.example:443", ":443", ":443"),
		Entry("localhost and a port", "localhost:9000", "https://localhost:9000", "localhost:9000", "localhost:9000"),
	)

	DescribeTable("names what is wrong, and writes nothing, when given",
		func(flag, value, complaint string) {
			dir := GinkgoT().TempDir()
			out := harness.Brz("init", flag+"="+value).In(dir).Run()
			Expect(out.Code).To(Equal(125))
			Expect(out.Stderr).To(ContainSubstring(complaint))
			Expect(os.ReadDir(dir)).To(BeEmpty())
		},
		Entry("no address", "--worker", "", "--worker must be"),
		Entry("an address that names no machine", "--worker", "0.0.0.0", "--worker must be"),
		Entry("a mistyped address", "--worker", "10.0.0.256", "--worker must be"),
		Entry("a port too high", "--gateway", "box:70000", "--gateway must be"),
		Entry("plain HTTP", "--gateway", "http://box", "--gateway must be"),
		Entry("an address with a line break", "--gateway", "box\nBRZ_ALLOW_PLAIN_HTTP=true", "--gateway must be"),
		Entry("the name brz-worker for the gateway", "--gateway", "brz-worker", "choose another"),
		Entry("certificates that last 0 days", "--days", "0", "--days must be"),
	)
})
