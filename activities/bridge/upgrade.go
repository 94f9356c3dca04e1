package bridge

import (
	"cmp"
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (s *scope) upgradeControlPlane(ctx context.Context) (step.Result, error) {
	cluster, err := s.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if changed := s.state.CheckRelease(cluster); changed != nil {
		return step.Held(changed), nil
	}
	want := resource.Want(&hypershift.HostedCluster{ObjectMeta: resource.Meta(resource.KeyOf(cluster), nil)},
		func(cluster *hypershift.HostedCluster) { cluster.Spec.Release.Image = s.state.Release.Image })
	if _, err := s.apply(ctx, want, cluster); err != nil {
		return step.Result{}, err
	}
	s.state.Replaces = ""
	return s.done(), nil
}

// upgraded gives the cluster once its control plane runs the state's release.
func (s *scope) upgraded(ctx context.Context) (*hypershift.HostedCluster, error) {
	cluster, err := s.cluster(ctx)
	if err != nil || s.state.Replaces != "" {
		return nil, cmp.Or(err, step.ErrSuperseded)
	}
	return cluster, bridge.Upgraded(cluster, s.state).Err()
}

func (s *scope) waitForUpgrade(ctx context.Context) (step.Result, error) {
	_, err := s.upgraded(ctx)
	return step.Done("The control plane runs %s.", s.state.Release.Version), err
}

// upgradeNodePool changes the release and the override in one patch, so that no mixed ignition is ever served.
func (s *scope) upgradeNodePool(ctx context.Context) (step.Result, error) {
	cluster, err := s.upgraded(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if s.state.NodePoolMustWait(cluster) {
		return step.Done("The NodePool stays on %s until HyperShift would take %s there.", s.state.NodePoolRelease.Version, s.state.Release.Version), nil
	}
	if err := s.ensure(ctx, s.build.Override(s.state.Release)); err != nil {
		return step.Result{}, err
	}
	if err := s.applyNodePool(ctx, func(*hypershift.NodePool) bridge.Release { return s.state.Release }); err != nil {
		return step.Result{}, err
	}
	s.state.NodePoolRelease = bridge.Release{}
	return s.done(), nil
}
