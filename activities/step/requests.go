package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func retried(handled resource.Requests, object v1alpha1.Resource, signals Requests) bool {
	asked := object.GetAnnotations()[v1alpha1.AnnotationRetry]
	return signals.Retry || asked != "" && asked != handled.Retry
}

// handle gives what is remembered once the signals and changed annotations have been acted on.
// When retry and abort come together, abort wins, as the safer one. With nothing to hold, an abort lapses.
func handle(handled resource.Requests, object v1alpha1.Resource, signals Requests, idle bool) resource.Requests {
	annotations := object.GetAnnotations()
	next := handled
	next.Retry, next.Abort = annotations[v1alpha1.AnnotationRetry], annotations[v1alpha1.AnnotationAbort]

	retry, abort := retried(handled, object, signals), signals.Abort || next.Abort != "" && next.Abort != handled.Abort
	if retry && !idle {
		next.RetriedUID = object.GetUID()
	}
	switch {
	case abort && !idle:
		next.AbortedUID, next.AbortedGeneration = object.GetUID(), object.GetGeneration()
	case retry || idle || !handled.Aborts(object):
		next.AbortedUID, next.AbortedGeneration = "", 0
	}
	return next
}

func (r *Run[T]) echo(progress *v1alpha1.Progress) {
	progress.LastHandledRetry, progress.LastHandledAbort = r.handled.Retry, r.handled.Abort
}

// Aborted says that an abort is in force. Only an uninterruptible step runs even so.
func (r *Run[T]) Aborted() bool { return r.handled.Aborts(r.Resource) }

// acknowledge saves the requests on the resource, before anything else is done about them.
func (r *Run[T]) acknowledge(ctx context.Context, idle bool) error {
	if err := r.Store.RestoreAnnotations(ctx, r.Resource); err != nil {
		return err
	}
	if r.runner.OnRetry != nil && retried(r.handled, r.Resource, r.Call.Requests) {
		if err := r.runner.OnRetry(ctx, r); err != nil {
			return err
		}
	}
	next := handle(r.handled, r.Resource, r.Call.Requests, idle)
	if next != r.handled {
		if err := resource.Save(ctx, r.Store, r.Resource, resource.Handled, &next); err != nil {
			return err
		}
	}
	if r.Aborted() && !next.Aborts(r.Resource) {
		r.Event(corev1.EventTypeNormal, "Resumed", "The abort was lifted.")
	}
	r.handled, r.Call.Requests = next, Requests{}
	return nil
}
