package activities

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// configureHostedCluster creates or patches the HostedCluster and its NodePool.
// It is the last step that applies a record; from here on a difference is drift.
func (t *task) configureHostedCluster(ctx context.Context) (step.Result, error) {
	want, err := t.build.HostedCluster()
	if err != nil {
		return step.Result{}, err
	}
	live, err := t.Client.Get(ctx, kube.HostedCluster, want.Key())
	if err != nil {
		return step.Result{}, err
	}
	opening := t.Call.Operation == t.record.Opening
	switch {
	case live == nil && t.record.HostedClusterUID != "":
		// A cluster that vanished is made again only when a person says so.
		return step.Superseded(), nil
	case live == nil:
		if err := t.checkNamespaceFree(ctx); err != nil {
			return step.Result{}, err
		}
	case opening && desired.ReleaseImage(live) == t.record.Replaces:
		want.Owned = append(want.Owned, desired.ReleasePath)
	}
	if err := t.noteEtcdKey(ctx, live == nil); err != nil {
		return step.Result{}, err
	}
	if live, err = t.apply(ctx, want, live); err != nil {
		return step.Result{}, err
	}

	nodePool, err := t.Client.Get(ctx, kube.NodePool, t.build.Local(t.record.NodePool))
	if err != nil {
		return step.Result{}, err
	}
	wantPool, _ := t.build.ServingNodePool(live, nodePool)
	if _, err := t.apply(ctx, wantPool, nodePool); err != nil {
		return step.Result{}, err
	}

	t.record.HostedClusterUID = live.GetUID()
	if t.record.Applying == t.Call.Operation {
		t.record.Applying = ""
	}
	if desired.ReleaseImage(live) == t.record.Release.Image {
		t.record.Replaces = ""
	}
	return t.done(), t.save(ctx)
}

func (t *task) checkNamespaceFree(ctx context.Context) error {
	namespace, err := t.Client.Get(ctx, kube.Namespace, kube.Key{Name: owner.ControlPlaneNamespace(t.bridge)})
	if found := survey.CheckNamespaceFree(namespace); found != nil {
		return halted(found)
	}
	return err
}

// noteEtcdKey remembers which key the cluster has, so that a replaced one is noticed.
func (t *task) noteEtcdKey(ctx context.Context, creating bool) error {
	entry := &t.record.EtcdKey
	if entry.Foreign || entry.Digest != "" && !creating {
		return nil
	}
	secret, err := t.Client.Get(ctx, kube.Secret, t.build.Local(entry.Name))
	if key := kube.SecretData(secret)[desired.EtcdKeyKey]; len(key) > 0 {
		entry.Digest = desired.ContentDigest(t.bridge, key)
	} else if creating && secret == nil && err == nil {
		// Starting over makes one.
		return errSuperseded
	}
	return err
}

// waitForControlPlane never waits for workers, which can only join after the kubeconfig is injected.
func (t *task) waitForControlPlane(ctx context.Context) (step.Result, error) {
	cluster, err := t.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	why := survey.Health(cluster, t.record)
	if t.record.Upgrading {
		// HyperShift's blockers and the version are the upgrade's business.
		why = survey.Serving(cluster, t.record)
	} else if !t.record.WasAvailable && !t.build.ReleaseChangedOutside(cluster.Object) {
		why = cmp.Or(why, survey.AtVersion(cluster, t.record))
	}
	if why != nil {
		return resultOf(why), nil
	}
	if !cluster.Observed() {
		return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for HyperShift to take up the new spec of %s.", cluster), nil
	}
	if !t.record.WasAvailable {
		t.record.WasAvailable = true
		if err := t.save(ctx); err != nil {
			return step.Result{}, err
		}
		t.Event(corev1.EventTypeNormal, v1alpha1.ConditionHostedClusterAvailable, "%s is available at %s.", cluster, cluster.Endpoint())
		t.holds(v1alpha1.ConditionHostedClusterAvailable, survey.AvailableMessage(t.bridge))
		if t.record.VIP != "" {
			t.holds(v1alpha1.ConditionMetalLBConfigured, survey.MetalLBMessage(t.Namespaces, t.record))
		}
	}
	t.Report(func(bridge *v1alpha1.DPFHCPBridge) {
		bridge.Status.Endpoint = cluster.Endpoint()
		bridge.Status.HostedClusterRef = &v1alpha1.ObjectReference{Namespace: bridge.Namespace, Name: bridge.Spec.ClusterName}
	})
	return step.Done("%s is available at %s.", cluster, cluster.Endpoint()), nil
}
