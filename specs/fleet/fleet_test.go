package fleet_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// fleet is two gateways, HAProxy, three workers and NATS, on the files of `brz init` and of examples/deploy/fleet.
type fleet struct {
	files    string
	gateways []*harness.Server
	workers  []*harness.Server
	balancer *daemon
	nats     *daemon
}

func workerName(index int) string { return fmt.Sprint("worker-", index+1) }

func startFleet() *fleet {
	GinkgoHelper()
	harness.RequireProgram("haproxy")
	balancerAt, natsAt := harness.FreeAddress(), harness.FreeAddress()
	f := &fleet{files: newFiles("--worker", balancerAt, "--balancer", "--nats", natsAt)}
	example := filepath.Join(harness.Root(), "examples", "deploy", "fleet")
	me, err := user.Current()
	Expect(err).NotTo(HaveOccurred())

	balancer := harness.Program("haproxy", "-db", "-f", filepath.Join(example, "haproxy.cfg")).
		Env("BALANCER_USER="+me.Username, "BALANCER_FILES="+f.path("balancer"), "BALANCER_LISTEN="+balancerAt)
	for i := range 3 {
		address := harness.FreeAddress()
		balancer = balancer.Env(fmt.Sprintf("WORKER_%d=%s", i+1, address))
		f.workers = append(f.workers, harness.StartServer(
			harness.Brz("worker").Env(f.env("worker")...).Env("BRZ_LISTEN="+address, "BRZ_WORKER_NAME="+workerName(i),
				"BRZ_CONCURRENCY=2", "BRZ_POOL=0", patientProfile()),
			harness.Client{URL: "https://" + address, Transport: f.transport("gateway/client")}))
	}
	f.balancer = newDaemon(balancer, balancerAt).start()

	host, port, _ := net.SplitHostPort(natsAt)
	f.nats = newDaemon(harness.Program("nats-server", "--config", filepath.Join(example, "nats.conf"), "--addr", host, "--port", port).
		In(f.path("nats")).Env(f.env("nats")...).Env("STATE_DIRECTORY="+f.path("store")), natsAt).start()

	for range 2 {
		address := harness.FreeAddress()
		gateway := harness.StartServer(
			harness.Brz("gateway").Env(f.env("gateway")...).Env("BRZ_LISTEN="+address,
				"BRZ_API_KEYS=spec:"+harness.Key+",other:"+harness.OtherKey),
			harness.Client{URL: "http://" + address, Key: harness.Key})
		f.gateways = append(f.gateways, gateway)
		awaitQueue(gateway)
	}
	return f
}

func newFiles(flags ...string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	harness.Brz(append([]string{"init", dir}, flags...)...).Succeeds()
	return dir
}

func (f *fleet) path(name string) string { return filepath.Join(f.files, name) }

// env returns a role's settings, as a shell reads them.
func (f *fleet) env(role string) []string {
	GinkgoHelper()
	printed := harness.Program("env", "-i", "sh", "-c", `set -a; . "$0"; env`, f.path(role+"/"+role+".env")).Succeeds()
	return slices.DeleteFunc(strings.Split(printed, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "BRZ_") && !strings.HasPrefix(line, "NATS_")
	})
}

func (f *fleet) setting(role, name string) string {
	GinkgoHelper()
	var found string
	Expect(f.env(role)).To(ContainElement(HavePrefix(name+"="), &found))
	return strings.TrimPrefix(found, name+"=")
}

// transport trusts the workers' certificate, and shows the named one unless that is "".
func (f *fleet) transport(identity string) *http.Transport {
	GinkgoHelper()
	ca, err := os.ReadFile(f.path("gateway/ca.crt"))
	Expect(err).NotTo(HaveOccurred())
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "brz-worker"}
	Expect(config.RootCAs.AppendCertsFromPEM(ca)).To(BeTrue())
	if identity != "" {
		pair, err := tls.LoadX509KeyPair(f.path(identity+".crt"), f.path(identity+".key"))
		Expect(err).NotTo(HaveOccurred())
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Transport{TLSClientConfig: config}
}

func (f *fleet) natsTLS() []nats.Option {
	return []nats.Option{nats.RootCAs(f.path("gateway/ca.crt")), nats.ClientCert(f.path("gateway/client.crt"), f.path("gateway/client.key"))}
}

func (f *fleet) inspect() store {
	return openStore(f.setting("gateway", "BRZ_NATS_URL"), f.natsTLS()...)
}

// containers counts each worker's.
func (f *fleet) containers() (counts []int) {
	for _, worker := range f.workers {
		counts = append(counts, len(worker.Containers()))
	}
	return counts
}

// inService reports whether HAProxy's last word on a worker was not that it is down.
func (f *fleet) inService(index int) bool {
	logs, server := string(f.balancer.Out.Contents()), "Server workers/"+workerName(index)
	return strings.LastIndex(logs, server+" is UP") >= strings.LastIndex(logs, server+" is DOWN")
}

// restartWorker returns once HAProxy has seen the worker go and come back.
func (f *fleet) restartWorker(index int, env ...string) {
	GinkgoHelper()
	f.workers[index].Stop()
	Eventually(f.inService).WithArguments(index).Should(BeFalse())
	f.workers[index].Restart(env...)
	Eventually(f.inService).WithArguments(index).Should(BeTrue())
}

// openSession returns a new session's path, and the worker that holds it.
func (f *fleet) openSession() (path string, worker int) {
	GinkgoHelper()
	id := f.gateways[0].Post("/v1/sessions", object{}).Field("id").(string)
	_, err := fmt.Sscanf(id, "worker-%d.", &worker)
	Expect(err).NotTo(HaveOccurred())
	return "/v1/sessions/" + id, worker - 1
}
