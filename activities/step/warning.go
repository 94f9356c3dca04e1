package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(corev1.SchemeGroupVersion, meta.RESTScopeNamespace, &corev1.Event{}, &corev1.EventList{})
}

// WarnFirst has stored a warning event by the time that it returns, where Event only queues one. A resource gets one for each reason.
// A warning that cannot be stored, as in a namespace that is being deleted, is still logged.
func (r *Run[T]) WarnFirst(ctx context.Context, warning v1alpha1.Warning) {
	object, now := r.Resource, metav1.Now()
	version, kind := resource.KindOf(object).ToAPIVersionAndKind()
	_, err := resource.Create(ctx, r.Client, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName() + "." + resource.Digest(string(object.GetUID()), warning.Reason)},
		InvolvedObject: corev1.ObjectReference{APIVersion: version, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()},
		Type:           corev1.EventTypeWarning, Reason: warning.Reason, Message: warning.Message,
		Source: corev1.EventSource{Component: resource.FieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if !apierrors.IsAlreadyExists(err) {
		r.Log.Info(warning.Message, "reason", warning.Reason, "stored", err == nil)
	}
}
