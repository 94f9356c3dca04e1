package main

import (
	"context"
	"fmt"
	"sync"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const apiService = "kube-apiserver"

// watches let the floor wait for HyperShift without a read. All bridges share them.
type watches struct {
	cache cache.Cache
	// bells holds a channel for each namespace, which has one waiter.
	bells sync.Map
}

// watchHyperShift runs until the context ends.
func watchHyperShift(ctx context.Context, l *lab.Lab) (*watches, error) {
	named := func(name string) cache.ByObject {
		return cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", name)}
	}
	kinds := map[client.Object]cache.ByObject{
		&hyperv1.HostedCluster{}: {}, &corev1.Service{}: named(apiService), &corev1.Secret{}: named(hypershift.KubeconfigSecret(bridgeName)),
	}
	objects, err := cache.New(l.Management.Config, cache.Options{Scheme: lab.Scheme, ByObject: kinds})
	if err != nil {
		return nil, err
	}
	w := &watches{cache: objects}
	ring := func(object any) {
		select {
		case w.bell(object.(client.Object).GetNamespace()) <- struct{}{}:
		default:
		}
	}
	for kind := range kinds {
		informer, err := objects.GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: ring, UpdateFunc: func(_, object any) { ring(object) }}); err != nil {
			return nil, err
		}
	}
	// It fails only if it is started twice.
	go func() { _ = objects.Start(ctx) }()
	objects.WaitForCacheSync(ctx)
	return w, ctx.Err()
}

func (w *watches) bell(namespace string) chan struct{} {
	bell, _ := w.bells.LoadOrStore(namespace, make(chan struct{}, 1))
	return bell.(chan struct{})
}

// await fills an object once it exists and is ready.
func (w *watches) await(ctx context.Context, key client.ObjectKey, object client.Object, ready func() bool) error {
	for {
		if err := w.cache.Get(ctx, key, object); client.IgnoreNotFound(err) != nil || err == nil && ready() {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %T %s: %w", object, key, ctx.Err())
		case <-w.bell(key.Namespace):
		}
	}
}

func (w *watches) awaitService(ctx context.Context, s site) (*corev1.Service, error) {
	service := &corev1.Service{}
	return service, w.await(ctx, client.ObjectKey{Namespace: s.controlPlane(), Name: apiService}, service, func() bool { return true })
}

// awaitKubeconfig also waits for the cluster, as its kubeconfig appears before it is available.
func (w *watches) awaitKubeconfig(ctx context.Context, s site) ([]byte, error) {
	cluster, secret := &hyperv1.HostedCluster{}, &corev1.Secret{}
	if err := w.await(ctx, s.key(), cluster, func() bool {
		return meta.IsStatusConditionTrue(cluster.Status.Conditions, string(hyperv1.HostedClusterAvailable))
	}); err != nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: s.namespace(), Name: hypershift.KubeconfigSecret(bridgeName)}
	err := w.await(ctx, key, secret, func() bool { return len(secret.Data["kubeconfig"]) > 0 })
	return secret.Data["kubeconfig"], err
}
