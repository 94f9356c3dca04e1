package activities

import (
	"cmp"
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

func (t *task) upgradeControlPlane(ctx context.Context) (step.Result, error) {
	cluster, err := t.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if t.build.ReleaseChangedOutside(cluster.Object) {
		return resultOf(survey.ReleaseChangedOutside(cluster.Object, t.record)), nil
	}
	want, err := t.build.HostedCluster()
	if err != nil {
		return step.Result{}, err
	}
	want.Owned = []desired.Path{desired.ReleasePath}
	if _, err := t.apply(ctx, want, cluster.Object); err != nil {
		return step.Result{}, err
	}
	t.record.Replaces = ""
	return t.done(), t.save(ctx)
}

func (t *task) waitForUpgrade(ctx context.Context) (step.Result, error) {
	cluster, err := t.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	target := t.record.Release
	if t.record.Replaces != "" {
		return step.Superseded(), nil
	}
	if t.build.ReleaseChangedOutside(cluster.Object) {
		return resultOf(survey.ReleaseChangedOutside(cluster.Object, t.record)), nil
	}
	if why := survey.Health(cluster, t.record); why != nil && cluster.Observed() {
		return resultOf(why), nil
	}
	if !cluster.RolledOut(target.Version) {
		return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for the control plane of %s to finish rolling out %s; HyperShift aims at %s.",
			cluster, target.Version, cmp.Or(cluster.Accepted(), "no version yet")), nil
	}
	return step.Done("The control plane runs %s.", target.Version), nil
}

// upgradeNodePool changes the release and the override in one patch, so that no mixed ignition is ever served.
// It does not wait for the NodePool, which stays invalid after a minor upgrade until the DPUs have followed.
func (t *task) upgradeNodePool(ctx context.Context) (step.Result, error) {
	if result, err := t.waitForUpgrade(ctx); err != nil || result.Outcome != step.OutcomeDone {
		return result, err
	}
	if err := t.ensure(ctx, t.build.Override(t.record.Release)); err != nil {
		return step.Result{}, err
	}
	live, err := t.Client.Get(ctx, kube.NodePool, t.build.Local(t.record.NodePool))
	if err != nil {
		return step.Result{}, err
	}
	if _, err := t.apply(ctx, t.build.NodePool(t.record.Release, live), live); err != nil {
		return step.Result{}, err
	}
	t.record.NodePoolRelease = applied.Release{}
	return t.done(), t.save(ctx)
}
