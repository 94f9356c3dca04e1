package provisioning

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// removeDPUs comes while the DPUNode is still there, without which DPF cannot clean up after a DPU.
func (r *hostRun) removeDPUs(ctx context.Context) (step.Result, error) {
	if node := r.Node.Live; r.Owner.Owns(node) && node.GetLabels()[v1alpha1.LabelDPUSet] != "" {
		if err := r.mark(ctx, objects.Node, node, "labels", v1alpha1.LabelDPUSet, nil); err != nil {
			return step.Result{}, err
		}
	}
	going, err := r.remove(ctx, kube.DPU, r.LiveDPUs...)
	if r.Hold != nil && len(r.Strangers) == 0 {
		going = append(going, kube.HeldBy(objects.Maintenance, r.Hold))
	}
	result, err := removed(going, err, "The DPUs are gone.")
	if len(going) > 0 {
		for _, dpu := range r.DPUs {
			switch {
			case dpu.Installing():
				result.Message += " DPF lets the install on " + dpu.Name + " end first."
			case dpu != nil && dpu.Deleting && dpu.Trouble != "":
				result.Message += " Of " + dpu.Name + ", DPF says: " + dpu.Trouble
			}
		}
	}
	return result, err
}

func (r *hostRun) unregisterDPUs(ctx context.Context) (step.Result, error) {
	if r.Owner.Owns(r.Node.Live) {
		if going, err := r.remove(ctx, objects.Node, r.Node.Live); len(going) > 0 || err != nil {
			return removed(going, err, "")
		}
	}
	devices, err := r.options.Client.List(ctx, objects.Device, r.options.Namespaces.DPF, r.Owner.Selector())
	if err != nil {
		return step.Result{}, err
	}
	going, err := r.remove(ctx, objects.Device, devices...)
	return removed(going, err, "The DPUNode and the DPUDevices are gone.")
}

func (r *hostRun) releaseHardware(ctx context.Context) (step.Result, error) {
	if err := r.dropSpareLogin(ctx); err != nil {
		return step.Result{}, err
	}
	return step.Done("The DPUs and the BMC are free for another host."), r.giveBack(ctx)
}
