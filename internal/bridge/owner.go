package bridge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun is the kind's short name.
const Noun resource.Noun = "bridge"

// Component is the part that an object plays for its bridge.
type Component string

// The components. They are stored as label values.
const (
	Claim         Component = "claim"
	Override      Component = "override"
	Pool          Component = "pool"
	Advertisement Component = "advertisement"
	DNS           Component = "dns"
	PullSecret    Component = "pull-secret"
	SSHKey        Component = "ssh-key"
	TrustBundle   Component = "trust-bundle"
	EtcdKey       Component = "etcd-key"
	HostedCluster Component = "hosted-cluster"
	NodePool      Component = "node-pool"
	Kubeconfig    Component = "kubeconfig"
	BootTemplate  Component = "boot-template"
)

// HyperShift copies a HostedCluster's labels to objects of other kinds. A component that does not fit the kind gives such a copy away.
var kindOf = map[Component]string{
	Claim: "Lease", Override: "ConfigMap", Pool: "IPAddressPool", Advertisement: "L2Advertisement", HostedCluster: "HostedCluster", NodePool: "NodePool", DNS: "ClusterDNS",
	PullSecret: "Secret", SSHKey: "Secret", EtcdKey: "Secret", Kubeconfig: "Secret", BootTemplate: "ConfigMap", TrustBundle: "ConfigMap",
}

func fitsKind(object client.Object) bool {
	component, kind := ComponentOf(object), resource.KindOf(object).Kind
	return kindOf[component] == kind || component == Advertisement && kind == "BGPAdvertisement"
}

// ComponentOf gives the part that one of a bridge's objects plays.
func ComponentOf(object metav1.Object) Component {
	return Component(object.GetLabels()[v1alpha1.LabelComponent])
}

// Replaceable says that an object is named by its content, and goes once another has taken its place.
func Replaceable(object metav1.Object) bool {
	return slices.Contains([]Component{PullSecret, SSHKey, TrustBundle, Override}, ComponentOf(object))
}

// MakerOf names the bridge whose labels an object has. The object may be nil.
func MakerOf(object client.Object) (resource.Key, bool) {
	key, labelled := Noun.OwnerOf(object)
	return key, labelled && object.GetLabels()[v1alpha1.LabelBridgeUID] != "" && fitsKind(object)
}

// Owner tells a bridge's objects from all others. Its own methods go by the labels, and so are for objects that were read by name.
type Owner struct {
	// Owner is for lists: it asks for Mine, and for a name that the bridge gives.
	resource.Owner
	bridge  *v1alpha1.DPFHCPBridge
	state   *State
	lineage string
}

// OwnerOf identifies a bridge. state may be nil.
func OwnerOf(bridge *v1alpha1.DPFHCPBridge, state *State) Owner {
	o := Owner{Owner: resource.Owner{Noun: Noun, Key: resource.KeyOf(bridge)}, bridge: bridge, state: state, lineage: Lineage(bridge)}
	o.Named = func(object client.Object) bool { return o.Mine(object) && o.gave(object) }
	return o
}

// Lineage is the same for a bridge and for its restored or re-applied successor.
func Lineage(bridge *v1alpha1.DPFHCPBridge) string {
	spec := bridge.Spec
	return resource.Digest(bridge.Namespace, bridge.Name, spec.ClusterName, spec.DPUClusterRef.Namespace, spec.DPUClusterRef.Name)
}

// Made says whether an object was made for this very bridge.
func (o Owner) Made(object client.Object) bool {
	key, made := MakerOf(object)
	return made && key == o.Key && object.GetLabels()[v1alpha1.LabelBridgeUID] == string(o.bridge.UID)
}

// Inherits says whether an object was made for this bridge or a predecessor.
func (o Owner) Inherits(object client.Object) bool {
	key, made := MakerOf(object)
	return made && key == o.Key && (o.Made(object) || object.GetLabels()[v1alpha1.LabelLineage] == o.lineage)
}

// Mine counts a predecessor's objects only once this bridge has passed validation.
func (o Owner) Mine(object client.Object) bool {
	return o.Made(object) || o.state != nil && o.Inherits(object)
}

// gave says whether an object has the name that the bridge gives to its component, or took over with it.
func (o Owner) gave(object client.Object) bool {
	name, state := object.GetName(), cmp.Or(o.state, &State{})
	byContent := func(suffix string) bool {
		digest, found := strings.CutPrefix(name, Name(o.bridge, suffix, ""))
		return found && resource.IsDigest(digest)
	}
	local := object.GetNamespace() == o.bridge.Namespace
	switch ComponentOf(object) {
	case Claim:
		return resource.IsClaim(object)
	case HostedCluster:
		return name == o.bridge.Spec.ClusterName
	case NodePool:
		return name == cmp.Or(state.NodePool, o.bridge.Spec.ClusterName)
	case Pool:
		return name == Name(o.bridge) || name == state.Pool
	case Advertisement:
		return name == Name(o.bridge) || name == state.Advertisement
	case DNS:
		return name == Name(o.bridge)
	case Override:
		return byContent("os")
	case BootTemplate:
		return NamedAsTemplate(object)
	case PullSecret:
		return local && byContent("pull")
	case SSHKey:
		return local && byContent("ssh")
	case TrustBundle:
		return local && byContent(trustBundleSuffix)
	case EtcdKey:
		return local && name == Name(o.bridge, "etcd-key")
	default:
		return object.GetNamespace() == o.bridge.Spec.DPUClusterRef.Namespace && (name == Name(o.bridge, "kubeconfig") || name == state.Kubeconfig)
	}
}

