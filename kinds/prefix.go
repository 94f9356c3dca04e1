package kinds

import (
	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/prefix"
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/prefix"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/prefix"
)

var prefixes = descriptor[*prefixv1.DynamicPrefix]{
	workflow:   workflows.Definition,
	activities: activities.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.Prefix,
	plugin:     plugin.Prefix,
	feature:    &Feature{Flag: "prefixes", Usage: "also make pools and bridges follow DynamicPrefixes"},
}
