package activities

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// tidy ends an update or upgrade: it deletes the copies and overrides that nothing uses, and frees the old VIP.
func (t *task) tidy(ctx context.Context) (step.Result, error) {
	cluster, err := t.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	record, upgrade := t.record, t.Call.Operation == v1alpha1.OperationUpgrade
	if record.Applying != "" || upgrade && record.NodePoolRelease.Image != "" || !upgrade && !cluster.IsVIP(cluster.Host(), record.VIP) {
		return step.Superseded(), nil
	}
	used := []string{
		record.PullSecret.Name, record.SSHKey.Name, cluster.Spec.PullSecret.Name, cluster.Spec.SSHKey.Name,
		t.build.Override(record.Release).Key().Name, t.build.Override(record.NodePoolRelease).Key().Name,
	}
	// Anyone's NodePool may name our override.
	nodePools, err := t.Client.List(ctx, kube.NodePool, t.bridge.Namespace, "")
	if err != nil {
		return step.Result{}, err
	}
	for _, nodePool := range nodePools {
		used = append(used, desired.ConfigNames(nodePool)...)
	}
	unused := func(object *kube.Object) bool {
		return slices.Contains([]owner.Component{owner.PullSecret, owner.SSHKey, owner.Override}, owner.ComponentOf(object)) &&
			!slices.Contains(used, object.GetName())
	}
	for _, kind := range []kube.Kind{kube.Secret, kube.ConfigMap} {
		if _, err := t.remove(ctx, kind, t.bridge.Namespace, unused); err != nil {
			return step.Result{}, err
		}
	}

	finished, reason := record.Updating, "Updated"
	if upgrade {
		finished, reason, record.Upgrading = record.Upgrading, "Upgraded", false
	} else {
		// The record lets go of the old VIP first, or its missing claim would look like drift.
		record.LastGoodVIP = ""
		if err := t.save(ctx); err != nil {
			return step.Result{}, err
		}
		if err := t.releaseClaims(ctx, t.claims()...); err != nil {
			return step.Result{}, err
		}
		record.Updating = false
	}
	if err := t.save(ctx); err != nil {
		return step.Result{}, err
	}
	if finished {
		t.Event(corev1.EventTypeNormal, reason, "%s runs %s at %s, as the spec asks.", cluster, record.Release.Version, cluster.Endpoint())
	}
	return t.done(), nil
}
