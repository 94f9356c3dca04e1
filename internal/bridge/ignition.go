package bridge

import (
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// IgnitionOrigin says where the ignition of a bridge with this state comes from.
func (s *State) IgnitionOrigin(bridge *v1alpha1.DPFHCPBridge) boottemplate.Origin {
	return boottemplate.Origin{
		Cluster: HostedClusterKey(bridge), NodePool: resource.Key{Namespace: bridge.Namespace, Name: s.NodePool},
		ControlPlaneNamespace: ControlPlaneNamespace(bridge),
		Serves: func(release string) (version, image string) {
			served := s.ServedRelease(release)
			return served.Version, served.BlueFieldImage
		},
	}
}
