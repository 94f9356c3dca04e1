package plugin

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// PlanDelete tells what deleting a resource would remove, what it would leave, and what would hold it up.
func (s *Session) PlanDelete(ctx context.Context, target Target, options PlanOptions) (*view.Report, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	p, root := s.planner(ctx), view.Say(view.Delete, r.String(), "would be deleted")
	if r.deleting() {
		root.Message = "is being deleted already, and this is what is left"
	}
	if resource.Protected(r.object) {
		root.Add(verdictLine(v1alpha1.ReasonDeletionProtected, fmt.Sprintf("Nothing below would go until spec.deletionProtection is unset, or the %s is annotated with %s=%s.",
			r.Kind.noun(), v1alpha1.AnnotationConfirmDelete, r.object.GetUID()), false))
	}
	var dependents []client.Object
	for _, kind := range s.children(r.Kind) {
		listed, err := s.dependents(ctx, r, kind)
		if err != nil && (kind.Feature == r.Kind.Feature || s.operator(ctx).mayServe(kind)) {
			root.Add(unreadable("Dependents", err))
		}
		for _, one := range listed {
			dependents = append(dependents, one.object)
		}
	}
	if len(dependents) > 0 {
		terminating := !slices.ContainsFunc(dependents, func(one client.Object) bool { return !resource.Terminating(one) })
		root.Add(verdictLine(v1alpha1.ReasonDeletionBlocked, fmt.Sprintf("It would wait for %s to be deleted first.", resource.DescribeAll(dependents)), terminating))
	}
	root.Add(r.Kind.Handler.removals(ctx, p, r)...)
	return conclude(&view.Report{Items: []view.Line{root}, Totals: map[string]int{"deleted": 1 + view.Count(view.Delete, root.Items...)}}, options), ctx.Err()
}

// removal tells of an object that would be deleted, and of what else goes with it, if anything.
func removal(object client.Object, with string) view.Line {
	line := view.Say(view.Delete, resource.KindOf(object).Kind, "%s", resource.KeyOf(object))
	if resource.Terminating(object) {
		line.Message += ", going, and held by finalizer " + resource.Few(object.GetFinalizers())
	} else if with != "" {
		line.Message += ", " + with
	}
	return line
}
