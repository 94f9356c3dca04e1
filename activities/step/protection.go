package step

import (
	"context"
	"fmt"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// protect is the step that comes first in the deletion of a protected resource. It has to be a step of its own,
// because the workflow stops the child before the step that says so has run.
func protect[T v1alpha1.Resource]() Spec {
	return Spec{Name: "Protect" + resource.KindOf(resource.New[T]()).Kind, Summary: "wait until a person lifts the deletion protection", Added: true}
}

// holdDeletion never ends in Done: what the deletion consists of may have changed while it was held.
func holdDeletion[T v1alpha1.Resource](_ context.Context, run *Run[T]) (Result, error) {
	object := run.Resource
	if !resource.Protected(object) {
		return Superseded(), nil
	}
	return Blocked(v1alpha1.ReasonDeletionProtected,
		"%s has spec.deletionProtection, so its deletion is held and removes nothing. To take the deletion back, remove the finalizer %s and apply the %s again. "+
			"To go on, unset that field, or run: kubectl annotate --overwrite --field-manager=dpfhcp-plugin -n %s %s %s %s=%s",
		resource.Describe(object), v1alpha1.Finalizer, run.runner.Noun,
		object.GetNamespace(), strings.ToLower(resource.KindOf(object).Kind), object.GetName(), v1alpha1.AnnotationConfirmDelete, object.GetUID()), nil
}

// bypassesProtection says that a step of a deletion was planned before its resource became protected.
func (r *Run[T]) bypassesProtection() bool {
	return r.Call.Operation == v1alpha1.OperationDelete && resource.Protected(r.Resource) && r.Call.Step != protect[T]().Name
}

// protectionWarnings tells of a confirmation that was given and never used, since the spec then promises what does not hold.
func protectionWarnings(object v1alpha1.Resource) []v1alpha1.Warning {
	if on, _ := resource.DeletionProtection(object); !on || resource.Protected(object) || resource.Terminating(object) {
		return nil
	}
	return []v1alpha1.Warning{{Reason: v1alpha1.ReasonDeletionConfirmed, Message: fmt.Sprintf(
		"The annotation %s lifts the deletion protection of %s. Remove it, unless you are about to delete that.", v1alpha1.AnnotationConfirmDelete, resource.Describe(object))}}
}
