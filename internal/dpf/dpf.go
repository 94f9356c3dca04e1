// Package dpf gives small views of the DPF objects that a bridge reads.
package dpf

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// DPU phases that matter to a bridge. DPF has many more, and adds to them.
const (
	PhaseClusterConfig = "DPU Cluster Config"
	PhaseReady         = "Ready"
)

// KubeconfigKeys are the Secret keys under which the releases of DPF look for a kubeconfig.
var KubeconfigKeys = []string{"super-admin.conf", "admin.conf"}

// DPU is what the CSR policy knows of a DPU. Its Node has the same name.
type DPU struct {
	Namespace, Name string
	UID             types.UID
	Created         time.Time
	Deleting        bool
	// Cluster is the DPUCluster that DPF has chosen, empty until then.
	Cluster types.NamespacedName
	Phase   string
}

// ViewDPU reads a DPU object.
func ViewDPU(object *unstructured.Unstructured) DPU {
	return DPU{
		Namespace: object.GetNamespace(),
		Name:      object.GetName(),
		UID:       object.GetUID(),
		Created:   object.GetCreationTimestamp().Time,
		Deleting:  object.GetDeletionTimestamp() != nil,
		Cluster: types.NamespacedName{
			Namespace: text(object, "spec", "cluster", "namespace"),
			Name:      text(object, "spec", "cluster", "name"),
		},
		Phase: text(object, "status", "phase"),
	}
}

// Cluster is what a bridge knows of a DPUCluster.
type Cluster struct {
	Type string
	// Kubeconfig names a Secret in the DPUCluster's namespace.
	Kubeconfig string
	Phase      string
	Deleting   bool
}

// ViewCluster reads a DPUCluster object.
func ViewCluster(object *unstructured.Unstructured) Cluster {
	return Cluster{
		Type:       text(object, "spec", "type"),
		Kubeconfig: text(object, "spec", "kubeconfig"),
		Phase:      text(object, "status", "phase"),
		Deleting:   object.GetDeletionTimestamp() != nil,
	}
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
