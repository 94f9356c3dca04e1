// Package pools works out, and makes, the changes by which other projects' address pools follow a prefix.
package pools

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// foreign is an object of Cilium's or Calico's, whose modules would double ours. K only gives each kind and version a type of its own.
type foreign[K any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              map[string]any `json:"spec"`
}

type foreignList[K any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []foreign[K] `json:"items"`
}

func (f *foreign[K]) DeepCopyObject() runtime.Object {
	return &foreign[K]{f.TypeMeta, *f.ObjectMeta.DeepCopy(), runtime.DeepCopyJSON(f.Spec)}
}

func (l *foreignList[K]) DeepCopyObject() runtime.Object {
	copied := &foreignList[K]{l.TypeMeta, *l.ListMeta.DeepCopy(), nil}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopyObject().(*foreign[K]))
	}
	return copied
}

func (f *foreign[K]) spec() map[string]any {
	if f.Spec == nil {
		return map[string]any{}
	}
	return f.Spec
}

func (f *foreign[K]) set(field string, value any) {
	f.Spec = f.spec()
	f.Spec[field] = value
}

// untyped is any foreign object.
type untyped interface {
	spec() map[string]any
	set(field string, value any)
}

func register[K any](group, version, kind string) client.Object {
	groupVersion := schema.GroupVersion{Group: group, Version: version}
	resource.Scheme.AddKnownTypeWithName(groupVersion.WithKind(kind), &foreign[K]{})
	resource.Scheme.AddKnownTypeWithName(groupVersion.WithKind(kind+"List"), &foreignList[K]{})
	metav1.AddToGroupVersion(resource.Scheme, groupVersion)
	resource.Mapper.Add(groupVersion.WithKind(kind), meta.RESTScopeRoot)
	return &foreign[K]{}
}

type (
	ciliumPool       struct{}
	ciliumPoolAlpha  struct{}
	ciliumGroup      struct{}
	ciliumGroupAlpha struct{}
	calico           struct{}
)

// The kinds.
const (
	kindMetalLB     = "IPAddressPool"
	kindCiliumPool  = "CiliumLoadBalancerIPPool"
	kindCiliumGroup = "CiliumCIDRGroup"
	kindCalico      = "IPPool"
)

// Kinds has an empty object of each kind, at each version that may be served, the newer first.
var Kinds = []client.Object{
	&metallb.IPAddressPool{},
	register[ciliumPool]("cilium.io", "v2", kindCiliumPool),
	register[ciliumPoolAlpha]("cilium.io", "v2alpha1", kindCiliumPool),
	register[ciliumGroup]("cilium.io", "v2", kindCiliumGroup),
	register[ciliumGroupAlpha]("cilium.io", "v2alpha1", kindCiliumGroup),
	register[calico]("projectcalico.org", "v3", kindCalico),
}

func kindOf(pool client.Object) string { return resource.KindOf(pool).Kind }

// Namespace is where the pools of a kind count. MetalLB reads only its own namespace, and the other kinds have none.
func Namespace(like client.Object, namespaces resource.Namespaces) string {
	if kindOf(like) == kindMetalLB {
		return namespaces.MetalLB
	}
	return ""
}

// Inventory is every pool, bound or not.
type Inventory struct {
	pools []client.Object
	// unread tells of the kinds that could not be listed, which must not hold up the others.
	unread []*resource.Problem
}

// Load lists the pools of the kinds that are installed.
func Load(ctx context.Context, reader client.Reader, namespaces resource.Namespaces) Inventory {
	var inventory Inventory
	var found []string
	for _, like := range Kinds {
		if slices.Contains(found, kindOf(like)) {
			continue
		}
		listed, err := resource.ListLike(ctx, reader, like, client.InNamespace(Namespace(like, namespaces)))
		if err != nil {
			inventory.unread = append(inventory.unread, resource.Transient(prefixv1.ReasonPoolNotUpdated, "Some pools cannot be read: %s.", err))
		} else if len(listed) > 0 {
			inventory.pools, found = append(inventory.pools, listed...), append(found, kindOf(like))
		}
	}
	return inventory
}
