// Package hypershift stands in for the HyperShift operator on platform None. It
// keeps the awkward parts: the kubeconfig appears before the cluster is
// available, without workers the version history stays Partial and a minor
// upgrade is blocked, and finalizers hold.
//
// What the control plane does follows the hosted release, and the installed CRD
// prunes what it does not know. Unlike a real operator, this one takes releases
// that are newer than its CRD.
package hypershift

import (
	"context"
	"strings"
	"sync"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Finalizer is HyperShift's, on HostedClusters and NodePools.
const Finalizer = "hypershift.openshift.io/finalizer"

var (
	hostedClusters = hyperv1.GroupVersion.WithResource("hostedclusters")
	nodePools      = hyperv1.GroupVersion.WithResource("nodepools")
	services       = corev1.SchemeGroupVersion.WithResource("services")
	secrets        = corev1.SchemeGroupVersion.WithResource("secrets")
)

// Behavior is how one HostedCluster is treated. The zero value is a healthy cluster.
type Behavior struct {
	// Hosted is the index of the API server behind the cluster. 0 is the shared one.
	Hosted int
	// Frozen does nothing at all, as when the operator is down.
	Frozen bool
	// Unavailable keeps or makes Available False.
	Unavailable bool
	// Degraded makes Degraded True.
	Degraded bool
	// HoldRollout accepts a new release but leaves it Partial, and the cluster Degraded.
	HoldRollout bool
	// Workers says that DPUs have joined, so the cluster finishes each rollout along with its control plane.
	// Until it has, a minor upgrade is blocked and a NodePool cannot move to the new minor.
	Workers bool
	// WorkersRun is Workers for the rollout of one version only.
	WorkersRun string
	// AdminGate is the text of a gate that nobody has acknowledged. It blocks a minor upgrade.
	AdminGate string
	// CatalogsUnreachable keeps the default OLM catalogs from starting, unless the HostedCluster turns them off.
	CatalogsUnreachable bool
	// Blocked is the message of Progressing=False with reason Blocked. No new release is accepted.
	Blocked string
	// InvalidRelease is the message of ValidReleaseImage=False. No new release is accepted.
	InvalidRelease string
	// ReconcileError is the message of ReconciliationSucceeded=False. Other conditions go stale.
	ReconcileError string
	// EmptyKubeconfig leaves the admin kubeconfig Secret without data.
	EmptyKubeconfig bool
	// EditKubeconfig changes each admin kubeconfig that is issued. See also RenewKubeconfig.
	EditKubeconfig func(*clientcmdapi.Config)
	// HoldDeletion and HoldNodePoolDeletion keep HyperShift's finalizer in place.
	HoldDeletion, HoldNodePoolDeletion bool

	renewals int
}

// Delays are the least times that a cluster takes to come up, to roll out a release and to go.
type Delays struct{ Provision, Rollout, Deletion time.Duration }

// Backend is a real API server that plays a hosted cluster's.
type Backend struct {
	Address string
	// Kubeconfig issues new administrator's credentials for the server, as reached at an endpoint.
	Kubeconfig func(endpoint string) (*clientcmdapi.Config, error)
}

// Operator is the stand-in. Clusters are keyed by the HostedCluster's namespace and name.
type Operator struct {
	config    *rest.Config
	clientset kubernetes.Interface
	proxy     *proxy.Proxy
	backend   func(ctx context.Context, index int) (Backend, error)
	delays    Delays

	mu        sync.Mutex
	loop      *standin.Loop
	behaviors map[standin.Key]Behavior
	clusters  map[standin.Key]*cluster
	// owners finds a cluster from its control-plane namespace.
	owners        map[string]standin.Key
	releases      map[string]string
	architectures map[string]hyperv1.PayloadArchType
}

// New makes a stand-in that routes each cluster's endpoint through a proxy to a backend.
func New(config *rest.Config, p *proxy.Proxy, backend func(context.Context, int) (Backend, error), delays Delays) *Operator {
	return &Operator{
		config: config, clientset: kubernetes.NewForConfigOrDie(config), proxy: p, backend: backend, delays: delays,
		behaviors: map[standin.Key]Behavior{}, clusters: map[standin.Key]*cluster{},
		owners: map[string]standin.Key{}, releases: map[string]string{}, architectures: map[string]hyperv1.PayloadArchType{},
	}
}

// Set changes how a cluster is treated, before or after it exists.
func (o *Operator) Set(key standin.Key, change func(*Behavior)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	behavior := o.behaviors[key]
	change(&behavior)
	o.behaviors[key] = behavior
	if o.loop != nil {
		o.loop.Enqueue(key)
	}
}

// RenewKubeconfig puts new credentials into a cluster's admin kubeconfig Secret.
func (o *Operator) RenewKubeconfig(key standin.Key) { o.Set(key, func(b *Behavior) { b.renewals++ }) }

// NameRelease gives the version of an image whose tag does not, as a registry would.
func (o *Operator) NameRelease(image, version string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.releases[image] = version
}

// NameArchitecture gives the architecture of an image, whatever its tag says.
func (o *Operator) NameArchitecture(image string, architecture hyperv1.PayloadArchType) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.architectures[image] = architecture
	for key := range o.clusters {
		o.loop.Enqueue(key)
	}
}

