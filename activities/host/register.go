package host

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// unregistered ends a step with what keeps the host from being registered.
func (s *scope) unregistered(err error) (step.Result, error) {
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		s.Show(v1alpha1.ConditionRegistered, problem, "")
	}
	return s.heldByDPF(err)
}

func (s *scope) validate(ctx context.Context) (step.Result, error) {
	if err := s.LoadBounds(ctx, s.Client, s.StrictTenancy); err != nil {
		return step.Result{}, err
	}
	inputs, err := s.LoadInputs(ctx, s.Client)
	if err = cmp.Or(err, s.Validate(inputs).Err()); err == nil {
		err = s.checkNodeLabels(ctx)
	}
	if err != nil {
		return s.unregistered(err)
	}
	return step.Done("The profile is published, and no other object stands for this hardware."), nil
}

func (s *scope) checkBMC(ctx context.Context) (step.Result, error) {
	if !s.UsesBMC() {
		return step.Done("The host is rebooted by hand."), nil
	}
	system, _, err := s.reachOwnSystem(ctx)
	if reasonOf(err) == v1alpha1.ReasonProgressing {
		// Other hosts' BMCs are still being asked.
		return step.Result{}.After(step.PollAfter(s.Began())), err
	} else if err != nil {
		return s.heldAtBMC(err)
	}
	return step.Done("BMC %s takes the login, and reports system %q as %q.", s.Host.Spec.BMC.Address, system.ID, system.Power), nil
}

func (s *scope) registerDPUs(ctx context.Context) (step.Result, error) {
	// The BMC may have kept the host waiting for long.
	if result, err := s.validate(ctx); err != nil {
		return result, err
	}
	if orphaned := s.Orphaned(); len(orphaned) > 0 {
		return s.unregistered(resource.Blocked(v1alpha1.ReasonDriftDetected,
			"The DPUNode or DPUDevice of DPU %[1]s/%[2]s is being deleted, and DPF keeps it while the DPU exists. To have the DPU reflashed, run: kubectl delete -n %[1]s dpu %[2]s",
			s.Namespaces.DPF, orphaned[0].Name))
	}
	items := s.Items()
	if len(s.Former) > 0 {
		// Should the spec go back, the new card must be found and retired in its turn, and only the DPUNode tells of it.
		if err := s.save(ctx, (*host.State).Unregister); err != nil {
			return step.Result{}, err
		}
		slices.Reverse(items)
	} else if s.Node != nil && len(s.Node.Spec.DPUs) > len(s.Devices) {
		if err := s.releaseUnused(ctx); err != nil {
			return step.Result{}, err
		}
	}
	for _, item := range items {
		if err := s.apply(ctx, item); err != nil {
			return step.Result{}, err
		}
	}
	if len(s.Former) > 0 {
		return s.retireCards(ctx)
	}
	err := s.save(ctx, func(state *host.State) {
		if state.Registered == "" && state.Disruptions == 0 {
			// A request that is older than the registration has nothing to reflash.
			state.ServeReprovision(s.Host.Annotations[v1alpha1.AnnotationReprovision])
		}
		state.Registered = host.Hardware(s.Host)
	})
	if err != nil {
		return step.Result{}, err
	}
	node := s.NodeItem().Want
	s.Event(corev1.EventTypeNormal, "Registered", "Registered %s and its DPUDevices with DPF.", node)
	// What was seen before would now pass for drift.
	observation, err := observe(ctx, s.Env, s.Client, s.Resource.DeepCopy())
	if err == nil {
		s.Observed(observation)
	}
	return step.Done("Registered %s with %d DPUDevice objects.", node, len(s.Devices)), err
}
