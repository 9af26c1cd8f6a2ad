// Package setting reads brz's settings from the environment, and turns them into the library's configs.
package setting

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/profilefile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/units"
)

// Settings is all that brz reads from the environment; docs/settings.md explains each.
// A tag has the whole name, since with a prefix envconfig falls back to the bare one.
// A secret can also come from NAME_FILE, and no child process inherits it.
type Settings struct {
	// The commands' gateway.
	URL    URL    `envconfig:"BRZ_URL"`
	APIKey string `envconfig:"BRZ_API_KEY" secret:"true"`
	CA     string `envconfig:"BRZ_CA"`

	// The sandbox.
	Docker            Words    `envconfig:"BRZ_DOCKER" default:"docker"`
	Runtime           string   `envconfig:"BRZ_RUNTIME"`
	Profiles          List     `envconfig:"BRZ_PROFILES"`
	ProfileFile       string   `envconfig:"BRZ_PROFILE_FILE"`
	NoPull            Switch   `envconfig:"BRZ_NO_PULL"`
	StartTimeout      Period   `envconfig:"BRZ_START_TIMEOUT"`
	Concurrency       Count    `envconfig:"BRZ_CONCURRENCY"`
	Queue             Capacity `envconfig:"BRZ_QUEUE"`
	Pool              Capacity `envconfig:"BRZ_POOL"`
	ReuseKeys         List     `envconfig:"BRZ_REUSE_KEYS"`
	WorkerName        Name     `envconfig:"BRZ_WORKER_NAME"`
	SessionIdle       Period   `envconfig:"BRZ_SESSION_IDLE"`
	SessionLifetime   Period   `envconfig:"BRZ_SESSION_LIFETIME"`
	MaxSessions       Count    `envconfig:"BRZ_MAX_SESSIONS"`
	MaxSessionsPerKey Count    `envconfig:"BRZ_MAX_SESSIONS_PER_KEY"`
	MaxTools          Count    `envconfig:"BRZ_MAX_TOOLS"`
	ToolCalls         Count    `envconfig:"BRZ_TOOL_CALLS"`
	ToolConcurrency   Count    `envconfig:"BRZ_TOOL_CONCURRENCY"`
	ToolBytes         Size     `envconfig:"BRZ_TOOL_BYTES"`
	ToolTimeout       Period   `envconfig:"BRZ_TOOL_TIMEOUT"`
	ToolTotalWait     Period   `envconfig:"BRZ_TOOL_TOTAL_WAIT"`

	// The model.
	InferenceURL     URL         `envconfig:"BRZ_INFERENCE_URL"`
	InferenceKey     string      `envconfig:"BRZ_INFERENCE_KEY" secret:"true"`
	VultrKey         string      `envconfig:"VULTR_INFERENCE_API_KEY" secret:"true"`
	InferenceTimeout Period      `envconfig:"BRZ_INFERENCE_TIMEOUT"`
	Model            string      `envconfig:"BRZ_MODEL"`
	MaxTokens        Count       `envconfig:"BRZ_MAX_TOKENS"`
	Temperature      Temperature `envconfig:"BRZ_TEMPERATURE"`
	ReasoningEffort  string      `envconfig:"BRZ_REASONING_EFFORT"`
	Previews         Switch      `envconfig:"BRZ_PREVIEWS" default:"true"`

	// Every server.
	Listen         Address        `envconfig:"BRZ_LISTEN"`
	LogLevel       LogLevel       `envconfig:"BRZ_LOG_LEVEL"`
	DrainDelay     units.Duration `envconfig:"BRZ_DRAIN_DELAY"`
	DrainTimeout   Period         `envconfig:"BRZ_DRAIN_TIMEOUT" default:"150s"`
	TLSCert        string         `envconfig:"BRZ_TLS_CERT"`
	TLSKey         string         `envconfig:"BRZ_TLS_KEY"`
	TLSClientCA    string         `envconfig:"BRZ_TLS_CLIENT_CA"`
	AllowPlainHTTP Switch         `envconfig:"BRZ_ALLOW_PLAIN_HTTP"`
	BodyBudget     Size           `envconfig:"BRZ_BODY_BUDGET"`
	SpoolBudget    Size           `envconfig:"BRZ_SPOOL_BUDGET"`

	// The gateway.
	APIKeys          Keys   `envconfig:"BRZ_API_KEYS" secret:"true"`
	RateLimit        Count  `envconfig:"BRZ_RATE_LIMIT"`
	KeyConcurrency   Count  `envconfig:"BRZ_KEY_CONCURRENCY"`
	ModelRateLimit   Count  `envconfig:"BRZ_MODEL_RATE_LIMIT"`
	ModelConcurrency Count  `envconfig:"BRZ_MODEL_CONCURRENCY"`
	AuditFile        string `envconfig:"BRZ_AUDIT_FILE"`
	AuditCode        Switch `envconfig:"BRZ_AUDIT_CODE"`
	MCPOrigins       List   `envconfig:"BRZ_MCP_ORIGINS"`
	FusionProfile    string `envconfig:"BRZ_FUSION_PROFILE"`

	// The gateway's jobs.
	NATSURL        string `envconfig:"BRZ_NATS_URL" secret:"true"`
	NATSCA         string `envconfig:"BRZ_NATS_CA"`
	NATSCert       string `envconfig:"BRZ_NATS_CERT"`
	NATSKey        string `envconfig:"BRZ_NATS_KEY"`
	JobChunks      Count  `envconfig:"BRZ_JOB_CHUNKS"`
	JobAttempts    Count  `envconfig:"BRZ_JOB_ATTEMPTS"`
	JobLifetime    Period `envconfig:"BRZ_JOB_LIFETIME"`
	JobResultBytes Size   `envconfig:"BRZ_JOB_RESULT_BYTES"`
	JobBytesPerKey Size   `envconfig:"BRZ_JOB_BYTES_PER_KEY"`
	MaxJobsPerKey  Count  `envconfig:"BRZ_MAX_JOBS_PER_KEY"`

	// The gateway's worker.
	WorkerURL   URL    `envconfig:"BRZ_WORKER_URL"`
	WorkerToken Token  `envconfig:"BRZ_WORKER_TOKEN" secret:"true"`
	WorkerCA    string `envconfig:"BRZ_WORKER_CA"`
	WorkerCert  string `envconfig:"BRZ_WORKER_CERT"`
	WorkerKey   string `envconfig:"BRZ_WORKER_KEY"`
	MaxAnswer   Size   `envconfig:"BRZ_MAX_ANSWER"`
}

