package bridge

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// takeOver puts our labels on the objects that the state names, and changes nothing in their spec.
func (s *scope) takeOver(ctx context.Context) (step.Result, error) {
	cluster, err := s.findCluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	adopting := s.state.Applying == v1alpha1.OperationAdopt && cluster != nil && cluster.UID == s.state.HostedClusterUID
	if !adopting && !s.me.Mine(cluster) {
		return step.Superseded(), nil
	}

	for _, want := range s.recordedObjects() {
		live, err := resource.Read(ctx, s.Client, want.Object)
		if err != nil && !errors.Is(err, resource.ErrNotInstalled) {
			return step.Result{}, err
		}
		_, labelled := bridge.MakerOf(live)
		free := adopting && live != nil && !labelled && (!isKubeconfig(want.Object) || bridge.LeadsTo(cluster, live.(*corev1.Secret)))
		if s.me.Made(live) || !free && !s.me.Mine(live) {
			continue
		}
		if _, err := resource.Patch(ctx, s.Client, live, func(object client.Object) {
			object.SetLabels(labels.Merge(object.GetLabels(), want.Object.GetLabels()))
			s.me.Stamp(object)
		}); err != nil {
			return step.Result{}, err
		}
		s.wrote(live, "TakenOver", "Took over "+want.String()+".")
	}
	return s.done(), nil
}

// recordedObjects gives the kind, name and labels of all that the state calls ours, the HostedCluster first.
func (s *scope) recordedObjects() []resource.Desired {
	objects := append([]resource.Desired{
		s.build.HostedCluster(bridge.ClusterOptions{}),
		s.build.NodePool(s.state.Release),
		s.build.Override(s.state.Release),
		s.build.Kubeconfig(s.state.Kubeconfig, nil),
	}, append(s.build.MetalLB(), s.build.DNS()...)...)
	for _, credential := range bridge.Credentials {
		if !credential.In(s.state).Foreign {
			objects = append(objects, s.build.Copy(credential, nil))
		}
	}
	if s.state.CopiesTrustBundle() {
		objects = append(objects, s.build.TrustBundle(nil))
	}
	if !s.state.EtcdKey.Foreign {
		objects = append(objects, s.build.EtcdKey(nil))
	}
	return objects
}
