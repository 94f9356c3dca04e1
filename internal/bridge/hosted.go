package bridge

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Admin is a HostedCluster's admin kubeconfig.
type Admin struct {
	Content []byte
	*kubeconfig.Config
}

// ReadAdmin parses HyperShift's kubeconfig Secret, which exists before it has data.
func ReadAdmin(cluster *hypershift.HostedCluster, secret *corev1.Secret) (Admin, *resource.Problem) {
	const condition = v1alpha1.ConditionKubeconfigInjected
	content := DataOf(secret, kubeconfig.HyperShiftKey)
	if secret != nil && len(content) == 0 {
		return Admin{}, transient(condition, v1alpha1.ReasonPending, "%s is still empty. Waiting for HyperShift to write the admin kubeconfig.", resource.Name[corev1.Secret](cluster.KubeconfigKey()))
	}
	if secret == nil {
		return Admin{}, transient(condition, v1alpha1.ReasonPending, "Waiting for HyperShift to write the admin kubeconfig of %s.", cluster)
	}
	config, err := kubeconfig.Parse(content)
	if err != nil {
		return Admin{}, blocked(condition, v1alpha1.ReasonKubeconfigInvalid, "%s: %s", resource.Name[corev1.Secret](cluster.KubeconfigKey()), err)
	}
	return Admin{Content: content, Config: config}, nil
}

// Connection leads to a bridge's hosted API.
type Connection struct {
	*hosted.Cluster
	Admin Admin
}

// Connect finds the way to a bridge's own hosted API. If there is none just now, the error is a resource.Problem.
func (l Loader) Connect(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (Connection, error) {
	cluster, err := resource.Get[hypershift.HostedCluster](ctx, l.Reader, HostedClusterKey(bridge))
	if err != nil {
		return Connection{}, err
	}
	if !OwnerOf(bridge, nil).Inherits(cluster) {
		return Connection{}, blocked(clusterCondition, v1alpha1.ReasonHostedClusterLost,
			"%s is gone, or is not this bridge's.", resource.Name[hypershift.HostedCluster](HostedClusterKey(bridge)))
	}
	secret, err := resource.Get[corev1.Secret](ctx, l.Reader, cluster.KubeconfigKey())
	if err != nil {
		return Connection{}, err
	}
	admin, problem := ReadAdmin(cluster, secret)
	if problem != nil {
		return Connection{}, problem
	}
	api, err := l.Hosted.For(bridge.UID, hosted.Access{Kubeconfig: admin.Content, ControlPlaneNamespace: ControlPlaneNamespace(bridge)})
	return Connection{Cluster: api, Admin: admin}, err
}

// ApprovalPass gathers what the CSR policy needs to know of a bridge. live confirms each DPU before its CSR is approved.
func (l Loader) ApprovalPass(ctx context.Context, live client.Reader, bridge *v1alpha1.DPFHCPBridge, connection Connection) (approval.Pass, error) {
	dpus, err := l.NearbyDPUs(ctx, bridge)
	var vip string
	if state, _ := ReadState(bridge); state != nil {
		vip = state.VIP
	}
	return approval.Pass{
		Cluster:    connection.Cluster,
		DPUCluster: DPUClusterKey(bridge),
		DPUs:       dpus,
		LiveDPU: func(ctx context.Context, key resource.Key) (*dpf.DPUView, error) {
			dpu, err := resource.Get[dpf.DPU](ctx, live, key)
			if dpu == nil {
				return nil, err
			}
			return new(dpu.View()), nil
		},
		APIHost:         connection.Admin.Host,
		VIP:             cmp.Or(vip, bridge.Spec.MetalLBVirtualIP),
		ServiceNetworks: bridge.Spec.Networking.ServiceNetwork.List(),
		AllowedNetworks: bridge.Spec.CSRApproval.AllowedNetworks,
	}, err
}

// NearbyDPUs lists the DPUs in the DPUCluster's namespace and in DPF's, whichever cluster they name.
func (l Loader) NearbyDPUs(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (views []dpf.DPUView, err error) {
	for _, namespace := range slices.Compact([]string{bridge.Spec.DPUClusterRef.Namespace, l.Namespaces.DPF}) {
		dpus, err := resource.List[dpf.DPU](ctx, l.Lists, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		for _, dpu := range dpus {
			views = append(views, dpu.View())
		}
	}
	return views, nil
}

// AssignedDPUs names the DPUs that name a bridge's DPUCluster.
func (l Loader) AssignedDPUs(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (names []string, err error) {
	dpus, err := l.NearbyDPUs(ctx, bridge)
	for _, dpu := range dpus {
		if dpu.Cluster == DPUClusterKey(bridge) {
			names = append(names, dpu.Namespace+"/"+dpu.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (l Loader) nodeNames(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (names []string, err error) {
	connection, err := l.Connect(ctx, bridge)
	if err != nil {
		return nil, err
	}
	nodes, err := connection.Nodes(ctx)
	for i := range nodes {
		names = append(names, nodes[i].Name)
	}
	slices.Sort(names)
	return names, err
}
