// Package deploy makes the settings, secrets and certificates of a deployment, in a folder for each machine.
package deploy

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
)

// Options are the flags of `brz init`, which the errors name.
type Options struct {
	Root                  string // the absolute path under which the folders go
	Worker, Gateway, NATS string // HOST[:PORT]; the last two may be empty
	Balancer              bool
	Expires               time.Time
}

// planner keeps the first error and goes on, so that a plan reads as a list of files.
type planner struct {
	root    string
	folders []*Folder
	err     error
}

// Plan makes every secret and every file's content, for [Write].
func Plan(options Options) ([]*Folder, error) {
	ca, err := pki.NewAuthority(options.Expires)
	if err != nil {
		return nil, err
	}
	p := planner{root: options.Root}
	token, key := rand.Text()+rand.Text(), "brz_"+rand.Text()
	workerAt := p.endpoint("--worker", options.Worker, "8081")

	worker := p.folder("worker", "for the machine that runs code: its token and certificate")
	worker.set("BRZ_LISTEN", workerAt.listen(net.ParseIP(workerAt.host) != nil))
	worker.set("BRZ_WORKER_TOKEN", token)
	worker.attach("BRZ_TLS_CLIENT_CA", "ca.crt", ca.Cert())
	worker.attachIdentity("BRZ_TLS", "worker", p.identity(ca.Worker()))

	gateway := p.folder("gateway", "for the gateway: the API key, the token and its certificates; add the model's key")
	gateway.set("BRZ_API_KEYS", "admin:"+key)
	gateway.set("BRZ_WORKER_URL", "https://"+workerAt.String())
	gateway.set("BRZ_WORKER_TOKEN", token)
	gateway.attach("BRZ_WORKER_CA", "ca.crt", ca.Cert())
	gatewayAsClient := p.identity(ca.Client())
	gateway.attachIdentity("BRZ_WORKER", "client", gatewayAsClient)

	client := p.folder("client", "for you: the gateway's address and the API key")
	client.set("BRZ_API_KEY", key)
	if options.Gateway == "" {
		gateway.set("BRZ_LISTEN", "127.0.0.1:8080")
		client.set("BRZ_URL", "http://127.0.0.1:8080")
	} else {
		at := p.endpoint("--gateway", options.Gateway, "8080")
		gateway.set("BRZ_LISTEN", at.listen(false)) // a public address may belong to a NAT, not to the machine
		gateway.attachIdentity("BRZ_TLS", "gateway", p.identity(ca.Server(at.host)))
		client.set("BRZ_URL", "https://"+at.String())
		client.attach("BRZ_CA", "ca.crt", ca.Cert())
	}

	if options.NATS != "" {
		at := p.endpoint("--nats", options.NATS, "4222")
		password := "brz_" + rand.Text() // NATS would read a leading digit as a number
		gateway.set("BRZ_NATS_URL", "tls://brz:"+password+"@"+at.String())
		gateway.attach("BRZ_NATS_CA", "ca.crt", ca.Cert())
		gateway.attachIdentity("BRZ_NATS", "client", gatewayAsClient)

		nats, served := p.folder("nats", "for the NATS server: its password and certificate"), p.identity(ca.Server(at.host))
		nats.set("NATS_PASSWORD", password)
		nats.files["ca.crt"], nats.files["nats.crt"], nats.files["nats.key"] = string(ca.Cert()), string(served.Cert), string(served.Key)
	}
	gateway.files["gateway.env"] += "\n# For a model, set this, or BRZ_INFERENCE_URL, BRZ_INFERENCE_KEY and BRZ_MODEL.\n#VULTR_INFERENCE_API_KEY=\n"

	if options.Balancer {
		balancer, own := p.folder("balancer", "for HAProxy: its certificate and key, in one file"), p.identity(ca.Balancer())
		balancer.files = map[string]string{"ca.crt": string(ca.Cert()), "balancer.pem": string(own.Cert) + string(own.Key)} // and no settings
	}
	return p.folders, p.err
}

func (p *planner) folder(role, purpose string) *Folder {
	const header = "# Secret settings, for systemd's EnvironmentFile or for `set -a; . FILE` in a shell.\n" +
		"# If you move this folder, change the paths to match, as the install scripts do.\n"
	folder := &Folder{role, purpose, filepath.Join(p.root, role), map[string]string{role + ".env": header}}
	p.folders = append(p.folders, folder)
	return folder
}

func (p *planner) identity(issued pki.Identity, err error) pki.Identity {
	p.err = cmp.Or(p.err, err)
	return issued
}

type endpoint struct{ host, port string }

var hostName = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]*\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*$`)

// endpoint reads HOST, HOST:PORT or an https URL.
func (p *planner) endpoint(flag, typed, port string) endpoint {
	text, isURL := strings.CutPrefix(strings.ToLower(strings.TrimSpace(typed)), "https://")
	if isURL {
		text, port = strings.TrimSuffix(text, "/"), "443"
	}
	at := endpoint{strings.Trim(text, "[]"), port}
	if host, port, err := net.SplitHostPort(text); err == nil {
		at = endpoint{host, port}
	}
	ip := net.ParseIP(at.host)
	isHost := ip != nil && !ip.IsUnspecified() || hostName.MatchString(at.host)
	if number, err := strconv.ParseUint(at.port, 10, 16); err != nil || number == 0 || !isHost {
		p.err = cmp.Or(p.err, fmt.Errorf("%s must be the machine's IP address or name, with an optional port, such as 10.0.0.4:8081; not %.80q", flag, typed))
	}
	return at
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, e.port) }

// listen is the endpoint itself if it is loopback or known to be the machine's own, and else every address.
func (e endpoint) listen(own bool) string {
	if own || pki.IsLoopback(e.host) {
		return e.String()
	}
	return ":" + e.port
}
