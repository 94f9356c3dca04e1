package plugin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Bridge handles DPFHCPBridges.
var Bridge Handler = bridges{}

type bridges struct{ defaults }

func (r *instance) bridge() *v1alpha1.DPFHCPBridge { return r.object.(*v1alpha1.DPFHCPBridge) }

func (bridges) traits() traits {
	return traits{
		noun: bridge.Noun, shortName: "dpfbridge",
		reads: []client.Object{
			&dpf.DPUCluster{}, &metallb.IPAddressPool{}, &metallb.L2Advertisement{}, &metallb.BGPAdvertisement{}, &metallb.BGPPeer{}, &metallb.Community{},
			&dpf.DPUDeployment{}, &dpf.DPUFlavor{}, &dpf.DPFOperatorConfig{},
		},
		makes: []client.Object{
			&hypershift.HostedCluster{}, &hypershift.NodePool{}, &v1alpha1.ClusterDNS{}, &metallb.IPAddressPool{}, &metallb.L2Advertisement{}, &metallb.BGPAdvertisement{},
			&corev1.ConfigMap{}, &corev1.Secret{}, &coordinationv1.Lease{},
		},
		taken:        []string{v1alpha1.ReasonDPUClusterInUse},
		renaming:     "deleting the old one destroys its cluster, and every DPU has to be reflashed",
		freeForm:     []string{"spec.proxy.httpProxy", "spec.proxy.httpsProxy", "spec.etcd.restoreSnapshotURL"},
		awaitsPerson: []string{v1alpha1.ReasonVIPMoveUnconfirmed, v1alpha1.ReasonPaused},
	}
}

func (s *Session) loader(ctx context.Context, reader client.Reader) bridge.Loader {
	return bridge.Loader{
		Reader: reader, Lists: reader, DryRuns: client.NewDryRunClient(s.client),
		Hosted: hosted.NewClients(hosted.ModeKubeconfig), Namespaces: s.operator(ctx).namespaces,
		Registries: s.operator(ctx).registries, StrictTenancy: s.operator(ctx).strictTenancy,
	}
}

// belongings lists the metadata of what deleting a bridge would remove. Each place that cannot be read gives a line.
func (s *Session) belongings(ctx context.Context, b *v1alpha1.DPFHCPBridge) (found []client.Object, unread []view.Line) {
	state, _ := bridge.ReadState(b)
	me, namespaces := bridge.OwnerOf(b, state), s.operator(ctx).namespaces
	for _, place := range append(bridge.Places(b, namespaces), bridge.Place{Like: &coordinationv1.Lease{}, Namespace: namespaces.Own}) {
		owned, err := me.Owned(ctx, s.client, place.Like, place.Namespace)
		if found = append(found, owned...); err != nil {
			unread = append(unread, unreadable(resource.KindOf(place.Like).Kind, err))
		}
	}
	return found, unread
}

// derivedName captures the lineage in the name of an object that is never adopted.
var derivedName = regexp.MustCompile(`-([0-9a-f]{12})-(?:etcd-key|(?:os|pull|ssh|ca)-[0-9a-f]{12})$`)

// maker tells a person's copy by its name only where that does not depend on the spec or the state, which went with the bridge.
func (bridges) maker(object client.Object) (resource.Key, bool) {
	key, made := bridge.MakerOf(object)
	local := object.GetNamespace() == key.Namespace
	switch bridge.ComponentOf(object) {
	case bridge.Claim:
		return key, made && resource.IsClaim(object)
	case bridge.BootTemplate:
		return key, made && bridge.NamedAsTemplate(object)
	case bridge.HostedCluster, bridge.NodePool, bridge.DNS:
		return key, made && local
	case bridge.Override, bridge.PullSecret, bridge.SSHKey, bridge.TrustBundle, bridge.EtcdKey:
		name := derivedName.FindStringSubmatch(object.GetName())
		return key, made && local && name != nil && name[1] == object.GetLabels()[v1alpha1.LabelLineage]
	}
	return key, made
}

