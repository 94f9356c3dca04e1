package bridge

import (
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// anyPolicy is a reference of the bridges whose change needs a turn.
const anyPolicy = "an UpgradePolicy"

func waitsIn(policy, wave string) string { return "wave " + wave + " of " + policy }

func gateReferences(object *v1alpha1.DPFHCPBridge) []string {
	if pending := object.Status.PendingRelease; pending != nil {
		return []string{anyPolicy, waitsIn(pending.Policy, pending.Wave)}
	}
	return nil
}

func watchGates(c *controller) {
	c.Watch(watcher.Source{
		Object: &v1alpha1.UpgradePolicy{}, Map: always(anyPolicy),
		Predicate: watcher.Differs(func(policy *v1alpha1.UpgradePolicy) any {
			return []any{policy.UID, policy.Generation, resource.Terminating(policy), resource.ReadRequests(policy).Aborts(policy)}
		}),
	})
	c.Cache.Subscribe(watcher.Source{Object: &v1alpha1.UpgradePolicy{}}, func(before, after client.Object) {
		if before != nil && after != nil {
			policyAdvanced(c, before.(*v1alpha1.UpgradePolicy), after.(*v1alpha1.UpgradePolicy))
		}
	})
	// A bridge's own labels matter to it only here: they choose its wave.
	c.Cache.Subscribe(watcher.Source{Object: &v1alpha1.DPFHCPBridge{}}, func(before, after client.Object) {
		if before != nil && after != nil && !maps.Equal(before.GetLabels(), after.GetLabels()) && !resource.Ready(after.(*v1alpha1.DPFHCPBridge)) {
			c.Notify(0, resource.Describe(after))
		}
	})
}

// policyAdvanced wakes the bridges whose turn has come, and those of a wave that something else now holds. All others sleep on.
func policyAdvanced(c *controller, before, after *v1alpha1.UpgradePolicy) {
	// The policy reports a state that cannot be read.
	was, _ := waves.ReadState(before)
	is, _ := waves.ReadState(after)
	for name, turn := range is.Turns {
		if turn != was.Turns[name] && !turn.Begun {
			c.Notify(0, resource.KindOf(&v1alpha1.DPFHCPBridge{}).Kind+" "+name)
		}
	}
	for _, wave := range after.Status.Waves {
		wasStalled, wasEarlier := waves.Holding(before, wave.Name)
		if stalled, earlier := waves.Holding(after, wave.Name); stalled != wasStalled || earlier != wasEarlier {
			c.Notify(watcher.Soon, waitsIn(after.Name, wave.Name))
		}
	}
}