// SandboxConfig sets up a sandbox that builds no image, with the named profile first.
func (s *Settings) SandboxConfig(first string) (sandbox.Config, error) {
	profiles, err := s.OfferedProfiles()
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
		Name: string(cmp.Or(s.WorkerName, safeName(host))), StartTimeout: time.Duration(s.StartTimeout),
		Sessions: sandbox.SessionLimits{
			Idle: time.Duration(s.SessionIdle), Lifetime: time.Duration(s.SessionLifetime),
			PerCaller: int(s.MaxSessionsPerKey), Total: int(s.MaxSessions),
		},
		Tools: sandbox.ToolLimits{
			Tools: int(s.MaxTools), Calls: int(s.ToolCalls), AtOnce: int(s.ToolConcurrency), Bytes: int64(s.ToolBytes),
			Reply: time.Duration(s.ToolTimeout), TotalWait: time.Duration(s.ToolTotalWait),
		},
	}, nil
}

// DefinedProfiles returns the shipped profiles and those of BRZ_PROFILE_FILE.
func (s *Settings) DefinedProfiles() ([]sandbox.Profile, error) {
	profiles, err := profilefile.Load(s.ProfileFile)
	if err != nil {
		return nil, fmt.Errorf("BRZ_PROFILE_FILE: %w", err)
	}
	return profiles, nil
}

// OfferedProfiles returns those that BRZ_PROFILES names, or else all.
func (s *Settings) OfferedProfiles() ([]sandbox.Profile, error) {
	defined, err := s.DefinedProfiles()
	if err != nil || len(s.Profiles) == 0 {
		return defined, err
	}
	var offered []sandbox.Profile
	for i, name := range s.Profiles {
		profile, err := sandbox.FindProfile(defined, name)
		if err != nil {
			return nil, fmt.Errorf("BRZ_PROFILES names a wrong %w", err)
		}
		if !slices.Contains(s.Profiles[:i], name) {
			offered = append(offered, profile)
		}
	}
	return offered, nil
}

// GeneratorConfig returns the model's settings, whose URL is empty if there is no model.
func (s *Settings) GeneratorConfig() (generator.Config, error) {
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
