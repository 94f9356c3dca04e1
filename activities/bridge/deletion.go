package bridge

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// deleting makes a step that either destroys or orphans. It asks again each time which of the two is wanted.
func deleting(orphaning bool, do scopeFunc) bridgeStep {
	return step.Destructive(func(ctx context.Context, run *bridgeRun) (step.Result, error) {
		s := newScope(run)
		if orphan, err := s.loader().Orphans(ctx, s.bridge); err != nil || orphan != orphaning {
			return step.Superseded(), err
		}
		return do(s, ctx)
	})
}

func (s *scope) deleteHostedCluster(ctx context.Context) (step.Result, error) {
	clusters, err := s.me.Owned(ctx, s.Client, &hypershift.HostedCluster{}, s.bridge.Namespace)
	if err != nil {
		return step.Result{}, err
	}
	if len(clusters) > 0 && !resource.Terminating(clusters[0]) {
		s.warnOfDPUs(ctx)
	}
	if _, err := s.writer.Delete(ctx, clusters...); err != nil {
		return step.Result{}, err
	}
	withdraw(s.bridgeRun, v1alpha1.ConditionHostedClusterAvailable)
	return s.done(), nil
}

// warnOfDPUs belongs before the cluster is deleted.
func (s *scope) warnOfDPUs(ctx context.Context) {
	dpus, err := s.loader().AssignedDPUs(ctx, s.bridge)
	if err != nil {
		// Only a warning depends on it.
		s.Log.Error(err, "Could not list the DPUs")
	}
	if len(dpus) > 0 {
		warning := bridge.DPUsRemain(s.bridge, dpus)
		s.WarnFirst(ctx, warning)
		s.did = append(s.did, warning.Message)
	}
}

// waitUntilGone never strips a finalizer: that would leave the control plane running with no owner.
func (s *scope) waitUntilGone(ctx context.Context) (step.Result, error) {
	held, err := s.remove(ctx, s.local(&hypershift.HostedCluster{}), nil)
	if err != nil {
		return step.Result{}, err
	}
	if len(held) == 0 {
		// HyperShift deletes the NodePool, unless the cluster went before HyperShift had taken it up.
		if held, err = s.remove(ctx, s.local(&hypershift.NodePool{}), nil); err != nil || len(held) > 0 {
			return s.goneUnless(held), err
		}
		return step.Done("The HostedCluster and its NodePool are gone."), nil
	}

	nodePools, err := s.me.Owned(ctx, s.Client, &hypershift.NodePool{}, s.bridge.Namespace)
	if err != nil {
		return step.Result{}, err
	}
	for _, nodePool := range nodePools {
		held = append(held, resource.HeldBy(nodePool))
	}
	namespace, err := resource.Get[corev1.Namespace](ctx, s.Client, resource.Key{Name: bridge.ControlPlaneNamespace(s.bridge)})
	if resource.Terminating(namespace) {
		held = append(held, resource.HeldBy(namespace))
	}
	return s.goneUnless(held), err
}

// sweep removes whatever is left, and the claims last, so that no other bridge starts among the remains.
func (s *scope) sweep(ctx context.Context) (step.Result, error) {
	if late, err := s.findCluster(ctx); err != nil || s.me.Mine(late) {
		return step.Superseded(), err
	}
	if _, err := s.unmark(ctx, true); err != nil {
		return step.Result{}, err
	}
	result, err := s.removeAll(ctx, bridge.Places(s.bridge, s.Namespaces)[1:]...)
	if err != nil || result.Outcome != step.OutcomeDone {
		return result, err
	}
	return result, s.claims().Release(ctx, s.Client)
}

// disown is all that deleting an orphaning bridge does to its objects.
func (s *scope) disown(ctx context.Context) (step.Result, error) {
	if _, err := s.unmark(ctx, false); err != nil {
		return step.Result{}, err
	}
	for _, place := range bridge.Places(s.bridge, s.Namespaces) {
		owned, err := s.me.Owned(ctx, s.Client, place.Like, place.Namespace)
		if err != nil {
			return step.Result{}, err
		}
		for _, object := range owned {
			if _, err := resource.Patch(ctx, s.Client, object, s.me.Unlabel); err != nil {
				return step.Result{}, err
			}
			s.wrote(object, "Orphaned", "Let go of "+resource.Describe(object)+".")
		}
	}
	return s.done(), s.claims().Release(ctx, s.Client)
}

func (s *scope) removeAll(ctx context.Context, places ...bridge.Place) (step.Result, error) {
	var held []string
	for _, place := range places {
		more, err := s.remove(ctx, place, nil)
		if err != nil {
			return step.Result{}, err
		}
		held = append(held, more...)
	}
	return s.goneUnless(held), nil
}

func (s *scope) goneUnless(held []string) step.Result {
	if len(held) == 0 {
		return s.done()
	}
	result := step.Waiting(v1alpha1.ReasonDeleting,
		"Waiting for %s to go. A finalizer is removed by the controller that set it; if this lasts, check that one.", resource.Few(held))
	if len(s.did) > 0 {
		// What was deleted just now may be gone already.
		result = result.After(time.Second)
	}
	return result
}

// withdraw makes a condition False, for a step that takes its part away.
func withdraw(run *bridgeRun, condition string) {
	run.Show(condition, resource.Transient(v1alpha1.ReasonDeleting, "The bridge is being deleted."), "")
}
