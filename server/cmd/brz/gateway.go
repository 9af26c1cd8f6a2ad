package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/graceful"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/mcp"
	"github.com/blast-radius-zero/brz/server/web"
)

const gatewayAddress = "127.0.0.1:8080"

type gatewayCommand struct{}

// Run does not call the worker, so the two may start in any order: /readyz says when it answers.
func (gatewayCommand) Run(ctx context.Context) error {
	return asServer(nil, func(s *settings, log *slog.Logger) error {
		switch {
		case len(s.APIKeys) == 0:
			return errors.New("BRZ_API_KEYS must be set to name:key,name:key, each key of 16 or more characters; `brz init` makes one")
		case s.WorkerURL == "":
			return errors.New("BRZ_WORKER_URL must be set to the worker's URL, such as https://10.1.0.4:8081; for one machine, use `brz serve`")
		case s.WorkerToken == "":
			return errNoToken
		}
		identity, err := pki.WorkerClient(s.WorkerCA, s.WorkerCert, s.WorkerKey)
		if err != nil {
			return err
		}
		if err := pki.CheckWorkerURL(string(s.WorkerURL), identity, bool(s.AllowPlainHTTP)); err != nil {
			return err
		}
		worker, err := client.New(client.Config{
			URL: string(s.WorkerURL), Key: string(s.WorkerToken), TLS: identity, Worker: true, MaxAnswerBytes: int64(s.MaxAnswer),
		})
		if err != nil {
			return err
		}
		server, err := s.listen(gatewayAddress, pki.GatewayServer, log)
		if err != nil {
			return err
		}
		return s.serveGateway(ctx, server, worker, func() {})
	})
}

// serveGateway serves every way in over the backend until the context ends. It calls ready once nothing can fail the start.
func (s *settings) serveGateway(ctx context.Context, server graceful.Server, backend api.Backend, ready func()) error {
	audit := gateway.Audit{Code: bool(s.AuditCode), Logger: server.Logger}
	if s.AuditFile != "" {
		file, err := os.OpenFile(s.AuditFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("BRZ_AUDIT_FILE must name a file that can be written: %w", err)
		}
		defer file.Close()
		audit.File = file
	}
	observed := gateway.Observe(backend, audit)

	config := gateway.Config{
		Backend: observed, Keys: s.APIKeys, Page: web.Handler(), MCP: mcp.Handler(observed),
		FusionProfile: s.FusionProfile, Version: buildVersion(), Logger: server.Logger,
		Limits: gateway.Limits{
			Rate: int(s.RateLimit), Concurrency: int(s.KeyConcurrency),
			ModelRate: int(s.ModelRateLimit), ModelConcurrency: int(s.ModelConcurrency), BodyBudget: int64(s.BodyBudget),
		},
	}
	model, err := s.generatorConfig()
	if err == nil && model.URL != "" {
		config.Generator, err = generator.New(model, observed)
	}
	if err != nil {
		return err
	}
	var stopJobs func()
	if config.Jobs, stopJobs, err = s.startJobs(ctx, observed, server.Logger); err != nil {
		return err
	}
	defer stopJobs()
	handler, err := gateway.New(config)
	if err != nil {
		return err
	}
	ready()
	return server.Serve(ctx, handler)
}
