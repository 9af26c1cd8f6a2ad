package main

import (
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/units"
)

// settings is all that brz reads from the environment; docs/settings.md explains each.
// A tag has the whole name, since with a prefix envconfig falls back to the bare one.
// A secret can also come from NAME_FILE, and no child process inherits it.
type settings struct {
	// The commands' gateway.
	URL    setting.URL `envconfig:"BRZ_URL"`
	APIKey string      `envconfig:"BRZ_API_KEY" secret:"true"`
	CA     string      `envconfig:"BRZ_CA"`

	// The sandbox.
	Docker            setting.Words    `envconfig:"BRZ_DOCKER" default:"docker"`
	Runtime           string           `envconfig:"BRZ_RUNTIME"`
	Profiles          setting.List     `envconfig:"BRZ_PROFILES"`
	ProfileFile       string           `envconfig:"BRZ_PROFILE_FILE"`
	NoPull            setting.Switch   `envconfig:"BRZ_NO_PULL"`
	Concurrency       setting.Count    `envconfig:"BRZ_CONCURRENCY"`
	Queue             setting.Capacity `envconfig:"BRZ_QUEUE"`
	Pool              setting.Capacity `envconfig:"BRZ_POOL"`
	ReuseKeys         setting.List     `envconfig:"BRZ_REUSE_KEYS"`
	WorkerName        setting.Name     `envconfig:"BRZ_WORKER_NAME"`
	SessionIdle       setting.Period   `envconfig:"BRZ_SESSION_IDLE"`
	SessionLifetime   setting.Period   `envconfig:"BRZ_SESSION_LIFETIME"`
	MaxSessions       setting.Count    `envconfig:"BRZ_MAX_SESSIONS"`
	MaxSessionsPerKey setting.Count    `envconfig:"BRZ_MAX_SESSIONS_PER_KEY"`

	// The model.
	InferenceURL     setting.URL         `envconfig:"BRZ_INFERENCE_URL"`
	InferenceKey     string              `envconfig:"BRZ_INFERENCE_KEY" secret:"true"`
	VultrKey         string              `envconfig:"VULTR_INFERENCE_API_KEY" secret:"true"`
	InferenceTimeout setting.Period      `envconfig:"BRZ_INFERENCE_TIMEOUT"`
	Model            string              `envconfig:"BRZ_MODEL"`
	MaxTokens        setting.Count       `envconfig:"BRZ_MAX_TOKENS"`
	Temperature      setting.Temperature `envconfig:"BRZ_TEMPERATURE"`
	ReasoningEffort  string              `envconfig:"BRZ_REASONING_EFFORT"`
	Previews         setting.Switch      `envconfig:"BRZ_PREVIEWS" default:"true"`

	// Every server.
	Listen         setting.Address  `envconfig:"BRZ_LISTEN"`
	LogLevel       setting.LogLevel `envconfig:"BRZ_LOG_LEVEL"`
	DrainDelay     units.Duration   `envconfig:"BRZ_DRAIN_DELAY"`
	DrainTimeout   setting.Period   `envconfig:"BRZ_DRAIN_TIMEOUT" default:"150s"`
	TLSCert        string           `envconfig:"BRZ_TLS_CERT"`
	TLSKey         string           `envconfig:"BRZ_TLS_KEY"`
	TLSClientCA    string           `envconfig:"BRZ_TLS_CLIENT_CA"`
	AllowPlainHTTP setting.Switch   `envconfig:"BRZ_ALLOW_PLAIN_HTTP"`
	BodyBudget     setting.Size     `envconfig:"BRZ_BODY_BUDGET"`

	// The gateway.
	APIKeys          setting.Keys   `envconfig:"BRZ_API_KEYS" secret:"true"`
	RateLimit        setting.Count  `envconfig:"BRZ_RATE_LIMIT"`
	KeyConcurrency   setting.Count  `envconfig:"BRZ_KEY_CONCURRENCY"`
	ModelRateLimit   setting.Count  `envconfig:"BRZ_MODEL_RATE_LIMIT"`
	ModelConcurrency setting.Count  `envconfig:"BRZ_MODEL_CONCURRENCY"`
	AuditFile        string         `envconfig:"BRZ_AUDIT_FILE"`
	AuditCode        setting.Switch `envconfig:"BRZ_AUDIT_CODE"`
	FusionProfile    string         `envconfig:"BRZ_FUSION_PROFILE"`

	// The gateway's jobs.
	NATSURL        string         `envconfig:"BRZ_NATS_URL" secret:"true"`
	NATSCA         string         `envconfig:"BRZ_NATS_CA"`
	NATSCert       string         `envconfig:"BRZ_NATS_CERT"`
	NATSKey        string         `envconfig:"BRZ_NATS_KEY"`
	JobChunks      setting.Count  `envconfig:"BRZ_JOB_CHUNKS"`
	JobAttempts    setting.Count  `envconfig:"BRZ_JOB_ATTEMPTS"`
	JobLifetime    setting.Period `envconfig:"BRZ_JOB_LIFETIME"`
	JobResultBytes setting.Size   `envconfig:"BRZ_JOB_RESULT_BYTES"`
	MaxJobsPerKey  setting.Count  `envconfig:"BRZ_MAX_JOBS_PER_KEY"`

	// The gateway's worker.
	WorkerURL   setting.URL   `envconfig:"BRZ_WORKER_URL"`
	WorkerToken setting.Token `envconfig:"BRZ_WORKER_TOKEN" secret:"true"`
	WorkerCA    string        `envconfig:"BRZ_WORKER_CA"`
	WorkerCert  string        `envconfig:"BRZ_WORKER_CERT"`
	WorkerKey   string        `envconfig:"BRZ_WORKER_KEY"`
	MaxAnswer   setting.Size  `envconfig:"BRZ_MAX_ANSWER"`
}
