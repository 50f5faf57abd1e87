package validator

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/challenge"
)

type metrics struct {
	registry                             *prometheus.Registry
	block, confirmed, burned             prometheus.Gauge
	failing, paidRound                   *prometheus.GaugeVec
	attempts, episodes, tokens, requests *prometheus.CounterVec
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Namespace: "skillforest", Name: name, Help: help}, labels)
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "skillforest", Name: name, Help: help}, labels)
	}
	m.block = gauge("final_block", "The last final block read.").WithLabelValues()
	m.confirmed = gauge("weights_confirmed_block", "The block that carried the last weights read back.").WithLabelValues()
	m.burned = gauge("weights_burned_ratio", "The share of those weights that burns.").WithLabelValues()
	// Prometheus keeps the label job for itself.
	m.failing = gauge("job_failing", "1 while a job fails.", "name")
	m.paidRound = gauge("paid_round", "The last round paid.", "challenge")
	m.attempts = counter("weights_total", "Weights that reached each state.", "state")
	m.episodes = counter("episodes_total", "Episodes of finished rounds.", "challenge")
	m.tokens = counter("tokens_total", "Model tokens of finished rounds.", "challenge")
	m.requests = counter("http_requests_total", "Requests on the public port.", "code")
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) count(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, next)
}

func (m *metrics) report(job string, failing bool) {
	value := 0.0
	if failing {
		value = 1
	}
	m.failing.WithLabelValues(job).Set(value)
}

func (m *metrics) attempt(a weights.Attempt) {
	if m.attempts.WithLabelValues(string(a.State)).Inc(); a.State == weights.Confirmed {
		m.confirmed.Set(float64(a.Block))
		m.burned.Set(a.Burned)
	}
}

// meter counts what a challenge's rounds cost.
func (m *metrics) meter(slug string) func(challenge.Measured) {
	return func(measured challenge.Measured) {
		m.episodes.WithLabelValues(slug).Add(float64(measured.Episodes))
		m.tokens.WithLabelValues(slug).Add(float64(measured.Tokens))
	}
}
