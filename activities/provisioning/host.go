package provisioning

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// hostRun is one attempt at a step of a host.
type hostRun struct {
	*Activities
	*step.Run[*v1alpha1.DPUHost]
	*host.World
}

func (a *Activities) hostSteps() map[string]step.Func[*v1alpha1.DPUHost] {
	return map[string]step.Func[*v1alpha1.DPUHost]{
		ValidateHost:  a.onHost((*hostRun).validate),
		ClaimHardware: a.onHost((*hostRun).claimHardware),
		CheckBMC:      a.onHost((*hostRun).checkBMC),
		RegisterDPUs:  a.onHost((*hostRun).registerDPUs),

		ReleaseHold: a.onHost((*hostRun).releaseHold),
		WaitForDPUs: a.onHost((*hostRun).waitForDPUs),

		RecordRebootRequest: a.onHost((*hostRun).recordRebootRequest),
		PowerOff:            a.onHost((*hostRun).powerOff),
		PowerOn:             a.onHost((*hostRun).powerOn),
		WaitForManualReboot: a.onHost((*hostRun).waitForManualReboot),
		AcknowledgeReboot:   a.onHost((*hostRun).acknowledgeReboot),

		RecordReprovision: a.onHost((*hostRun).recordReprovision),
		ReplaceDPUs:       a.onHost((*hostRun).replaceDPUs),
		ConfirmRepair:     a.onHost((*hostRun).confirmRepair),
		WaitForResume:     a.onHost((*hostRun).waitForResume),

		WaitForLateHostWrites: step.AwaitLateWrites[*v1alpha1.DPUHost],
		RemoveDPUs:            step.Destructive(a.onHost((*hostRun).removeDPUs)),
		UnregisterDPUs:        step.Destructive(a.onHost((*hostRun).unregisterDPUs)),
		ReleaseHardware:       step.Destructive(a.onHost((*hostRun).releaseHardware)),
		RemoveHostFinalizer:   step.RemoveFinalizer[*v1alpha1.DPUHost],
	}
}

func (a *Activities) lookAtHost(ctx context.Context, resource *v1alpha1.DPUHost) (*host.World, step.Findings[*v1alpha1.DPUHost], error) {
	// A status write may refresh the resource, and the findings must stay those of the generation that was looked at.
	world, err := host.Look(ctx, a.options.Client, a.options.Namespaces.DPF, resource.DeepCopy())
	if err != nil {
		return nil, step.Findings[*v1alpha1.DPUHost]{}, err
	}
	found := step.Findings[*v1alpha1.DPUHost]{Report: world.Report}
	found.Plan.Operation, found.Plan.Recorded = world.Next()
	return world, found, nil
}

func (a *Activities) surveyHost(ctx context.Context, resource *v1alpha1.DPUHost) (step.Findings[*v1alpha1.DPUHost], error) {
	_, found, err := a.lookAtHost(ctx, resource)
	return found, err
}

// onHost runs a step, provided that its operation is still the one that the live state calls for.
// The steps that finish a power cycle go by the record alone.
func (a *Activities) onHost(do func(*hostRun, context.Context) (step.Result, error)) step.Func[*v1alpha1.DPUHost] {
	return func(ctx context.Context, run *step.Run[*v1alpha1.DPUHost]) (step.Result, error) {
		world, found, err := a.lookAtHost(ctx, run.Resource)
		if err != nil || !run.Found(found) && !run.Call.Finishing {
			return step.Superseded(), err
		}
		return do(&hostRun{a, run, world}, ctx)
	}
}

// save changes the record. It fails if anyone else has changed it since it was read,
// so of two attempts that run at once, only one goes on to its effect.
func (r *hostRun) save(ctx context.Context, change func(*host.Record)) error {
	record := r.Record
	change(&record)
	if err := r.Annotate(ctx, v1alpha1.AnnotationApplied, provisioning.FormatRecord(r.Resource, record)); err != nil {
		return err
	}
	began := record.Disrupted() && !r.Record.Disrupted()
	if r.Record = record; began {
		r.Event(corev1.EventTypeNormal, "DisruptionStarted", "The host's network is disrupted, and it may be power-cycled, until its DPUs are Ready.")
	}
	return nil
}

// disrupt is save for a change that comes just before the host is disturbed.
func (r *hostRun) disrupt(ctx context.Context, change func(*host.Record)) error {
	return r.save(ctx, func(record *host.Record) {
		if !record.Disrupted() {
			record.Disruption.Since = r.Now
		}
		change(record)
	})
}

func (r *hostRun) askPermission(purpose string) step.Result {
	return step.Blocked(v1alpha1.ReasonMaintenanceApprovalNeeded,
		"The host must be disrupted %s. Move its workloads away, then run: %s",
		purpose, r.annotateCommand(v1alpha1.AnnotationAllowMaintenance, r.Record.MaintenanceRequest(r.Host)))
}

func (r *hostRun) annotateCommand(key, value string) string {
	return "kubectl annotate --overwrite -n " + r.Host.Namespace + " dpuhost " + r.Host.Name + " " + key + "=" + value
}

func (r *hostRun) show(condition string, fault *provisioning.Fault, fine string) {
	r.Run.Report(func(resource *v1alpha1.DPUHost) {
		fault.Report(&resource.Status.Progress, r.Host.Generation, condition, fine)
	})
}

// retryHost forgets the failures that wait for a person, and gives leave to undo outside edits.
func (a *Activities) retryHost(ctx context.Context, run *step.Run[*v1alpha1.DPUHost]) error {
	world, found, err := a.lookAtHost(ctx, run.Resource)
	if err != nil {
		return err
	}
	a.logins.end(world.Record.Rejected, nil)
	return (&hostRun{a, run, world}).save(ctx, func(record *host.Record) {
		record.Rejected = ""
		record.Disruption.Cycles, record.Disruption.ErrorRetries, record.Disruption.RetryAt = 0, 0, time.Time{}
		_, record.Disruption.Failed = world.Failed()
		// That a command may be under way is not forgotten.
		record.Reboot.Commands = min(record.Reboot.Commands, 1)
		if found.Plan.Operation == v1alpha1.OperationRepair {
			record.Registered = ""
			record.Provisioned = slices.DeleteFunc(world.Provisioned(), func(uid types.UID) bool {
				return slices.ContainsFunc(world.Doomed(), func(dpu *objects.DPU) bool { return dpu.UID == uid })
			})
		}
	})
}

func (r *hostRun) confirmRepair(context.Context) (step.Result, error) { return halt(r.Drift()), nil }

func (r *hostRun) waitForResume(context.Context) (step.Result, error) {
	return step.Blocked(v1alpha1.ReasonPaused, "There is work to do, but the host is paused; set spec.paused to false to go on."), nil
}
