package host

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// removeDPUs comes while the DPUNode is still there, without which DPF cannot clean up after a DPU.
func (s *scope) removeDPUs(ctx context.Context) (step.Result, error) {
	if s.DeletionAsks() {
		return s.askPermission("to take its DPUs out of DPF and the hosted cluster"), nil
	}
	if s.Owner.Owns(s.Node) && s.Node.Labels[v1alpha1.LabelDPUSet] != "" {
		if _, err := resource.Patch(ctx, s.Client, s.Node, func(node *dpf.DPUNode) { delete(node.Labels, v1alpha1.LabelDPUSet) }); err != nil {
			return step.Result{}, err
		}
	}
	dpus, objects := slices.Concat(s.DPUs, s.FormerDPUs()), s.LiveDPUs()
	for _, dpu := range s.FormerDPUs() {
		objects = append(objects, dpu)
	}
	// DPF removes the hold after the DPUs, if it gets that far.
	hold := s.Hold != nil && len(s.Foreign) == 0
	if hold && s.Forced() && len(objects) == 0 {
		objects, hold = append(objects, s.Hold), false
	}
	held, err := s.deleteDPUs(ctx, objects)
	if err == nil {
		err = s.force(ctx, objects...)
	}
	if hold {
		held = append(held, resource.HeldBy(s.Hold))
	}
	result := s.removed(held, "The DPUs are gone.")
	if len(held) == 0 || s.Forced() {
		return result, err
	}
	for _, dpu := range dpus {
		switch {
		case dpu.Installing():
			result.Message += " DPF lets the install on " + dpu.Name + " end first."
		case resource.Terminating(dpu) && dpu.Problem() != "":
			result.Message += " Of " + dpu.Name + ", DPF says: " + dpu.Problem()
		}
	}
	if slices.ContainsFunc(dpus, (*dpf.DPU).NodeUndeletable) {
		result.Message += " If the hosted cluster is gone for good, run: " + s.annotateCommand(v1alpha1.AnnotationForceDelete, string(s.Host.UID))
	}
	return result, err
}

func (s *scope) unregisterDPUs(ctx context.Context) (step.Result, error) {
	// Only the DPUNode tells of a former card, so that goes first.
	var former, devices []client.Object
	for _, card := range s.Former {
		former = append(former, card.Device)
	}
	for _, device := range s.Devices {
		devices = append(devices, device)
	}
	for _, objects := range [][]client.Object{former, {s.Node}, devices} {
		objects = slices.DeleteFunc(objects, func(object client.Object) bool { return !s.Owner.Owns(object) })
		held, err := s.writer().Delete(ctx, objects...)
		if err == nil {
			err = s.force(ctx, objects...)
		}
		if err != nil || len(held) > 0 {
			return s.removed(held, ""), err
		}
	}
	return step.Done("The DPUNode and the DPUDevices are gone."), nil
}

// force lifts DPF's finalizers, and no others, from objects of the host's whose time is up.
func (s *scope) force(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		overdue := s.Overdue(object)
		if len(overdue) == 0 {
			continue
		}
		_, err := resource.Patch(ctx, s.Client, object, func(object client.Object) {
			object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return slices.Contains(overdue, name) }))
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		s.Event(corev1.EventTypeWarning, "DeletionForced", "Lifted %s from %s before DPF had cleaned up after it.", resource.Few(overdue), resource.Describe(object))
	}
	return nil
}

func (s *scope) releaseHardware(ctx context.Context) (step.Result, error) {
	if err := s.dropSpareLogin(ctx); err != nil {
		return step.Result{}, err
	}
	return step.Done("The DPUs and the BMC are free for another host."), s.Claims().Release(ctx, s.Client)
}

// removed ends a step that deletes, once DPF has let go of everything.
func (s *scope) removed(held []string, done string) step.Result {
	switch {
	case len(held) == 0:
		return step.Done("%s", done)
	case s.Forced():
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for %s to go. DPF's finalizers are lifted after %s; any other is left to its owner.",
			resource.Few(held), host.ForceGrace).After(host.ForceGrace / 2)
	}
	return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for DPF to remove %s.", resource.Few(held))
}
