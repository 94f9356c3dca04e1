package survey

import (
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Lists gives the two lists that are too long to read live for every bridge. They may lag a little.
type Lists interface {
	Pools(ctx context.Context, namespace string) ([]metallb.Pool, error)
	DPUs(ctx context.Context, namespace string) ([]dpf.DPU, error)
}

// LiveLists reads the lists from the API server.
type LiveLists struct{ Client *kube.Client }

// Pools lists the IPAddressPools.
func (l LiveLists) Pools(ctx context.Context, namespace string) ([]metallb.Pool, error) {
	return views(ctx, l.Client, kube.Pool, namespace, metallb.ViewPool)
}

// DPUs lists the DPUs.
func (l LiveLists) DPUs(ctx context.Context, namespace string) ([]dpf.DPU, error) {
	return views(ctx, l.Client, kube.DPU, namespace, dpf.ViewDPU)
}

func views[V any](ctx context.Context, client *kube.Client, kind kube.Kind, namespace string, view func(*kube.Object) V) ([]V, error) {
	objects, err := client.List(ctx, kind, namespace, "")
	result := make([]V, len(objects))
	for i, object := range objects {
		result[i] = view(object)
	}
	return result, err
}

// NearbyDPUs lists the DPUs in the DPUCluster's namespace and in DPF's, whichever cluster they name.
func (s *Surveyor) NearbyDPUs(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) ([]dpf.DPU, error) {
	var all []dpf.DPU
	for _, namespace := range slices.Compact([]string{bridge.Spec.DPUClusterRef.Namespace, s.Namespaces.DPF}) {
		dpus, err := s.Lists.DPUs(ctx, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, dpus...)
	}
	return all, nil
}

// AssignedDPUs names the DPUs that name a bridge's DPUCluster.
func (s *Surveyor) AssignedDPUs(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) ([]string, error) {
	dpus, err := s.NearbyDPUs(ctx, bridge)
	var names []string
	for _, dpu := range dpus {
		if dpu.Cluster == owner.DPUClusterKey(bridge) {
			names = append(names, dpu.Namespace+"/"+dpu.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
