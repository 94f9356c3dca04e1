package bridge

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// configureHostedCluster creates or patches the HostedCluster and its NodePool.
// It is the last step that applies a state; from here on a difference is drift.
func (s *scope) configureHostedCluster(ctx context.Context) (step.Result, error) {
	cluster, err := s.findCluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	creating := cluster == nil
	if cluster, err = s.applyCluster(ctx, cluster); err != nil {
		return step.Result{}, err
	}

	if creating {
		err = s.ensure(ctx, s.build.NodePool(s.state.Release))
	} else {
		err = s.applyNodePool(ctx, func(pool *hypershift.NodePool) bridge.Release { return s.state.Served(cluster, pool) })
	}
	if err != nil {
		return step.Result{}, err
	}

	s.state.HostedClusterUID = cluster.UID
	if s.state.Applying == s.Call.Operation {
		s.state.Applying = ""
	}
	if cluster.Spec.Release.Image == s.state.Release.Image {
		s.state.Replaces = ""
	}
	result := s.done()
	if creating {
		result.Then = new(step.Held(bridge.Unavailable(cluster)))
	}
	return result, nil
}

func (s *scope) applyCluster(ctx context.Context, live *hypershift.HostedCluster) (*hypershift.HostedCluster, error) {
	var options bridge.ClusterOptions
	switch {
	case live != nil:
		options.SetRelease = s.Call.Operation == s.state.Opening && live.Spec.Release.Image == s.state.Replaces
	case s.state.HostedClusterUID != "":
		// A cluster that vanished is made again only when a person says so.
		return nil, step.ErrSuperseded
	default:
		if err := s.checkNamespaceFree(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.noteEtcdKey(ctx, live == nil); err != nil {
		return nil, err
	}

	applied, err := s.apply(ctx, s.build.HostedCluster(options), live)
	if live == nil && apierrors.IsInvalid(err) && strings.Contains(err.Error(), "spec.capabilities.disabled") {
		// Only the CRD knows what it allows.
		applied, err = s.apply(ctx, s.build.HostedCluster(bridge.ClusterOptions{OldCRD: true}), nil)
	}
	cluster, _ := applied.(*hypershift.HostedCluster)
	return cluster, err
}

func (s *scope) applyNodePool(ctx context.Context, served func(*hypershift.NodePool) bridge.Release) error {
	pool, err := resource.Get[hypershift.NodePool](ctx, s.Client, s.build.Local(s.state.NodePool))
	if err == nil {
		_, err = s.apply(ctx, s.build.NodePool(served(pool)), pool)
	}
	return err
}

func (s *scope) checkNamespaceFree(ctx context.Context) error {
	namespace, err := resource.Get[corev1.Namespace](ctx, s.Client, resource.Key{Name: bridge.ControlPlaneNamespace(s.bridge)})
	return cmp.Or(err, bridge.CheckNamespaceFree(namespace).Err())
}

// noteEtcdKey remembers which key the cluster has, so that a replaced one is noticed.
func (s *scope) noteEtcdKey(ctx context.Context, creating bool) error {
	entry := &s.state.EtcdKey
	if entry.Foreign || entry.Digest != "" && !creating {
		return nil
	}
	secret, err := s.secret(ctx, entry.Name)
	if key := bridge.DataOf(secret, bridge.EtcdKeyKey); len(key) > 0 {
		entry.Digest = bridge.ContentDigest(s.bridge, key)
	} else if creating && secret == nil && err == nil {
		// Starting over makes one.
		return step.ErrSuperseded
	}
	return err
}

// waitForControlPlane never waits for workers, which can only join after the kubeconfig is injected.
func (s *scope) waitForControlPlane(ctx context.Context) (step.Result, error) {
	cluster, err := s.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	service, err := s.pinService(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if problem := cmp.Or(bridge.Started(cluster, s.state), bridge.CheckService(cluster, service, s.state)); problem != nil {
		return step.Held(problem), nil
	}
	if s.Call.Operation != v1alpha1.OperationCreate {
		// Create leaves it to the next step, which saves the state anyway.
		s.noteAvailable(cluster)
	}
	return step.Done("%s is available at %s.", cluster, cluster.Endpoint()), nil
}

func (s *scope) noteAvailable(cluster *hypershift.HostedCluster) {
	if !s.state.WasAvailable {
		s.state.WasAvailable = true
		s.announce(corev1.EventTypeNormal, v1alpha1.ConditionHostedClusterAvailable, "%s is available at %s.", cluster, cluster.Endpoint())
	}
}
