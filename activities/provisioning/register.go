package provisioning

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
)

// unregistered ends a step with the fault that keeps the host from being registered.
func (r *hostRun) unregistered(fault *provisioning.Fault, err error) (step.Result, error) {
	if err == nil {
		r.show(v1alpha1.ConditionRegistered, fault, "")
	}
	return haltOn(fault, err)
}

func (r *hostRun) validate(ctx context.Context) (step.Result, error) {
	if fault, err := r.Validate(ctx, r.options.Client); fault != nil || err != nil {
		return r.unregistered(fault, err)
	}
	return step.Done("The profile is published, and no other object stands for this hardware."), nil
}

func (r *hostRun) checkBMC(ctx context.Context) (step.Result, error) {
	if !r.UsesBMC() {
		return step.Done("The host is rebooted by hand."), nil
	}
	system, _, fault, err := r.reachOwnSystem(ctx)
	if fault != nil || err != nil {
		return r.haltAtBMC(fault, err)
	}
	return step.Done("BMC %s takes the login, and reports system %q as %q.", r.Host.Spec.BMC.Address, system.ID, system.Power), nil
}

func (r *hostRun) registerDPUs(ctx context.Context) (step.Result, error) {
	// The BMC may have kept the host waiting for long.
	if fault, err := r.Validate(ctx, r.options.Client); fault != nil || err != nil {
		return r.unregistered(fault, err)
	}
	if doomed := r.Doomed(); len(doomed) > 0 {
		return r.unregistered(provisioning.Blocked(v1alpha1.ReasonDriftDetected,
			"The DPUNode or DPUDevice of DPU %[1]s/%[2]s is being deleted, and DPF keeps it while the DPU exists. To have the DPU reflashed, run: kubectl delete -n %[1]s dpu %[2]s",
			r.options.Namespaces.DPF, doomed[0].Name), nil)
	}
	if fault, err := r.apply(ctx, r.Items()...); fault != nil || err != nil {
		return haltOn(fault, err)
	}
	err := r.save(ctx, func(record *host.Record) {
		if record.Registered == "" && record.Disruptions == 0 {
			// A request that is older than the registration has nothing to reflash.
			record.Reprovision = r.Host.Annotations[v1alpha1.AnnotationReprovision]
		}
		record.Registered = host.Hardware(r.Host)
	})
	if err != nil {
		return step.Result{}, err
	}
	r.Event(corev1.EventTypeNormal, "Registered", "Registered %s and its DPUDevices with DPF.", r.Node.Want)
	// What was seen before would now pass for drift.
	_, found, err := r.lookAtHost(ctx, r.Resource)
	if err == nil {
		r.Found(found)
	}
	return step.Done("Registered %s with %d DPUDevice objects.", r.Node.Want, len(r.Devices)), err
}
