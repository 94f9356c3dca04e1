// Package owner decides what belongs to a bridge, and what its objects are called.
package owner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Component is the part that an object plays for its bridge.
type Component string

// The components. They are stored as label values.
const (
	Claim         Component = "claim"
	Override      Component = "override"
	Pool          Component = "pool"
	Advertisement Component = "advertisement"
	PullSecret    Component = "pull-secret"
	SSHKey        Component = "ssh-key"
	EtcdKey       Component = "etcd-key"
	HostedCluster Component = "hosted-cluster"
	NodePool      Component = "node-pool"
	Kubeconfig    Component = "kubeconfig"
)

// HyperShift copies a HostedCluster's labels to objects of other kinds.
// A component that does not fit the kind gives such a copy away.
var components = map[kube.Kind][]Component{
	kube.Lease:         {Claim},
	kube.ConfigMap:     {Override},
	kube.Pool:          {Pool},
	kube.Advertisement: {Advertisement},
	kube.Secret:        {PullSecret, SSHKey, EtcdKey, Kubeconfig},
	kube.HostedCluster: {HostedCluster},
	kube.NodePool:      {NodePool},
}

// LabelKeys are all the labels that mark an object as a bridge's.
var LabelKeys = []string{
	v1alpha1.LabelBridgeNamespace, v1alpha1.LabelBridgeName, v1alpha1.LabelBridgeUID,
	v1alpha1.LabelLineage, v1alpha1.LabelComponent,
}

// Owner identifies a bridge.
type Owner struct {
	Bridge kube.Key
	UID    types.UID
	// Lineage is the same for a bridge and for its restored or re-applied successor.
	Lineage string
}

// Of identifies a bridge.
func Of(bridge *v1alpha1.DPFHCPBridge) Owner {
	spec := bridge.Spec
	return Owner{
		Bridge:  kube.KeyOf(bridge),
		UID:     bridge.UID,
		Lineage: Digest(bridge.Namespace, bridge.Name, spec.ClusterName, spec.DPUClusterRef.Namespace, spec.DPUClusterRef.Name),
	}
}

// Read gives the bridge that an object was made for, if any. A nil object has none.
func Read(kind kube.Kind, object *kube.Object) (Owner, bool) {
	if object == nil {
		return Owner{}, false
	}
	return FromLabels(kind, object.GetLabels())
}

// FromLabels is Read for callers that have only the labels.
func FromLabels(kind kube.Kind, labels map[string]string) (Owner, bool) {
	found := Owner{
		Bridge:  kube.Key{Namespace: labels[v1alpha1.LabelBridgeNamespace], Name: labels[v1alpha1.LabelBridgeName]},
		UID:     types.UID(labels[v1alpha1.LabelBridgeUID]),
		Lineage: labels[v1alpha1.LabelLineage],
	}
	return found, found.UID != "" && slices.Contains(components[kind], Component(labels[v1alpha1.LabelComponent]))
}

// ComponentOf gives the part that one of a bridge's objects plays.
func ComponentOf(object metav1.Object) Component {
	return Component(object.GetLabels()[v1alpha1.LabelComponent])
}

// Owns says whether the object was made for this very bridge.
func (o Owner) Owns(kind kube.Kind, object *kube.Object) bool {
	found, ok := Read(kind, object)
	return ok && found.Bridge == o.Bridge && found.UID == o.UID
}

// Inherits says whether the object was made for this bridge or a predecessor.
// A predecessor's objects may be touched only once the bridge has passed validation.
func (o Owner) Inherits(kind kube.Kind, object *kube.Object) bool {
	found, ok := Read(kind, object)
	return ok && found.Bridge == o.Bridge && (found.UID == o.UID || found.Lineage == o.Lineage)
}

// Labels marks an object as this bridge's.
func (o Owner) Labels(component Component) map[string]string {
	return map[string]string{
		v1alpha1.LabelBridgeNamespace: o.Bridge.Namespace,
		v1alpha1.LabelBridgeName:      o.Bridge.Name,
		v1alpha1.LabelBridgeUID:       string(o.UID),
		v1alpha1.LabelLineage:         o.Lineage,
		v1alpha1.LabelComponent:       string(component),
	}
}

// Selector narrows a list to the objects that may be this bridge's. Owns and Inherits have the last word.
func (o Owner) Selector() string {
	return fmt.Sprintf("%s=%s,%s=%s", v1alpha1.LabelBridgeNamespace, o.Bridge.Namespace, v1alpha1.LabelBridgeName, o.Bridge.Name)
}

// Digest gives a short name for a list of values. Stored names depend on it, so it never changes.
func Digest(values ...string) string {
	hash := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(value), value)
	}
	return hex.EncodeToString(hash.Sum(nil))[:12]
}
