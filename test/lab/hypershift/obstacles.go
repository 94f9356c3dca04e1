package hypershift

import (
	"fmt"
	"net/netip"
	"strconv"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// obstacles are the messages of all that keeps a HostedCluster's spec from its control plane.
type obstacles struct{ configuration, release, pause, upgrade string }

// first is the message of Progressing=False with reason Blocked, or "" if nothing is in the way.
func (o obstacles) first() string {
	const format = "%s condition is false: %s"
	switch {
	case o.configuration != "":
		return fmt.Sprintf(format, hyperv1.ValidHostedClusterConfiguration, o.configuration)
	case o.pause != "":
		return fmt.Sprintf(format, hyperv1.ReconciliationActive, o.pause)
	case o.release != "":
		return fmt.Sprintf(format, hyperv1.ValidReleaseImage, o.release)
	default:
		return o.upgrade
	}
}

// pause reads spec.pausedUntil, and comes back when a time in it has passed. The field then stays, and means nothing.
func (r *run) pause(hc *unstructured.Unstructured) string {
	value := standin.Text(hc, "spec", "pausedUntil")
	if paused, _ := strconv.ParseBool(value); paused {
		return "Reconciliation paused until field removed"
	}
	if until, err := time.Parse(time.RFC3339, value); err == nil && time.Now().Before(until) {
		r.EnqueueAfter(standin.KeyOf(hc), time.Until(until))
		return "Reconciliation paused until: " + value
	}
	return ""
}

func (c *cluster) finished() bool { return len(c.rollouts) > 0 && !c.rollouts[0].finished.IsZero() }

// notUpgradeable is why the hosted cluster's version operator wants no minor upgrade, if it has a reason.
func (c *cluster) notUpgradeable(b Behavior) (reason, message string) {
	const inProgress = "An update is already in progress and the details are in the Progressing condition"
	switch {
	case b.AdminGate != "" && !c.finished():
		return "MultipleReasons", "Cluster should not be upgraded between minor versions for multiple reasons: AdminAckRequired,UpdateInProgress\n* " +
			b.AdminGate + "\n* " + inProgress
	case b.AdminGate != "":
		return "AdminAckRequired", b.AdminGate
	case !c.finished():
		return "UpdateInProgress", inProgress
	default:
		return "", ""
	}
}

// refuseUpgrade does not give the reason, which is only in ClusterVersionUpgradeable.
// An annotation left from an earlier forced upgrade blocks even a patch release.
func (c *cluster) refuseUpgrade(hc *unstructured.Unstructured, target release, b Behavior) string {
	if reason, _ := c.notUpgradeable(b); reason == "" || len(c.rollouts) == 0 || c.rollouts[0].digest == target.digest {
		return ""
	}
	const prefix = "ClusterVersionUpgradeable condition is false: "
	switch forced, isForced := hc.GetAnnotations()[hyperv1.ForceUpgradeToAnnotation]; {
	case isForced && forced != standin.Text(hc, "spec", "release", "image"):
		return prefix + "force upgrade annotation is present but does not match desired release image"
	case !isForced && olderMinor(c.rollouts[0].version, target.version):
		return prefix + "cluster version is not upgradeable"
	default:
		return ""
	}
}

// checkNetworks gives the first fault that HyperShift's controller finds in networks that its CRD let through.
func checkNetworks(hc *unstructured.Unstructured) string {
	nodePort, _ := netip.ParseAddr(publishedAs(hc, "nodePort", "address"))
	var seen []netip.Prefix
	for _, field := range []string{"clusterNetwork", "serviceNetwork", "machineNetwork"} {
		entries, _, _ := unstructured.NestedSlice(hc.Object, "spec", "networking", field)
		for i, entry := range entries {
			network, err := netip.ParsePrefix(fmt.Sprint(entry.(standin.Fields)["cidr"]))
			if err != nil {
				return fmt.Sprintf("spec.networking.%s: %v", field, err)
			}
			for _, other := range seen {
				if network.Overlaps(other) {
					return fmt.Sprintf("spec.networking.%s: %s and %s overlap", field, network, other)
				}
			}
			seen = append(seen, network)
			advertised := netip.MustParseAddr("172.20.0.1")
			if seen[0].Addr().Is6() {
				advertised = netip.MustParseAddr("fd00::1")
			}
			switch {
			case i == 0 && network.Addr().Is6() != advertised.Is6():
				return "spec.networking: Forbidden: declare multiple network stacks as primary network in the cluster definition is not allowed"
			case i == 0 && network.Contains(advertised):
				return fmt.Sprintf("spec.networking.%s: %s overlaps with the defined AdvertiseAddress %s", field, network, advertised)
			case field == "serviceNetwork" && network.Contains(nodePort):
				return fmt.Sprintf("Nodeport IP is within the service network range: %s is within %s", nodePort, network)
			}
		}
	}
	return ""
}
