package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// point names one write of an operation: the nth of its kind to succeed. So neither the order of
// the kinds matters, nor a write that the server turns down, such as the POST of an object that exists.
type point struct {
	// kind reads as "PATCH hostedclusters" or "POST secrets etcd-key".
	kind string
	nth  int
}

func (p point) String() string { return fmt.Sprintf("%s %d", p.kind, p.nth) }

const dryRun = "dry run"

func (p point) isDryRun() bool { return strings.HasSuffix(p.kind, dryRun) }

// isCertain marks the writes that every run of an operation makes. How changes are shared out among patches depends on timing.
func (p point) isCertain() bool { return strings.HasPrefix(p.kind, http.MethodPost) && !p.isDryRun() }

// fault meddles with a write. It forwards through site.forward, so that the site sees all that lands.
type fault func(*faultproxy.Write, point)

// site is one bridge, all of whose writes pass through the test.
type site struct {
	*labtest.Fixture

	controlPlane string
	// previous is when the operation before the one under test started.
	previous *metav1.MicroTime
	// sealed keeps the watcher from putting the finalizer back.
	sealed atomic.Bool

	mu    sync.Mutex
	fault fault
	// landed lists the writes that have succeeded since the fault was set.
	landed []point
	// elsewhere holds the bridge's objects outside its namespace.
	elsewhere map[string]bool
	creations map[string]int
	etcdKey   []byte
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{elsewhere: map[string]bool{}, creations: map[string]int{}}
	var remove func()
	// The hook stays until the fixture has cleaned up, but the fault does not.
	t.Cleanup(func() { remove() })
	s.Fixture = labtest.New(t, theLab)
	s.controlPlane = s.ControlPlaneNamespace()
	remove = proxy.OnWrite(s.intercept)
	t.Cleanup(func() { s.inject(nil) })
	return s
}

// inject replaces the fault, and counts the writes from the start again.
func (s *site) inject(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault, s.landed = f, nil
}

func (s *site) intercept(w *faultproxy.Write) {
	s.mu.Lock()
	if w.Labels[v1alpha1.LabelBridgeNamespace] == s.Namespace {
		s.elsewhere[objectOf(w)] = true
	}
	// Events are sent in the background, and nothing depends on them.
	mine := w.Resource != "events" && (w.Namespace == s.Namespace || w.Namespace == s.controlPlane || s.elsewhere[objectOf(w)])
	meddle, at := s.fault, s.next(w)
	s.mu.Unlock()
	switch {
	case mine && s.sealed.Load() && changesFinalizers(w):
		w.Refuse(http.StatusConflict)
	case mine && meddle != nil:
		meddle(w, at)
	case mine:
		s.forward(w)
	}
}

func changesFinalizers(w *faultproxy.Write) bool {
	return w.Method == http.MethodPatch && bytes.Contains(w.Body, []byte(`"finalizers"`))
}

func objectOf(w *faultproxy.Write) string { return w.Resource + " " + w.Namespace + "/" + w.Name }

func (s *site) next(w *faultproxy.Write) point {
	next := point{strings.TrimSpace(w.Method + " " + w.Resource + " " + w.Subresource), 1}
	if w.Method == http.MethodPost && w.Resource == "secrets" {
		next.kind += " " + w.Labels[v1alpha1.LabelComponent]
	}
	if w.DryRun {
		// It changes nothing, so a repeat is the same point.
		next.kind += " " + dryRun
		return next
	}
	for _, earlier := range s.landed {
		if earlier.kind == next.kind {
			next.nth++
		}
	}
	return next
}

