package watcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// refusedSignals is how many signals in a row must fail before that is told in status.
	refusedSignals = 5
	racePause      = 20 * time.Millisecond
)

// track is what a Controller remembers of one resource.
type track struct {
	// These are guarded by the Controller's lock.

	// changed is when the last change came that the workflow has yet to hear of, and due when it is to be told.
	changed, due time.Time
	urgent       bool
	gone         []step.Ref
	// advanced is when status last showed the workflow at work, and signalled when it was last signalled.
	advanced, signalled time.Time
	// unanswered says that the workflow has not been seen at work since it was signalled. The child never is.
	unanswered, childUnanswered bool
	// suspect asks for the workflow to be described.
	suspect bool
	runID   string

	// The rest belongs to the one reconcile that runs for the resource.
	refusals int
	fault    health
}

func (t *track) dirty() bool { return !t.changed.IsZero() }

// wait is how much longer a dirty resource's signal is kept back.
func (t *track) wait(progress *v1alpha1.Progress, patience, allowance time.Duration, now time.Time) time.Duration {
	switch current := resource.CurrentStep(progress); {
	case t.urgent:
	case current != nil && (current.State == v1alpha1.StepRunning || current.State == v1alpha1.StepSucceeded):
		// Not for ever: the step may be backing off from an error that kept it from writing status.
		return t.advanced.Add(patience + allowance).Sub(now)
	case t.unanswered:
		// The pass that the last signal asked for is likely still to come, and will see this change too.
		return max(t.due.Sub(now), t.signalled.Add(min(allowance, patience)).Sub(now))
	}
	return t.due.Sub(now)
}

func (c *Controller[T]) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	var result reconcile.Result

	c.lock.Lock()
	cached, exists := c.Get(key)
	tracked := c.track(key)
	signal, suspect, gone := false, tracked.suspect, tracked.gone
	tracked.suspect, tracked.gone = false, nil
	if !exists {
		delete(c.tracks, key)
	} else if tracked.dirty() {
		now := time.Now()
		result.RequeueAfter = max(0, tracked.wait(cached.GetProgress(), c.Temporal.CheckInterval, c.backlog.allowance(now), now))
		if signal = result.RequeueAfter == 0; signal {
			tracked.changed, tracked.urgent, tracked.unanswered, tracked.signalled = time.Time{}, false, true, now
		}
	}
	c.lock.Unlock()

	for _, ref := range gone {
		// A workflow whose resource was removed by force ends now, and otherwise at its next timer.
		_ = c.Temporal.signal(ctx, c.Definition.ID(ref), engine.SignalChanged)
	}
	if !exists || resource.Terminating(cached) && !held(cached) || !signal && !suspect {
		return result, nil
	}

	err := c.keep(ctx, cached.DeepCopyObject().(T), tracked, signal, suspect)
	if err == nil {
		return result, nil
	}
	c.lock.Lock()
	tracked.changed, tracked.due, tracked.urgent = time.Now(), time.Time{}, true
	c.lock.Unlock()
	if resource.IsRace(err) {
		return reconcile.Result{RequeueAfter: racePause}, nil
	}
	return reconcile.Result{}, err
}

func (c *Controller[T]) keep(ctx context.Context, object T, tracked *track, signal, suspect bool) error {
	if err := c.Runner.Store().SetFinalizer(ctx, object, true); err != nil {
		return err
	}
	if outage := c.Temporal.current(); outage.reason == v1alpha1.ReasonTemporalUnreachable {
		// Every workflow is signalled when it ends.
		return c.report(ctx, object, outage)
	}

	var failure error
	if suspect || tracked.fault.reason == v1alpha1.ReasonWorkflowBlocked {
		var missing bool
		missing, failure = c.describe(ctx, object, tracked)
		signal = signal || missing
	}
	state := c.Temporal.current()
	if state.reason == "" {
		state = tracked.fault
	}
	// Status comes first, so that the workflow's first write does not collide with it; but it never holds a signal back.
	failure = errors.Join(failure, c.report(ctx, object, state))
	if !signal {
		return failure
	}

	if err := c.signalWithStart(ctx, object); err != nil {
		if tracked.refusals++; tracked.refusals == refusedSignals {
			tracked.fault = c.Temporal.unreachable(err)
		}
		return err
	}
	if tracked.refusals = 0; tracked.fault.reason == v1alpha1.ReasonTemporalUnreachable {
		tracked.fault = health{}
		return c.report(ctx, object, c.Temporal.current())
	}
	return failure
}

func (c *Controller[T]) signalWithStart(ctx context.Context, object T) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ref, name := refOf(object), resource.Describe(object)
	_, err := c.Temporal.Client.SignalWithStartWorkflow(ctx, c.Definition.ID(ref), engine.SignalChanged, nil, client.StartWorkflowOptions{
		TaskQueue:     c.Temporal.TaskQueue,
		StaticSummary: name,
		// Unlike the summary, a memo survives continue-as-new.
		Memo: map[string]any{"resource": name},
	}, c.Definition.Name, engine.Input{Ref: ref, Plan: c.Runner.FirstPlan(object)})
	if err != nil {
		return fmt.Errorf("signalling the workflow of %s: %w", name, err)
	}
	return nil
}

// SignalChild signals a resource's child workflow, if that is running.
func (c *Controller[T]) SignalChild(ctx context.Context, ref step.Ref) error {
	c.lock.Lock()
	if tracked := c.tracks[resource.Key{Namespace: ref.Namespace, Name: ref.Name}]; tracked != nil {
		tracked.childUnanswered = true
	}
	c.lock.Unlock()
	return c.Temporal.signal(ctx, c.Definition.ID(ref)+c.Definition.Child.IDSuffix, engine.SignalChanged)
}

// report is the only writer of OrchestratorHealthy.
func (c *Controller[T]) report(ctx context.Context, object T, state health) error {
	reason, message := state.reason, state.message
	if reason == "" {
		reason, message = v1alpha1.ReasonAsExpected, "Temporal runs the workflow."
	}
	reference := c.Temporal.reference(c.Definition.ID(refOf(object)))
	progress := object.GetProgress()
	if stored := meta.FindStatusCondition(progress.Conditions, v1alpha1.ConditionOrchestratorHealthy); stored != nil &&
		stored.Reason == reason && stored.ObservedGeneration == object.GetGeneration() && progress.Workflow != nil && *progress.Workflow == *reference {
		return nil
	}
	return resource.WriteStatus(ctx, c.Runner.Store(), object, func(object T) {
		progress := object.GetProgress()
		progress.Workflow = reference
		resource.SetCondition(progress, object.GetGeneration(), v1alpha1.ConditionOrchestratorHealthy, state.reason == "", reason, message)
	})
}
