package claim

import (
	"context"
	"fmt"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// The kinds of thing that a bridge claims.
const (
	DPUCluster = "dpucluster"
	VIP        = "vip"
	Namespace  = "namespace"
)

const annotationCluster = "dpfhcp.io/hosted-cluster"

// ForBridge lists a bridge's claims in the order in which they are taken. VIPs are in canonical form, or empty.
func ForBridge(bridge *v1alpha1.DPFHCPBridge, vips ...string) []Claim {
	claims := []Claim{{DPUCluster, owner.DPUClusterKey(bridge).String()}}
	for i, vip := range vips {
		if vip != "" && (i == 0 || vip != vips[i-1]) {
			claims = append(claims, Claim{VIP, vip})
		}
	}
	return append(claims, Claim{Namespace, owner.ControlPlaneNamespace(bridge)})
}

// Bridge is a bridge as a contender. A predecessor's claim is free for it,
// and so is any claim whose bridge and cluster are both gone.
func (l Ledger) Bridge(bridge *v1alpha1.DPFHCPBridge) Holder {
	me := owner.Of(bridge)
	return Holder{
		Identity:    me.Bridge.String(),
		Labels:      me.Labels(owner.Claim),
		Annotations: map[string]string{annotationCluster: bridge.Spec.ClusterName},
		Holds:       func(lease *kube.Object) bool { return me.Owns(kube.Lease, lease) },
		Rival: func(ctx context.Context, lease *kube.Object) (string, error) {
			if me.Inherits(kube.Lease, lease) {
				return "", nil
			}
			return l.livingHolder(ctx, lease)
		},
	}
}

func (l Ledger) livingHolder(ctx context.Context, lease *kube.Object) (string, error) {
	holder, ok := owner.Read(kube.Lease, lease)
	if !ok || holder.Bridge.Name == "" || holder.Bridge.Namespace == "" {
		return "the unlabelled " + kube.Lease.Describe(kube.KeyOf(lease)), nil
	}
	bridge, err := l.Client.Find(ctx, kube.Bridge, holder.Bridge)
	if err != nil || bridge != nil && bridge.GetUID() == holder.UID {
		return kube.Bridge.Describe(holder.Bridge), err
	}
	key := kube.Key{Namespace: holder.Bridge.Namespace, Name: lease.GetAnnotations()[annotationCluster]}
	if key.Name == "" {
		return "", nil
	}
	cluster, err := l.Client.Find(ctx, kube.HostedCluster, key)
	if err != nil || !holder.Inherits(kube.HostedCluster, cluster) {
		return "", err
	}
	return fmt.Sprintf("%s, whose bridge %s is gone", kube.HostedCluster.Describe(key), holder.Bridge), nil
}
