package activities

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

func (t *task) configureMetalLB(ctx context.Context) (step.Result, error) {
	for _, want := range t.build.MetalLB() {
		if err := t.ensure(ctx, want); err != nil {
			return step.Result{}, err
		}
	}
	return t.done(), nil
}

func (t *task) removeMetalLB(ctx context.Context) (step.Result, error) {
	t.withdraws(v1alpha1.ConditionMetalLBConfigured)
	return t.removeAll(ctx, owner.Place{Kind: kube.Advertisement, Namespace: t.Namespaces.MetalLB}, owner.Place{Kind: kube.Pool, Namespace: t.Namespaces.MetalLB})
}
