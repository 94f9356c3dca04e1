// Package hosted connects to the API servers of hosted clusters.
package hosted

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kubeconfig"
)

// Mode says at which address a hosted API is reached.
type Mode string

const (
	// ModeAuto is ModeService in a pod, and ModeKubeconfig elsewhere.
	ModeAuto Mode = "auto"
	// ModeService dials the control plane's Service inside the management cluster.
	ModeService Mode = "service"
	// ModeKubeconfig dials the server that the kubeconfig names.
	ModeKubeconfig Mode = "kubeconfig"
)

// ParseMode reads a mode and settles ModeAuto.
func ParseMode(text string) (Mode, error) {
	switch mode := Mode(text); mode {
	case ModeAuto, ModeService, ModeKubeconfig:
		return mode.settled(), nil
	}
	return "", fmt.Errorf("%.64q is not a way to reach a hosted API; use %s, %s or %s", text, ModeAuto, ModeService, ModeKubeconfig)
}

func (m Mode) settled() Mode {
	switch {
	case m != ModeAuto:
		return m
	case os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return ModeService
	}
	return ModeKubeconfig
}

// Access is what it takes to reach one hosted cluster.
type Access struct {
	Kubeconfig            []byte
	ControlPlaneNamespace string
}

// Clients keeps one Cluster for each bridge. It is safe for concurrent use.
type Clients struct {
	mode Mode

	mu       sync.Mutex
	byBridge map[types.UID]cached
}

type cached struct {
	kubeconfig [sha256.Size]byte
	namespace  string
	cluster    *Cluster
}

// NewClients returns an empty set of clients.
func NewClients(mode Mode) *Clients {
	return &Clients{mode: mode.settled(), byBridge: map[types.UID]cached{}}
}

// For returns a bridge's Cluster, without connecting. It is the same pointer for
// as long as the Access is the same; a Watch on an earlier one should be ended.
func (c *Clients) For(bridge types.UID, a Access) (*Cluster, error) {
	sum := sha256.Sum256(a.Kubeconfig)
	c.mu.Lock()
	defer c.mu.Unlock()
	old, found := c.byBridge[bridge]
	if found && old.kubeconfig == sum && old.namespace == a.ControlPlaneNamespace {
		return old.cluster, nil
	}
	config, err := c.restConfig(a)
	if err != nil {
		return nil, err
	}
	cluster, err := newCluster(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for the hosted API at %s: %w", config.Host, err)
	}
	if found {
		old.cluster.transport.CloseIdleConnections()
	}
	c.byBridge[bridge] = cached{sum, a.ControlPlaneNamespace, cluster}
	return cluster, nil
}

// Forget drops a bridge's Cluster and closes its idle connections.
func (c *Clients) Forget(bridge types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, found := c.byBridge[bridge]; found {
		old.cluster.transport.CloseIdleConnections()
		delete(c.byBridge, bridge)
	}
}

func (c *Clients) restConfig(a Access) (*rest.Config, error) {
	parsed, err := kubeconfig.Parse(a.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config := parsed.REST()
	if c.mode == ModeService {
		config.Host = fmt.Sprintf("https://kube-apiserver.%s.svc.cluster.local:6443", a.ControlPlaneNamespace)
		// The one name that the certificate is sure to have is the kubeconfig's.
		if config.ServerName == "" {
			config.ServerName = parsed.Host
		}
	}
	return config, nil
}
