package kinds

import (
	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/bridge"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/bridge"
)

var bridges = descriptor[*v1alpha1.DPFHCPBridge]{
	workflow:   workflows.Definition,
	activities: activities.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.Bridge,
	plugin:     plugin.Bridge,
}
