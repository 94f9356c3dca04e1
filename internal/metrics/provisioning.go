package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

	profileCondition = gaugeOf("profile", "condition", "Always 1; the labels give a condition of the profile.", "type", "status", "reason")
	profileHosts     = gaugeOf("profile", "hosts", "Hosts of the profile, by phase and by the reason of their Ready condition.", "phase", "reason")
	hostsOutdated    = gaugeOf("profile", "hosts_outdated", "Hosts with a DPU on another revision than the published one.")
	hostsDisrupted   = gaugeOf("profile", "hosts_disrupted", "Hosts that are being disrupted.")
	hostsStalled     = gaugeOf("profile", "hosts_stalled", "Hosts that wait for a person.")
	rolloutStopped   = gaugeOf("profile", "rollout_stopped", "1 while the profile's rollout is stopped by a host that failed.")

	// These name a host, so they have a series only while it is in that state.
	hostOff     = gaugeOf("host", "off", "1 while a power cycle has the host off, or may have.")
	hostStalled = gaugeOf("host", "stalled", "1 while the host waits for a person.", "reason")
)

// PowerCommandSent records a power command.
func PowerCommandSent(command string) { powerCommands.WithLabelValues(command).Inc() }

// PowerCycled records a host that has been off and is on again.
func PowerCycled() { powerCycles.WithLabelValues().Inc() }

// DPUsReprovisioned records DPUs that are flashed again.
func DPUsReprovisioned(count int) { reprovisions.WithLabelValues().Add(float64(count)) }

// Profile gives a profile's gauges.
func Profile(profile *v1alpha1.DPUProfile, scrape Scrape) {
	add, rollout := scrape.under(profile.Namespace, profile.Name), profile.Status.Rollout
	add.conditions(profileCondition, profile.Status.Conditions)
	add.count(rolloutStopped, rollout != nil && rollout.State == v1alpha1.RolloutStopped)
}

// Host counts a host in its profile's gauges, and gives its own.
func Host(host *v1alpha1.DPUHost, scrape Scrape) {
	add, conditions := scrape.under(host.Namespace, host.Spec.ProfileRef.Name), host.Status.Conditions
	reason := v1alpha1.ReasonPending
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		reason = ready.Reason
	}
	add(profileHosts, 1, string(host.Status.Phase), reason)
	add.count(hostsOutdated, meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionUpToDate))
	add.count(hostsDisrupted, host.Status.DisruptedSince != nil)
	add.count(hostsStalled, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled))

	own := scrape.under(host.Namespace, host.Name)
	if stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		own(hostStalled, 1, stalled.Reason)
	}
	if mayBeOff(&host.Status) {
		own(hostOff, 1)
	}
}

func mayBeOff(status *v1alpha1.DPUHostStatus) bool {
	if status.Reboot == nil {
		return false
	}
	// The command may have worked though nobody has read the result, as when Temporal is down.
	stage := status.Reboot.Stage
	return stage == v1alpha1.RebootOff || stage == v1alpha1.RebootPoweringOn || stage == v1alpha1.RebootPoweringOff
}
