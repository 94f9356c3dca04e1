package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var errTimedOut = errors.New("timed out")

// follow shows a resource to visit at each change, and every second, until that gives a report.
// A resource that is gone is shown as nil. After the timeout, unless that is 0, the error is errTimedOut.
func (s *Session) follow(ctx context.Context, start *instance, timeout time.Duration, visit func(*instance) *view.Report) (*view.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if timeout > 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	if report := visit(start); report != nil {
		return report, nil
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	// The watch only wakes the loop, so it does no harm that it may be refused or cut off.
	var changes <-chan watch.Event
	for lost, rewatch := false, true; ; {
		if changes == nil && rewatch {
			if watcher, err := s.watcher.Watch(ctx, resource.NewList(start.object), client.InNamespace(start.Key.Namespace), client.MatchingFields{"metadata.name": start.Key.Name}); err == nil {
				changes = watcher.ResultChan()
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-tick.C:
			rewatch = true
		case _, open := <-changes:
			if !open {
				changes, rewatch = nil, false
			}
		}
		r, err := s.find(ctx, start.Target)
		switch {
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return nil, err
		case err != nil:
			if !lost && ctx.Err() == nil {
				s.Progress(view.Say(view.Unknown, "Connection", "Trying again: %s", err))
			}
			lost = true
			continue
		case r != nil && r.object.GetUID() != start.object.GetUID():
			r = nil
		}
		lost = false
		if report := visit(r); report != nil {
			return report, nil
		}
	}
}

// WaitOptions say what is waited for, and for how long.
type WaitOptions struct {
	// Deletion waits until the resource is gone, and not until it is Ready.
	Deletion bool
	// Timeout bounds the wait, unless it is 0.
	Timeout time.Duration
	// Patience is how long the resource may be Stalled. Objects that are applied together arrive one by one.
	Patience time.Duration
}

// Wait tells of each step as it happens.
func (s *Session) Wait(ctx context.Context, target Target, options WaitOptions) (*view.Report, error) {
	read := s.get
	if options.Deletion {
		read = s.find
	}
	last, err := read(ctx, target)
	if err != nil {
		return nil, err
	}
	if last == nil {
		return view.Answer(view.Yes, "%s does not exist.", target), nil
	}
	teller := teller{Session: s, told: map[string]string{}, began: last.progress.Operation}
	var stalledSince time.Time
	report, err := s.follow(ctx, last, options.Timeout, func(r *instance) *view.Report {
		switch {
		case r == nil && options.Deletion:
			return view.Answer(view.Yes, "%s is gone.", target)
		case r == nil:
			return view.Answer(view.No, "%s was deleted.", target)
		case r.deleting() && !options.Deletion:
			return s.outcome(view.No, r, "is being deleted")
		}
		last = r
		teller.tell(r)
		switch {
		case r.ready() && !options.Deletion:
			return view.Answer(view.Yes, "%s is Ready.", target)
		case !r.stalled() || options.Deletion && !r.deleting():
			stalledSince = time.Time{}
			return nil
		case stalledSince.IsZero():
			stalledSince = s.now()
		}
		if s.now().Sub(stalledSince) < options.Patience {
			return nil
		}
		// The last line of progress has given the cause.
		report := s.outcome(view.No, r, "")
		report.Summary = fmt.Sprintf("%s is stalled: %s.", r, r.reason())
		return report
	})
	if errors.Is(err, errTimedOut) {
		goal := "not Ready"
		if options.Deletion {
			goal = "not gone"
		}
		return s.outcome(view.TimedOut, last, fmt.Sprintf("is %s after %s", goal, resource.Lasting(options.Timeout))), nil
	}
	return report, err
}

// outcome says how a resource stands, why, and what to do.
func (s *Session) outcome(result view.Result, r *instance, how string) *view.Report {
	report := view.Answer(result, "%s %s.", r, how)
	if !r.ready() {
		report.Reason = r.reason()
	}
	if line := s.brief("", r); line.Reason != "" {
		report.Summary += " " + line.Reason + ": " + line.Message
	} else if !r.ready() {
		report.Summary += " " + line.Message
	}
	if report.Next = s.nextMoves(r); (r.state() == view.Failed || r.reason() == v1alpha1.ReasonRollingOut) && !r.unattended() {
		report.Next = []view.Move{s.suggest("See the whole chain, and what to do:", r.Key.Namespace, "status", r.word())}
	}
	return report
}

// teller turns a series of statuses into lines of progress, none of them twice.
type teller struct {
	*Session
	// began is the operation that the status showed first. If that had ended, it is not told.
	began     *v1alpha1.Operation
	operation string
	told      map[string]string
}

func (t *teller) tell(r *instance) {
	say := func(line view.Line, state string) {
		if t.told[line.Subject] != state {
			t.told[line.Subject] = state
			t.Progress(line)
		}
	}
	operation := r.progress.Operation
	stale := !r.current() || operation == nil || operation.StartedAt == nil || t.began != nil && t.began.FinishedAt != nil && t.began.StartedAt.Equal(operation.StartedAt)
	if !stale {
		if id := fmt.Sprint(operation.Type, operation.StartedAt.UnixMicro()); id != t.operation {
			t.operation, t.told = id, map[string]string{}
			t.Progress(view.Say(view.Working, string(operation.Type), "%s, in %s", r, view.Plural(len(operation.Steps), "step")))
		}
		for _, step := range operation.Steps {
			if step.State != v1alpha1.StepPending && step.State != v1alpha1.StepRunning && step.State != v1alpha1.StepSkipped {
				say(r.stepLine(step), string(step.State)+step.Message)
			}
		}
	}
	if r.unattended() || !r.ready() && resource.CurrentStep(r.progress) == nil && (r.current() || r.progress.ObservedGeneration <= 0) {
		line := t.brief("Waiting", r)
		say(line, string(line.State)+r.condition(v1alpha1.ConditionReady).Message)
	}
}