// ControlPlaneNamespace is where a HostedCluster's control plane runs.
func ControlPlaneNamespace(key standin.Key) string {
	return key.Namespace + "-" + strings.ReplaceAll(key.Name, ".", "-")
}

// run is the operator with the caches of one Start.
type run struct {
	*Operator
	*standin.Loop
	hostedClusters, nodePools, services, secrets standin.Cache
}

// Start runs the stand-in until stop is called. What it knows of clusters survives a restart.
func (o *Operator) Start(ctx context.Context) (stop func(), err error) {
	r := &run{Operator: o, Loop: standin.NewLoop("HyperShift", o.config)}
	r.hostedClusters = r.Watch(hostedClusters, r.EnqueueSelf)
	r.nodePools = r.Watch(nodePools, func(pool *unstructured.Unstructured, _ bool) { r.Enqueue(clusterOf(pool)) })
	r.services = r.Watch(services, func(service *unstructured.Unstructured, _ bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if key, ok := o.owners[service.GetNamespace()]; ok {
			r.Enqueue(key)
		}
	})
	r.secrets = r.Watch(secrets, func(secret *unstructured.Unstructured, _ bool) {
		for _, hc := range r.hostedClusters.In(secret.GetNamespace()) {
			if usesSecret(hc, secret.GetName()) {
				r.Enqueue(standin.KeyOf(hc))
			}
		}
	})
	o.mu.Lock()
	o.loop = r.Loop
	o.mu.Unlock()
	return r.Loop.Start(ctx, r.reconcile)
}

// reconcile handles a HostedCluster together with its NodePools.
func (r *run) reconcile(ctx context.Context, key standin.Key) error {
	hc := r.hostedClusters.Get(key)
	c, behavior := r.track(key, hc)
	switch {
	case behavior.Frozen:
		return nil
	case hc == nil:
	case hc.GetDeletionTimestamp() != nil:
		if err := r.tearDown(ctx, c, hc, behavior); err != nil {
			return err
		}
	default:
		if err := r.bringUp(ctx, c, hc, behavior); err != nil {
			return err
		}
	}
	return r.reconcileNodePools(ctx, key, c, hc, behavior)
}

// track returns what is remembered of a HostedCluster, starting afresh for a new one of the same name.
func (r *run) track(key standin.Key, hc *unstructured.Unstructured) (*cluster, Behavior) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.clusters[key]; c != nil && (hc == nil || hc.GetUID() != c.uid) {
		r.route(c, "", "")
		delete(r.clusters, key)
	}
	if hc != nil && r.clusters[key] == nil {
		r.clusters[key] = &cluster{key: key, uid: hc.GetUID(), born: time.Now()}
		r.owners[ControlPlaneNamespace(key)] = key
	}
	return r.clusters[key], r.behaviors[key]
}

// elapsed reports whether a delay has passed, and if not comes back when it has.
func (r *run) elapsed(key standin.Key, since time.Time, delay time.Duration) bool {
	left := delay - time.Since(since)
	if left > 0 {
		r.EnqueueAfter(key, left)
	}
	return left <= 0
}
