// Package policy says which changes in Kubernetes concern an upgrade policy.
package policy

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// gather is how long changes are collected, since a policy goes through all its bridges and a commit changes many at once.
const gather = 200 * time.Millisecond

// Setup gives the controller its sources.
func Setup(c *watcher.Controller[*v1alpha1.UpgradePolicy]) {
	all := func(client.Object) []string { return []string{watcher.Everyone} }
	delay := func(_, _ client.Object) time.Duration { return gather }
	c.Watch(
		watcher.Source{Object: &v1alpha1.DPFHCPBridge{}, Predicate: watcher.Differs(relevant), Map: all, Delay: delay},
		// Another policy may have taken bridges over, or given them up.
		watcher.Source{Object: &v1alpha1.UpgradePolicy{}, Predicate: watcher.Changed[*v1alpha1.UpgradePolicy](nil), Map: all, Delay: delay},
	)
}

// relevant is what a policy reads of a bridge. Its applied state changes only within an operation, whose end the conditions show.
func relevant(bridge *v1alpha1.DPFHCPBridge) any {
	status := &bridge.Status
	view := []any{bridge.UID, bridge.Generation, bridge.Labels, resource.Leaving(bridge), status.ObservedGeneration, status.PendingRelease, status.Version}
	if status.DPUs != nil {
		view = append(view, status.DPUs.Expected, status.DPUs.Joined)
	}
	for _, condition := range status.Conditions {
		switch condition.Type {
		case v1alpha1.ConditionReady, v1alpha1.ConditionStalled, v1alpha1.ConditionHostedClusterAvailable:
			view = append(view, condition.Status, condition.Reason)
		}
	}
	return view
}
