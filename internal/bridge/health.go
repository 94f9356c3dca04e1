package bridge

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// health says why a cluster is not yet, or no longer, what a state asks for, leaving its version aside.
func health(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	if blocker, firm := cluster.Blocker(); blocker != "" {
		problem := blocked(clusterCondition, v1alpha1.ReasonHostedClusterBlocked, "HyperShift cannot go on with %s: %s. Fix that; the bridge keeps watching.", cluster, blocker)
		problem.Transient = !firm
		return problem
	}
	return serving(cluster, state)
}

// serving is health without HyperShift's blockers: it asks only for an API at the right address.
func serving(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	if wrong := checkEndpoint(cluster, state); wrong != nil {
		return wrong
	}
	if !cluster.Available() {
		return Unavailable(cluster)
	}
	if cluster.Host() == "" {
		return transient(clusterCondition, v1alpha1.ReasonHostedClusterUnavailable, "Waiting for %s to publish its endpoint.", cluster)
	}
	return nil
}

func checkEndpoint(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	return checkAddress(cluster, cluster.Host(), state)
}

// CheckService is the check of the endpoint for a cluster that is published under a host name. The Service may be nil.
func CheckService(cluster *hypershift.HostedCluster, service *corev1.Service, state *State) *resource.Problem {
	if state.VIP == "" || cluster.APIHostname() == "" {
		return nil
	}
	assigned := assignedVIP(service, state.VIP)
	if assigned == "" {
		return transient(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonProgressing,
			"Waiting for MetalLB to give %s, which %s stands for, to the kube-apiserver Service of %s.", state.VIP, cluster.APIHostname(), cluster)
	}
	return checkAddress(cluster, assigned, state)
}

// assignedVIP gives a Service's address, or of two the one that is expected. The Service may be nil.
func assignedVIP(service *corev1.Service, expected string) (assigned string) {
	if service == nil {
		return ""
	}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if vip := canonicalVIP(ingress.IP); assigned == "" || vip == expected {
			assigned = vip
		}
	}
	return assigned
}

func (s *Snapshot) apiService() *corev1.Service {
	return resource.Lookup[corev1.Service](&s.objects, APIServiceKey(s.bridge))
}

// publishedVIP is the address that the cluster's API has now, or "".
func (s *Snapshot) publishedVIP() string {
	if s.cluster.APIHostname() == "" {
		return canonicalVIP(s.cluster.Host())
	}
	wanted, _ := s.desiredVIP()
	return assignedVIP(s.apiService(), wanted)
}

func checkAddress(cluster *hypershift.HostedCluster, host string, state *State) *resource.Problem {
	const condition = v1alpha1.ConditionMetalLBConfigured
	switch {
	case host == "" || cluster.IsVIP(host, state.VIP):
		return nil
	case state.LastGoodVIP != "":
		return transient(condition, v1alpha1.ReasonProgressing,
			"Waiting for the endpoint of %s to move from %s to %s. MetalLB before 0.14 does so only when its controller is restarted.", cluster, host, state.VIP)
	default:
		return blocked(condition, v1alpha1.ReasonEndpointMismatch,
			"%s is published at %s, not at the VIP %s: MetalLB took the address from another pool. Its kube-apiserver Service is annotated with ours; if it does not move back, check that MetalLB has loaded that pool.",
			cluster, host, state.VIP)
	}
}

// Unavailable tells of a cluster whose API does not serve.
func Unavailable(cluster *hypershift.HostedCluster) *resource.Problem {
	return transient(clusterCondition, v1alpha1.ReasonHostedClusterUnavailable, "Waiting for %s to become available: %s%s", cluster, cluster.WhyUnavailable(), advice(cluster))
}

// atVersion says that the control plane has yet to reach the state's version.
func atVersion(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	if !cluster.Behind(state.Release.Version) {
		return nil
	}
	return transient(clusterCondition, v1alpha1.ReasonProgressing, "Waiting for the control plane of %s to run %s; it reports %s.",
		cluster, state.Release.Version, cmp.Or(cluster.Running(), cluster.Accepted()))
}

// Upgraded says what the control plane still lacks of the state's release, or gives nil.
func Upgraded(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	if changed := state.CheckRelease(cluster); changed != nil {
		return changed
	}
	if unhealthy := health(cluster, state); unhealthy != nil && cluster.Observed() {
		return unhealthy
	}
	if cluster.RolledOut(state.Release.Version) {
		return nil
	}
	return transient("", v1alpha1.ReasonProgressing, "Waiting for the control plane of %s to finish rolling out %s; HyperShift aims at %s%s",
		cluster, state.Release.Version, cmp.Or(cluster.Accepted(), "no version yet"), advice(cluster))
}

// advice adds to a wait what a person can do about it.
func advice(cluster *hypershift.HostedCluster) string {
	if cluster.Paused() {
		return ". It " + pausedClause
	}
	return catalogAdvice(cluster)
}

func catalogAdvice(cluster *hypershift.HostedCluster) string {
	if cluster.WaitsForCatalogs() && !cluster.CatalogsDisabled() {
		return ". If this site cannot pull the default OLM catalogs, set spec.disableDefaultCatalogSources to true"
	}
	return ""
}

// Started says what a cluster still lacks of serving as the state asks, or gives nil.
func Started(cluster *hypershift.HostedCluster, state *State) *resource.Problem {
	why := health(cluster, state)
	if state.Upgrading {
		// HyperShift's blockers and the version are the upgrade's business.
		why = serving(cluster, state)
	} else if !state.WasAvailable && state.CheckRelease(cluster) == nil {
		why = cmp.Or(why, atVersion(cluster, state))
	}
	if why == nil && !cluster.Observed() {
		why = transient("", v1alpha1.ReasonProgressing, "Waiting for HyperShift to take up the new spec of %s.", cluster)
	}
	return cmp.Or(state.checkPayload(cluster), why)
}
