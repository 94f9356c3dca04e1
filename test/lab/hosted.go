package lab

import (
	"context"
	"fmt"
	"sync"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const (
	hostedAdmin = "system:admin"
	// reservableHosted is how many servers there can be beside the shared one.
	reservableHosted = 2
)

// Hosted is the API server behind one or more HostedClusters.
type Hosted struct {
	*APIServer
	// Index selects this server in hypershift.Behavior.
	Index int
}

// hostedPool starts each server when it is first needed. Server 0 is shared.
type hostedPool struct {
	slots [1 + reservableHosted]hostedSlot
	// permits counts the reservations in use.
	permits chan struct{}
	mu      sync.Mutex
}

type hostedSlot struct {
	reserved bool // guarded by the pool
	mu       sync.Mutex
	server   *Hosted
}

func (p *hostedPool) init() { p.permits = make(chan struct{}, reservableHosted) }

// SharedHosted is the server of every HostedCluster that was not given another.
// Its bridges all see each other's CSRs and Nodes.
func (l *Lab) SharedHosted(ctx context.Context) (*Hosted, error) { return l.hostedAt(ctx, 0) }

// ReserveHosted waits for a server that has no CSR and no Node and that nobody else uses.
// Give its Index to the HyperShift stand-in, and call release once its bridges are gone.
func (l *Lab) ReserveHosted(ctx context.Context) (server *Hosted, release func(), err error) {
	pool := &l.hosted
	select {
	case pool.permits <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("wait for a free hosted API server: %w", ctx.Err())
	}
	pool.mu.Lock()
	index := 1
	for pool.slots[index].reserved {
		index++
	}
	pool.slots[index].reserved = true
	pool.mu.Unlock()
	release = sync.OnceFunc(func() {
		pool.mu.Lock()
		pool.slots[index].reserved = false
		pool.mu.Unlock()
		<-pool.permits
	})

	if server, err = l.hostedAt(ctx, index); err == nil {
		err = server.Clear(ctx)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return server, release, nil
}

// Clear deletes every CSR and Node.
func (h *Hosted) Clear(ctx context.Context) error {
	for _, kind := range []client.Object{&certificatesv1.CertificateSigningRequest{}, &corev1.Node{}} {
		if err := h.Client.DeleteAllOf(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) hostedAt(ctx context.Context, index int) (*Hosted, error) {
	slot := &l.hosted.slots[index]
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if slot.server != nil {
		return slot.server, nil
	}
	server, err := l.newAPIServer(fmt.Sprintf("hosted-%d", index), hostedRole)
	if err != nil {
		return nil, err
	}
	if err := server.Start(ctx); err != nil {
		server.Stop()
		return nil, err
	}
	// Anyone may ask for a certificate, so that tests can send CSRs under a wrong identity.
	err = server.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "request-certificates"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:node-bootstrapper"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		server.Stop()
		return nil, err
	}
	slot.server = &Hosted{APIServer: server, Index: index}
	return slot.server, nil
}

func (l *Lab) hostedBackend(ctx context.Context, index int) (hypershift.Backend, error) {
	server, err := l.hostedAt(ctx, index)
	if err != nil {
		return hypershift.Backend{}, err
	}
	return hypershift.Backend{
		Address: server.Address,
		Kubeconfig: func(endpoint string) (*clientcmdapi.Config, error) {
			return server.adminKubeconfig(hostedAdmin, endpoint)
		},
	}, nil
}
