package host

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// removeDPUs comes while the DPUNode is still there, without which DPF cannot clean up after a DPU.
func (s *scope) removeDPUs(ctx context.Context) (step.Result, error) {
	if s.Owner.Owns(s.Node) && s.Node.Labels[v1alpha1.LabelDPUSet] != "" {
		if _, err := resource.Patch(ctx, s.Client, s.Node, func(node *dpf.DPUNode) { delete(node.Labels, v1alpha1.LabelDPUSet) }); err != nil {
			return step.Result{}, err
		}
	}
	held, err := s.deleteDPUs(ctx, s.LiveDPUs())
	if s.Hold != nil && len(s.Foreign) == 0 {
		held = append(held, resource.HeldBy(s.Hold))
	}
	result := removed(held, "The DPUs are gone.")
	if len(held) > 0 {
		for _, dpu := range s.DPUs {
			switch {
			case dpu.Installing():
				result.Message += " DPF lets the install on " + dpu.Name + " end first."
			case resource.Terminating(dpu) && dpu.Problem() != "":
				result.Message += " Of " + dpu.Name + ", DPF says: " + dpu.Problem()
			}
		}
	}
	return result, err
}

func (s *scope) unregisterDPUs(ctx context.Context) (step.Result, error) {
	held, err := s.writer().Delete(ctx, s.Node)
	if len(held) == 0 && err == nil {
		var devices []client.Object
		for _, device := range s.Devices {
			devices = append(devices, device)
		}
		held, err = s.writer().Delete(ctx, devices...)
	}
	return removed(held, "The DPUNode and the DPUDevices are gone."), err
}

func (s *scope) releaseHardware(ctx context.Context) (step.Result, error) {
	if err := s.dropSpareLogin(ctx); err != nil {
		return step.Result{}, err
	}
	return step.Done("The DPUs and the BMC are free for another host."), s.Claims().Release(ctx, s.Client)
}

// removed ends a step that deletes, once DPF has let go of everything.
func removed(held []string, done string) step.Result {
	if len(held) > 0 {
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for DPF to remove %s.", resource.Few(held))
	}
	return step.Done("%s", done)
}
