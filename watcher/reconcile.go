package watcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

const (
	// blockedAttempts is how many workflow tasks in a row must fail before a workflow counts as blocked.
	blockedAttempts = 3
	// refusedSignals is how many signals in a row must fail before that is told in status.
	refusedSignals = 5
	racePause      = 20 * time.Millisecond
)

// track is what a Keeper remembers of one resource.
type track struct {
	// These are guarded by the Keeper's lock.
	news      bool
	gone      []step.Ref
	interests []Interest
	// busy says that status shows a step in progress, and deferred that news is kept until it does not.
	busy, deferred bool
	// advanced is when the workflow reached step, which shows that it runs as well as a check would.
	step     string
	advanced time.Time

	// The rest belongs to the one reconcile that runs for the resource.
	checked       time.Time
	runID         string
	historyLength int
	refusals      int
	fault         health
}

func (k *Keeper[T]) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	k.lock.Lock()
	tracked := k.tracks[key]
	if tracked == nil {
		k.lock.Unlock()
		return reconcile.Result{}, nil
	}
	if tracked.advanced.After(tracked.checked) && tracked.fault.reason == "" {
		tracked.checked = tracked.advanced
	}
	if tracked.deferred && time.Since(tracked.advanced) >= k.CheckInterval {
		// The step may be backing off from an error that kept it from writing status.
		tracked.news, tracked.deferred = true, false
	}
	news, gone := tracked.news, tracked.gone
	tracked.news, tracked.gone = false, nil
	cached, exists := k.Table.Get(key)
	if !exists {
		delete(k.tracks, key)
	}
	k.lock.Unlock()

	for _, ref := range gone {
		// A workflow whose resource was removed by force ends now, and otherwise at its next timer.
		_ = k.Temporal.signal(ctx, k.Definition.ID(ref), engine.SignalChanged)
	}
	if !exists || cached.GetDeletionTimestamp() != nil && !held(cached) {
		return reconcile.Result{}, nil
	}
	err := k.keep(ctx, cached.DeepCopyObject().(T), tracked, news)
	if err == nil {
		return reconcile.Result{RequeueAfter: max(k.CheckInterval-time.Since(tracked.checked), time.Second)}, nil
	}
	k.lock.Lock()
	tracked.news = true
	k.lock.Unlock()
	if kube.IsRace(err) {
		return reconcile.Result{RequeueAfter: racePause}, nil
	}
	return reconcile.Result{}, err
}

func (k *Keeper[T]) keep(ctx context.Context, resource T, tracked *track, news bool) error {
	if !held(resource) {
		if err := k.Store.SetFinalizer(ctx, resource, true); err != nil {
			return err
		}
	}
	if outage := k.Temporal.current(); outage.reason == v1alpha1.ReasonTemporalUnreachable {
		// Every workflow is signalled when it ends.
		tracked.checked = time.Now()
		return k.report(ctx, resource, outage)
	}
	var failure error
	if tracked.checked.IsZero() {
		tracked.checked = time.Now()
	} else if time.Since(tracked.checked) >= k.CheckInterval || tracked.fault.reason == v1alpha1.ReasonWorkflowBlocked && news {
		var stale bool
		stale, failure = k.check(ctx, resource, tracked)
		news = news || stale
	}
	state := k.Temporal.current()
	if state.reason == "" {
		state = tracked.fault
	}
	// Status comes first, so that the workflow's first write does not collide with it; but it never holds a signal back.
	failure = errors.Join(failure, k.report(ctx, resource, state))
	if !news {
		return failure
	}
	if err := k.signalWithStart(ctx, resource); err != nil {
		if tracked.refusals++; tracked.refusals == refusedSignals {
			tracked.fault = k.Temporal.unreachable(err)
		}
		return err
	}
	if tracked.refusals = 0; tracked.fault.reason == v1alpha1.ReasonTemporalUnreachable {
		tracked.fault = health{}
		return k.report(ctx, resource, k.Temporal.current())
	}
	return failure
}

