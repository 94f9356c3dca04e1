package resource

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

type event struct{ kind, reason, message string }

// events tells what is new in a change of status, so that a state that lasts is announced once.
func (r Rules) events(before, after *v1alpha1.Progress) []event {
	var events []event
	turned := func(name string, state metav1.ConditionStatus) *metav1.Condition {
		was, is := meta.FindStatusCondition(before.Conditions, name), meta.FindStatusCondition(after.Conditions, name)
		if is == nil || is.Status != state || was != nil && was.Status == is.Status && was.Reason == is.Reason {
			return nil
		}
		return is
	}
	warn := func(condition *metav1.Condition) {
		if condition == nil || slices.ContainsFunc(events, func(e event) bool { return e.reason == condition.Reason }) {
			return
		}
		events = append(events, event{corev1.EventTypeWarning, condition.Reason, condition.Message})
	}

	for _, name := range r.Parts {
		part := turned(name, metav1.ConditionFalse)
		if part == nil || slices.Contains([]string{v1alpha1.ReasonPending, v1alpha1.ReasonProgressing, v1alpha1.ReasonDeleting}, part.Reason) {
			continue
		}
		// A transient state is part of coming up. It is a warning only for a part that was in order.
		if !r.isTransient(part.Reason) || meta.IsStatusConditionTrue(before.Conditions, name) {
			warn(part)
		}
	}
	for _, warning := range after.Warnings {
		if !slices.ContainsFunc(before.Warnings, func(known v1alpha1.Warning) bool { return known.Reason == warning.Reason }) {
			warn(&metav1.Condition{Reason: warning.Reason, Message: warning.Message})
		}
	}
	warn(turned(v1alpha1.ConditionOrchestratorHealthy, metav1.ConditionFalse))
	warn(turned(v1alpha1.ConditionStalled, metav1.ConditionTrue))
	if ready := turned(v1alpha1.ConditionReady, metav1.ConditionFalse); ready != nil && ready.Reason == v1alpha1.ReasonStepFailed {
		warn(ready)
	}
	if ready := turned(v1alpha1.ConditionReady, metav1.ConditionTrue); ready != nil {
		events = append(events, event{corev1.EventTypeNormal, v1alpha1.ConditionReady, ready.Message})
	}
	return events
}
