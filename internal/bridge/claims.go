package bridge

import (
	"context"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The kinds of thing that a bridge claims.
const (
	claimDPUCluster = "dpucluster"
	claimVIP        = "vip"
	claimNamespace  = "namespace"
)

// annotationCluster names the HostedCluster that a claim or a boot template is for. It stays on a template that is orphaned.
const annotationCluster = "dpfhcp.io/hosted-cluster"

// DPUClusterClaim is a bridge's claim on its DPUCluster.
func DPUClusterClaim(bridge *v1alpha1.DPFHCPBridge) resource.Claim {
	return resource.Claim{Kind: claimDPUCluster, Key: DPUClusterKey(bridge).String()}
}

// ClaimsOf lists a bridge's claims in the order in which they are taken. VIPs are in canonical form, or empty.
func ClaimsOf(bridge *v1alpha1.DPFHCPBridge, vips ...string) []resource.Claim {
	claims := []resource.Claim{DPUClusterClaim(bridge)}
	for i, vip := range vips {
		if vip != "" && !slices.Contains(vips[:i], vip) {
			claims = append(claims, resource.Claim{Kind: claimVIP, Key: vip})
		}
	}
	return append(claims, resource.Claim{Kind: claimNamespace, Key: ControlPlaneNamespace(bridge)})
}

// Claims is the bridge as a contender. A predecessor's claim is free for it, and so is any claim whose bridge and cluster are both gone.
func (o Owner) Claims(namespace string) resource.Claims {
	return resource.Claims{
		Namespace: namespace, Owner: o.Owner, Holds: o.Made,
		Labels: o.LabelsFor(Claim), Annotations: map[string]string{annotationCluster: o.bridge.Spec.ClusterName},
		Holder: func(ctx context.Context, reader client.Reader, lease *coordinationv1.Lease) (string, error) {
			if o.Inherits(lease) {
				return "", nil
			}
			return livingHolder(ctx, reader, lease)
		},
	}
}

func livingHolder(ctx context.Context, reader client.Reader, lease *coordinationv1.Lease) (string, error) {
	key, made := MakerOf(lease)
	if !made {
		return "the unlabelled " + resource.Describe(lease), nil
	}
	bridge, err := resource.Get[v1alpha1.DPFHCPBridge](ctx, reader, key)
	if apierrors.IsForbidden(err) {
		// A tenant who plans may not see another's bridge.
		return resource.Name[v1alpha1.DPFHCPBridge](key), nil
	}
	if err != nil || bridge != nil && string(bridge.UID) == lease.Labels[v1alpha1.LabelBridgeUID] {
		return resource.Name[v1alpha1.DPFHCPBridge](key), err
	}

	cluster, err := resource.Get[hypershift.HostedCluster](ctx, reader, resource.Key{Namespace: key.Namespace, Name: lease.Annotations[annotationCluster]})
	if maker, made := MakerOf(cluster); !made || maker != key || cluster.Labels[v1alpha1.LabelLineage] != lease.Labels[v1alpha1.LabelLineage] {
		return "", err
	}
	return fmt.Sprintf("%s, whose bridge %s is gone", resource.Describe(cluster), key), nil
}

// checkClaims picks the claims that a state needs, and reports those that another holds.
func (p *planner) checkClaims(state *State, report func(*resource.Problem)) {
	p.out.Claims = nil
	for _, wanted := range ClaimsOf(p.bridge, state.VIP, state.LastGoodVIP) {
		claim := p.claim(wanted)
		switch p.out.Claims = append(p.out.Claims, claim); {
		case claim.Holder == "", claim.Key == state.LastGoodVIP && claim.Key != state.VIP:
		case claim.Kind == claimDPUCluster:
			report(blocked(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse,
				"DPUCluster %s belongs to %s. Use another DPUCluster. If this is that bridge under a new name, keep the old name: a plain deletion destroys its cluster.", claim.Key, claim.Holder))
		case claim.Kind == claimVIP:
			report(vipClaimed(claim))
		default:
			report(blocked(clusterCondition, v1alpha1.ReasonNamespaceTaken,
				"The control-plane Namespace %s is claimed by %s. Use another clusterName.", claim.Key, claim.Holder))
		}
	}
}

func vipClaimed(claim resource.ClaimState) *resource.Problem {
	if claim.Holder == "" {
		return nil
	}
	return blocked(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict, "The VIP %s is claimed by %s. Choose another address.", claim.Key, claim.Holder)
}
