package host

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// updateDevices sends the reset policy whatever is wrong with the labels.
func (s *scope) updateDevices(ctx context.Context) (step.Result, error) {
	items, refused := s.Items()[:len(s.Devices)], s.checkNodeLabels(ctx)
	if refused != nil {
		items = s.ResetPolicyChanges()
	}
	for _, item := range items {
		if err := s.apply(ctx, item); err != nil {
			return step.Result{}, err
		}
	}
	if refused != nil {
		return s.heldByDPF(refused)
	}
	return step.Done("The DPUDevices have the host's reset policy and node labels."), nil
}

// checkNodeLabels finds out by a dry run whether DPF's CRD keeps them.
func (s *scope) checkNodeLabels(ctx context.Context) error {
	changes := s.NodeLabelChanges()
	if len(changes) == 0 || len(s.Host.Spec.NodeLabels) == 0 {
		return nil
	}
	if problem := s.CheckNodeLabels(); problem != nil {
		return problem
	}
	trial := s.writer()
	trial.Client = client.NewDryRunClient(s.Client)
	trial.Pruned = func(_ context.Context, _ resource.Desired, paths []string) error {
		if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, "spec.cluster") }) {
			return resource.Blocked(v1alpha1.ReasonDPFTooOld, "This DPF takes no node labels for a single host; upgrade it to 26.8, or remove nodeLabels.")
		}
		return nil
	}
	_, err := trial.Apply(ctx, changes[0])
	return err
}

// heldByDPF has a step look again for an upgrade of DPF, of which no watch tells.
func (s *scope) heldByDPF(err error) (step.Result, error) {
	if reasonOf(err) == v1alpha1.ReasonDPFTooOld {
		return step.Result{}.After(step.PollAfter(s.Began())), err
	}
	return step.Result{}, err
}

// retireCards takes the cards that the spec no longer names out of DPF. One that may be at work stays until
// DPF has found its successor, so that a mistyped serial number costs nothing.
func (s *scope) retireCards(ctx context.Context) (step.Result, error) {
	if s.RetiringDisrupts() {
		if unready := s.DevicesUnready(); unready != nil {
			return step.Result{}, unready
		}
		if result, err := s.admit(ctx, "to replace a card"); err != nil {
			return result, err
		}
		err := s.disrupt(ctx, func(state *host.State) {
			state.Provisioned = slices.DeleteFunc(slices.Clone(state.Provisioned), func(uid types.UID) bool {
				return slices.ContainsFunc(s.FormerDPUs(), func(dpu *dpf.DPU) bool { return dpu.UID == uid })
			})
		})
		if err != nil {
			return step.Result{}, err
		}
	}
	var held []string
	for _, card := range s.Former {
		if card.Device != nil && !resource.Terminating(card.Device) {
			s.Event(corev1.EventTypeNormal, "CardRetired", "Taking the card %s, which the spec no longer names, out of DPF.", card.Device.Spec.SerialNumber)
		}
		// For a DPUDevice that is not being deleted, DPF would make the DPU again.
		if _, err := s.writer().Delete(ctx, card.Device); err != nil {
			return step.Result{}, err
		}
		if _, err := s.deleteDPUs(ctx, []client.Object{card.DPU}); err != nil {
			return step.Result{}, err
		}
		if held = append(held, card.Name); resource.Terminating(card.DPU) && card.DPU.Problem() != "" {
			held[len(held)-1] += " (" + card.DPU.Problem() + ")"
		}
	}
	return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for DPF to remove the former card %s.", resource.Few(held)), nil
}
