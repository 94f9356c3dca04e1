package bridge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// awaitRestore holds a bridge that has come back from a backup before the objects that people may have added to.
func (p *planner) awaitRestore() bool {
	expected := cmp.Or(p.inherited, p.desired)
	restored := p.state == nil && (expected.BridgeUID != p.bridge.UID || resource.Restored(p.bridge))
	left := resource.RestoreTimeLeft(p.bridge, p.now)
	confirmed := expected.HostedClusterUID != "" && p.checkLost(expected) == nil
	if !restored || left == 0 || confirmed {
		return false
	}

	missing := p.notRestored(expected)
	if len(missing) == 0 {
		return false
	}
	// What else is wrong may be just as passing.
	p.out.Problems = []*resource.Problem{transient(clusterCondition, v1alpha1.ReasonRestoring,
		"The bridge has come back from a backup, and waits until %s for the restore to bring %s. If the backup does not hold that, retry the bridge to go on at once.",
		p.now.Add(left).UTC().Format(time.RFC3339), resource.DescribeAll(missing))}
	p.out.HoldEnds = left
	p.start(v1alpha1.OperationRestore, p.desired)
	return true
}

// awaitClustersRestore is awaitRestore for a bridge that has stayed while its HostedCluster came back.
func (p *planner) awaitClustersRestore(state *State) bool {
	left := p.cluster.CreationTimestamp.Add(resource.RestoreTime).Sub(p.now)
	if p.cluster.UID == state.HostedClusterUID || !resource.Restored(p.cluster) || left <= 0 || len(p.notRestored(state)) == 0 {
		return false
	}
	p.report(transient(clusterCondition, v1alpha1.ReasonRestoring, "%s has come back from a backup, and the bridge waits until %s for the restore to bring %s.",
		p.cluster, p.now.Add(left).UTC().Format(time.RFC3339), resource.DescribeAll(p.notRestored(state))))
	p.out.HoldEnds = left
	return true
}

func (p *planner) notRestored(expected *State) []client.Object {
	refs := []client.Object{resource.Ref[hypershift.HostedCluster](HostedClusterKey(p.bridge)), resource.Ref[hypershift.NodePool](p.local(expected.NodePool))}
	for _, want := range append(p.builder(expected).MetalLB(), p.builder(expected).DNS()...) {
		refs = append(refs, want.Object)
	}
	return slices.DeleteFunc(refs, func(ref client.Object) bool { return p.objects.Live(ref) != nil })
}

// stale says that live objects were written from a newer state than the bridge now has. They outrank it.
func (s *Snapshot) stale() bool {
	if s.liveRevision(s.state) > s.state.Revision {
		return true
	}
	// Release 0.1.0 stamped nothing. But no one else takes a claim for us.
	vip := metallb.Only(s.pool(s.state.Pool))
	return vip != "" && vip != s.state.VIP && s.state.LastGoodVIP == "" && s.state.Applying == "" && s.claim(resource.Claim{Kind: claimVIP, Key: vip}).Held
}

func (s *Snapshot) liveRevision(state *State) int64 {
	return s.me.Revision(s.cluster, s.nodePool(state.NodePool), s.pool(state.Pool))
}

// planRestore takes up the cluster of a predecessor, or one whose state is lost or stale. The state is
// rebuilt from the live objects, which a backup may be older than; what the spec wants beyond them is an ordinary change.
func (p *planner) planRestore(inherited *State) {
	intent := p.takeover(v1alpha1.OperationRestore)
	live := p.cluster.Spec
	intent.InfrastructurePolicy = v1alpha1.AvailabilityPolicy(live.InfrastructureAvailabilityPolicy)
	intent.NodeSelector, intent.Tolerations = live.NodeSelector, live.Tolerations
	injected := p.me.Inherits(p.injectedSecret())
	intent.Adopting = wantsAdoption(p.bridge)
	intent.WasAvailable = intent.WasAvailable || injected
	if inherited != nil {
		intent.Adopting, intent.Pruned, intent.Confirmations = inherited.Adopting, inherited.Pruned, inherited.Confirmations
		intent.FormerSite, intent.VIPPrefix = inherited.FormerSite, inherited.VIPPrefix
		intent.WasAvailable = intent.WasAvailable || inherited.WasAvailable
		intent.VIP, intent.NodePool = cmp.Or(inherited.VIP, intent.VIP), cmp.Or(inherited.NodePool, intent.NodePool)
		intent.Pool, intent.Advertisement = cmp.Or(inherited.Pool, intent.Pool), cmp.Or(inherited.Advertisement, intent.Advertisement)
		intent.DisableCatalogs, intent.BootTemplates = cmp.Or(intent.DisableCatalogs, inherited.DisableCatalogs), inherited.BootTemplates
	}
	if !p.cluster.CatalogsDisabled() {
		intent.DisableCatalogs = nil
	}
	for _, credential := range Credentials {
		p.restoreCredential(credential, intent, inherited)
	}
	p.restoreMetalLB(intent, inherited)
	p.restoreReleases(intent, inherited)
	intent.Site = p.liveSite(intent, inherited)
	if !p.me.Made(p.cluster) {
		p.checkImmutable(p.refuse)
	}
	p.checkClaims(intent, p.refuse)
	p.checkKubeconfigFree()
	// An Update follows, to clear away what the predecessor had no time to.
	intent.Updating = p.hasLeftovers(intent) || intent.Readvertising
	p.start(v1alpha1.OperationRestore, intent)
}

