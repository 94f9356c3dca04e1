package provisioning

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

// beginRollout binds the request to the revision that is published now, so that a later one needs a request of its own.
func (r *profileRun) beginRollout(ctx context.Context) (step.Result, error) {
	request := r.Profile.Annotations[v1alpha1.AnnotationRollout]
	r.Record.Rollout = profile.Rollout{
		RolloutStatus: v1alpha1.RolloutStatus{Request: request, Revision: r.Build.Revision, State: v1alpha1.RolloutRunning},
		Turn:          owner.Digest(string(r.Profile.UID), request, r.Build.Revision, r.Record.Rollout.Turn),
	}
	if err := r.save(ctx); err != nil {
		return step.Result{}, err
	}
	r.Event(corev1.EventTypeNormal, "RolloutStarted", "Rolling out revision %s, %d at a time.", r.Build.Revision, r.Profile.Spec.Rollout.MaxUnavailable)
	return step.Done("The hosts are brought to revision %s.", r.Build.Revision), nil
}

func (r *profileRun) rollOutHosts(ctx context.Context) (step.Result, error) {
	rollout, round := &r.Record.Rollout, r.round()
	end := func(state v1alpha1.RolloutState, kind, format string, args ...any) error {
		rollout.State, rollout.Message = state, fmt.Sprintf(format, args...)
		err := r.save(ctx)
		if err == nil && state != v1alpha1.RolloutStopped {
			r.Event(kind, "Rollout"+string(state), "%s", rollout.Message)
		}
		return err
	}
	var err error
	switch {
	case rollout.Revision != r.Build.Revision:
		err = end(v1alpha1.RolloutSuperseded, corev1.EventTypeWarning,
			"The rollout of revision %s has ended, because revision %s was published. Ask for a rollout again to go on.", rollout.Revision, r.Build.Revision)
	case rollout.State == v1alpha1.RolloutStopped:
	case len(round.Failed) > 0:
		why := meta.FindStatusCondition(round.Failed[0].Status.Conditions, v1alpha1.ConditionStalled)
		err = end(v1alpha1.RolloutStopped, corev1.EventTypeWarning,
			"The rollout has stopped at %s (%s: %s) Retry this profile to go on; or pause that host and ask for a new rollout, to leave it out.",
			profile.Names(round.Failed), why.Reason, why.Message)
	case round.Over() && len(round.Paused) > 0:
		err = end(v1alpha1.RolloutCompleted, corev1.EventTypeNormal,
			"Revision %s is rolled out, except to the paused %s.", rollout.Revision, profile.Names(round.Paused))
	case round.Over():
		err = end(v1alpha1.RolloutCompleted, corev1.EventTypeNormal, "Revision %s is rolled out.", rollout.Revision)
	default:
		return r.giveTurns(ctx, round)
	}
	if rollout.State == v1alpha1.RolloutStopped {
		return step.Blocked(v1alpha1.ReasonRolloutStopped, "%s", rollout.Message), err
	}
	return step.Done("%s", rollout.Message), err
}

func (r *profileRun) round() profile.Round {
	return r.Record.Rollout.Choose(r.World.Hosts, int(r.Profile.Spec.Rollout.MaxUnavailable))
}

func (r *profileRun) giveTurns(ctx context.Context, round profile.Round) (step.Result, error) {
	for _, host := range round.Start {
		if err := r.mark(ctx, objects.HostKind, host, "annotations", v1alpha1.AnnotationRolloutTurn, r.Record.Rollout.Turn); err != nil {
			return step.Result{}, err
		}
	}
	busy := slices.Concat(round.Running, round.Start, round.Away)
	if len(busy) == 0 {
		busy = round.Queued
	}
	result := step.Waiting(v1alpha1.ReasonRollingOut, "Rolling out revision %s: waiting for %s to be Ready.", r.Record.Rollout.Revision, profile.Names(busy))
	if paused := round.PausedInTurn(); len(paused) > 0 {
		result.Message += fmt.Sprintf(" %s has its turn, but is paused; resume it, or ask for a new rollout to leave it out.", profile.Names(paused))
	}
	if len(round.Queued) > 0 {
		result.Message += fmt.Sprintf(" Hosts still to go: %d.", len(round.Queued))
	}
	return result, nil
}

// resumeRollout passes a retry on to the hosts at which the rollout has stopped.
func (r *profileRun) resumeRollout(ctx context.Context) error {
	if r.Record.Rollout.State != v1alpha1.RolloutStopped {
		return nil
	}
	for _, host := range r.round().Failed {
		if err := r.mark(ctx, objects.HostKind, host, "annotations", v1alpha1.AnnotationRetry, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
	}
	r.Record.Rollout.State, r.Record.Rollout.Message = v1alpha1.RolloutRunning, ""
	return nil
}
