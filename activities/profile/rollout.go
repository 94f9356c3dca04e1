package profile

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (s scope) beginRollout(ctx context.Context) (step.Result, error) {
	// The last request is about to leave status. A second record of it outlasts a loss of the applied state.
	requests := resource.ReadRequests(s.Resource)
	requests.Earlier = requests.Earlier.With(v1alpha1.AnnotationRollout, s.State.Rollout.Request)
	if err := resource.Save(ctx, s.Store, s.Resource, resource.Handled, &requests); err != nil {
		return step.Result{}, err
	}
	begun := s.State
	begun.Begin(s.Profile, s.Build.Revision)
	if err := s.saveRollout(ctx, begun); err != nil {
		return step.Result{}, err
	}
	s.Event(corev1.EventTypeNormal, "RolloutStarted", "Rolling out revision %s, %d at a time.", s.Build.Revision, s.Profile.Spec.Rollout.MaxUnavailable)
	return step.Done("The hosts are brought to revision %s.", s.Build.Revision), nil
}

// saveRollout lets status show only what was saved. A rollout that it alone knew of would count as one whose state is lost.
func (s scope) saveRollout(ctx context.Context, next profile.State) error {
	if err := resource.SaveState(ctx, s.Store, s.Resource, next); err != nil {
		return err
	}
	s.State = next
	return nil
}

func advance(plan *profile.Plan) (profile.Rollout, profile.Round) {
	next, round := plan.State.Rollout.Advance(plan.Build.Revision, plan.Hosts, int(plan.Profile.Spec.Rollout.MaxUnavailable))
	if plan.Windows.Closed() {
		round.Start, round.Queued = nil, slices.Concat(round.Start, round.Queued)
	}
	return next, round
}

// rollOutHosts waits on the cache's word. A turn is given, and a rollout ended, only on a live list of the hosts.
func rollOutHosts(ctx context.Context, r *run) (step.Result, error) {
	if r.CacheServes() {
		if plan, seen, err := observe(ctx, r.Env, r.Cache, r.Cache, r.Resource); err == nil && seen.Plan.Matches(r.Call) {
			if next, round := advance(plan); next == plan.State.Rollout && len(round.Start) == 0 {
				r.Observed(seen)
				return standing(plan, next, round), nil
			}
		}
	}
	s, err := begin(ctx, r, r.Client)
	if err != nil {
		return step.Result{}, err
	}
	next, round := advance(s.Plan)
	for _, host := range round.Start {
		if err := annotate(ctx, r, host, v1alpha1.AnnotationRolloutTurn, next.ID); err != nil {
			return step.Result{}, err
		}
	}
	if next != s.State.Rollout {
		advanced := s.State
		advanced.Rollout = next
		if err := s.saveRollout(ctx, advanced); err != nil {
			return step.Result{}, err
		}
	}
	switch next.State {
	case v1alpha1.RolloutCompleted:
		s.Event(corev1.EventTypeNormal, "RolloutCompleted", "%s", next.Message)
	case v1alpha1.RolloutSuperseded:
		s.Event(corev1.EventTypeWarning, "RolloutSuperseded", "%s", next.Message)
	}
	return standing(s.Plan, next, round), nil
}

func standing(plan *profile.Plan, rollout profile.Rollout, round profile.Round) step.Result {
	if rollout.State == v1alpha1.RolloutStopped {
		return step.Blocked(v1alpha1.ReasonRolloutStopped, "%s", rollout.Message)
	}
	if !rollout.Open() {
		return step.Done("%s", rollout.Message)
	}
	busy := slices.Concat(round.Running, round.Start, round.Away)
	if len(busy) == 0 {
		busy = round.Queued
	}
	result := step.Waiting(v1alpha1.ReasonRollingOut, "Rolling out revision %s: waiting for %s to be Ready.", rollout.Revision, resource.DescribeAll(busy))
	if leaving := slices.DeleteFunc(slices.Clone(round.Running), staying); len(leaving) > 0 {
		result.Message += fmt.Sprintf(" %s is being deleted, and keeps its place until it is gone.", resource.DescribeAll(leaving))
	}
	if len(round.PausedInTurn) > 0 {
		result.Message += fmt.Sprintf(" %s has its turn, but is paused; resume it, or ask for a new rollout to leave it out.", resource.DescribeAll(round.PausedInTurn))
	}
	if len(round.Queued) == 0 {
		return result
	}
	if closed := plan.Windows.Hold("The next host's turn"); closed != nil && len(round.Running) == 0 {
		result = step.Held(closed)
	} else if closed != nil {
		result.Message += " " + closed.Message
	}
	result.Message += fmt.Sprintf(" Hosts still to go: %d.", len(round.Queued))
	return result.After(plan.RecheckAfter)
}

func staying(host *v1alpha1.DPUHost) bool { return !resource.Terminating(host) }

// resumeRollout passes a retry on to the hosts at which the rollout has stopped.
func resumeRollout(ctx context.Context, r *run, rollout *profile.Rollout) error {
	if rollout.State != v1alpha1.RolloutStopped {
		return nil
	}
	hosts, err := profile.Hosts(ctx, r.Client, r.Resource)
	if err != nil {
		return err
	}
	for _, host := range rollout.Choose(hosts, 0).Failed {
		if err := annotate(ctx, r, host, v1alpha1.AnnotationRetry, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
	}
	rollout.State, rollout.Message = v1alpha1.RolloutRunning, ""
	return nil
}

func annotate(ctx context.Context, r *run, host *v1alpha1.DPUHost, key, value string) error {
	_, err := resource.Patch(ctx, r.Client, host, func(host *v1alpha1.DPUHost) { metav1.SetMetaDataAnnotation(&host.ObjectMeta, key, value) })
	return err
}
