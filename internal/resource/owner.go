package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Noun is a kind's short name in labels, workflow IDs, metrics and logs: bridge, profile or host.
type Noun string

func (n Noun) namespaceLabel() string { return "dpfhcp.io/" + string(n) + "-namespace" }
func (n Noun) nameLabel() string      { return "dpfhcp.io/" + string(n) + "-name" }

// OwnerOf names the resource of this kind that an object's labels point to. The object may be nil.
func (n Noun) OwnerOf(object metav1.Object) (Key, bool) {
	if Absent(object) {
		return Key{}, false
	}
	labels := object.GetLabels()
	key := Key{Namespace: labels[n.namespaceLabel()], Name: labels[n.nameLabel()]}
	return key, key.Namespace != "" && key.Name != ""
}

// Owner is one of our resources, as the maker of objects.
type Owner struct {
	Noun Noun
	Key  Key
	// Named says whether an object has a name that the owner gives. People and controllers copy labels, so those alone prove nothing.
	Named func(client.Object) bool
}

// Labels marks an object as the owner's. It also selects the candidates in a list.
func (o Owner) Labels() client.MatchingLabels {
	return client.MatchingLabels{o.Noun.namespaceLabel(): o.Key.Namespace, o.Noun.nameLabel(): o.Key.Name}
}

// Owns says whether an object has the owner's labels, and a name that the owner gave it. A nil object has not.
func (o Owner) Owns(object client.Object) bool {
	key, labelled := o.Noun.OwnerOf(object)
	return labelled && key == o.Key && o.Named(object)
}

// Digest gives a short name for a list of values. Stored names depend on it, so it never changes.
func Digest(values ...string) string {
	hash := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(value), value)
	}
	return hex.EncodeToString(hash.Sum(nil))[:12]
}

// IsDigest says whether Digest could have given a text.
func IsDigest(text string) bool {
	_, err := hex.DecodeString(text)
	return len(text) == 12 && err == nil
}

// Namespaces are the places, outside a resource's own namespace, where its objects and inputs live.
type Namespaces struct {
	// Own holds the image map and the claims.
	Own     string
	MetalLB string
	DPF     string
}

// DefaultNamespaces are those of an installation that sets none.
var DefaultNamespaces = Namespaces{Own: "dpf-hcp-bridge-system", MetalLB: "metallb-system", DPF: "dpf-operator-system"}

// ImageMap names the ConfigMap that maps OpenShift versions to BlueField images.
func (n Namespaces) ImageMap() Key { return Key{Namespace: n.Own, Name: "ocp-bluefield-images"} }
