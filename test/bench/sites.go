package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const (
	bridgeName = "dpus"
	// clients is how many requests the bench, and the floor, have under way at once.
	clients  = 16
	patience = 30 * time.Minute
)

// site is one bridge with its inputs, in a namespace of their own.
type site int

const warmSite site = 0

func sites(first, count int) []site {
	all := make([]site, count)
	for i := range all {
		all[i] = site(first + i)
	}
	return all
}

func (s site) namespace() string { return fmt.Sprintf("site-%05d", s) }

// vip is IPv6, as the documentation ranges of IPv4 hold too few addresses.
func (s site) vip() string { return fmt.Sprintf("2001:db8:b::%x", 0x1000+int(s)) }

func (s site) key() client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace(), Name: bridgeName}
}

func (s site) controlPlane() string { return hypershift.ControlPlaneNamespace(s.key()) }

func (s site) bridge() *v1alpha1.DPFHCPBridge {
	return lab.NewBridge(s.namespace(), bridgeName, s.vip())
}

// prepare makes everything but the bridges.
func prepare(ctx context.Context, l *lab.Lab, all ...site) error {
	return each(ctx, len(all), clients, func(ctx context.Context, i int) error {
		namespace := all[i].namespace()
		for _, object := range []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
			lab.NewPullSecret(namespace, "example"), lab.NewSSHKey(namespace), dpf.NewCluster(namespace, bridgeName),
		} {
			if err := l.Client.Create(ctx, object); err != nil {
				return err
			}
		}
		return nil
	})
}

// inject times the way from the first bridge applied to the last DPUCluster that names its kubeconfig.
func inject(ctx context.Context, l *lab.Lab, all []site, apply func(context.Context, site) error) (timing, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	clusters := &unstructured.UnstructuredList{}
	clusters.SetGroupVersionKind(dpf.GroupVersion.WithKind("DPUClusterList"))
	if err := l.Client.List(ctx, clusters, client.Limit(1)); err != nil {
		return timing{}, err
	}
	events, err := l.Client.Watch(ctx, clusters, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: clusters.GetResourceVersion()}})
	if err != nil {
		return timing{}, err
	}
	defer events.Stop()
	waiting := map[string]bool{}
	for _, s := range all {
		waiting[s.namespace()] = true
	}
	applied := make(chan error, 1)
	measured, err := timed(func() error {
		go func() {
			err := each(ctx, len(all), clients, func(ctx context.Context, i int) error { return apply(ctx, all[i]) })
			if applied <- err; err != nil {
				cancel()
			}
		}()
		for event := range events.ResultChan() {
			if cluster, ok := event.Object.(*unstructured.Unstructured); ok {
				if name, _, _ := unstructured.NestedString(cluster.Object, "spec", "kubeconfig"); name != "" {
					delete(waiting, cluster.GetNamespace())
				}
			}
			if len(waiting) == 0 {
				return nil
			}
		}
		return fmt.Errorf("%d DPUClusters got no kubeconfig", len(waiting))
	})
	return measured, errors.Join(<-applied, err)
}

func create(l *lab.Lab) func(context.Context, site) error {
	return func(ctx context.Context, s site) error { return l.Client.Create(ctx, s.bridge()) }
}

func awaitReady(ctx context.Context, l *lab.Lab, all ...site) error {
	for _, s := range all {
		bridge := s.bridge()
		if err := awaitObject(ctx, l, bridge, &bridge.Status.Progress); err != nil {
			return err
		}
	}
	return nil
}

// awaitObject reads an object again and again until progress, which is part of it, shows Ready.
func awaitObject(ctx context.Context, l *lab.Lab, object client.Object, progress *v1alpha1.Progress) error {
	key := client.ObjectKeyFromObject(object)
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, key, object)
		return meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionReady), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be Ready: %w", key, err)
	}
	return nil
}

// bringUp makes Ready bridges, untimed.
func bringUp(ctx context.Context, l *lab.Lab, all ...site) error {
	if err := prepare(ctx, l, all...); err != nil {
		return err
	}
	if _, err := inject(ctx, l, all, create(l)); err != nil {
		return err
	}
	return awaitReady(ctx, l, all...)
}
