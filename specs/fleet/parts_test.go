package fleet_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// patientProfile lets a program sleep for longer than any spec waits, so that only brz can have stopped it.
func patientProfile() string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "profiles.toml")
	Expect(os.WriteFile(path, []byte("[default]\ntimeout = \"10m\"\n"), 0o600)).To(Succeed())
	return "BRZ_PROFILE_FILE=" + path
}

// daemon is HAProxy or NATS. It is stopped with the spec or the container that made it, wherever it was restarted.
type daemon struct {
	*gexec.Session
	command harness.Command
	address string
}

func newDaemon(command harness.Command, address string) *daemon {
	d := &daemon{command: command, address: address}
	DeferCleanup(d.kill)
	return d
}

func (d *daemon) start() *daemon {
	GinkgoHelper()
	var err error
	d.Session, err = gexec.Start(d.command.Cmd(), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	Eventually(func() error {
		if d.ExitCode() != -1 {
			return StopTrying("it ended")
		}
		connection, err := net.Dial("tcp", d.address)
		if err != nil {
			return err
		}
		return connection.Close()
	}).Should(Succeed(), d.logs)
	return d
}

func (d *daemon) kill() {
	if d.Session != nil {
		<-d.Kill().Exited
	}
}

func (d *daemon) logs() string { return string(d.Out.Contents()) + string(d.Err.Contents()) }

// queue is a plain `nats-server -js`.
type queue struct {
	*daemon
	store string
}

// newQueue does not start it. The settings are lines of its configuration.
func newQueue(settings string) queue {
	GinkgoHelper()
	dir, address := GinkgoT().TempDir(), harness.FreeAddress()
	store, config := filepath.Join(dir, "store"), filepath.Join(dir, "nats.conf")
	Expect(os.WriteFile(config, fmt.Appendf(nil, "listen: %q\n%s", address, settings), 0o600)).To(Succeed())
	return queue{newDaemon(harness.Program("nats-server", "--jetstream", "--store_dir", store, "--config", config), address), store}
}

func startQueue(settings string) queue {
	GinkgoHelper()
	q := newQueue(settings)
	q.start()
	return q
}

func (q queue) env() string { return "BRZ_NATS_URL=nats://" + q.address }

// serve starts `brz serve` on the queue.
func (q queue) serve(env ...string) *harness.Server {
	GinkgoHelper()
	server := harness.Serve(append([]string{q.env(), patientProfile(), "BRZ_CONCURRENCY=2", "BRZ_DRAIN_TIMEOUT=500ms"}, env...)...)
	awaitQueue(server)
	return server
}

// gateway starts `brz gateway` on the queue.
func (q queue) gateway(workerURL string, env ...string) *harness.Server {
	GinkgoHelper()
	server := harness.Gateway(workerURL, append([]string{q.env(), "BRZ_DRAIN_TIMEOUT=500ms"}, env...)...)
	awaitQueue(server)
	return server
}

// inspect looks into the queue behind the gateways' backs.
func (q queue) inspect() store { return openStore("nats://" + q.address) }

type store struct{ jetstream.JetStream }

const (
	jobStream    = "BRZ_JOBS"
	dataStream   = "BRZ_JOB_DATA"
	ticketStream = "BRZ_JOB_TICKETS"
)

func openStore(url string, options ...nats.Option) store {
	GinkgoHelper()
	connection, err := nats.Connect(url, append(options, nats.Timeout(harness.Patience))...)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(connection.Close)
	js, err := jetstream.New(connection, jetstream.WithDefaultTimeout(harness.Patience))
	Expect(err).NotTo(HaveOccurred())
	return store{js}
}

func (s store) stream(name string) jetstream.Stream {
	GinkgoHelper()
	stream, err := s.Stream(context.Background(), name)
	Expect(err).NotTo(HaveOccurred())
	return stream
}

func (s store) state(name string) jetstream.StreamState { return s.stream(name).CachedInfo().State }

func (s store) tickets() uint64 { return s.state(ticketStream).Msgs }

func (s store) messages() uint64 {
	return s.state(jobStream).Msgs + s.state(dataStream).Msgs + s.tickets()
}

// consumer describes the queue of the one key that has used the store.
func (s store) consumer() *jetstream.ConsumerInfo {
	GinkgoHelper()
	var found []*jetstream.ConsumerInfo
	for info := range s.stream(ticketStream).ListConsumers(context.Background()).Info() {
		found = append(found, info)
	}
	Expect(found).To(HaveLen(1))
	return found[0]
}
