package step

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// handled is the annotation that remembers people's requests. It is not in status,
// because after a restore from backup an old abort would then count as new.
type handled struct {
	Retry string `json:"retry,omitempty"`
	Abort string `json:"abort,omitempty"`
	// An abort holds one generation of one incarnation.
	AbortedUID        types.UID `json:"abortedUID,omitempty"`
	AbortedGeneration int64     `json:"abortedGeneration,omitempty"`
}

func readHandled(resource metav1.Object) handled {
	var stored handled
	if json.Unmarshal([]byte(resource.GetAnnotations()[v1alpha1.AnnotationHandled]), &stored) != nil {
		return handled{}
	}
	return stored
}

func (h handled) holds(resource metav1.Object) bool {
	return h.AbortedUID == resource.GetUID() && h.AbortedGeneration == resource.GetGeneration()
}

func (h handled) retried(resource metav1.Object, signals Requests) bool {
	asked := resource.GetAnnotations()[v1alpha1.AnnotationRetry]
	return signals.Retry || asked != "" && asked != h.Retry
}

// after gives the state once the signals and changed annotations have been acted on.
// When retry and abort come together, abort wins, as the safer one. With nothing to hold, an abort lapses.
func (h handled) after(resource metav1.Object, signals Requests, idle bool) handled {
	annotations := resource.GetAnnotations()
	next := h
	next.Retry, next.Abort = annotations[v1alpha1.AnnotationRetry], annotations[v1alpha1.AnnotationAbort]
	abort := signals.Abort || next.Abort != "" && next.Abort != h.Abort
	switch {
	case abort && !idle:
		next.AbortedUID, next.AbortedGeneration = resource.GetUID(), resource.GetGeneration()
	case h.retried(resource, signals) || idle || !h.holds(resource):
		next.AbortedUID, next.AbortedGeneration = "", 0
	}
	return next
}

func (h handled) echo(progress *v1alpha1.Progress) {
	progress.LastHandledRetry, progress.LastHandledAbort = h.Retry, h.Abort
}

// Aborted says that an abort is in force. Only a Finishing step runs even so.
func (r *Run[T]) Aborted() bool { return r.handled.holds(r.Resource) }

// acknowledge saves the requests on the resource, before anything else is done about them.
func (r *Run[T]) acknowledge(ctx context.Context, idle bool) error {
	if r.onRetry != nil && r.handled.retried(r.Resource, r.Call.Requests) {
		if err := r.onRetry(ctx, r); err != nil {
			return err
		}
	}
	next := r.handled.after(r.Resource, r.Call.Requests, idle)
	if next == r.handled {
		return nil
	}
	var text []byte
	if next != (handled{}) {
		text, _ = json.Marshal(next) // Plain fields cannot fail.
	}
	if err := r.Annotate(ctx, v1alpha1.AnnotationHandled, string(text)); err != nil {
		return err
	}
	if r.handled.holds(r.Resource) && !next.holds(r.Resource) {
		r.Event(corev1.EventTypeNormal, "Resumed", "The abort was lifted.")
	}
	r.handled = next
	return nil
}
