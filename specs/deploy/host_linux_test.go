package deploy_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/sys/unix"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// host is a machine made of namespaces: its own network and mounts, with an overlay on
// /etc and /usr/local/bin and an empty /run, so that nothing done there reaches the real one.
// It has the engine's socket, which only root can use.
type host struct{ pid, ip string }

const boot = `
set -e
mount -t tmpfs -o mode=0755 tmpfs "$0"
cd "$0"
for dir in /etc /usr/local/bin; do
  mkdir -p "upper$dir" "work$dir"
  mount -t overlay -o "lowerdir=$dir,upperdir=$0/upper$dir,workdir=$0/work$dir" overlay "$dir"
done
mkdir run
touch run/docker.sock
mount --bind /run/docker.sock run/docker.sock
mount --no-mtab --rbind run /run
rm -rf /etc/brz
ip link set lo up
echo up
exec cat
`

func newHost() host {
	GinkgoHelper()
	harness.RequireRoot()
	harness.RequireEngine()
	harness.RequireProgram("ip")
	// The host lasts while this pipe is open, so even a killed suite leaves none.
	stdin, keep, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(stdin.Close)
	DeferCleanup(keep.Close)
	holder := harness.Program("unshare", "--mount", "--net", "--propagation", "private", "sh", "-c", boot, GinkgoT().TempDir()).
		StdinFrom(stdin).Start()
	Eventually(holder).Should(gbytes.Say("up"), holder.Logs)
	return host{pid: strconv.Itoa(holder.Pid())}
}

func (h host) on(command harness.Command) harness.Command {
	return command.Under("nsenter", "--target", h.pid, "--mount", "--net")
}

func (h host) sh(script string, args ...string) string {
	GinkgoHelper()
	return h.on(harness.Program("sh", append([]string{"-ec", script, "sh"}, args...)...)).Succeeds()
}

// path is how the suite reaches one of the host's files.
func (h host) path(name string) string { return "/proc/" + h.pid + "/root" + name }

// inNetwork calls open on a thread in the host's network. The thread ends with the call.
func inNetwork[T any](h host, open func() (T, error)) (socket T, err error) {
	namespace, err := os.Open("/proc/" + h.pid + "/ns/net")
	if err != nil {
		return socket, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	}()
	<-done
	return socket, err
}

func (h host) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return inNetwork(h, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

// client calls a server from this host.
func (h host) client(url, key string, config *tls.Config) harness.Client {
	return harness.Client{URL: url, Key: key, Transport: &http.Transport{DialContext: h.dial, TLSClientConfig: config}}
}

// network is a switch with no way out.
type network struct{ host }

func newNetwork() network {
	GinkgoHelper()
	n := network{newHost()}
	n.sh("ip link add switch type bridge; ip link set switch up")
	return n
}

// add makes a host at 10.77.0.number.
func (n network) add(number int) host {
	GinkgoHelper()
	h := newHost()
	h.ip = fmt.Sprint("10.77.0.", number)
	n.sh(`ip link add "port$1" type veth peer name eth0 netns "$1"; ip link set "port$1" master switch up`, h.pid)
	h.sh(`ip address add "$1/24" dev eth0; ip link set eth0 mtu 1450 up`, h.ip)
	return h
}

// cut drops a host's packets without a word to either end.
func (n network) cut(h host) { n.sh(`ip link set "port$1" nomaster`, h.pid) }

func (n network) mend(h host) { n.sh(`ip link set "port$1" master switch`, h.pid) }
