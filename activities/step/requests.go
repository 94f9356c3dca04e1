package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func retried(handled resource.Requests, object v1alpha1.Resource, signals Requests) bool {
	return signals.Retry || handled.Asks(object, v1alpha1.AnnotationRetry)
}

// handle gives what is remembered once the signals and changed annotations have been acted on.
// When retry and abort come together, abort wins, as the safer one. With nothing to hold, an abort lapses.
func handle(handled resource.Requests, object v1alpha1.Resource, signals Requests, idle bool) resource.Requests {
	annotations := object.GetAnnotations()
	next := handled
	next.Retry, next.Abort = annotations[v1alpha1.AnnotationRetry], annotations[v1alpha1.AnnotationAbort]
	if next.Retry != handled.Retry {
		next.Earlier = next.Earlier.With(v1alpha1.AnnotationRetry, handled.Retry)
	}
	if next.Abort != handled.Abort {
		next.Earlier = next.Earlier.With(v1alpha1.AnnotationAbort, handled.Abort)
	}

	retry, abort := retried(handled, object, signals), signals.Abort || handled.Asks(object, v1alpha1.AnnotationAbort)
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
	if err := resource.Save(ctx, r.Store, r.Resource, resource.Handled, &next); err != nil {
		return err
	}
	r.tellIgnored(v1alpha1.AnnotationRetry, r.handled.Retry, next.Retry)
	r.tellIgnored(v1alpha1.AnnotationAbort, r.handled.Abort, next.Abort)
	if r.Aborted() && !next.Aborts(r.Resource) {
		r.Event(corev1.EventTypeNormal, "Resumed", "The abort was lifted.")
	}
	r.handled, r.Call.Requests = next, Requests{}
	return nil
}

func (r *Run[T]) tellIgnored(annotation, before, now string) {
	if now != before && r.handled.Earlier.Has(annotation, now) {
		r.Event(corev1.EventTypeNormal, "RequestIgnored", "%s is back at %q, which has been acted on. A new request takes a new value.", annotation, now)
	}
}
