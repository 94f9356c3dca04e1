package prefix

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const parallelWrites = 16

// apply makes a plan's changes side by side. refusal tells of the pools and kinds that could not be updated.
// err is for a write that lost a race or has an unknown outcome.
func apply(ctx context.Context, r *run, plan pools.Plan) (wrote int, refusal *resource.Problem, err error) {
	errs := make([]error, len(plan.Changes))
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for i, change := range plan.Changes {
		writes.Go(func() error {
			errs[i] = change.Apply(ctx, r.Client)
			return nil
		})
	}
	_ = writes.Wait() // Each error has its own place.

	var updated []string
	refusals := slices.Clone(plan.Unread)
	for i, change := range plan.Changes {
		switch failure := errs[i]; {
		case failure == nil:
			updated = append(updated, resource.Describe(change.Pool))
			r.Log.Info("Updated a pool", "pool", resource.Describe(change.Pool), "added", change.Added, "removed", change.Removed)
		case apierrors.IsNotFound(failure):
		case resource.IsRace(failure) || apierrors.ReasonForError(failure) == "" && !denied(failure) || apierrors.IsTimeout(failure):
			err = cmp.Or(err, failure)
		default:
			refusals = append(refusals, resource.Transient(prefixv1.ReasonPoolNotUpdated, "The API server refuses %s.", strings.TrimRight(failure.Error(), ".")))
		}
	}
	if len(updated) > 0 {
		r.Event(corev1.EventTypeNormal, "PoolUpdated", "Updated %s.", resource.Few(updated))
	}
	return len(updated), resource.Join(refusals...), err
}

// denied is for an admission webhook, which need give no reason.
func denied(err error) bool { return apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) }

// settle brings the pools and the state up to date.
func settle(ctx context.Context, r *run, plan *prefix.Plan) (wrote int, refusal *resource.Problem, err error) {
	if wrote, refusal, err = apply(ctx, r, plan.Pools); err == nil {
		err = resource.SaveState(ctx, r.Store, r.Resource, plan.Tidied())
	}
	return wrote, refusal, err
}

// waiting is the result of a step that waits. Pools are bound, and prefixes withdrawn, during a wait too.
func waiting(ctx context.Context, r *run, plan *prefix.Plan, why *resource.Problem) (step.Result, error) {
	_, refusal, err := settle(ctx, r, plan)
	result := step.Held(why).After(plan.RecheckAfter)
	if refusal != nil {
		result.Message += " " + refusal.Message
		result = result.After(resource.Sooner(plan.RecheckAfter, step.PollAfter(r.Began())))
	}
	return result, err
}
