// Package metrics holds the project's Prometheus metrics. They share controller-runtime's
// registry, so one endpoint serves everything. No label takes a CSR or a message as value, and one only takes a few DPUs.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

var (
	registered = promauto.With(ctrlmetrics.Registry)

	stepDuration = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name: "dpfhcp_step_duration_seconds",
		Help: "Time from the start of a step to its end, waits and retries included.",
		// A write takes milliseconds; a control plane takes many minutes.
		Buckets: []float64{0.05, 0.25, 1, 5, 15, 60, 300, 600, 1200, 3600},
	}, []string{"operation", "step"})

	stepFailures = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dpfhcp_step_failures_total",
		Help: "Failed attempts at a step.",
	}, []string{"operation", "step"})

	csrsApproved = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dpfhcp_csrs_approved_total",
		Help: "Certificate signing requests approved.",
	}, []string{"kind"})

	csrLatency = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "dpfhcp_csr_approval_latency_seconds",
		Help:    "Time from the creation of a certificate signing request to its approval.",
		Buckets: []float64{0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300},
	}, []string{"kind"})
)

func init() {
	registered.NewGauge(prometheus.GaugeOpts{
		Name:        "dpfhcp_build_info",
		Help:        "Always 1; the label gives the running version.",
		ConstLabels: prometheus.Labels{"version": version.Version},
	}).Set(1)
}

// StepFinished records a step that succeeded after d.
func StepFinished(operation, step string, d time.Duration) {
	stepDuration.WithLabelValues(operation, step).Observe(seconds(d))
	// rate() cannot see the first failure of a series that did not start at zero.
	stepFailures.WithLabelValues(operation, step)
}

// StepFailed records a failed attempt at a step.
func StepFailed(operation, step string) {
	stepFailures.WithLabelValues(operation, step).Inc()
}

// CSRApproved records the approval of a request of the given kind that had waited so long.
func CSRApproved(kind string, waited time.Duration) {
	csrsApproved.WithLabelValues(kind).Inc()
	csrLatency.WithLabelValues(kind).Observe(seconds(waited))
}

// seconds is never negative: the start of a duration may come from another machine's clock.
func seconds(d time.Duration) float64 {
	return max(d, 0).Seconds()
}
