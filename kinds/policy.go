package kinds

import (
	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/policy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/policy"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/policy"
)

var policies = descriptor[*v1alpha1.UpgradePolicy]{
	workflow:   workflows.Definition,
	activities: activities.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.Policy,
	plugin:     plugin.Policy,
}
