package host

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (s *scope) releaseHold(ctx context.Context) (step.Result, error) {
	if unready := s.DevicesUnready(); unready != nil {
		return step.Held(unready), nil
	}
	published, unpublished := s.Published()
	if unpublished != nil && (s.Queued() || len(s.Provisioned()) < len(s.DPUs)) {
		return step.Held(unpublished), nil
	}
	if result, err := s.admit(ctx, "for DPF to work on its DPUs"); err != nil {
		return result, err
	}
	err := s.disrupt(ctx, func(state *host.State) {
		if s.Queued() {
			// A request that is older than the DPUs has nothing to reflash.
			state.ServeReprovision(s.Host.Annotations[v1alpha1.AnnotationReprovision])
		}
	})
	if err != nil {
		return step.Result{}, err
	}
	if s.Queued() {
		_, err := resource.Patch(ctx, s.Client, s.Node, func(node *dpf.DPUNode) { node.Labels[v1alpha1.LabelDPUSet] = published.Set })
		return step.Done("It is the host's turn to install."), err
	}
	_, err = resource.Patch(ctx, s.Client, s.Hold, func(hold *dpf.DPUNodeMaintenance) {
		metav1.SetMetaDataAnnotation(&hold.ObjectMeta, dpf.AnnotationHold, "false")
	})
	return step.Done("Released %s.", resource.Describe(s.Hold)), err
}

func (s *scope) waitForDPUs(ctx context.Context) (step.Result, error) {
	_, failed := s.Failed()
	over := s.State.Disrupted() && s.Finished()
	if over {
		if err := s.releasePlace(ctx); err != nil {
			return step.Result{}, err
		}
	}
	err := s.save(ctx, func(state *host.State) {
		*state = s.Reminded()
		state.Provisioned = s.Provisioned()
		if state.Disruption.Failed != failed {
			state.Disruption.Failed, state.Disruption.RetryAt = failed, s.Now.Add(host.Seconds(s.Host.Spec.Timing.ErrorRetrySeconds))
		}
		if over {
			state.Disruption = host.Disruption{}
			state.Disruptions++
		}
	})
	if err != nil {
		return step.Result{}, err
	}
	if over {
		s.Event(corev1.EventTypeNormal, "DisruptionEnded", "DPF has finished with every DPU of the host.")
	}

	reflash, invalid := s.Reflash()
	_, unpublished := s.Published()
	unready := s.Unready()
	switch {
	case invalid != nil:
		return step.Held(invalid), nil
	case reflash != nil && unpublished != nil:
		result := step.Held(unpublished)
		result.Message = fmt.Sprintf("DPUs are to be provisioned again, because %s. %s", reflash.Why, result.Message)
		return result, nil
	case unready != nil && unready.Reason == v1alpha1.ReasonDPUFailed:
		return s.adviseOnFailure(step.Held(unready)), nil
	case unready != nil:
		return step.Held(unready), nil
	case s.State.Disrupted():
		return step.Waiting(v1alpha1.ReasonDPUsProvisioning,
			"Waiting for DPF to end the maintenance, and remove %s.", resource.HeldBy(s.Hold)), nil
	}
	return step.Done("Every DPU is Ready."), nil
}

func (s *scope) adviseOnFailure(result step.Result) step.Result {
	switch disruption := s.State.Disruption; {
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
func (s *scope) recordReprovision(ctx context.Context) (step.Result, error) {
	reflash, _ := s.Reflash()
	if unready := s.DevicesUnready(); unready != nil {
		return step.Held(unready), nil
	}
	if result, err := s.admit(ctx, "to provision DPUs again, because "+reflash.Why); err != nil {
		return result, err
	}
	if s.UsesBMC() {
		// A DPU that is flashed and cannot be rebooted is worse than an old one.
		if _, _, err := s.reachOwnSystem(ctx); err != nil {
			return s.heldAtBMC(err)
		}
	}
	err := s.disrupt(ctx, func(state *host.State) {
		reflash.Note(state)
		state.Replace, state.MoveTo = reflash.DPUs, reflash.MoveTo
		state.Provisioned = slices.DeleteFunc(slices.Clone(state.Provisioned), func(uid types.UID) bool { return slices.Contains(reflash.DPUs, uid) })
	})
	if err != nil {
		return step.Result{}, err
	}
	message := fmt.Sprintf("%d of %d DPUs are provisioned again, because %s.", len(reflash.DPUs), len(s.DPUs), reflash.Why)
	metrics.DPUsReprovisioned(len(reflash.DPUs))
	s.Event(corev1.EventTypeNormal, "Reprovisioning", "%s", message)
	return step.Done("%s", message), nil
}

// deleteDPUs takes DPUs of the snapshot. DPF makes them, so they are the host's by their DPUNode and flavor, not by labels.
func (s *scope) deleteDPUs(ctx context.Context, dpus []client.Object) (held []string, err error) {
	return resource.Writer{Client: s.Client, Owns: func(client.Object) bool { return true }}.Delete(ctx, dpus...)
}

// replaceDPUs goes by UID, so a repeat never takes the DPU that DPF has made in an old one's place.
func (s *scope) replaceDPUs(ctx context.Context) (step.Result, error) {
	if s.MoveDue() {
		if _, err := resource.Patch(ctx, s.Client, s.Node, func(node *dpf.DPUNode) { node.Labels[v1alpha1.LabelDPUSet] = s.State.MoveTo }); err != nil {
			return step.Result{}, err
		}
	}
	old := slices.DeleteFunc(s.LiveDPUs(), func(dpu client.Object) bool { return !slices.Contains(s.State.Replace, dpu.GetUID()) })
	if _, err := s.deleteDPUs(ctx, old); err != nil {
		return step.Result{}, err
	}
	return step.Done("Deleted the old DPU objects; DPF makes new ones."),
		s.save(ctx, func(state *host.State) { state.Replace, state.MoveTo = nil, "" })
}
