// Package kinds lists our kinds, each with one descriptor. Workers, controllers, flags, metrics,
// the order of deletion, the plugin and the replay test all follow from the list.
package kinds

// All are our kinds. Each comes after its parent.
var All = []Kind{
	bridges.kind(),
	profiles.kind(),
	hosts.kind(),
	policies.kind(),
	domains.kind(),
	prefixes.kind(),
}