// hasLeftovers finds a Secret copy, an override or a claim of a predecessor that went in the middle of a change.
func (p *planner) hasLeftovers(intent *State) bool {
	used := []string{intent.PullSecret.Name, intent.SSHKey.Name, intent.TrustBundle.Name, OverrideName(p.bridge, intent.Release), OverrideName(p.bridge, intent.NodePoolRelease)}
	for _, claim := range p.out.Claims {
		used = append(used, claim.LeaseName())
	}
	return slices.ContainsFunc(p.belongings, func(object client.Object) bool {
		return (Replaceable(object) || ComponentOf(object) == Claim) && !slices.Contains(used, object.GetName())
	})
}

func (p *planner) restoreCredential(credential Credential, intent, inherited *State) {
	entry, name := credential.In(intent), credential.UsedBy(p.cluster)
	switch {
	case name == entry.Name:
	case inherited != nil && name == credential.In(inherited).Name:
		*entry = *credential.In(inherited)
	case strings.HasPrefix(name, Name(p.bridge)):
		// An older copy: a rotation follows.
		*entry = Secret{Name: name, Digest: name[strings.LastIndex(name, "-")+1:]}
	default:
		entry.Name, entry.Foreign = name, true
	}
}

func (p *planner) restoreMetalLB(intent, inherited *State) {
	if !p.bridge.Spec.ExposeThroughLoadBalancer {
		return
	}
	if inherited == nil || inherited.Pool == "" || inherited.Advertisement == "" {
		intent.Pool, intent.Advertisement = inheritedName(p.me, intent.Pool, p.labelledPools), inheritedName(p.me, intent.Advertisement, p.advertisements)
	}
	pooled := ""
	if pool := p.pool(intent.Pool); p.me.Inherits(pool) {
		pooled = metallb.Only(pool)
	}
	// While our pool was away, the Service may have taken an address from another.
	published := p.publishedVIP()
	if p.checkOtherPools(&State{Pool: intent.Pool, VIP: published}) != nil {
		published = ""
	}
	intent.VIP = cmp.Or(pooled, published, intent.VIP)
	p.restoreAdvertisement(intent, inherited)
	p.checkVIP(intent)
}

func (p *planner) restoreReleases(intent, inherited *State) {
	var served Release
	if inherited == nil || inherited.NodePool == "" {
		intent.NodePool = inheritedName(p.me, intent.NodePool, slices.DeleteFunc(slices.Clone(p.nodePools), func(pool *hypershift.NodePool) bool {
			return pool.Spec.ClusterName != p.cluster.Name
		}))
	} else if pool := p.nodePool(intent.NodePool); pool == nil || pool.Spec.Release.Image == inherited.NodePoolRelease.Image {
		served = inherited.NodePoolRelease
	}
	nodePool := p.nodePool(intent.NodePool)
	p.checkFree(resource.Ref[hypershift.NodePool](p.local(intent.NodePool)))
	for _, name := range slices.DeleteFunc(hypershift.ConfigNames(nodePool), func(name string) bool { return !overrideName.MatchString(name) }) {
		if override := resource.Lookup[corev1.ConfigMap](&p.objects, p.local(name)); p.me.Inherits(override) {
			served = releaseIn(override, nodePool.Spec.Release.Image)
		}
	}

	image := p.cluster.Spec.Release.Image
	known := served.Version != "" && served.BlueFieldImage != ""
	intent.Release = p.liveRelease(served, inherited)
	if known && served.Image != image {
		intent.NodePoolRelease, intent.Upgrading = served, true
	}
}

// inheritedName finds the name under which an object was adopted. It keeps the expected one if that exists, or if ours cannot be told from people's copies.
func inheritedName[T client.Object](me Owner, expected string, objects []T) string {
	var names []string
	for _, object := range objects {
		if me.Inherits(object) {
			names = append(names, object.GetName())
		}
	}
	// An advertisement has the same name in both kinds.
	if names = slices.Compact(names); len(names) != 1 {
		return expected
	}
	return names[0]
}
