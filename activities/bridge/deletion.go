package activities

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// deleting makes a step that destroys. It asks again each time whether the cluster is to be orphaned.
func (b *Bridge) deleting(fn taskFunc) step.Func[*v1alpha1.DPFHCPBridge] {
	return step.Destructive(func(ctx context.Context, run *bridgeRun) (step.Result, error) {
		if orphan, err := b.Surveyor.Orphans(ctx, run.Resource); err != nil || orphan {
			return step.Superseded(), err
		}
		return b.task(run).run(ctx, fn)
	})
}

func (b *Bridge) waitForDependents(ctx context.Context, run *bridgeRun) (step.Result, error) {
	if b.Dependents == nil {
		return step.Done("Nothing can depend on the bridge."), nil
	}
	names, err := b.Dependents(ctx, run.Resource)
	if len(names) > 0 {
		return step.Blocked(v1alpha1.ReasonDeletionBlocked, "Waiting for %s to be deleted first.", kube.Few(names)), nil
	}
	return step.Done("Nothing depends on the bridge."), err
}

func (t *task) deleteHostedCluster(ctx context.Context) (step.Result, error) {
	dpus, err := t.AssignedDPUs(ctx, t.bridge)
	if err != nil {
		// Only a warning depends on it.
		t.Log.Error(err, "Could not list the DPUs")
	}
	if _, err := t.remove(ctx, kube.HostedCluster, t.bridge.Namespace, all); err != nil {
		return step.Result{}, err
	}
	if len(dpus) > 0 && len(t.did) > 0 {
		warning := fmt.Sprintf("The DPUs %s still name %s. Without the hosted cluster DPF cannot delete their Nodes, so they may hang in Deleting.",
			kube.Few(dpus), kube.DPUCluster.Describe(owner.DPUClusterKey(t.bridge)))
		t.Event(corev1.EventTypeWarning, "DPUsRemain", "%s", warning)
		t.did = append(t.did, warning)
	}
	t.withdraws(v1alpha1.ConditionHostedClusterAvailable)
	return t.done(), nil
}

// waitUntilGone never strips a finalizer: that would leave the control plane running with no owner.
func (t *task) waitUntilGone(ctx context.Context) (step.Result, error) {
	held, err := t.remove(ctx, kube.HostedCluster, t.bridge.Namespace, all)
	if err != nil {
		return step.Result{}, err
	}
	if len(held) == 0 {
		// HyperShift deletes the NodePool, unless the cluster went before HyperShift had taken it up.
		if held, err = t.remove(ctx, kube.NodePool, t.bridge.Namespace, all); err != nil || len(held) > 0 {
			return t.goneUnless(held), err
		}
		return step.Done("The HostedCluster and its NodePool are gone."), nil
	}
	nodePools, err := t.listMine(ctx, kube.NodePool, t.bridge.Namespace)
	if err != nil {
		return step.Result{}, err
	}
	for _, nodePool := range nodePools {
		held = append(held, kube.HeldBy(kube.NodePool, nodePool))
	}
	namespace, err := t.Client.Get(ctx, kube.Namespace, kube.Key{Name: owner.ControlPlaneNamespace(t.bridge)})
	if namespace != nil && namespace.GetDeletionTimestamp() != nil {
		held = append(held, kube.HeldBy(kube.Namespace, namespace))
	}
	return t.goneUnless(held), err
}

// sweep removes whatever is left, and the claims last, so that no other bridge starts among the remains.
func (t *task) sweep(ctx context.Context) (step.Result, error) {
	if late, err := t.listMine(ctx, kube.HostedCluster, t.bridge.Namespace); err != nil || len(late) > 0 {
		return step.Superseded(), err
	}
	if err := t.unmark(ctx, true); err != nil {
		return step.Result{}, err
	}
	result, err := t.removeAll(ctx, t.Namespaces.Places(t.bridge)[1:]...)
	if err != nil || result.Outcome != step.OutcomeDone {
		return result, err
	}
	return result, t.releaseClaims(ctx)
}

// disown is all that deleting an orphaning bridge does to its objects.
func (b *Bridge) disown(ctx context.Context, run *bridgeRun) (step.Result, error) {
	if orphan, err := b.Surveyor.Orphans(ctx, run.Resource); err != nil || !orphan {
		return step.Superseded(), err
	}
	t := b.task(run)
	if err := t.unmark(ctx, false); err != nil {
		return step.Result{}, err
	}
	for _, where := range t.Namespaces.Places(t.bridge) {
		objects, err := t.listMine(ctx, where.Kind, where.Namespace)
		if err != nil {
			return step.Result{}, err
		}
		for _, object := range objects {
			labels := map[string]any{}
			for _, key := range owner.LabelKeys {
				labels[key] = nil
			}
			if _, err := t.Client.Patch(ctx, where.Kind, object, map[string]any{"metadata": map[string]any{"labels": labels}}); err != nil {
				return step.Result{}, err
			}
			t.wrote(where.Kind, "Orphaned", "Let go of %s.", where.Kind.Describe(kube.KeyOf(object)))
		}
	}
	return t.done(), t.releaseClaims(ctx)
}

func (t *task) removeAll(ctx context.Context, places ...owner.Place) (step.Result, error) {
	var held []string
	for _, where := range places {
		more, err := t.remove(ctx, where.Kind, where.Namespace, all)
		if err != nil {
			return step.Result{}, err
		}
		held = append(held, more...)
	}
	return t.goneUnless(held), nil
}

func (t *task) goneUnless(held []string) step.Result {
	if len(held) == 0 {
		return t.done()
	}
	result := step.Waiting(v1alpha1.ReasonDeleting,
		"Waiting for %s to go. A finalizer is removed by the controller that set it; if this lasts, check that one.", kube.Few(held))
	if len(t.did) > 0 {
		// What was deleted just now may be gone already.
		result = result.After(time.Second)
	}
	return result
}

// withdraws makes a condition False, for a step that takes its part away.
func (t *task) withdraws(condition string) {
	t.Report(func(bridge *v1alpha1.DPFHCPBridge) {
		status.Set(&bridge.Status.Progress, t.Call.Generation, condition, false, v1alpha1.ReasonDeleting, "The bridge is being deleted.")
	})
}
