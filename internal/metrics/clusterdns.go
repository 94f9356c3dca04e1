package metrics

import "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"

var domainCondition = gaugeOf("domain", "condition", "Always 1; the labels give a condition of the ClusterDNS.", "type", "status", "reason")

// ClusterDNS gives a ClusterDNS's gauges.
func ClusterDNS(names *v1alpha1.ClusterDNS, scrape Scrape) {
	scrape.under(names.Namespace, names.Name).conditions(domainCondition, names.Status.Conditions)
}
