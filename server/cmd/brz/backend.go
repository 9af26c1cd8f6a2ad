package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/profilefile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// backend is where a command's code runs: the local sandbox, or the gateway at BRZ_URL.
type backend struct {
	api.Backend
	Close func() error
	local []sandbox.Profile // those on offer, if it is the local sandbox
}

// closeAloud reports a container that may be left, without hiding how the command itself ended.
func (b *backend) closeAloud(console *terminal.Console) {
	if err := b.Close(); err != nil {
		console.Say("%v", err)
	}
}

// profile returns one that is on offer. Locally that takes no call of Docker, and leaves out the command.
func (b *backend) profile(ctx context.Context, name string) (sandbox.ProfileInfo, error) {
	if b.local != nil {
		profile, err := sandbox.FindProfile(b.local, name)
		return sandbox.ProfileInfo{Profile: profile}, err
	}
	info, err := b.Info(ctx)
	if err != nil {
		return sandbox.ProfileInfo{}, err
	}
	return info.Profile(name)
}

// connect opens the backend. Locally, the named profile ("" for the default) comes first,
// so that no other image is checked or built until it is used.
func (s *settings) connect(ctx context.Context, console *terminal.Console, profile string, pool bool) (*backend, error) {
	if s.URL != "" {
		remote, err := s.client()
		return &backend{Backend: remote, Close: func() error { return nil }}, err
	}
	config, err := s.sandboxConfig(profile)
	if err != nil {
		return nil, err
	}
	config.MissingImage = s.imageBuilder(console.Quote())
	if !pool {
		config.Pool = sandbox.None
	}
	box, err := sandbox.New(ctx, config)
	if err != nil {
		return nil, err
	}
	return &backend{Backend: box, Close: box.Close, local: config.Profiles}, nil
}

// client returns a client of the gateway at BRZ_URL.
func (s *settings) client() (*client.Client, error) {
	if s.APIKey == "" {
		return nil, errors.New("BRZ_URL is set, so BRZ_API_KEY must be one of that gateway's keys; unset BRZ_URL to use local Docker")
	}
	trust, err := pki.GatewayClient(s.CA)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{URL: string(s.URL), Key: s.APIKey, TLS: trust, MaxAnswerBytes: int64(s.MaxAnswer)})
}

// sandboxConfig sets up a sandbox that builds no image, with the named profile first.
func (s *settings) sandboxConfig(first string) (sandbox.Config, error) {
	profiles, err := s.offeredProfiles()
	if err != nil {
		return sandbox.Config{}, err
	}
	chosen, err := sandbox.FindProfile(profiles, first)
	if err != nil {
		return sandbox.Config{}, err
	}
	others := slices.DeleteFunc(profiles, func(p sandbox.Profile) bool { return p.Name == chosen.Name })
	host, _ := os.Hostname() // with none, the sandbox has a name of its own
	host, _, _ = strings.Cut(host, ".")
	return sandbox.Config{
		Docker: s.Docker, Runtime: s.Runtime, Profiles: append([]sandbox.Profile{chosen}, others...),
		Concurrency: int(s.Concurrency), Queue: int(s.Queue), Pool: int(s.Pool), Reuse: s.ReuseKeys,
		Name: string(cmp.Or(s.WorkerName, setting.SafeName(host))),
		Sessions: sandbox.SessionLimits{
			Idle: time.Duration(s.SessionIdle), Lifetime: time.Duration(s.SessionLifetime),
			PerCaller: int(s.MaxSessionsPerKey), Total: int(s.MaxSessions),
		},
	}, nil
}

// definedProfiles returns the shipped profiles and those of BRZ_PROFILE_FILE.
func (s *settings) definedProfiles() ([]sandbox.Profile, error) {
	profiles, err := profilefile.Load(s.ProfileFile)
	if err != nil {
		return nil, fmt.Errorf("BRZ_PROFILE_FILE: %w", err)
	}
	return profiles, nil
}

// offeredProfiles returns those that BRZ_PROFILES names, or else all.
func (s *settings) offeredProfiles() ([]sandbox.Profile, error) {
	defined, err := s.definedProfiles()
	if err != nil || len(s.Profiles) == 0 {
		return defined, err
	}
	var offered []sandbox.Profile
	for _, name := range s.Profiles {
		profile, err := sandbox.FindProfile(defined, name)
		if err != nil {
			return nil, fmt.Errorf("BRZ_PROFILES: %w", err)
		}
		if profilefile.Index(offered, name) < 0 {
			offered = append(offered, profile)
		}
	}
	return offered, nil
}

// generatorConfig returns the model's settings, whose URL is empty if there is no model.
func (s *settings) generatorConfig() (generator.Config, error) {
	config := generator.Config{
		URL: string(s.InferenceURL), Key: s.InferenceKey, Model: s.Model,
		MaxTokens: int(s.MaxTokens), Temperature: s.Temperature.Value, Effort: s.ReasoningEffort,
		NoPreviews: !bool(s.Previews), Timeout: time.Duration(s.InferenceTimeout),
	}
	switch {
	case s.VultrKey != "" && config.URL == "" && config.Key == "", config.URL == generator.VultrURL:
		// Vultr's key goes to no other server, and no other server's key goes to Vultr.
		config.URL, config.Key = generator.VultrURL, cmp.Or(config.Key, s.VultrKey)
	case config.URL == "" && config.Key != "":
		return config, fmt.Errorf("BRZ_INFERENCE_KEY is set, so BRZ_INFERENCE_URL must be its server's, such as %s", generator.VultrURL)
	}
	return config, nil
}
