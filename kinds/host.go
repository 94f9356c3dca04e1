package kinds

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/host"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/host"
)

var hosts = descriptor[*v1alpha1.DPUHost]{
	workflow:   workflows.Definition,
	activities: activities.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.Host,
	plugin:     plugin.Host,
	feature:    provisioning,
	parent: func(host *v1alpha1.DPUHost) client.Object {
		return resource.Ref[v1alpha1.DPUProfile](resource.Key{Namespace: host.Namespace, Name: host.Spec.ProfileRef.Name})
	},
}
