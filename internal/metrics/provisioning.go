package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// These are vectors, so that they have no series while provisioning is off.
var (
	powerCommands = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dpfhcp_power_commands_total",
		Help: "Power commands sent to the BMCs of hosts.",
	}, []string{"command"})

	powerCycles = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dpfhcp_power_cycles_total",
		Help: "Power cycles completed for DPF.",
	}, nil)

	reprovisions = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "dpfhcp_dpus_reprovisioned_total",
		Help: "DPUs handed back to DPF to be flashed again.",
	}, nil)

	profileCondition = perProfile("condition", "Always 1; the labels give a condition of the profile.", "type", "status", "reason")
	profileHosts     = perProfile("hosts", "Hosts of the profile, by phase and by the reason of their Ready condition.", "phase", "reason")
	hostsOutdated    = perProfile("hosts_outdated", "Hosts with a DPU on another revision than the published one.")
	hostsDisrupted   = perProfile("hosts_disrupted", "Hosts that are being disrupted.")
	hostsStalled     = perProfile("hosts_stalled", "Hosts that wait for a person.")

	fleet fleetCollector
)

func init() {
	ctrlmetrics.Registry.MustRegister(&fleet)
}

func perProfile(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("dpfhcp_profile_"+name, help, append([]string{"profile_namespace", "profile"}, labels...), nil)
}

// PowerCommandSent records a command to go On or Off.
func PowerCommandSent(command string) { powerCommands.WithLabelValues(command).Inc() }

// PowerCycled records a host that has been off and is on again.
func PowerCycled() { powerCycles.WithLabelValues().Inc() }

// DPUsReprovisioned records DPUs that are flashed again.
func DPUsReprovisioned(count int) { reprovisions.WithLabelValues().Add(float64(count)) }

// Fleet lists the profiles and hosts. It should read a cache and not block.
type Fleet func() ([]*v1alpha1.DPUProfile, []*v1alpha1.DPUHost)

// WatchFleet makes every scrape report the profiles, and count their hosts. A later call replaces the list.
func WatchFleet(list Fleet) { fleet.list.Store(&list) }

type fleetCollector struct {
	list atomic.Pointer[Fleet]
}

func (*fleetCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{profileCondition, profileHosts, hostsOutdated, hostsDisrupted, hostsStalled} {
		out <- desc
	}
}

func (c *fleetCollector) Collect(out chan<- prometheus.Metric) {
	list := c.list.Load()
	if list == nil {
		return
	}
	type series struct {
		desc   *prometheus.Desc
		labels [5]string
		count  int
	}
	values := map[series]float64{}
	add := func(desc *prometheus.Desc, holds bool, labels ...string) {
		key := series{desc: desc, count: len(labels)}
		copy(key.labels[:], labels)
		if values[key] += 0; holds {
			values[key]++
		}
	}
	profiles, hosts := (*list)()
	for _, profile := range profiles {
		for _, condition := range profile.Status.Conditions {
			add(profileCondition, true, profile.Namespace, profile.Name, condition.Type, string(condition.Status), condition.Reason)
		}
	}
	for _, host := range hosts {
		namespace, profile, conditions := host.Namespace, host.Spec.ProfileRef.Name, host.Status.Conditions
		reason := v1alpha1.ReasonPending
		if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
			reason = ready.Reason
		}
		add(profileHosts, true, namespace, profile, string(host.Status.Phase), reason)
		add(hostsOutdated, meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionUpToDate), namespace, profile)
		add(hostsDisrupted, host.Status.DisruptedSince != nil, namespace, profile)
		add(hostsStalled, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled), namespace, profile)
	}
	for key, value := range values {
		out <- prometheus.MustNewConstMetric(key.desc, prometheus.GaugeValue, value, key.labels[:key.count]...)
	}
}
