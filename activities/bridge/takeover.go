package activities

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// takeOver puts our labels on the objects that the record names, and changes nothing else in them.
func (t *task) takeOver(ctx context.Context) (step.Result, error) {
	object, err := t.Client.Find(ctx, kube.HostedCluster, owner.HostedClusterKey(t.bridge))
	if err != nil {
		return step.Result{}, err
	}
	adopting := t.record.Applying == v1alpha1.OperationAdopt && object != nil && object.GetUID() == t.record.HostedClusterUID
	if !adopting && !t.mine(kube.HostedCluster, object) {
		return step.Superseded(), nil
	}
	cluster, err := hypershift.View(object)
	if err != nil {
		return step.Result{}, err
	}
	wanted, err := t.recordedObjects()
	if err != nil {
		return step.Result{}, err
	}
	for _, want := range wanted {
		live, err := t.Client.Find(ctx, want.Kind, want.Key())
		if err != nil {
			return step.Result{}, err
		}
		_, labelled := owner.Read(want.Kind, live)
		free := adopting && live != nil && !labelled && (owner.ComponentOf(want.Body) != owner.Kubeconfig || survey.LeadsTo(cluster, live))
		if t.me.Owns(want.Kind, live) || !free && !t.mine(want.Kind, live) {
			continue
		}
		stamp := desired.New(want.Kind, want.Key(), want.Body.GetLabels(), map[string]any{})
		if _, err := t.Client.Patch(ctx, want.Kind, live, stamp.Patch(live, stamp.Differences(live))); err != nil {
			return step.Result{}, err
		}
		t.wrote(want.Kind, "TakenOver", "Took over %s.", want)
	}
	return t.done(), nil
}

// recordedObjects gives the kind, name and labels of all that the record calls ours, the HostedCluster first.
func (t *task) recordedObjects() ([]desired.Object, error) {
	cluster, err := t.build.HostedCluster()
	objects := append([]desired.Object{
		cluster,
		t.build.NodePool(t.record.Release, nil),
		t.build.Override(t.record.Release),
		t.build.Kubeconfig(t.record.Kubeconfig, nil),
	}, t.build.MetalLB()...)
	for _, credential := range desired.Credentials {
		if !credential.In(t.record).Foreign {
			objects = append(objects, t.build.Copy(credential, nil))
		}
	}
	if !t.record.EtcdKey.Foreign {
		objects = append(objects, t.build.EtcdKey(nil))
	}
	return objects, err
}
