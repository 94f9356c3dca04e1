package metrics

import (
	"cmp"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var (
	bridgePhase      = gaugeOf("bridge", "phase", "Always 1; the label gives the bridge's phase.", "phase")
	bridgeCondition  = gaugeOf("bridge", "condition", "Always 1; the labels give a condition of the bridge.", "type", "status", "reason")
	dpusExpected     = gaugeOf("bridge", "dpus_expected", "DPUs that DPF has assigned to the bridge's DPUCluster.")
	dpusJoined       = gaugeOf("bridge", "dpus_joined", "DPUs that are Ready Nodes of the hosted cluster.")
	dpuNotJoined     = gaugeOf("bridge", "dpu_not_joined", "Always 1; the label names one of the first 20 DPUs that are not Ready Nodes.", "dpu")
	csrsHeld         = gaugeOf("bridge", "csrs_held", "Kubelet certificate signing requests that are left pending.")
	kubeconfigExpiry = gaugeOf("bridge", "kubeconfig_expiry_timestamp_seconds", "When the injected kubeconfig's certificate runs out.")
)

// Bridge gives a bridge's gauges.
func Bridge(bridge *v1alpha1.DPFHCPBridge, scrape Scrape) {
	add, status := scrape.under(bridge.Namespace, bridge.Name), &bridge.Status
	add(bridgePhase, 1, string(cmp.Or(status.Phase, v1alpha1.PhasePending)))
	add.conditions(bridgeCondition, status.Conditions)
	if status.DPUs != nil {
		add(dpusExpected, float64(status.DPUs.Expected))
		add(dpusJoined, float64(status.DPUs.Joined))
		for _, name := range status.DPUs.NotJoined {
			add(dpuNotJoined, 1, name)
		}
	}
	if status.CSRs != nil {
		add(csrsHeld, float64(status.CSRs.Held))
	}
	if status.KubeconfigExpires != nil {
		add(kubeconfigExpiry, float64(status.KubeconfigExpires.Unix()))
	}
}
