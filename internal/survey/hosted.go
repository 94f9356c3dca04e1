package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Admin is a HostedCluster's admin kubeconfig.
type Admin struct {
	Content []byte
	*kubeconfig.Config
}

// ReadAdmin parses HyperShift's kubeconfig Secret, which exists before it has data.
func ReadAdmin(cluster *hypershift.Cluster, secret *kube.Object) (Admin, *Problem) {
	const condition = v1alpha1.ConditionKubeconfigInjected
	content := kube.SecretData(secret)[kubeconfig.HyperShiftKey]
	if secret != nil && len(content) == 0 {
		return Admin{}, passing(condition, v1alpha1.ReasonPending, "%s is still empty. Waiting for HyperShift to write the admin kubeconfig.", kube.Secret.Describe(cluster.KubeconfigKey()))
	}
	if secret == nil {
		return Admin{}, passing(condition, v1alpha1.ReasonPending, "Waiting for HyperShift to write the admin kubeconfig of %s.", cluster)
	}
	config, err := kubeconfig.Parse(content)
	if err != nil {
		return Admin{}, problem(condition, v1alpha1.ReasonKubeconfigInvalid, "%s: %s", kube.Secret.Describe(cluster.KubeconfigKey()), err)
	}
	return Admin{Content: content, Config: config}, nil
}

// Connection leads to a bridge's hosted API.
type Connection struct {
	*hosted.Cluster
	Admin Admin
}

// Connect reads, live, the way to a bridge's own hosted API. A problem says that there is none just now.
func (s *Surveyor) Connect(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (Connection, *Problem, error) {
	key := owner.HostedClusterKey(bridge)
	object, err := s.Client.Find(ctx, kube.HostedCluster, key)
	if err != nil {
		return Connection{}, nil, err
	}
	if !owner.Of(bridge).Inherits(kube.HostedCluster, object) {
		return Connection{}, problem(clusterCondition, v1alpha1.ReasonHostedClusterLost, "%s is gone, or is not this bridge's.", kube.HostedCluster.Describe(key)), nil
	}
	cluster, err := hypershift.View(object)
	if err != nil {
		return Connection{}, nil, err
	}
	var secret *kube.Object
	if cluster.KubeconfigKey().Name != "" {
		if secret, err = s.Client.Get(ctx, kube.Secret, cluster.KubeconfigKey()); err != nil {
			return Connection{}, nil, err
		}
	}
	admin, found := ReadAdmin(cluster, secret)
	if found != nil {
		return Connection{}, found, nil
	}
	api, err := s.Hosted.For(bridge.UID, hosted.Access{Kubeconfig: admin.Content, ControlPlaneNamespace: owner.ControlPlaneNamespace(bridge)})
	return Connection{Cluster: api, Admin: admin}, nil, err
}

// ApprovalPass gathers what the CSR policy needs to know of a bridge.
func (s *Surveyor) ApprovalPass(ctx context.Context, bridge *v1alpha1.DPFHCPBridge, connection Connection) (approval.Pass, error) {
	dpus, err := s.NearbyDPUs(ctx, bridge)
	return approval.Pass{
		Cluster:    connection.Cluster,
		DPUCluster: owner.DPUClusterKey(bridge),
		DPUs:       dpus,
		LiveDPU: func(ctx context.Context, key kube.Key) (*dpf.DPU, error) {
			object, err := s.Client.Find(ctx, kube.DPU, key)
			if object == nil {
				return nil, err
			}
			dpu := dpf.ViewDPU(object)
			return &dpu, nil
		},
		APIHost:         connection.Admin.Host,
		ServiceNetworks: bridge.Spec.Networking.ServiceNetwork.List(),
		AllowedNetworks: bridge.Spec.CSRApproval.AllowedNetworks,
	}, err
}

func (l *look) hostedNodes() ([]string, error) {
	connection, found, err := l.Connect(l.ctx, l.bridge)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return nil, errors.New(found.Message)
	}
	nodes, err := connection.Nodes(l.ctx)
	names := make([]string, len(nodes))
	for i := range nodes {
		names[i] = nodes[i].Name
	}
	slices.Sort(names)
	return names, err
}

func canonicalVIP(text string) string {
	vip, err := address.ParseVIP(text)
	if err != nil {
		return ""
	}
	return vip.String()
}
