package survey

import (
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// planRestore takes up the cluster of a predecessor, or one whose record was lost. The record is
// rebuilt from the live objects, which a backup may be older than; what the spec wants beyond them is an ordinary change.
func (l *look) planRestore(inherited *applied.Record) {
	intent := l.takeover(v1alpha1.OperationRestore)
	live := l.cluster.Spec
	intent.InfrastructurePolicy = v1alpha1.AvailabilityPolicy(live.InfrastructureAvailabilityPolicy)
	intent.NodeSelector, intent.Tolerations = live.NodeSelector, live.Tolerations
	injected := l.me.Inherits(kube.Secret, l.get(kube.Secret, l.namedKubeconfig()))
	intent.Adopting = wantsAdoption(l.bridge)
	intent.WasAvailable = intent.WasAvailable || injected
	if inherited != nil {
		intent.Adopting, intent.Pruned = inherited.Adopting, inherited.Pruned
		intent.WasAvailable = intent.WasAvailable || inherited.WasAvailable
		intent.VIP, intent.Pool, intent.Advertisement = inherited.VIP, inherited.Pool, inherited.Advertisement
	}
	for _, credential := range desired.Credentials {
		l.restoreCredential(credential, intent, inherited)
	}
	l.restoreMetalLB(intent)
	l.restoreReleases(intent, inherited)
	l.checkClaims(intent, l.refuse)
	l.checkKubeconfigFree()
	// An Update follows, to clear away what the predecessor had no time to.
	intent.Updating = l.hasLeftovers(intent)
	l.start(v1alpha1.OperationRestore, intent)
}

// hasLeftovers finds a Secret copy, an override or a claim of a predecessor that went in the middle of a change.
func (l *look) hasLeftovers(intent *applied.Record) bool {
	builder := l.builder(intent)
	used := []string{
		intent.PullSecret.Name, intent.SSHKey.Name,
		builder.Override(intent.Release).Key().Name, builder.Override(intent.NodePoolRelease).Key().Name,
	}
	for _, state := range l.out.Claims {
		used = append(used, state.LeaseName())
	}
	replaceable := []owner.Component{owner.PullSecret, owner.SSHKey, owner.Override, owner.Claim}
	unusedIn := func(kind kube.Kind, namespace string) bool {
		return slices.ContainsFunc(l.list(kind, namespace, l.me.Selector()), func(object *kube.Object) bool {
			return l.me.Inherits(kind, object) && slices.Contains(replaceable, owner.ComponentOf(object)) && !slices.Contains(used, object.GetName())
		})
	}
	return unusedIn(kube.Secret, l.bridge.Namespace) || unusedIn(kube.ConfigMap, l.bridge.Namespace) || unusedIn(kube.Lease, l.Namespaces.Own)
}

func (l *look) restoreCredential(credential desired.Credential, intent, inherited *applied.Record) {
	entry, name := credential.In(intent), l.referencedSecret(credential)
	switch {
	case name == entry.Name:
	case inherited != nil && name == credential.In(inherited).Name:
		*entry = *credential.In(inherited)
	case strings.HasPrefix(name, owner.Name(l.bridge)):
		// An older copy: a rotation follows.
		*entry = applied.Secret{Name: name, Digest: name[strings.LastIndex(name, "-")+1:]}
	default:
		entry.Name, entry.Foreign = name, true
	}
}

func (l *look) restoreMetalLB(intent *applied.Record) {
	if !l.bridge.Spec.ExposeThroughLoadBalancer {
		return
	}
	if advertisement := l.inherited(kube.Advertisement, l.Namespaces.MetalLB); advertisement != nil {
		intent.Advertisement = advertisement.GetName()
	}
	vip := l.cluster.Host()
	if pool := l.inherited(kube.Pool, l.Namespaces.MetalLB); pool != nil {
		intent.Pool = pool.GetName()
		if only, ok := metallb.ViewPool(pool).Only(); ok {
			vip = only.String()
		}
	}
	if parsed, err := address.ParseVIP(vip); err == nil {
		intent.VIP = parsed.String()
	}
	l.checkVIP(intent)
}

func (l *look) restoreReleases(intent, inherited *applied.Record) {
	nodePool := l.inherited(kube.NodePool, l.bridge.Namespace)
	var served applied.Release
	if nodePool != nil {
		intent.NodePool = nodePool.GetName()
	}
	l.checkFree(kube.NodePool, l.local(intent.NodePool))
	for _, name := range desired.ConfigNames(nodePool) {
		if override := l.get(kube.ConfigMap, l.local(name)); l.me.Inherits(kube.ConfigMap, override) {
			served.Image = desired.ReleaseImage(nodePool)
			served.Version, served.BlueFieldImage = desired.ReadOverride(override)
		}
	}

	image := l.cluster.Spec.Release.Image
	known := served.Version != "" && served.BlueFieldImage != ""
	switch resolved, found := l.resolve(image); {
	case known && served.Image == image && found != nil:
		intent.Release = served
	case found == nil:
		intent.Release = resolved
	case inherited != nil && inherited.Release.Image == image:
		intent.Release = inherited.Release
	case image != l.bridge.Spec.OCPReleaseImage:
		l.refuse(found)
	}
	if known && served.Image != image {
		intent.NodePoolRelease, intent.Upgrading = served, true
	}
}

func (l *look) inherited(kind kube.Kind, namespace string) *kube.Object {
	for _, object := range l.list(kind, namespace, l.me.Selector()) {
		if l.me.Inherits(kind, object) {
			return object
		}
	}
	return nil
}
