// Package daemon puts brz's three servers together from the settings, and runs each until its context ends.
//
// Each starts in the same order: it checks its profiles and TLS settings, opens its port, and only then
// starts a sandbox. So a mistake in those shows at once, and not after an image's build.
package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/worker"
)

// Where the servers listen without BRZ_LISTEN.
const gatewayAddress, workerAddress = "127.0.0.1:8080", "127.0.0.1:8081"

var errNoToken = errors.New("BRZ_WORKER_TOKEN must be set, to the same 32 or more characters on the gateway and its worker; `brz init` makes one")

// Daemon is what every server starts from.
type Daemon struct {
	*setting.Settings
	Log     *slog.Logger
	Version string
}

// Serve is a gateway with a sandbox of its own. It prints its link on stdout, so that the key is never in the log.
func (d Daemon) Serve(ctx context.Context, buildImage func(context.Context, sandbox.Profile) error) error {
	config, err := d.SandboxConfig("")
	if err != nil {
		return err
	}
	if _, err := sandbox.FindProfile(config.Profiles, d.FusionProfile); err != nil {
		return fmt.Errorf("BRZ_FUSION_PROFILE names a wrong %w", err)
	}
	config.MissingImage = buildImage
	return d.withSandbox(ctx, config, gatewayAddress, pki.GatewayServer, func(port listener, box *sandbox.Sandbox) error {
		link := port.url() + "/"
		if len(d.APIKeys) == 0 {
			key := rand.Text()
			d.APIKeys, link = setting.Keys{{Name: "local", Secret: key}}, link+"#key="+key
		}
		return d.serveGateway(ctx, port, box, func() { fmt.Println("Open", link) })
	})
}

// Worker serves a sandbox to gateways.
func (d Daemon) Worker(ctx context.Context) error {
	if d.WorkerToken == "" {
		return errNoToken
	}
	if len(d.Profiles) == 0 { // a worker builds no image, so it offers only what was asked for
		d.Profiles = setting.List{"default"}
	}
	config, err := d.SandboxConfig("")
	if err != nil {
		return err
	}
	return d.withSandbox(ctx, config, workerAddress, pki.WorkerServer, func(port listener, box *sandbox.Sandbox) error {
		handler, err := worker.New(worker.Config{
			Backend: box, Token: string(d.WorkerToken), Version: d.Version, Logger: d.Log,
			BodyBudget: int64(d.BodyBudget), SpoolBudget: int64(d.SpoolBudget),
		})
		if err != nil {
			return err
		}
		return d.serveHTTP(ctx, port, handler)
	})
}

// withSandbox opens the port, then the sandbox, and closes the sandbox when serve returns.
func (d Daemon) withSandbox(
	ctx context.Context, config sandbox.Config, address setting.Address, loadTLS tlsLoader, serve func(listener, *sandbox.Sandbox) error,
) (err error) {
	port, err := d.listen(address, loadTLS)
	if err != nil {
		return err
	}
	config.Logger = d.Log
	box, err := sandbox.New(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	return serve(port, box)
}
