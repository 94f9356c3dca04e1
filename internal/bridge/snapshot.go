// Package bridge reads a DPFHCPBridge's surroundings and decides what is to be done for it. It changes nothing,
// so the plugin's dry run and the workflow's steps come to the same answer.
package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// NameField lets HostedClusters be listed by name, live and from the cache.
const NameField = "metadata.name"

// Loader reads snapshots.
type Loader struct {
	Reader client.Reader
	// Lists gives what is too long to read live for every bridge: Nodes, pools, DPUs and namesakes. It may lag.
	Lists client.Reader
	// DryRuns, if set, is asked whether a CRD has gained a field that it once pruned.
	DryRuns    client.Writer
	Hosted     *hosted.Clients
	Registries *registry.Client
	Namespaces resource.Namespaces
	// StrictTenancy says that what is not allowed in so many words is forbidden.
	StrictTenancy bool
}

// Snapshot is a bridge and its surroundings at one moment.
type Snapshot struct {
	objects    resource.Objects
	bridge     *v1alpha1.DPFHCPBridge
	namespaces resource.Namespaces
	now        time.Time
	me         Owner

	// At most one of these is set.
	state, inherited *State
	unreadable       error

	// cluster is the HostedCluster of the wanted name, whoever it belongs to.
	cluster    *hypershift.HostedCluster
	dpuCluster *dpf.DPUCluster
	nodes      []*corev1.Node
	// namesakes are the HostedClusters of that name in any namespace.
	namesakes []*hypershift.HostedCluster
	claims    []resource.ClaimState
	// pools hold an address that the bridge wants, and that its own pool does not hold alone.
	pools []*metallb.IPAddressPool
	// regained are the fields, as State.Pruned has them, that the CRDs now know.
	regained []string

	// These are read only for a cluster that is to be taken over.
	nodePools     []*hypershift.NodePool
	labelledPools []*metallb.IPAddressPool
	// advertisements are of both kinds, L2 first.
	advertisements []client.Object
	// belongings has the metadata of Secrets and ConfigMaps then, and of claims whenever a spare one is possible.
	belongings []client.Object

	// These are read only for a move of the VIP. dpus stand in for the Nodes if the hosted API does not answer.
	hostedNodes, dpus []string

	// boot is nil for a bridge that has nothing to do with boot templates.
	boot *bootInputs

	bgp     bgpInputs
	images  imageInputs
	tenancy tenancyInputs
	gates   gateInputs
}

