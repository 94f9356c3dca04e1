package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var (
	bridgePhase      = perBridge("phase", "Always 1; the label gives the bridge's phase.", "phase")
	bridgeCondition  = perBridge("condition", "Always 1; the labels give a condition of the bridge.", "type", "status", "reason")
	dpusExpected     = perBridge("dpus_expected", "DPUs that DPF has assigned to the bridge's DPUCluster.")
	dpusJoined       = perBridge("dpus_joined", "DPUs that are Ready Nodes of the hosted cluster.")
	csrsHeld         = perBridge("csrs_held", "Kubelet certificate signing requests that are left pending.")
	kubeconfigExpiry = perBridge("kubeconfig_expiry_timestamp_seconds", "When the injected kubeconfig's certificate runs out.")

	bridges bridgeCollector
)

func init() {
	ctrlmetrics.Registry.MustRegister(&bridges)
}

// perBridge avoids the label "namespace", which Prometheus gives to the scraped pod.
func perBridge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("dpfhcp_bridge_"+name, help, append([]string{"bridge_namespace", "bridge"}, labels...), nil)
}

// WatchBridges makes every scrape report the status of the bridges that list returns. It should
// read a cache and not block. A later call replaces the list.
func WatchBridges(list func() []*v1alpha1.DPFHCPBridge) {
	bridges.list.Store(&list)
}

// bridgeCollector keeps no state of its own, so no series outlives its bridge or its phase.
type bridgeCollector struct {
	list atomic.Pointer[func() []*v1alpha1.DPFHCPBridge]
}

func (*bridgeCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{bridgePhase, bridgeCondition, dpusExpected, dpusJoined, csrsHeld, kubeconfigExpiry} {
		out <- desc
	}
}

func (c *bridgeCollector) Collect(out chan<- prometheus.Metric) {
	if list := c.list.Load(); list != nil {
		for _, bridge := range (*list)() {
			collectBridge(bridge, out)
		}
	}
}

func collectBridge(bridge *v1alpha1.DPFHCPBridge, out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{bridge.Namespace, bridge.Name}, labels...)...)
	}
	status := &bridge.Status

	phase := status.Phase
	if phase == "" {
		phase = v1alpha1.PhasePending
	}
	gauge(bridgePhase, 1, string(phase))
	for _, condition := range status.Conditions {
		gauge(bridgeCondition, 1, condition.Type, string(condition.Status), condition.Reason)
	}
	if status.DPUs != nil {
		gauge(dpusExpected, float64(status.DPUs.Expected))
		gauge(dpusJoined, float64(status.DPUs.Joined))
	}
	if status.CSRs != nil {
		gauge(csrsHeld, float64(status.CSRs.Held))
	}
	if status.KubeconfigExpires != nil {
		gauge(kubeconfigExpiry, float64(status.KubeconfigExpires.Unix()))
	}
}
