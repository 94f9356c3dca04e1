// Package hosted connects to the API servers of hosted clusters.
package hosted

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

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

// keepUnused is how long a Cluster, which holds an admin's key, outlives its last
// use. Its idle connections have closed by then, so making it again costs little.
const keepUnused = 2 * time.Minute

// Clients keeps one Cluster for each bridge, while it is used or watched. It is
// safe for concurrent use.
type Clients struct {
	mode Mode

	mu       sync.Mutex
	byBridge map[types.UID]*cached
}

type cached struct {
	kubeconfig [sha256.Size]byte
	namespace  string
	cluster    *Cluster
	expiry     *time.Timer
}

// NewClients returns an empty set of clients.
func NewClients(mode Mode) *Clients {
	return &Clients{mode: mode.settled(), byBridge: map[types.UID]*cached{}}
}

// For returns a bridge's Cluster, without connecting. It is the same pointer for
// as long as the Access is the same and the Cluster is used or watched; a Watch on
// an earlier one should be ended.
func (c *Clients) For(bridge types.UID, a Access) (*Cluster, error) {
	sum := sha256.Sum256(a.Kubeconfig)
	c.mu.Lock()
	defer c.mu.Unlock()
	old, found := c.byBridge[bridge]
	if found && old.kubeconfig == sum && old.namespace == a.ControlPlaneNamespace {
		old.expiry.Reset(keepUnused)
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
	c.drop(bridge)
	entry := &cached{kubeconfig: sum, namespace: a.ControlPlaneNamespace, cluster: cluster}
	entry.expiry = time.AfterFunc(keepUnused, func() { c.expire(bridge, entry) })
	c.byBridge[bridge] = entry
	return cluster, nil
}

// Forget drops a bridge's Cluster and closes its idle connections. A call of For
// that comes late brings the Cluster back only until it expires.
func (c *Clients) Forget(bridge types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(bridge)
}

func (c *Clients) expire(bridge types.UID, entry *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byBridge[bridge] != entry {
		return
	}
	// A timer that was running again had been reset by For while this call waited for the lock.
	if justUsed := entry.expiry.Reset(keepUnused); !justUsed && entry.cluster.watches.Load() == 0 {
		c.drop(bridge)
	}
}

func (c *Clients) drop(bridge types.UID) {
	if old, found := c.byBridge[bridge]; found {
		old.expiry.Stop()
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
	config.Proxy = http.ProxyFromEnvironment
	if c.mode == ModeService {
		service := "kube-apiserver." + a.ControlPlaneNamespace + ".svc"
		config.Host = "https://" + service + ".cluster.local:6443"
		config.Proxy = proxyUnlessExempt(service + ":6443")
		// The one name that the certificate is sure to have is the kubeconfig's.
		if config.ServerName == "" {
			config.ServerName = parsed.Host
		}
	}
	return config, nil
}

// proxyUnlessExempt also tries NO_PROXY on a server's other name. NO_PROXY matches
// the end of a name, so .svc does not cover one that goes on with .cluster.local.
func proxyUnlessExempt(alias string) func(*http.Request) (*url.URL, error) {
	aliased := &http.Request{URL: &url.URL{Scheme: "https", Host: alias}}
	return func(request *http.Request) (*url.URL, error) {
		if proxy, err := http.ProxyFromEnvironment(aliased); proxy == nil {
			return nil, err
		}
		return http.ProxyFromEnvironment(request)
	}
}
