// Package dpf stands in for DPF's handling of DPUClusters, and makes DPUs in any phase.
package dpf

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

var clusters = GroupVersion.WithResource("dpuclusters")

// Manager is the stand-in. A DPUCluster is Creating until it names a kubeconfig,
// then Ready if DPF could use that kubeconfig and NotReady if not.
type Manager struct {
	config    *rest.Config
	clientset kubernetes.Interface

	mu        sync.Mutex
	loop      *standin.Loop
	unmanaged map[standin.Key]bool
}

// New makes the stand-in.
func New(config *rest.Config) *Manager {
	return &Manager{config: config, clientset: kubernetes.NewForConfigOrDie(config), unmanaged: map[standin.Key]bool{}}
}

// SetUnmanaged keeps a DPUCluster in Creating, as when staticClusterManager is off.
func (m *Manager) SetUnmanaged(key standin.Key, unmanaged bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unmanaged[key] = unmanaged
	if m.loop != nil {
		m.loop.Enqueue(key)
	}
}

// Start runs the stand-in until stop is called.
func (m *Manager) Start(ctx context.Context) (stop func(), err error) {
	loop := standin.NewLoop("DPF", m.config)
	m.mu.Lock()
	m.loop = loop
	m.mu.Unlock()
	cache := loop.Watch(clusters, loop.EnqueueSelf)
	return loop.Start(ctx, func(ctx context.Context, key standin.Key) error {
		cluster := cache.Get(key)
		if cluster == nil {
			return nil
		}
		phase, unhealthy := m.phase(ctx, cluster)
		if phase == standin.Text(cluster, "status", "phase") {
			return unhealthy
		}
		_, err := loop.Merge(ctx, clusters, key, standin.Fields{"status": standin.Fields{"phase": phase}}, "status")
		return errors.Join(unhealthy, client.IgnoreNotFound(err))
	})
}

func (m *Manager) phase(ctx context.Context, cluster *unstructured.Unstructured) (string, error) {
	m.mu.Lock()
	unmanaged := m.unmanaged[standin.KeyOf(cluster)]
	m.mu.Unlock()
	name := standin.Text(cluster, "spec", "kubeconfig")
	if name == "" || unmanaged {
		return "Creating", nil
	}
	// DPF caches its client, so a Ready cluster stays Ready whatever happens to the Secret.
	if standin.Text(cluster, "status", "phase") == "Ready" {
		return "Ready", nil
	}
	secret, err := m.clientset.CoreV1().Secrets(cluster.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = checkKubeconfig(secret.Data["super-admin.conf"])
	}
	if err != nil {
		return "NotReady", err
	}
	return "Ready", nil
}

func checkKubeconfig(data []byte) error {
	config, err := clientcmd.Load(data)
	if err != nil {
		return err
	}
	if len(config.Clusters) != 1 || len(config.AuthInfos) != 1 {
		return errors.New("super-admin.conf must have exactly one cluster and one user")
	}
	for _, cluster := range config.Clusters {
		if cluster.Server == "" || len(cluster.CertificateAuthorityData) == 0 {
			return errors.New("super-admin.conf must have a server and an inline CA")
		}
	}
	return nil
}
