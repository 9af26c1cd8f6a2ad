package observe

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// Metrics are one server's. No label holds anything that a caller or a worker can choose freely.
type Metrics struct {
	registry                          *prometheus.Registry
	runs, runErrors, requests, tokens *prometheus.CounterVec
	fileBytes, verdicts               *prometheus.CounterVec
	stages, latency                   *prometheus.HistogramVec
	toolReplies                       *prometheus.CounterVec
	toolCalls                         prometheus.Counter
	unconfirmed, auditFailures        prometheus.Counter
}

func newMetrics(backend api.Backend) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120}
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	m := &Metrics{
		registry:      registry,
		runs:          counter("brz_runs_total", "Programs run, by kind and verdict.", "kind", "status"),
		runErrors:     counter("brz_run_errors_total", "Runs refused or not completed, by error code.", "code"),
		verdicts:      counter("brz_judge_verdicts_total", "Tests of judged programs, by verdict.", "verdict"),
		requests:      counter("brz_http_requests_total", "Requests answered, by route and HTTP status.", "route", "code"),
		tokens:        counter("brz_model_tokens_total", "Tokens that the model server reported.", "type"),
		fileBytes:     counter("brz_file_bytes_total", "Bytes streamed into sessions and out of them.", "kind"),
		stages:        histogram("brz_stage_duration_seconds", "Time spent in each stage of a task.", "stage"),
		latency:       histogram("brz_http_request_duration_seconds", "Time to answer, by route.", "route"),
		unconfirmed:   counter("brz_cleanup_failures_total", "Runs, batches and sessions whose removal was not confirmed.").WithLabelValues(),
		toolCalls:     counter("brz_tool_calls_total", "Tool calls that have left a sandbox.").WithLabelValues(),
		toolReplies:   counter("brz_tool_replies_total", "Replies to tool calls, by outcome.", "outcome"),
		auditFailures: counter("brz_audit_failures_total", "Audit lines that could not be written.").WithLabelValues(),
	}
	m.Tokens(generator.Usage{})
	if local, ok := backend.(interface{ Stats() sandbox.Stats }); ok {
		registerStats(factory, local.Stats)
	}
	return m
}

func registerStats(factory promauto.Factory, stats func() sandbox.Stats) {
	gauge := func(name, help string, value func() int) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("brz_running", "Programs running.", func() int { return stats().Running })
	gauge("brz_queue_waiting", "Programs waiting for a slot.", func() int { return stats().Waiting })
	gauge("brz_pool_ready", "Containers ready in the pool.", func() int { return stats().Ready })
	gauge("brz_containers", "Containers not yet confirmed gone.", func() int { return stats().Containers })
	gauge("brz_sessions", "Open sessions.", func() int { return stats().Sessions })
	factory.NewCounterFunc(
		prometheus.CounterOpts{Name: "brz_removal_failures_total", Help: "Removals not confirmed at the first try, awaited or not."},
		func() float64 { return float64(stats().CleanupFailures) })
}

// Handler serves the metrics to Prometheus.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Request counts an answered request.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.latency.WithLabelValues(route).Observe(took.Seconds())
}

// Stage records the time that one stage took.
func (m *Metrics) Stage(name string, took time.Duration) {
	m.stages.WithLabelValues(name).Observe(max(took, 0).Seconds())
}

// Tokens counts what a model used.
func (m *Metrics) Tokens(usage generator.Usage) {
	m.tokens.WithLabelValues("prompt").Add(float64(max(usage.PromptTokens, 0)))
	m.tokens.WithLabelValues("completion").Add(float64(max(usage.CompletionTokens, 0)))
}

func (m *Metrics) run(kind string, outcome sandbox.Outcome) {
	if outcome.Err != nil {
		m.runErrors.WithLabelValues(errorCode(outcome.Err)).Inc()
		return
	}
	m.runs.WithLabelValues(kind, string(outcome.Status)).Inc()
	m.Stage("queue", outcome.Queued)
	m.Stage("run", outcome.Duration)
	if outcome.Cleanup == sandbox.CleanupFailed {
		m.unconfirmed.Inc()
	}
}
