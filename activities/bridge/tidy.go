package bridge

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// tidy ends an update or upgrade: it deletes the copies and overrides that nothing uses, and frees the old VIP.
func (s *scope) tidy(ctx context.Context) (step.Result, error) {
	cluster, err := s.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	state, upgrade := s.state, s.Call.Operation == v1alpha1.OperationUpgrade
	if state.Applying != "" || upgrade && state.NodePoolRelease.Image != "" && !state.NodePoolMustWait(cluster) || !upgrade && !cluster.IsVIP(cluster.Host(), state.VIP) {
		return step.Superseded(), nil
	}
	if err := s.removeUnused(ctx, cluster); err != nil {
		return step.Result{}, err
	}

	finished, reason := state.Updating, "Updated"
	if upgrade {
		finished, reason, state.Upgrading, state.LastGoodImage = state.Upgrading, "Upgraded", false, ""
	} else {
		// The state lets go of the old VIP first, or its missing claim would look like drift.
		state.LastGoodVIP, state.Readvertising = "", false
		if err := s.save(ctx); err != nil {
			return step.Result{}, err
		}
		if err := s.releaseSpareClaims(ctx); err != nil {
			return step.Result{}, err
		}
		if state.Updating = false; !ptr.Deref(state.DisableCatalogs, false) {
			state.DisableCatalogs = nil
		}
	}
	if state.EndMove(); finished {
		s.announce(corev1.EventTypeNormal, reason, "%s runs %s at %s, as the spec asks.", cluster, state.Release.Version, cluster.Endpoint())
	}
	return s.done(), nil
}

func (s *scope) removeUnused(ctx context.Context, cluster *hypershift.HostedCluster) error {
	used := []string{
		s.state.PullSecret.Name, s.state.SSHKey.Name, cluster.Spec.PullSecret.Name, cluster.Spec.SSHKey.Name,
		s.state.TrustBundle.Name, cluster.TrustBundleName(), cluster.Proxy().TrustedCA.Name,
		bridge.OverrideName(s.bridge, s.state.Release), bridge.OverrideName(s.bridge, s.state.NodePoolRelease),
	}
	// Anyone's NodePool may name our override.
	nodePools, err := resource.List[hypershift.NodePool](ctx, s.Client, client.InNamespace(s.bridge.Namespace))
	for _, nodePool := range nodePools {
		used = append(used, hypershift.ConfigNames(nodePool)...)
	}
	unused := func(object client.Object) bool {
		return bridge.Replaceable(object) && !slices.Contains(used, object.GetName())
	}
	for _, like := range []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}} {
		if err == nil {
			_, err = s.remove(ctx, s.local(like), unused)
		}
	}
	return err
}
