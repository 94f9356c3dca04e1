package bridge

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// APIHostname is the name under which a bridge publishes its API, or "" if that is an address.
func APIHostname(bridge *v1alpha1.DPFHCPBridge) string {
	if bridge.Spec.DNS != nil {
		return "api." + domain(bridge)
	}
	return bridge.Spec.APIHostname
}

func domain(bridge *v1alpha1.DPFHCPBridge) string {
	return bridge.Spec.ClusterName + "." + bridge.Spec.BaseDomain
}

// DNSKey names a bridge's ClusterDNS. Its name is empty for a bridge that has none.
func DNSKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	if bridge.Spec.DNS == nil {
		return resource.Key{}
	}
	return resource.Key{Namespace: bridge.Namespace, Name: Name(bridge)}
}

// DNS is the bridge's ClusterDNS, if it has one.
func (b Builder) DNS() []resource.Desired {
	if b.State.DNS == nil || b.State.VIP == "" {
		return nil
	}
	return []resource.Desired{resource.Want(&v1alpha1.ClusterDNS{ObjectMeta: b.meta(DNSKey(b.Bridge), DNS)}, func(names *v1alpha1.ClusterDNS) {
		names.Spec = v1alpha1.ClusterDNSSpec{
			DNSSettings: *b.State.DNS.DeepCopy(), ClusterName: b.Bridge.Spec.ClusterName,
			Domain: v1alpha1.DNSName(domain(b.Bridge)), APIAddresses: []v1alpha1.IPAddress{v1alpha1.IPAddress(b.State.VIP)},
		}
	})}
}

// dnsChanges are held by no illness of the cluster, of which a wrong record may be the cause.
func (p *planner) dnsChanges(state *State) []change {
	if equality.Semantic.DeepEqual(p.desired.DNS, state.DNS) {
		return nil
	}
	return []change{{what: "set dns", apply: func(r *State) { r.DNS = p.desired.DNS }, repair: true}}
}

// CheckAPIRecord says why the API's name does not lead to an address yet, or gives nil.
func CheckAPIRecord(names *v1alpha1.ClusterDNS, vip string) *resource.Problem {
	if slices.Equal(names.Status.APIAddresses, []string{vip}) {
		return nil
	}
	return DNSProblem(names, "to make api."+string(names.Spec.Domain)+" answer with "+vip)
}

// DNSProblem passes on what a ClusterDNS says of itself, to one who waits for it to do something.
func DNSProblem(names *v1alpha1.ClusterDNS, what string) *resource.Problem {
	problem := resource.Transient(v1alpha1.ReasonDNSNotReady, "Waiting for %s %s.", resource.Describe(names), what)
	switch ready := meta.FindStatusCondition(names.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		problem.Message += " If it gets no status, upgrade the chart with dns.enabled=true."
	case ready.ObservedGeneration == names.Generation && ready.Reason != v1alpha1.ReasonAsExpected:
		problem.Message += " " + ready.Message
		problem.Transient = !meta.IsStatusConditionTrue(names.Status.Conditions, v1alpha1.ConditionStalled)
	}
	return problem
}

// dnsWarning is no more than that, because the cluster works without its zones.
func (p *planner) dnsWarning() (warnings []v1alpha1.Warning) {
	if names := resource.Lookup[v1alpha1.ClusterDNS](&p.objects, DNSKey(p.bridge)); names != nil && p.ownsCluster() {
		if problem := DNSProblem(names, "to become Ready"); !problem.Transient {
			warnings = append(warnings, v1alpha1.Warning{Reason: problem.Reason, Message: resource.Trim(problem.Message)})
		}
	}
	return warnings
}
