package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
)

var (
	prefixesReceived = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dynamic_prefix_received_total",
		Help: "Prefixes that were taken up. A renewal is none.",
	}, []string{"name", "source"})

	prefixChanges = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dynamic_prefix_changes_total",
		Help: "Changes from one prefix to another.",
	}, []string{"name"})

	prefixExpiry    = prometheus.NewDesc("dynamic_prefix_lease_expiry_seconds", "Time until the current prefix expires, or 0 if there is none.", []string{"name"}, nil)
	prefixLifetime  = prometheus.NewDesc("dpfhcp_prefix_lifetime_seconds", "The valid lifetime that the current prefix was last given.", []string{"name"}, nil)
	prefixCondition = prometheus.NewDesc("dpfhcp_prefix_condition", "Always 1; the labels give a condition of the DynamicPrefix.", []string{"name", "type", "status", "reason"}, nil)
)

// PrefixReceived records that a DynamicPrefix has taken up a prefix, which may differ from its last.
func PrefixReceived(name, source string, changed bool) {
	prefixesReceived.WithLabelValues(name, source).Inc()
	if changes := prefixChanges.WithLabelValues(name); changed {
		changes.Inc()
	}
}

// ForgetPrefix drops the counters of a DynamicPrefix that is being deleted.
func ForgetPrefix(name string) {
	prefixesReceived.DeletePartialMatch(prometheus.Labels{"name": name})
	prefixChanges.DeleteLabelValues(name)
}

// Prefix gives a DynamicPrefix's gauges.
func Prefix(prefix *prefixv1.DynamicPrefix, scrape Scrape) {
	add, status := scrape.under(prefix.Name), prefix.Status
	add.conditions(prefixCondition, status.Conditions)
	if add(prefixExpiry, 0); status.Agent == nil {
		return
	}
	for _, learned := range status.Agent.Prefixes {
		if learned.Prefix == status.CurrentPrefix && learned.Source == status.PrefixSource {
			add(prefixExpiry, seconds(time.Until(learned.ValidUntil.Time)))
			add(prefixLifetime, seconds(learned.ValidUntil.Sub(learned.RenewedAt.Time)))
		}
	}
}
