// Package prefix says which changes in Kubernetes concern a DynamicPrefix.
package prefix

import (
	"cmp"
	"context"
	"maps"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// Setup gives the controller its sources.
func Setup(c *watcher.Controller[*prefixv1.DynamicPrefix]) {
	namespaces := c.Runner.Env.Namespaces
	c.References = func(object *prefixv1.DynamicPrefix) []string {
		if agent := meta.FindStatusCondition(object.Status.Conditions, prefixv1.ConditionAgentReady); agent != nil && agent.Reason == prefixv1.ReasonNoAgent {
			// Only then does it matter that the Lease is renewed.
			return []string{resource.Name[coordinationv1.Lease](prefix.LeaseKey(namespaces.Own, object))}
		}
		return nil
	}
	c.Beside = func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(ctx context.Context) { noticeSilence(ctx, c) }, 10*time.Second)
	}
	c.Watch(
		watcher.Source{Object: &prefixv1.DynamicPrefix{}, Predicate: predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			return prefix.News(e.ObjectOld.(*prefixv1.DynamicPrefix).Status.Agent, e.ObjectNew.(*prefixv1.DynamicPrefix).Status.Agent, time.Now())
		}}},
		watcher.Source{Object: &coordinationv1.Lease{}, Namespace: namespaces.Own},
		watcher.Source{
			Object:    &v1alpha1.DPFHCPBridge{},
			Predicate: watcher.Differs(func(b *v1alpha1.DPFHCPBridge) any { return following(b) }),
			// One that is leaving a prefix no longer names it.
			Map: func(b client.Object) []string {
				return append(named(bridge.PrefixKey(b.(*v1alpha1.DPFHCPBridge)).Name), watcher.WaitingFor(v1alpha1.ReasonDeletionBlocked, prefixv1.ReasonWaitingForBridges)...)
			},
		},
	)
	for _, like := range pools.Kinds {
		c.Watch(watcher.Source{
			Object: like, Namespace: pools.Namespace(like, namespaces),
			// Calico's own API server counts no generations.
			Predicate: watcher.Changed(func(before, after client.Object) bool {
				return after.GetGeneration() == 0 || !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
			}),
			// Any pool may have been in the way of another.
			Map: func(pool client.Object) []string {
				return append(named(pools.Concerned(pool)...), watcher.WaitingFor(prefixv1.ReasonPoolOverlap, v1alpha1.ReasonNameTaken)...)
			},
		})
	}
}

func named(names ...string) (references []string) {
	for _, name := range names {
		references = append(references, resource.Name[prefixv1.DynamicPrefix](resource.Key{Name: name}))
	}
	return references
}

func following(b *v1alpha1.DPFHCPBridge) any {
	state, _ := bridge.ReadState(b) // The bridge reports one that cannot be read.
	state = cmp.Or(state, &bridge.State{})
	return []string{bridge.PrefixKey(b).Name, state.VIPPrefix, state.VIP, state.LastGoodVIP}
}

// noticeSilence wakes the workflow of a prefix whose Lease is no longer renewed, of which no watch tells.
func noticeSilence(ctx context.Context, c *watcher.Controller[*prefixv1.DynamicPrefix]) {
	for _, object := range c.Referring(watcher.Everyone) {
		if !meta.IsStatusConditionTrue(object.Status.Conditions, prefixv1.ConditionAgentReady) {
			continue
		}
		// After an error, the next round looks again.
		lease, _ := resource.Get[coordinationv1.Lease](ctx, c.Cache, prefix.LeaseKey(c.Runner.Env.Namespaces.Own, object))
		if seen := (prefix.Snapshot{Lease: lease, Now: time.Now()}); lease != nil && !seen.AgentLives() {
			c.Notify(0, named(object.Name)...)
		}
	}
}
