package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var (
	policyStalled = prometheus.NewDesc("dpfhcp_policy_stalled", "1 while the upgrade policy gives no turns until a person acts.", []string{"policy"}, nil)
	policyBridges = prometheus.NewDesc("dpfhcp_policy_bridges", "Bridges of a wave, by how they stand.", []string{"policy", "wave", "state"}, nil)
)

// Policy gives an upgrade policy's gauges.
func Policy(policy *v1alpha1.UpgradePolicy, scrape Scrape) {
	add := scrape.under(policy.Name)
	add.count(policyStalled, meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionStalled))
	for _, wave := range policy.Status.Waves {
		for state, count := range map[string]int32{
			"Waiting": wave.Waiting, "Upgrading": wave.Upgrading, "Soaking": wave.Soaking, "Failed": wave.Failed, "UpToDate": wave.UpToDate,
		} {
			add(policyBridges, float64(count), wave.Name, state)
		}
	}
}
