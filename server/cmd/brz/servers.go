package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/daemon"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type (
	serveCommand   struct{}
	gatewayCommand struct{}
	workerCommand  struct{}
)

func (serveCommand) Run(ctx context.Context) error {
	return runServer(func(d daemon.Daemon) error { return d.Serve(ctx, imageBuilder(d.Settings, os.Stdout)) })
}

func (gatewayCommand) Run(ctx context.Context) error {
	return runServer(func(d daemon.Daemon) error { return d.Gateway(ctx) })
}

func (workerCommand) Run(ctx context.Context) error {
	gatewaySecrets := []string{"BRZ_INFERENCE_KEY", "VULTR_INFERENCE_API_KEY", "BRZ_API_KEYS", "BRZ_API_KEY", "BRZ_NATS_URL"}
	return runServer(func(d daemon.Daemon) error { return d.Worker(ctx) }, gatewaySecrets...)
}

// runServer gives a server its settings and its log. Unless a person is watching, its failure is a JSON line too.
func runServer(serve func(daemon.Daemon) error, forbiddenSettings ...string) error {
	var level slog.LevelVar
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &level}))
	s, err := setting.Load(func(format string, args ...any) { log.Warn(fmt.Sprintf(format, args...)) }, forbiddenSettings...)
	if err == nil {
		level.Set(slog.Level(s.LogLevel))
		err = serve(daemon.Daemon{Settings: s, Log: log, Version: buildVersion()})
	}
	switch {
	case err == nil:
		log.Info("stopped")
	case !errors.As(err, new(exitCode)) && !terminal.Is(os.Stderr):
		log.Error(err.Error())
		return exitFailure
	}
	return err
}