// forward sends a write on, and says whether it succeeded.
func (s *site) forward(w *faultproxy.Write) bool {
	if w.Forward() >= http.StatusBadRequest {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := s.next(w); !slices.Contains(s.landed, at) {
		s.landed = append(s.landed, at)
	}
	if w.Method == http.MethodPost && !w.DryRun {
		s.creations[objectOf(w)]++
		var secret corev1.Secret
		if json.Unmarshal(w.Body, &secret) == nil && secret.Labels[v1alpha1.LabelComponent] == "etcd-key" && s.etcdKey == nil {
			s.etcdKey = secret.Data["key"]
		}
	}
	return true
}

// allowRemaking lets the object of a write be created twice.
func (s *site) allowRemaking(w *faultproxy.Write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.creations[objectOf(w)]--
}

// requireSound waits for Ready, and checks that the cluster is the one that an undisturbed run makes.
func (s *site) requireSound() {
	s.T.Helper()
	s.WaitCondition(v1alpha1.ConditionOrchestratorHealthy, metav1.ConditionTrue, "")
	s.WaitReady()
	s.Eventually(s.checkInventory)
	spec, cluster := s.WaitReady().Spec, s.HostedCluster().Spec

	assert.Equal(s.T, spec.OCPReleaseImage, cluster.Release.Image)
	assert.Equal(s.T, spec.OCPReleaseImage, s.NodePool().Spec.Release.Image)
	assert.Contains(s.T, fmt.Sprint(s.Override().Data), lab.BlueFieldImage(versionOf(spec.OCPReleaseImage)))
	assert.EqualValues(s.T, spec.InfrastructureAvailabilityPolicy, cluster.InfrastructureAvailabilityPolicy)
	assert.Equal(s.T, spec.Tolerations, cluster.Tolerations)
	assert.Equal(s.T, s.Secret(spec.PullSecretRef.Name).Data, s.Secret(cluster.PullSecret.Name).Data)
	assert.Equal(s.T, s.Secret(spec.SSHKeySecretRef.Name).Data, s.Secret(cluster.SSHKey.Name).Data)
	assert.Equal(s.T, []string{spec.MetalLBVirtualIP + "/32"}, s.Pool().Spec.Addresses)
	injected, err := clientcmd.RESTConfigFromKubeConfig(s.Kubeconfig().Data["super-admin.conf"])
	require.NoError(s.T, err)
	assert.Equal(s.T, "https://"+net.JoinHostPort(spec.MetalLBVirtualIP, "6443"), injected.Host)

	key := s.Secret(cluster.SecretEncryption.AESCBC.ActiveKey.Name).Data["key"]
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Equal(s.T, s.etcdKey, key, "the etcd key is the first that was made")
	for object, times := range s.creations {
		assert.LessOrEqual(s.T, times, 1, "times that %s was created", object)
	}
}

// inventory is the components that a bridge has, by kind.
var inventory = map[schema.GroupVersionKind][]string{
	{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}:                  {"claim", "claim", "claim"},
	{Group: "metallb.io", Version: "v1beta1", Kind: "IPAddressPool"}:              {"pool"},
	{Group: "metallb.io", Version: "v1beta1", Kind: "L2Advertisement"}:            {"advertisement"},
	{Group: "hypershift.openshift.io", Version: "v1beta1", Kind: "HostedCluster"}: {"hosted-cluster"},
	{Group: "hypershift.openshift.io", Version: "v1beta1", Kind: "NodePool"}:      {"node-pool"},
	{Version: "v1", Kind: "ConfigMap"}:                                            {"override"},
	{Version: "v1", Kind: "Secret"}:                                               {"etcd-key", "kubeconfig", "pull-secret", "ssh-key"},
}

// checkInventory finds a duplicate, a leftover, a missing object and one that a predecessor still holds.
func (s *site) checkInventory() error {
	for kind, want := range inventory {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := s.Lab.Client.List(s.Ctx, list, lab.OwnedBy(s.Key())); err != nil {
			return err
		}
		var have []string
		for _, object := range list.Items {
			component := object.Labels[v1alpha1.LabelComponent]
			if component == "hosted-cluster" && kind.Kind != "HostedCluster" {
				continue // HyperShift made it, with a copy of the cluster's labels.
			}
			if object.Labels[v1alpha1.LabelBridgeUID] != string(s.Bridge.UID) {
				return fmt.Errorf("%s %s is labelled for an earlier bridge", kind.Kind, object.Name)
			}
			have = append(have, component)
		}
		if slices.Sort(have); !slices.Equal(have, want) {
			return fmt.Errorf("the bridge's %s objects are %v, not %v", kind.Kind, have, want)
		}
	}
	return nil
}

func (s *site) requireGone() {
	s.T.Helper()
	s.WaitGone()
	s.WaitNothingLeft()
	assert.Empty(s.T, s.KubeconfigName())
}

// removeByForce takes the bridge away without its clean-up.
func (s *site) removeByForce() {
	s.T.Helper()
	s.sealed.Store(true)
	defer s.sealed.Store(false)
	s.Patch(s.Get(), `{"metadata":{"finalizers":null}}`)
	s.Delete()
	s.WaitGone()
}

// applyAgain creates a bridge of the same name from a copy, which loses its UID and status.
func (s *site) applyAgain(spec v1alpha1.DPFHCPBridgeSpec, annotations map[string]string, finalizers ...string) {
	s.T.Helper()
	s.Bridge = &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Bridge.Name, Annotations: annotations, Finalizers: finalizers},
		Spec:       spec,
	}
	s.Create(s.Bridge)
}

func versionOf(releaseImage string) string {
	return strings.TrimSuffix(releaseImage[strings.LastIndex(releaseImage, ":")+1:], "-multi")
}