// LabelsFor marks an object as this bridge's.
func (o Owner) LabelsFor(component Component) map[string]string {
	labels := o.Labels()
	labels[v1alpha1.LabelBridgeUID], labels[v1alpha1.LabelLineage], labels[v1alpha1.LabelComponent] = string(o.bridge.UID), o.lineage, string(component)
	return labels
}

// Unlabel takes the bridge's marks off an object.
func (o Owner) Unlabel(object client.Object) {
	for key := range o.LabelsFor("") {
		delete(object.GetLabels(), key)
	}
	delete(object.GetAnnotations(), annotationRevision)
	delete(object.GetAnnotations(), annotationFields)
}

// annotationRevision gives the revision of the state from which an object was last written.
const annotationRevision = "dpfhcp.io/revision"

// Stamp notes the state's revision on the objects that an edit can change, so that an older state is known for one.
func (o Owner) Stamp(object client.Object) {
	if slices.Contains([]Component{HostedCluster, NodePool, Pool}, ComponentOf(object)) {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{annotationRevision: strconv.FormatInt(o.state.Revision, 10)}))
	}
}

// Revision gives the newest stamp on some objects, which may be nil or another's.
func (o Owner) Revision(objects ...client.Object) (newest int64) {
	for _, object := range objects {
		if o.Made(object) {
			stamp, _ := strconv.ParseInt(object.GetAnnotations()[annotationRevision], 10, 64)
			newest = max(newest, stamp)
		}
	}
	return newest
}

// Name gives a name that no other bridge's object has: the cluster's name, the lineage, then the suffixes.
func Name(bridge *v1alpha1.DPFHCPBridge, suffixes ...string) string {
	const room = 24 // With the longest suffixes, the name still fits in 63 characters.
	cluster := bridge.Spec.ClusterName
	cluster = strings.TrimRight(cluster[:min(len(cluster), room)], "-")
	return strings.Join(append([]string{cluster, Lineage(bridge)}, suffixes...), "-")
}

// HostedClusterKey names a bridge's HostedCluster.
func HostedClusterKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	return resource.Key{Namespace: bridge.Namespace, Name: bridge.Spec.ClusterName}
}

// DPUClusterKey names a bridge's DPUCluster.
func DPUClusterKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	return resource.Key{Namespace: bridge.Spec.DPUClusterRef.Namespace, Name: bridge.Spec.DPUClusterRef.Name}
}

// ControlPlaneNamespace is where HyperShift runs a bridge's control plane.
func ControlPlaneNamespace(bridge *v1alpha1.DPFHCPBridge) string {
	return bridge.Namespace + "-" + bridge.Spec.ClusterName
}

// Place is where objects of one kind are looked for.
type Place struct {
	Like      client.Object
	Namespace string
}

// Places lists everywhere that a bridge has objects, but for its claims. The HostedCluster comes first.
func Places(bridge *v1alpha1.DPFHCPBridge, namespaces resource.Namespaces) []Place {
	local := bridge.Namespace
	places := slices.Concat(
		[]Place{{&hypershift.HostedCluster{}, local}, {&hypershift.NodePool{}, local}},
		MetalLBPlaces(bridge, namespaces),
		[]Place{{&corev1.ConfigMap{}, local}, {&corev1.Secret{}, local}},
	)
	if bridge.Spec.DNS != nil {
		places = append(places, Place{&v1alpha1.ClusterDNS{}, local})
	}
	if other := bridge.Spec.DPUClusterRef.Namespace; other != local {
		places = append(places, Place{&corev1.Secret{}, other})
	}
	if state, inherited, _ := readStates(bridge); namespaces.DPF != local && mayHaveTemplates(bridge, cmp.Or(state, inherited)) {
		places = append(places, Place{&corev1.ConfigMap{}, namespaces.DPF})
	}
	return places
}

// MetalLBPlaces lists where a bridge's advertisement and pool are, in the order in which they go.
func MetalLBPlaces(bridge *v1alpha1.DPFHCPBridge, namespaces resource.Namespaces) []Place {
	places := []Place{{&metallb.L2Advertisement{}, namespaces.MetalLB}}
	if state, inherited, _ := readStates(bridge); mayUseBGP(bridge, cmp.Or(state, inherited)) {
		places = append(places, Place{&metallb.BGPAdvertisement{}, namespaces.MetalLB})
	}
	return append(places, Place{&metallb.IPAddressPool{}, namespaces.MetalLB})
}

// whose says, for a message, whose an object is that is not this bridge's.
func whose(object client.Object) string {
	if other, made := MakerOf(object); made {
		return "belongs to " + resource.Name[v1alpha1.DPFHCPBridge](other)
	}
	return "was not made by this bridge"
}
