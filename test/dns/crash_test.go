package dns

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
)

// A tripwire counts a domain's writes, to any server. The reply to the last that it allows never comes.
type tripwire struct {
	*domain
	mu      sync.Mutex
	sent    int
	allowed int
	killed  chan struct{}
}

func newTripwire(t *testing.T) *tripwire {
	w := &tripwire{domain: newDomain(t, "")}
	w.ownParent(func(spec *v1alpha1.DNSParentSpec, _ *corev1.Secret) {
		spec.Provider.RFC2136.Server = frontBIND(t, w.pass)
	})
	zones := w.object.Spec.Provider.PowerDNS
	zones.URL, zones.PrivateURL = v1alpha1.APIURL(frontPowerDNS(t, servers.Public, w.pass)), v1alpha1.APIURL(frontPowerDNS(t, servers.Private, w.pass))
	t.Cleanup(kubernetes.OnWrite(func(write *faultproxy.Write) {
		claim := write.Resource == "leases" && strings.Contains(string(write.Body), w.object.Spec.ClusterName)
		if claim || write.Resource == "clusterdnses" && write.Namespace == w.Namespace && write.Subresource == "" {
			forwarded := false
			if w.pass(func() { forwarded = write.Forward() > 0 }); !forwarded {
				write.Drop()
			}
		}
	}))
	return w
}

// arm starts a new count. With no channel nothing is held.
func (w *tripwire) arm(allowed int, killed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent, w.allowed, w.killed = 0, allowed, killed
}

func (w *tripwire) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent
}

func (w *tripwire) pass(send func()) {
	w.mu.Lock()
	w.sent++
	left, killed := w.allowed-w.sent, w.killed
	w.mu.Unlock()
	if left >= 0 || killed == nil {
		send()
	}
	if left <= 0 && killed != nil {
		<-killed
	}
}

// Each domain is stopped after another of its writes, and all share one crash.
func TestACrashAfterEachWriteEndsTheSame(t *testing.T) {
	whole := slices.Concat(usual, usualPrivate)
	rehearsal := newTripwire(t)
	rehearsal.up()
	creation := rehearsal.count()
	rehearsal.Remove(rehearsal.object)
	rehearsal.WaitDeleted(rehearsal.object)
	deletion := rehearsal.count() - creation
	t.Logf("a creation has %d writes, and a deletion %d", creation, deletion)
	require.GreaterOrEqual(t, creation, 10)
	require.GreaterOrEqual(t, deletion, 6)

	killed := make(chan struct{})
	release := sync.OnceFunc(func() { close(killed) })
	defer release()
	// The abandoned are deleted while the product is down, in whatever state the crash left them.
	var created, abandoned, deleted []*tripwire
	for range deletion {
		w := newTripwire(t)
		w.apply()
		deleted = append(deleted, w)
	}
	for i, w := range deleted {
		w.waitReady()
		w.arm(i+1, killed)
	}
	for i := range creation {
		for _, group := range []*[]*tripwire{&created, &abandoned} {
			w := newTripwire(t)
			w.arm(i+1, killed)
			*group = append(*group, w)
		}
	}
	for _, w := range slices.Concat(created, abandoned) {
		w.apply()
	}
	for _, w := range deleted {
		w.Remove(w.object)
	}
	all := slices.Concat(created, abandoned, deleted)
	for _, w := range all {
		w.Eventually(func() error {
			if w.count() < w.allowed {
				return errors.New("its last write has not come")
			}
			return nil
		})
	}
	product.Kill()
	for _, w := range all {
		w.arm(0, nil)
	}
	release()
	for _, w := range abandoned {
		w.Remove(w.object)
	}
	require.NoError(t, product.Start(t.Context()))

	for _, w := range created {
		w.waitReady()
		w.requirePublished(whole...)
		w.Remove(w.object)
	}
	for _, w := range all {
		w.WaitDeleted(w.object)
		w.requirePublished()
		held, err := clusterdns.Owner(client.ObjectKeyFromObject(w.object)).Owned(w.Ctx, theLab.Client, &coordinationv1.Lease{}, lab.Namespace)
		require.NoError(t, err)
		assert.Empty(t, held)
	}
}
