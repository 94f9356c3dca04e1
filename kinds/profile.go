package kinds

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/profile"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/profile"
)

var provisioning = &Feature{Flag: "provisioning", Usage: "also provision DPUs, from DPUProfiles and DPUHosts"}

var profiles = descriptor[*v1alpha1.DPUProfile]{
	workflow:   workflows.Definition,
	activities: activities.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.Profile,
	plugin:     plugin.Profile,
	feature:    provisioning,
	parent: func(profile *v1alpha1.DPUProfile) client.Object {
		return resource.Ref[v1alpha1.DPFHCPBridge](resource.Key{Namespace: profile.Namespace, Name: profile.Spec.BridgeRef.Name})
	},
}
