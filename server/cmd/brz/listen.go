package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/graceful"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// asServer gives a server its settings and its log. Unless a person is watching, its failure is a JSON line too.
func asServer(unread []string, serve func(*settings, *slog.Logger) error) error {
	var level slog.LevelVar
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &level}))
	s, err := loadSettings(func(format string, args ...any) { log.Warn(fmt.Sprintf(format, args...)) }, unread...)
	if err == nil {
		level.Set(slog.Level(s.LogLevel))
		err = serve(s, log)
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

// listen opens the port before anything slow is started, so that a mistake shows at once.
func (s *settings) listen(
	fallback setting.Address, secure func(cert, key, clientCA string) (*tls.Config, error), log *slog.Logger,
) (graceful.Server, error) {
	server := graceful.Server{Logger: log, Delay: time.Duration(s.DrainDelay), Timeout: time.Duration(s.DrainTimeout)}
	address := string(cmp.Or(s.Listen, fallback))
	var err error
	if server.TLS, err = secure(s.TLSCert, s.TLSKey, s.TLSClientCA); err != nil {
		return server, err
	}
	if err := pki.CheckListen(address, server.TLS, bool(s.AllowPlainHTTP)); err != nil {
		return server, err
	}
	if server.Listener, err = net.Listen("tcp", address); err != nil {
		return server, fmt.Errorf("%w; set BRZ_LISTEN to a free HOST:PORT of this machine", err)
	}
	return server, nil
}
