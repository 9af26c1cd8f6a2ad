package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/worker"
)

type workerCommand struct{}

func (workerCommand) Run(ctx context.Context) error {
	gatewaySecrets := []string{"BRZ_INFERENCE_KEY", "VULTR_INFERENCE_API_KEY", "BRZ_API_KEYS", "BRZ_API_KEY", "BRZ_NATS_URL"}
	return asServer(gatewaySecrets, func(s *settings, log *slog.Logger) (err error) {
		if s.WorkerToken == "" {
			return errNoToken
		}
		if len(s.Profiles) == 0 {
			s.Profiles = setting.List{"default"}
		}
		config, err := s.sandboxConfig("")
		if err != nil {
			return err
		}
		config.Logger = log
		server, err := s.listen("127.0.0.1:8081", pki.WorkerServer, log)
		if err != nil {
			return err
		}
		box, err := sandbox.New(ctx, config)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, box.Close()) }()

		handler, err := worker.New(worker.Config{
			Backend: box, Token: string(s.WorkerToken), BodyBudget: int64(s.BodyBudget), Version: buildVersion(), Logger: log,
		})
		if err != nil {
			return err
		}
		return server.Serve(ctx, handler)
	})
}

var errNoToken = errors.New("BRZ_WORKER_TOKEN must be set, to the same 32 or more characters on the gateway and its worker; `brz init` makes one")
