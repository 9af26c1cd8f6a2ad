package fleet_test

import (
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = It("HAProxy reaches a worker though its default is to ask for the Host header's name, as from version 3.3", func() {
	harness.RequireProgram("haproxy")
	balancerAt, workerAt := harness.FreeAddress(), harness.FreeAddress()
	f := &fleet{files: newFiles("--worker", balancerAt, "--balancer")}
	harness.StartServer(harness.Brz("worker").Env(f.env("worker")...).Env("BRZ_LISTEN="+workerAt, "BRZ_POOL=0"),
		harness.Client{URL: "https://" + workerAt, Transport: f.transport("gateway/client")})

	shipped, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "deploy", "fleet", "haproxy.cfg"))
	Expect(err).NotTo(HaveOccurred())
	before, after, found := strings.Cut(string(shipped), "\ndefaults\n")
	Expect(found).To(BeTrue())
	config := f.path("haproxy.cfg")
	Expect(os.WriteFile(config, []byte(before+"\ndefaults\n    default-server sni req.hdr(host),field(1,:)\n"+after), 0o600)).To(Succeed())
	me, err := user.Current()
	Expect(err).NotTo(HaveOccurred())
	balancer := newDaemon(harness.Program("haproxy", "-db", "-f", config).Env(
		"BALANCER_USER="+me.Username, "BALANCER_FILES="+f.path("balancer"), "BALANCER_LISTEN="+balancerAt,
		"WORKER_1="+workerAt, "WORKER_2="+workerAt, "WORKER_3="+workerAt), balancerAt).start()

	caller := harness.Client{URL: "https://" + balancerAt, Transport: f.transport("gateway/client")}
	Expect(caller.Get("/healthz").Status).To(Equal(http.StatusOK), balancer.logs)
})
