package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The secrets that servers start with, unless a spec sets others.
const (
	Key      = "spec-key-0123456789abcdef"  // named "spec"
	OtherKey = "other-key-0123456789abcdef" // named "other"
	Token    = "worker-token-0123456789abcdef0123456789"

	apiKeys = "BRZ_API_KEYS=spec:" + Key + ",other:" + OtherKey
)

// Server is a brz server that is up, and a client that holds its key.
// It is stopped when the spec or the container that started it ends.
type Server struct {
	*Process
	Client
	command Command
}

// Serve starts `brz serve`, with no pool unless env sets BRZ_POOL. See [Command.Env] for env.
func Serve(env ...string) *Server {
	GinkgoHelper()
	return onLoopback(Brz("serve").Env(apiKeys, "BRZ_POOL=0").Env(env...), Key)
}

// Worker starts `brz worker`, with no pool unless env sets BRZ_POOL.
func Worker(env ...string) *Server {
	GinkgoHelper()
	return onLoopback(Brz("worker").Env("BRZ_WORKER_TOKEN="+Token, "BRZ_POOL=0").Env(env...), Token)
}

// Gateway starts `brz gateway` in front of the worker at the URL.
func Gateway(workerURL string, env ...string) *Server {
	GinkgoHelper()
	return onLoopback(Brz("gateway").Env(apiKeys, "BRZ_WORKER_URL="+workerURL, "BRZ_WORKER_TOKEN="+Token).Env(env...), Key)
}

// Pair starts a worker and, with env, a gateway in front of it.
func Pair(env ...string) (gateway, worker *Server) {
	GinkgoHelper()
	worker = Worker()
	return Gateway(worker.URL, env...), worker
}

func onLoopback(command Command, key string) *Server {
	GinkgoHelper()
	address := FreeAddress()
	return StartServer(command.Env("BRZ_LISTEN="+address), Client{URL: "http://" + address, Key: key})
}

// StartServer starts a server of the spec's own making, and waits until the client reaches /healthz.
func StartServer(command Command, client Client) *Server {
	GinkgoHelper()
	server := &Server{Process: command.start(), Client: client, command: command}
	DeferCleanup(func() { server.Stop() })
	server.await()
	return server
}

// Restart stops the server if it is still running, and starts it on the same port with env added.
func (s *Server) Restart(env ...string) {
	GinkgoHelper()
	s.Stop()
	s.command = s.command.Env(env...)
	s.Process = s.command.start()
	s.await()
}

func (s *Server) await() {
	GinkgoHelper()
	Eventually(func() (int, error) {
		if s.ExitCode() != -1 {
			return 0, StopTrying("the server ended")
		}
		response, err := s.Try(http.MethodGet, "/healthz", nil)
		return response.Status, err
	}, Patience, 20*time.Millisecond).Should(Equal(http.StatusOK), s.Logs)
}

// FreeAddress returns a loopback address on which nothing listens. Its port is below the
// kernel's ephemeral range, so that no outgoing connection takes it meanwhile.
func FreeAddress() string {
	GinkgoHelper()
	var listener net.Listener
	Eventually(func() (err error) {
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000)))
		return err
	}).Should(Succeed())
	Expect(listener.Close()).To(Succeed())
	return listener.Addr().String()
}