// Load reads all that a plan needs.
func (l Loader) Load(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (*Snapshot, error) {
	s := &Snapshot{bridge: bridge, namespaces: l.Namespaces, now: time.Now()}
	s.state, s.inherited, s.unreadable = readStates(bridge)
	s.me = OwnerOf(bridge, s.state)
	load := loading{Loader: l, Snapshot: s, ctx: ctx}

	first := []client.Object{resource.Ref[hypershift.HostedCluster](HostedClusterKey(bridge)), resource.Ref[dpf.DPUCluster](DPUClusterKey(bridge))}
	if !resource.Terminating(bridge) {
		first = append(first, s.secretRef(bridge.Spec.PullSecretRef.Name), s.secretRef(bridge.Spec.SSHKeySecretRef.Name), resource.Ref[corev1.ConfigMap](l.Namespaces.ImageMap()),
			resource.Ref[corev1.ConfigMap](TrustBundleKey(bridge)), resource.Ref[prefixv1.DynamicPrefix](PrefixKey(bridge)))
	}
	load.get(first...)
	s.cluster = resource.Lookup[hypershift.HostedCluster](&s.objects, HostedClusterKey(bridge))
	s.dpuCluster = resource.Lookup[dpf.DPUCluster](&s.objects, DPUClusterKey(bridge))

	if resource.Terminating(bridge) {
		load.get(resource.Ref[corev1.Secret](s.namedKubeconfig()), namespaceRef(bridge.Namespace))
		load.loadDeletion()
	} else if s.objects.Err() == nil {
		load.loadImages()
		desired, _ := s.desiredState()
		load.namedObjects(desired)
		load.surroundings(desired)
		load.loadAdvertisementInputs(desired)
		load.loadTenancy(desired)
		load.loadGates(desired)
		if mayHaveTemplates(bridge, s.state) && s.objects.Err() == nil {
			s.boot = load.bootInputs()
		}
	}
	return s, s.objects.Err()
}

// loading is a snapshot in the making. After an error it reads no more.
type loading struct {
	Loader
	*Snapshot
	ctx context.Context
}

func (l loading) get(refs ...client.Object) { l.objects.Load(l.ctx, l.Reader, refs...) }

func list[T any, P resource.Pointer[T]](l loading, reader client.Reader, options ...client.ListOption) []P {
	if l.objects.Err() != nil {
		return nil
	}
	objects, err := resource.List[T, P](l.ctx, reader, options...)
	l.objects.Fail(err)
	return objects
}

func (l loading) namedObjects(desired *State) {
	states := slices.DeleteFunc([]*State{desired, l.state, l.inherited}, func(state *State) bool { return state == nil })
	refs := []client.Object{resource.Ref[corev1.Secret](l.namedKubeconfig()), resource.Ref[v1alpha1.ClusterDNS](DNSKey(l.bridge))}
	var byContent []client.Object
	for _, state := range states {
		build := l.builder(state)
		refs = append(refs, resource.Ref[hypershift.NodePool](l.local(state.NodePool)), l.secretRef(state.EtcdKey.Name),
			resource.Ref[metallb.IPAddressPool](build.inMetalLB(state.Pool)), resource.Ref[metallb.L2Advertisement](build.inMetalLB(state.Advertisement)))
		if mayUseBGP(l.bridge, cmp.Or(l.state, l.inherited)) {
			refs = append(refs, resource.Ref[metallb.BGPAdvertisement](build.inMetalLB(state.Advertisement)))
		}
		byContent = append(byContent, l.secretRef(state.PullSecret.Name), l.secretRef(state.SSHKey.Name), resource.Ref[corev1.ConfigMap](l.local(state.TrustBundle.Name)))
		for _, served := range []Release{state.Release, state.NodePoolRelease} {
			if served.Image != "" {
				byContent = append(byContent, resource.Ref[corev1.ConfigMap](l.local(OverrideName(l.bridge, served))))
			}
		}
	}
	if l.cluster == nil || !l.ownsCluster() {
		refs = append(refs, namespaceRef(ControlPlaneNamespace(l.bridge)), resource.Ref[storagev1.StorageClass](resource.Key{Name: l.bridge.Spec.EtcdStorageClass}))
	}
	if l.cluster != nil {
		refs = append(refs, l.secretRef(l.cluster.KubeconfigKey().Name), l.secretRef(l.cluster.EtcdKeyName()))
	}
	if l.state != nil && l.state.VIP != "" && l.cluster != nil {
		refs = append(refs, l.builder(l.state).APIService().Object)
	}
	if l.state != nil {
		refs = append(refs, byContent...)
	}
	l.get(refs...)
	// A new bridge finds the names that follow from content taken only where a predecessor has left an etcd key too.
	if l.secret(desired.EtcdKey.Name) != nil {
		l.get(byContent...)
	}
}

func (l loading) surroundings(desired *State) {
	l.nodes = list[corev1.Node](l, l.Lists)
	l.namesakes = list[hypershift.HostedCluster](l, l.Lists, client.MatchingFields{NameField: l.bridge.Spec.ClusterName})

	vips := []string{desired.VIP}
	if l.state != nil {
		vips = append(vips, l.state.VIP, l.state.LastGoodVIP, metallb.Only(l.pool(l.state.Pool)))
	}
	l.loadClaims(vips...)
	takeover := l.cluster != nil && (l.state == nil || !l.ownsCluster() || l.stale())
	if takeover {
		vips = append(vips, l.takeover()...)
		l.loadClaims(vips...)
	}
	if takeover || l.mayHaveSpareClaims() {
		l.loadBelongings(&coordinationv1.Lease{}, l.Namespaces.Own)
	}

	settled := !takeover && l.state != nil && l.cluster != nil && desired.VIP == l.state.VIP && metallb.Only(l.pool(l.state.Pool)) == l.state.VIP
	if l.bridge.Spec.ExposeThroughLoadBalancer && !settled {
		l.get(namespaceRef(l.Namespaces.MetalLB))
		l.loadPools(vips)
	}
	if l.state != nil && l.ownsCluster() && !takeover {
		l.loadRegained()
		if l.strandsNodes(desired) {
			l.loadStranded()
		}
	}
}

// takeover reads what may belong to a cluster that exists already, under whatever names, and gives the VIPs that it may have.
func (l loading) takeover() (vips []string) {
	l.nodePools = list[hypershift.NodePool](l, l.Reader, client.InNamespace(l.bridge.Namespace))
	l.labelledPools = list[metallb.IPAddressPool](l, l.Reader, client.InNamespace(l.Namespaces.MetalLB), l.me.Labels())
	l.advertisements = l.listAdvertisements(l.Reader, l.bridge.Spec.ExposeThroughLoadBalancer)
	l.get(resource.Ref[corev1.ConfigMap](l.local(l.cluster.TrustBundleName())))
	for _, credential := range Credentials {
		l.get(l.secretRef(credential.UsedBy(l.cluster)))
	}
	if l.cluster.APIHostname() != "" {
		l.get(resource.Ref[corev1.Service](APIServiceKey(l.bridge)))
	}
	l.loadBelongings(&corev1.Secret{}, l.bridge.Namespace)
	l.loadBelongings(&corev1.ConfigMap{}, l.bridge.Namespace)

	for _, pool := range l.nodePools {
		l.objects.Add(pool)
		for _, name := range hypershift.ConfigNames(pool) {
			if overrideName.MatchString(name) {
				l.get(resource.Ref[corev1.ConfigMap](l.local(name)))
			}
		}
	}
	for _, advertisement := range l.advertisements {
		l.objects.Add(advertisement)
	}
	for _, pool := range l.labelledPools {
		l.objects.Add(pool)
		vips = append(vips, metallb.Only(pool))
	}
	if l.inherited != nil {
		vips = append(vips, l.inherited.VIP)
	}
	return append(vips, l.publishedVIP())
}

func (l loading) loadBelongings(like client.Object, namespace string) {
	if l.objects.Err() == nil {
		owned, err := OwnerOf(l.bridge, &State{}).Owned(l.ctx, l.Reader, like, namespace)
		l.belongings = append(l.belongings, owned...)
		l.objects.Fail(err)
	}
}

func (l loading) loadClaims(vips ...string) {
	if !l.bridge.Spec.ExposeThroughLoadBalancer {
		vips = nil
	}
	unread := slices.DeleteFunc(ClaimsOf(l.bridge, vips...), func(claim resource.Claim) bool {
		return slices.ContainsFunc(l.claims, func(known resource.ClaimState) bool { return known.Claim == claim })
	})
	if l.objects.Err() == nil {
		states, err := l.me.Claims(l.Namespaces.Own).Check(l.ctx, l.Reader, unread...)
		l.claims = append(l.claims, states...)
		l.objects.Fail(err)
	}
}

func (l loading) loadPools(vips []string) {
	for _, listed := range list[metallb.IPAddressPool](l, l.Lists, client.InNamespace(l.Namespaces.MetalLB)) {
		if slices.ContainsFunc(vips, func(vip string) bool { return metallb.Contains(listed, vip) }) {
			if l.get(listed); l.pool(listed.Name) != nil {
				l.pools = append(l.pools, l.pool(listed.Name))
			}
		}
	}
}

func (l loading) loadRegained() {
	if l.DryRuns == nil || len(l.state.Pruned) == 0 {
		return
	}
	for _, want := range l.mutableObjects(l.state) {
		item := l.objects.Item(want)
		exempt := slices.DeleteFunc(item.Diff(), func(path string) bool { return !l.state.wasPruned(want, path) })
		if len(exempt) == 0 || !l.me.Mine(item.Live) {
			continue
		}
		// If the trial fails, the fields stay exempt until the next one.
		if tried, err := resource.Patch(l.ctx, l.DryRuns, item.Live, want.Mutate, client.DryRunAll); err == nil {
			for _, path := range exempt {
				if !slices.Contains(want.Diff(tried), path) {
					l.regained = append(l.regained, FieldName(want, path))
				}
			}
		}
	}
}

func (l loading) loadStranded() {
	var err error
	if l.hostedNodes, err = l.nodeNames(l.ctx, l.bridge); err != nil {
		l.dpus, err = l.AssignedDPUs(l.ctx, l.bridge)
		l.objects.Fail(err)
	}
}

func namespaceRef(name string) *corev1.Namespace {
	return resource.Ref[corev1.Namespace](resource.Key{Name: name})
}

func (s *Snapshot) local(name string) resource.Key {
	return resource.Key{Namespace: s.bridge.Namespace, Name: name}
}

func (s *Snapshot) builder(state *State) Builder {
	return Builder{Bridge: s.bridge, State: state, Namespaces: s.namespaces}
}

func (s *Snapshot) secretRef(name string) *corev1.Secret {
	return resource.Ref[corev1.Secret](s.local(name))
}

func (s *Snapshot) secret(name string) *corev1.Secret {
	return resource.Lookup[corev1.Secret](&s.objects, s.local(name))
}

func (s *Snapshot) nodePool(name string) *hypershift.NodePool {
	return resource.Lookup[hypershift.NodePool](&s.objects, s.local(name))
}

func (s *Snapshot) pool(name string) *metallb.IPAddressPool {
	return resource.Lookup[metallb.IPAddressPool](&s.objects, resource.Key{Namespace: s.namespaces.MetalLB, Name: name})
}

func (s *Snapshot) namespace(name string) *corev1.Namespace {
	return resource.Lookup[corev1.Namespace](&s.objects, resource.Key{Name: name})
}

func (s *Snapshot) claim(wanted resource.Claim) resource.ClaimState {
	at := slices.IndexFunc(s.claims, func(known resource.ClaimState) bool { return known.Claim == wanted })
	if at < 0 {
		s.objects.Fail(fmt.Errorf("the claim on %s is needed, and was not read", wanted.Key))
		return resource.ClaimState{Claim: wanted}
	}
	return s.claims[at]
}

// namedKubeconfig is the Secret that the DPUCluster names. Its name is empty if there is none that a Secret can have.
func (s *Snapshot) namedKubeconfig() resource.Key {
	key := resource.Key{Namespace: s.bridge.Spec.DPUClusterRef.Namespace}
	if s.dpuCluster != nil && len(validation.IsDNS1123Subdomain(s.dpuCluster.Spec.Kubeconfig)) == 0 {
		key.Name = s.dpuCluster.Spec.Kubeconfig
	}
	return key
}

func (s *Snapshot) injectedSecret() *corev1.Secret {
	return resource.Lookup[corev1.Secret](&s.objects, s.namedKubeconfig())
}
