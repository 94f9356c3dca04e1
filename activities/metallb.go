package activities

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

func (t *task) configureMetalLB(ctx context.Context) (step.Result, error) {
	for _, want := range t.build.MetalLB() {
		if err := t.ensure(ctx, want); err != nil {
			return step.Result{}, err
		}
	}
	if t.record.HostedClusterUID == "" {
		// Later on the condition also depends on the endpoint, which a full look checks.
		t.holds(v1alpha1.ConditionMetalLBConfigured, survey.MetalLBMessage(t.Namespaces, t.record))
	}
	return t.done(), nil
}

func (t *task) removeMetalLB(ctx context.Context) (step.Result, error) {
	t.withdraws(v1alpha1.ConditionMetalLBConfigured)
	return t.removeAll(ctx, owner.Place{Kind: kube.Advertisement, Namespace: t.Namespaces.MetalLB}, owner.Place{Kind: kube.Pool, Namespace: t.Namespaces.MetalLB})
}
