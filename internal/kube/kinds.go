// Package kube is a small client for the management cluster. It needs no
// discovery, so it works while CRDs come and go, and it guards every write
// with the version or UID that the caller has seen.
package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Object is an object of any kind, with the fields that we don't know.
type Object = unstructured.Unstructured

// Key names an object.
type Key = types.NamespacedName

// Kind is a kind of object and the resource that serves it.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// NewKind describes a kind of the given API version.
func NewKind(version schema.GroupVersion, name, resource string) Kind {
	return Kind{Name: name, Resource: version.WithResource(resource)}
}

var (
	core       = schema.GroupVersion{Version: "v1"}
	hypershift = schema.GroupVersion{Group: "hypershift.openshift.io", Version: "v1beta1"}
	metallb    = schema.GroupVersion{Group: "metallb.io", Version: "v1beta1"}
	dpf        = schema.GroupVersion{Group: "provisioning.dpu.nvidia.com", Version: "v1alpha1"}
)

// The kinds that a bridge reads or writes.
var (
	Bridge        = NewKind(v1alpha1.GroupVersion, "DPFHCPBridge", "dpfhcpbridges")
	Secret        = NewKind(core, "Secret", "secrets")
	ConfigMap     = NewKind(core, "ConfigMap", "configmaps")
	Namespace     = NewKind(core, "Namespace", "namespaces")
	Node          = NewKind(core, "Node", "nodes")
	StorageClass  = NewKind(schema.GroupVersion{Group: "storage.k8s.io", Version: "v1"}, "StorageClass", "storageclasses")
	Lease         = NewKind(schema.GroupVersion{Group: "coordination.k8s.io", Version: "v1"}, "Lease", "leases")
	HostedCluster = NewKind(hypershift, "HostedCluster", "hostedclusters")
	NodePool      = NewKind(hypershift, "NodePool", "nodepools")
	Pool          = NewKind(metallb, "IPAddressPool", "ipaddresspools")
	Advertisement = NewKind(metallb, "L2Advertisement", "l2advertisements")
	DPUCluster    = NewKind(dpf, "DPUCluster", "dpuclusters")
	DPU           = NewKind(dpf, "DPU", "dpus")
)

// Describe names an object for a message: "Secret namespace/name".
func (k Kind) Describe(key Key) string {
	if key.Namespace == "" {
		return k.Name + " " + key.Name
	}
	return k.Name + " " + key.String()
}
