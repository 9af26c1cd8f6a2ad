package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
)

type serveCommand struct{}

// Run prints what is for a person, the link and a build's progress, on stdout: the key is never in the log.
func (serveCommand) Run(ctx context.Context) error {
	return asServer(nil, func(s *settings, log *slog.Logger) (err error) {
		config, err := s.sandboxConfig("")
		if err != nil {
			return err
		}
		if _, err := sandbox.FindProfile(config.Profiles, s.FusionProfile); err != nil {
			return fmt.Errorf("BRZ_FUSION_PROFILE: %w", err)
		}
		config.Logger, config.MissingImage = log, s.imageBuilder(os.Stdout)
		server, err := s.listen(gatewayAddress, pki.GatewayServer, log)
		if err != nil {
			return err
		}
		box, err := sandbox.New(ctx, config)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, box.Close()) }()

		link := server.URL() + "/"
		if len(s.APIKeys) == 0 {
			key := rand.Text()
			s.APIKeys, link = setting.Keys{{Name: "local", Secret: key}}, link+"#key="+key
		}
		return s.serveGateway(ctx, server, box, func() { fmt.Println("Open", link) })
	})
}
