package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/jobs"
	"github.com/blast-radius-zero/brz/server/mcp"
	"github.com/blast-radius-zero/brz/server/web"
)

// maxJobGrace is how long a job's chunks may go on at shutdown. It is shorter than a request's
// time because another gateway takes a chunk up from its last result.
const maxJobGrace = 10 * time.Second

// Gateway sends code to a worker. It does not call the worker at its start, so the two may
// start in any order: /readyz says when the worker answers.
func (d Daemon) Gateway(ctx context.Context) error {
	switch {
	case len(d.APIKeys) == 0:
		return errors.New("BRZ_API_KEYS must be set to name:key,name:key, each key of 16 or more characters; `brz init` makes one")
	case d.WorkerURL == "":
		return errors.New("BRZ_WORKER_URL must be set to the worker's URL, such as https://10.1.0.4:8081; for one machine, use `brz serve`")
	case d.WorkerToken == "":
		return errNoToken
	}
	identity, err := pki.WorkerClient(d.WorkerCA, d.WorkerCert, d.WorkerKey)
	if err != nil {
		return err
	}
	if err := pki.CheckWorkerURL(string(d.WorkerURL), identity, bool(d.AllowPlainHTTP)); err != nil {
		return err
	}
	worker, err := client.New(client.Config{
		URL: string(d.WorkerURL), Key: string(d.WorkerToken), TLS: identity, Worker: true, MaxAnswerBytes: int64(d.MaxAnswer),
	})
	if err != nil {
		return err
	}
	port, err := d.listen(gatewayAddress, pki.GatewayServer)
	if err != nil {
		return err
	}
	d.limitHeap()
	return d.serveGateway(ctx, port, worker, func() {})
}

// serveGateway serves the page, the API, MCP and jobs over the backend. It calls ready once nothing can fail the start.
func (d Daemon) serveGateway(ctx context.Context, port listener, backend api.Backend, ready func()) error {
	audit := gateway.Audit{Code: bool(d.AuditCode), Logger: d.Log}
	if d.AuditFile != "" {
		file, err := os.OpenFile(d.AuditFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("BRZ_AUDIT_FILE must name a file that can be written: %w", err)
		}
		defer file.Close()
		audit.File = file
	}
	observed := gateway.Observe(backend, audit)
	tools, err := mcp.HandlerWithOrigins(observed, d.MCPOrigins)
	if err != nil {
		return fmt.Errorf("BRZ_MCP_ORIGINS: %w", err)
	}

	config := gateway.Config{
		Backend: observed, Keys: d.APIKeys, Page: web.Handler(), MCP: tools,
		FusionProfile: d.FusionProfile, Version: d.Version, Logger: d.Log,
		Limits: gateway.Limits{
			Rate: int(d.RateLimit), Concurrency: int(d.KeyConcurrency),
			ModelRate: int(d.ModelRateLimit), ModelConcurrency: int(d.ModelConcurrency),
			BodyBudget: int64(d.BodyBudget), SpoolBudget: int64(d.SpoolBudget),
		},
	}
	model, err := d.GeneratorConfig()
	if err == nil && model.URL != "" {
		config.Generator, err = generator.New(model, observed)
	}
	if err != nil {
		return err
	}
	var service *jobs.Service
	if d.NATSURL != "" {
		if service, err = d.newJobs(observed); err != nil {
			return err
		}
		defer service.Close()
		config.Jobs = service
	}
	handler, err := gateway.New(config)
	if err != nil {
		return err
	}
	if service != nil { // after the gateway, whose budget its chunks count against
		ctx, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { service.Run(ctx) })
		defer running.Wait() // until the chunks under way have ended or are handed back
		defer stop()
	}
	ready()
	return d.serveHTTP(ctx, port, handler)
}

func (d Daemon) newJobs(backend api.Backend) (*jobs.Service, error) {
	identity, err := pki.QueueClient(d.NATSCA, d.NATSCert, d.NATSKey)
	if err != nil {
		return nil, err
	}
	if err := pki.CheckQueueURL(d.NATSURL, identity, bool(d.AllowPlainHTTP)); err != nil {
		return nil, err
	}
	service, err := jobs.New(jobs.Config{
		URL: d.NATSURL, TLS: identity, Backend: backend, Logger: d.Log,
		Chunks: int(d.JobChunks), Attempts: int(d.JobAttempts), Lifetime: time.Duration(d.JobLifetime),
		PerKey: int(d.MaxJobsPerKey), KeyBytes: int64(d.JobBytesPerKey), ResultBytes: int64(d.JobResultBytes),
		Grace: min(time.Duration(d.DrainTimeout), maxJobGrace),
	})
	if err != nil {
		return nil, fmt.Errorf("BRZ_NATS_URL: %w", err)
	}
	return service, nil
}