func (k *Keeper[T]) signalWithStart(ctx context.Context, resource T) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ref, name := refOf(resource), k.Store.Kind.Describe(kube.KeyOf(resource))
	_, err := k.Temporal.Client.SignalWithStartWorkflow(ctx, k.Definition.ID(ref), engine.SignalChanged, nil, client.StartWorkflowOptions{
		TaskQueue:     k.Temporal.TaskQueue,
		StaticSummary: name,
		// Unlike the summary, a memo survives continue-as-new.
		Memo: map[string]any{"resource": name},
	}, k.Definition.Name, engine.Input{Ref: ref})
	if err != nil {
		return fmt.Errorf("signalling the workflow of %s: %w", name, err)
	}
	return nil
}

// check finds a workflow that is missing, closed, stuck or set back. It says whether a signal is needed.
func (k *Keeper[T]) check(ctx context.Context, resource T, tracked *track) (stale bool, err error) {
	id := k.Definition.ID(refOf(resource))
	parent, err := k.Temporal.running(ctx, id)
	if err != nil {
		return false, err
	}
	tracked.checked = time.Now()
	if tracked.fault.reason == v1alpha1.ReasonWorkflowBlocked {
		tracked.fault = health{}
	}
	if parent == nil {
		k.Temporal.Log.Info("The workflow is not running; starting it again", k.Definition.IDPrefix, kube.KeyOf(resource).String(), "workflowID", id)
		tracked.runID = ""
		return true, nil
	}
	// A reset, or a database restored from a copy, believes old facts.
	run := parent.WorkflowExecution.RunID
	stale = tracked.runID != "" && (run != tracked.runID || parent.HistoryLength < tracked.historyLength)
	tracked.runID, tracked.historyLength = run, parent.HistoryLength
	tracked.noteBlocked(parent)

	if k.NeedsChild == nil || !k.NeedsChild(resource) || resource.GetDeletionTimestamp() != nil {
		return stale, nil
	}
	child, err := k.Temporal.running(ctx, id+k.Definition.Child.IDSuffix)
	if err != nil {
		return stale, err
	}
	if child == nil {
		return true, k.Temporal.signal(ctx, id, engine.SignalChildLost)
	}
	tracked.noteBlocked(child)
	return stale, nil
}

func (t *track) noteBlocked(workflow *client.WorkflowExecutionDescription) {
	if workflow.RawResponse.GetPendingWorkflowTask().GetAttempt() >= blockedAttempts {
		t.fault = health{v1alpha1.ReasonWorkflowBlocked, fmt.Sprintf(
			"The workflow %s fails every task, as happens after a rollback to an older release. Terminate it in Temporal: it is started again from the live state, and only its history is lost.",
			workflow.WorkflowExecution.ID)}
	}
}

// report is the only writer of OrchestratorHealthy.
func (k *Keeper[T]) report(ctx context.Context, resource T, state health) error {
	reason, message := state.reason, state.message
	if reason == "" {
		reason, message = v1alpha1.ReasonAsExpected, "Temporal runs the workflow."
	}
	reference := k.Temporal.reference(k.Definition.ID(refOf(resource)))
	progress := k.Store.Progress(resource)
	if stored := meta.FindStatusCondition(progress.Conditions, v1alpha1.ConditionOrchestratorHealthy); stored != nil &&
		stored.Reason == reason && stored.ObservedGeneration == resource.GetGeneration() && progress.Workflow != nil && *progress.Workflow == *reference {
		return nil
	}
	return k.Store.Write(ctx, resource, func(resource T) {
		progress := k.Store.Progress(resource)
		progress.Workflow = reference
		status.Set(progress, resource.GetGeneration(), v1alpha1.ConditionOrchestratorHealthy, state.reason == "", reason, message)
	})
}

// running describes a workflow, or gives nil if it is missing or closed.
func (t *Temporal) running(ctx context.Context, id string) (*client.WorkflowExecutionDescription, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	description, err := t.Client.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return nil, ignoreMissing(err)
	}
	// A run that has continued as new this instant has a successor.
	if description.Status != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING && description.Status != enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return nil, nil
	}
	return description, nil
}

// signal signals a workflow if it is running.
func (t *Temporal) signal(ctx context.Context, id, name string) error {
	if t.current().reason == v1alpha1.ReasonTemporalUnreachable {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return ignoreMissing(t.Client.SignalWorkflow(ctx, id, "", name, nil))
}

func ignoreMissing(err error) error {
	if missing := (*serviceerror.NotFound)(nil); errors.As(err, &missing) {
		return nil
	}
	return err
}
