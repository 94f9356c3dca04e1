package provisioning

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

func (r *hostRun) releaseHold(ctx context.Context) (step.Result, error) {
	if !r.Permitted() {
		return r.askPermission("for DPF to work on its DPUs"), nil
	}
	if _, unpublished := r.Published(); unpublished != nil && len(r.Provisioned()) < len(r.DPUs) {
		return halt(unpublished), nil
	}
	if err := r.disrupt(ctx, func(*host.Record) {}); err != nil {
		return step.Result{}, err
	}
	return step.Done("Released %s.", objects.Maintenance.Describe(kube.KeyOf(r.Hold))),
		r.mark(ctx, objects.Maintenance, r.Hold, "annotations", objects.AnnotationHold, "false")
}

func (r *hostRun) waitForDPUs(ctx context.Context) (step.Result, error) {
	_, failed := r.Failed()
	over := r.Record.Disrupted() && r.Finished()
	err := r.save(ctx, func(record *host.Record) {
		record.Provisioned = r.Provisioned()
		if record.Disruption.Failed != failed {
			record.Disruption.Failed, record.Disruption.RetryAt = failed, r.Now.Add(host.Seconds(r.Host.Spec.Timing.ErrorRetrySeconds))
		}
		if over {
			record.Disruption = host.Disruption{}
			record.Disruptions++
		}
	})
	if err != nil {
		return step.Result{}, err
	}
	if over {
		r.Event(corev1.EventTypeNormal, "DisruptionEnded", "DPF has finished with every DPU of the host.")
	}

	wish, invalid := r.Wish()
	_, unpublished := r.Published()
	unready := r.Unready()
	switch {
	case invalid != nil:
		return halt(invalid), nil
	case wish != nil && unpublished != nil:
		result := halt(unpublished)
		result.Message = fmt.Sprintf("DPUs are to be provisioned again, because %s. %s", wish.Why, result.Message)
		return result, nil
	case unready != nil && unready.Reason == v1alpha1.ReasonDPUFailed:
		return r.adviseOnFailure(halt(unready)), nil
	case unready != nil:
		return halt(unready), nil
	case r.Record.Disrupted():
		return step.Waiting(v1alpha1.ReasonDPUsProvisioning,
			"Waiting for DPF to end the maintenance, and remove %s.", kube.HeldBy(objects.Maintenance, r.Hold)), nil
	}
	return step.Done("Every DPU is Ready."), nil
}

func (r *hostRun) adviseOnFailure(result step.Result) step.Result {
	switch disruption := r.Record.Disruption; {
	case disruption.Failed == "":
		result.Message += " It had been Ready, so it is reflashed only if you reprovision it."
	case disruption.ErrorRetries >= host.MaxErrorRetries:
		result.Message += fmt.Sprintf(" %d more installs did not help; check the DPU and its BMC, then retry this host.", disruption.ErrorRetries)
	default:
		result.Message += fmt.Sprintf(" Its BMC may still be busy, so it is provisioned again at %s, or when you retry this host.",
			disruption.RetryAt.UTC().Format(time.RFC3339))
		result = result.After(max(time.Until(disruption.RetryAt), time.Millisecond))
	}
	return result
}

// recordReprovision gets the host safe first: DPF may pass over the hold for a DPU that comes back.
func (r *hostRun) recordReprovision(ctx context.Context) (step.Result, error) {
	wish, _ := r.Wish()
	if !r.Permitted() {
		return r.askPermission("to provision DPUs again, because " + wish.Why), nil
	}
	if r.UsesBMC() {
		// A DPU that is flashed and cannot be rebooted is worse than an old one.
		if _, _, fault, err := r.reachOwnSystem(ctx); fault != nil || err != nil {
			return r.haltAtBMC(fault, err)
		}
	}
	err := r.disrupt(ctx, func(record *host.Record) {
		wish.Note(record)
		record.Replace, record.MoveTo = wish.DPUs, wish.MoveTo
		record.Provisioned = slices.DeleteFunc(slices.Clone(record.Provisioned), func(uid types.UID) bool { return slices.Contains(wish.DPUs, uid) })
	})
	if err != nil {
		return step.Result{}, err
	}
	message := fmt.Sprintf("%d of %d DPUs are provisioned again, because %s.", len(wish.DPUs), len(r.DPUs), wish.Why)
	metrics.DPUsReprovisioned(len(wish.DPUs))
	r.Event(corev1.EventTypeNormal, "Reprovisioning", "%s", message)
	return step.Done("%s", message), nil
}

// replaceDPUs goes by UID, so a repeat never takes the DPU that DPF has made in an old one's place.
func (r *hostRun) replaceDPUs(ctx context.Context) (step.Result, error) {
	if to := r.Record.MoveTo; to != "" && r.Node.Live.GetLabels()[v1alpha1.LabelDPUSet] != to {
		if err := r.mark(ctx, objects.Node, r.Node.Live, "labels", v1alpha1.LabelDPUSet, to); err != nil {
			return step.Result{}, err
		}
	}
	old := slices.DeleteFunc(slices.Clone(r.LiveDPUs), func(dpu *kube.Object) bool { return !slices.Contains(r.Record.Replace, dpu.GetUID()) })
	if _, err := r.remove(ctx, kube.DPU, old...); err != nil {
		return step.Result{}, err
	}
	return step.Done("Deleted the old DPU objects; DPF makes new ones."),
		r.save(ctx, func(record *host.Record) { record.Replace, record.MoveTo = nil, "" })
}
