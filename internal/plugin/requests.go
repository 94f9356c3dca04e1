package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Request asks the operator for something. It waits for the acknowledgement for as long as Timeout, or for ever at 0.
type Request struct {
	*Session
	Target  Target
	Timeout time.Duration
	// Confirm is asked before hosts are reflashed, deleted by force, or all resumed. An error ends the request.
	Confirm func(question string) error
	// byName says that the target was named, and is not one of many that a label or -A has chosen.
	byName bool
	// fulfilledByDeletion marks a request that the end of a deletion fulfils.
	fulfilledByDeletion bool
}

// mergePatch has no version, so that a request never loses to a write of status.
type mergePatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     any               `json:"spec,omitempty"`
}

// send patches a resource, and follows it until acknowledged gives a report.
func (q Request) send(ctx context.Context, r *instance, patch mergePatch, acknowledged func(*instance) *view.Report) (*view.Report, error) {
	// A successor of the same name refuses the patch.
	patch.Metadata.UID = r.object.GetUID()
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched := r.Kind.ref(r.Key)
	if err := q.client.Patch(ctx, patched, client.RawPatch(types.MergePatchType, body)); err != nil {
		return nil, fmt.Errorf("changing %s: %w", r, err)
	}
	r = r.Kind.instance(patched)
	report, err := q.follow(ctx, r, q.Timeout, func(now *instance) *view.Report {
		if now == nil {
			if q.fulfilledByDeletion {
				return view.Answer(view.Yes, "%s is gone.", q.Target)
			}
			return view.Answer(view.No, "%s is gone, and has not acted on the request.", q.Target)
		}
		r = now
		return acknowledged(now)
	})
	if errors.Is(err, errTimedOut) {
		report = q.outcome(view.TimedOut, r, fmt.Sprintf("has not acknowledged the request after %s. It is saved, and will be acted on", resource.Lasting(q.Timeout)))
		if len(report.Next) == 0 {
			report.Next = append(report.Next, q.suggest("Check that the operator runs:", "", "doctor"))
		}
		return report, nil
	}
	return report, err
}

// annotate sends a request whose value status echoes.
func (q Request) annotate(ctx context.Context, r *instance, annotation, value string, acknowledged func(*instance) *view.Report) (*view.Report, error) {
	patch := mergePatch{Metadata: metav1.ObjectMeta{Annotations: map[string]string{annotation: value}}}
	return q.send(ctx, r, patch, func(now *instance) *view.Report {
		report := acknowledged(now)
		if report == nil && now.object.GetAnnotations()[annotation] != value {
			return view.Answer(view.No, "Someone else has since changed the annotation %s of %s, so their request stands in place of yours.", annotation, now)
		}
		return report
	})
}

// token is a value that no earlier request had.
func (q Request) token() string { return q.now().UTC().Format(time.RFC3339Nano) }

func (q Request) done(r *instance, format string, args ...any) *view.Report {
	report := view.Answer(view.Yes, format, args...)
	words := []string{"wait", r.word()}
	if r.deleting() {
		words = append(words, "--for=delete")
	}
	report.Next = append(report.Next, q.suggest("To follow it:", r.Key.Namespace, words...))
	return report
}

// retried says that a retry has been asked for, and not yet taken.
func (r *instance) retried() bool {
	return resource.ReadRequests(r.object).Asks(r.object, v1alpha1.AnnotationRetry)
}

// Retry skips the back-off and lifts an abort.
func (q Request) Retry(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	// A pause can hide any of the others.
	stops := append([]string{v1alpha1.ReasonAborted, v1alpha1.ReasonPaused, v1alpha1.ReasonRestoring, v1alpha1.ReasonBMCUnsuitable}, r.Kind.Handler.traits().needsRetry...)
	stop := r.reason()
	if resource.ReadRequests(r.object).Aborts(r.object) {
		stop = v1alpha1.ReasonAborted
	}
	if slices.Contains(stops, stop) && !q.byName {
		report := view.Answer(view.No, "%s was left out, because a retry could lift a stop that is meant (%s). Retry it by name.", r, stop)
		report.Next = append(report.Next, q.suggest("See what has stopped it:", r.Key.Namespace, "status", r.word()))
		return report, nil
	}
	token := q.token()
	q.fulfilledByDeletion = true
	return q.annotate(ctx, r, v1alpha1.AnnotationRetry, token, func(now *instance) *view.Report {
		switch {
		case now.progress.LastHandledRetry != token:
			return nil
		case now.ready():
			return view.Answer(view.Yes, "%s has taken the retry, and is Ready.", now)
		}
		return q.done(now, "%s has taken the retry.", now)
	})
}

// Abort holds the running operation at its next step.
func (q Request) Abort(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	token := q.token()
	return q.annotate(ctx, r, v1alpha1.AnnotationAbort, token, func(now *instance) *view.Report {
		if now.progress.LastHandledAbort != token {
			return nil
		}
		step := resource.CurrentStep(now.progress)
		if step == nil {
			return view.Answer(view.Yes, "%s has no operation to hold, so the abort has lapsed.", now)
		}
		report := view.Answer(view.Yes, "The %s of %s is held at step %s. Nothing is rolled back.", now.progress.Operation.Type, now, step.Name)
		if step.State != v1alpha1.StepAborted {
			report.Summary = fmt.Sprintf("%s has taken the abort, and stops as soon as it safely can. Nothing is rolled back.", now)
		}
		report.Next = append(report.Next, q.suggest("To go on, edit the spec or:", now.Key.Namespace, "retry", now.word()))
		return report
	})
}
