package prefix

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// releaseTime is how long an agent gets to release. It tries for 15 s.
const releaseTime = 30 * time.Second

func waitForBridges(ctx context.Context, r *run) (step.Result, error) {
	snapshot, err := load(ctx, r, r.Client)
	if err != nil {
		return step.Result{}, err
	}
	if len(snapshot.Followers) > 0 {
		return step.Blocked(v1alpha1.ReasonDeletionBlocked,
			"The API of %s has its address from this prefix. Give the bridge another, or delete it. Until then the prefix is renewed, but a change of it is not followed.",
			resource.DescribeAll(snapshot.Followers)), nil
	}
	return step.Done("No bridge follows it."), nil
}

func unbindPools(ctx context.Context, r *run) (step.Result, error) {
	snapshot, err := load(ctx, r, r.Client)
	if err != nil || len(snapshot.Followers) > 0 {
		return step.Superseded(), err
	}
	plan := snapshot.PlanPools(false)
	wrote, refusal, err := apply(ctx, r, plan)
	if err != nil {
		return step.Result{}, err
	}
	if refusal != nil {
		return step.Held(refusal).After(step.PollAfter(r.Began())), nil
	}
	if len(plan.Stranded) > 0 {
		warning := prefix.Stranded(plan)
		r.Event(corev1.EventTypeWarning, warning.Reason, "%s", warning.Message)
	}
	return step.Done("Pools updated: %d.", wrote), nil
}

func releasePrefix(ctx context.Context, r *run) (step.Result, error) {
	snapshot, err := load(ctx, r, r.Client)
	if err != nil || len(snapshot.Followers) > 0 {
		return step.Superseded(), err
	}
	state, report := snapshot.State, snapshot.Prefix.Status.Agent
	state.Release = r.Resource.UID
	if err := resource.SaveState(ctx, r.Store, r.Resource, state); err != nil {
		return step.Result{}, err
	}
	result := step.Done("No delegation is held.")
	if len(prefix.Reported(report, prefixv1.SourceDHCPv6PD)) > 0 {
		if left := releaseTime - time.Since(r.Began()); left > 0 && snapshot.AgentLives() {
			return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for the agent on node %s to give the delegation back.", report.Node).After(left), nil
		}
		result = step.Done("No agent has given the delegation back, so the server keeps it until it expires.")
		r.Event(corev1.EventTypeWarning, "NotReleased", "%s", result.Message)
	}
	metrics.ForgetPrefix(r.Resource.Name)
	// The Lease goes with its owner.
	return result, nil
}
