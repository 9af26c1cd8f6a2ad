package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type initCommand struct {
	Folder   string `arg:"" optional:"" default:"brz-config" help:"Where to write a folder for each machine (default: brz-config)."`
	Worker   string `placeholder:"HOST[:PORT]" default:"127.0.0.1" help:"Where the gateway reaches the worker (default: 127.0.0.1:8081)."`
	Gateway  string `placeholder:"HOST[:PORT]" help:"Where people reach the gateway, which gets a certificate for it (default: plain HTTP on 127.0.0.1:8080)."`
	Balancer bool   `help:"Also write a certificate for a load balancer in front of several workers."`
	NATS     string `name:"nats" placeholder:"HOST[:PORT]" help:"Also write the password and certificate of a NATS server for jobs, at this address."`
	Days     int    `default:"730" help:"How long the certificates last."`
}

func (c initCommand) Run() error {
	if c.Days < 1 || c.Days > 36500 {
		return errors.New("--days must be between 1 and 36500")
	}
	root, err := filepath.Abs(c.Folder)
	if err != nil {
		return err
	}
	if terminal.Escape(root, "") != root {
		return fmt.Errorf("the path %q cannot stand in a settings file; choose another folder", root)
	}
	expires := time.Now().AddDate(0, 0, c.Days)
	folders, err := c.plan(root, expires)
	if err != nil {
		return err
	}
	if err := writeFolders(root, folders); err != nil {
		return err
	}

	fmt.Printf("Wrote these folders in %s. Give each machine its own and no other.\n\n", root)
	for _, f := range folders {
		fmt.Printf("  %-10s %s\n", f.role+"/", f.purpose)
	}
	fmt.Printf("\nThe certificates expire on %s. To use the files where they are:\n\n", expires.Format(time.DateOnly))
	for _, use := range [][2]string{{"worker", "worker"}, {"gateway", "gateway"}, {"client", "verify"}} {
		fmt.Printf("  (set -a; . %s; brz %s)\n", terminal.Command([]string{filepath.Join(root, use[0], use[0]+".env")}), use[1])
	}
	return nil
}

// plan makes every secret and every file's content.
func (c initCommand) plan(root string, expires time.Time) ([]*roleFolder, error) {
	ca, err := pki.NewAuthority(expires)
	if err != nil {
		return nil, err
	}
	token, key := rand.Text()+rand.Text(), "brz_"+rand.Text()
	workerAt, err := parseEndpoint("--worker", c.Worker, "8081")
	if err != nil {
		return nil, err
	}

	worker := newRoleFolder(root, "worker", "for the machine that runs code: its token and certificate")
	worker.set("BRZ_LISTEN", workerAt.listen(net.ParseIP(workerAt.host) != nil))
	worker.set("BRZ_WORKER_TOKEN", token)
	worker.attach("BRZ_TLS_CLIENT_CA", "ca.crt", ca.Cert())
	served, err := ca.Worker()
	if err != nil {
		return nil, err
	}
	worker.identify("BRZ_TLS", "worker", served)

	gateway := newRoleFolder(root, "gateway", "for the gateway: the API key, the token and its certificates; add the model's key")
	gateway.set("BRZ_API_KEYS", "admin:"+key)
	gateway.set("BRZ_WORKER_URL", "https://"+workerAt.String())
	gateway.set("BRZ_WORKER_TOKEN", token)
	gateway.attach("BRZ_WORKER_CA", "ca.crt", ca.Cert())
	shown, err := ca.Client()
	if err != nil {
		return nil, err
	}
	gateway.identify("BRZ_WORKER", "client", shown)

	client := newRoleFolder(root, "client", "for you: the gateway's address and the API key")
	client.set("BRZ_API_KEY", key)
	if err := c.publish(ca, gateway, client); err != nil {
		return nil, err
	}

	folders := []*roleFolder{worker, gateway, client}
	if c.NATS != "" {
		queue, err := c.queue(root, ca, gateway)
		if err != nil {
			return nil, err
		}
		folders = append(folders, queue)
	}
	gateway.files["gateway.env"] += "\n# For a model, set this, or BRZ_INFERENCE_URL, BRZ_INFERENCE_KEY and BRZ_MODEL.\n#VULTR_INFERENCE_API_KEY=\n"
	if c.Balancer {
		both, err := ca.Balancer()
		if err != nil {
			return nil, err
		}
		folders = append(folders, &roleFolder{
			role: "balancer", purpose: "for HAProxy: its certificate and key, in one file",
			files: map[string]string{"ca.crt": string(ca.Cert()), "balancer.pem": string(both.Cert) + string(both.Key)},
		})
	}
	return folders, nil
}

// publish sets where the gateway listens and how the client reaches it.
func (c initCommand) publish(ca *pki.Authority, gateway, client *roleFolder) error {
	if c.Gateway == "" {
		gateway.set("BRZ_LISTEN", "127.0.0.1:8080")
		client.set("BRZ_URL", "http://127.0.0.1:8080")
		return nil
	}
	at, err := parseEndpoint("--gateway", c.Gateway, "8080")
	if err != nil {
		return err
	}
	served, err := ca.Server(at.host)
	if err != nil {
		return err
	}
	gateway.set("BRZ_LISTEN", at.listen(false)) // a public address may belong to a NAT, not to the machine
	gateway.identify("BRZ_TLS", "gateway", served)
	client.set("BRZ_URL", "https://"+at.String())
	client.attach("BRZ_CA", "ca.crt", ca.Cert())
	return nil
}

// queue makes the NATS server's folder, and points the gateway at that server.
func (c initCommand) queue(root string, ca *pki.Authority, gateway *roleFolder) (*roleFolder, error) {
	at, err := parseEndpoint("--nats", c.NATS, "4222")
	if err != nil {
		return nil, err
	}
	served, err := ca.Server(at.host)
	if err != nil {
		return nil, err
	}
	password := "brz_" + rand.Text() // NATS would read a leading digit as a number
	gateway.set("BRZ_NATS_URL", "tls://brz:"+password+"@"+at.String())
	gateway.set("BRZ_NATS_CA", filepath.Join(gateway.path, "ca.crt"))
	gateway.set("BRZ_NATS_CERT", filepath.Join(gateway.path, "client.crt"))
	gateway.set("BRZ_NATS_KEY", filepath.Join(gateway.path, "client.key"))

	queue := newRoleFolder(root, "nats", "for the NATS server: its password and certificate")
	queue.set("NATS_PASSWORD", password)
	queue.files["ca.crt"], queue.files["nats.crt"], queue.files["nats.key"] = string(ca.Cert()), string(served.Cert), string(served.Key)
	return queue, nil
}

type endpoint struct{ host, port string }

var hostName = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]*\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*$`)

// parseEndpoint reads HOST, HOST:PORT or an https URL.
func parseEndpoint(flag, typed, port string) (endpoint, error) {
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
		return at, fmt.Errorf("%s must be the machine's IP address or name, with an optional port, such as 10.0.0.4:8081; not %.80q", flag, typed)
	}
	return at, nil
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, e.port) }

// listen is the endpoint itself if it is loopback or known to be the machine's own, and else every address.
func (e endpoint) listen(own bool) string {
	if own || pki.IsLoopback(e.host) {
		return e.String()
	}
	return ":" + e.port
}
