package bridge

import (
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

func watchPrefixes(c *controller) {
	if !c.Runner.Env.Runs(&prefixv1.DynamicPrefix{}) {
		return
	}
	c.Watch(watcher.Source{Object: &prefixv1.DynamicPrefix{}, Predicate: watcher.Differs(func(prefix *prefixv1.DynamicPrefix) any {
		status := prefix.Status
		return []any{status.ObservedGeneration, status.CurrentPrefix, status.Subnets, status.AddressRanges}
	})})
}

func prefixReferences(object *v1alpha1.DPFHCPBridge) []string {
	if key := bridge.PrefixKey(object); key.Name != "" {
		return []string{resource.Name[prefixv1.DynamicPrefix](key)}
	}
	return nil
}
