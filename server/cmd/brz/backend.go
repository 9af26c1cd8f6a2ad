package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// backend is where a command's code runs: the local sandbox, or the gateway at BRZ_URL.
type backend struct {
	api.Backend
	localProfile *sandbox.Profile // the chosen one, known without Info, which would ask Docker about every image
	close        func()           // warns of a container that may be left, without hiding how the command itself ended
}

// connect opens the backend. Locally, the named profile ("" for the default) comes first,
// so that no other image is checked or built until it is used.
func connect(ctx context.Context, console *terminal.Console, s *setting.Settings, profile string, pool bool) (*backend, error) {
	if s.URL != "" {
		remote, err := gatewayClient(s)
		return &backend{Backend: remote, close: func() {}}, err
	}
	config, err := s.SandboxConfig(profile)
	if err != nil {
		return nil, err
	}
	config.MissingImage = imageBuilder(s, console.Quote())
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("SUDO_USER") == "" { // sudo may have kept the user's HOME
		config.Cache = filepath.Join(cache, "brz", "supervisor")
	}
	if !pool {
		config.Pool = sandbox.None
	}
	box, err := sandbox.New(ctx, config)
	if err != nil {
		return nil, err
	}
	return &backend{box, &config.Profiles[0], func() {
		if err := box.Close(); err != nil {
			console.Say("%v", err)
		}
	}}, nil
}

func gatewayClient(s *setting.Settings) (*client.Client, error) {
	if s.APIKey == "" {
		return nil, errors.New("BRZ_URL is set, so BRZ_API_KEY must be one of that gateway's keys; unset BRZ_URL to use local Docker")
	}
	trust, err := pki.GatewayClient(s.CA)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{URL: string(s.URL), Key: s.APIKey, TLS: trust, MaxAnswerBytes: int64(s.MaxAnswer)})
}

// profile returns the one that was named to connect. Only a gateway's has its Command.
func (b *backend) profile(ctx context.Context, name string) (sandbox.ProfileInfo, error) {
	if b.localProfile != nil {
		return sandbox.ProfileInfo{Profile: *b.localProfile}, nil
	}
	info, err := b.Info(ctx)
	if err != nil {
		return sandbox.ProfileInfo{}, err
	}
	return info.Profile(name)
}