func (bridges) collect(ctx context.Context, into *bundle, r *instance) {
	b := r.bridge()
	found, unread := into.belongings(ctx, b)
	into.missing = append(into.missing, unread...)
	into.add(ctx, found...)
	into.add(ctx, resource.Ref[hypershift.HostedCluster](bridge.HostedClusterKey(b)), resource.Ref[corev1.Namespace](resource.Key{Name: bridge.ControlPlaneNamespace(b)}))
	into.add(ctx, userSecrets(b)...)
	if key := bridge.TrustBundleKey(b); key.Name != "" {
		into.add(ctx, resource.Ref[corev1.ConfigMap](key))
	}
	into.places[b.Spec.DPUClusterRef.Namespace] = true
	if ref := b.Spec.DPUDeploymentRef; ref != nil {
		into.places[ref.Namespace] = true
	}
}

func userSecrets(b *v1alpha1.DPFHCPBridge) (refs []client.Object) {
	for _, credential := range bridge.Credentials {
		refs = append(refs, resource.Ref[corev1.Secret](resource.Key{Namespace: b.Namespace, Name: credential.Source(b)}))
	}
	return refs
}

var confirmation = regexp.MustCompile(regexp.QuoteMeta(v1alpha1.AnnotationConfirmVIP) + `=(\S+)\.`)

func (bridges) nextMoves(s *Session, r *instance) []view.Move {
	b := r.bridge()
	annotate := func(advice, annotation, value string) []view.Move {
		return []view.Move{{Advice: advice, Command: s.kubectl(b.Namespace, "annotate", "--overwrite", strings.ToLower(r.Kind.name()), b.Name, annotation+"="+value)}}
	}
	// A predecessor's state names the lost cluster too. Without one that can be read, no command is given.
	var state bridge.State
	_, _ = resource.Applied.Decode(b, &state)
	switch reason := r.reason(); {
	case reason == v1alpha1.ReasonVIPMoveUnconfirmed:
		// Only the operator's message has the value: it may come from a prefix, and one that was used before needs a suffix.
		value := b.Spec.MetalLBVirtualIP
		if asked := confirmation.FindStringSubmatch(r.condition(v1alpha1.ConditionReady).Message); asked != nil {
			value = asked[1]
		}
		return annotate("Put the VIP back, or accept that the joined DPUs are cut off:", v1alpha1.AnnotationConfirmVIP, value)
	case reason == v1alpha1.ReasonPrefixUnavailable && b.Spec.VirtualIPFrom != nil:
		return []view.Move{s.suggest("Look at the prefix:", "", "status", "prefix/"+b.Spec.VirtualIPFrom.PrefixName)}
	case reason == v1alpha1.ReasonHostedClusterLost && b.Status.HostedClusterRef == nil && state.HostedClusterUID != "":
		return annotate("Restore the HostedCluster from a backup. Or make it again, with an empty etcd:", v1alpha1.AnnotationConfirmRecreate, string(state.HostedClusterUID))
	}
	return nil
}

// Kubeconfig gives the admin kubeconfig of a bridge's hosted cluster. The operator's checks apply:
// one that would run a program or read a file on this machine is refused.
func (s *Session) Kubeconfig(ctx context.Context, target Target) ([]byte, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	if r.bridge().Status.HostedClusterRef == nil {
		return nil, fmt.Errorf("%s has no hosted cluster; this says why: %s", r, s.kubectl(r.Key.Namespace, "dpfhcp", "status", r.word()))
	}
	connection, err := s.loader(ctx, s.client).Connect(ctx, r.bridge())
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return nil, fmt.Errorf("%s has no kubeconfig to give: %s", r, strings.TrimSuffix(problem.Message, "."))
	}
	return connection.Admin.Content, err
}
