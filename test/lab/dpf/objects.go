package dpf

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// GroupVersion holds DPUCluster and DPU.
var GroupVersion = schema.GroupVersion{Group: "provisioning.dpu.nvidia.com", Version: "v1alpha1"}

// The DPU phases that matter to a joining node.
const (
	PhaseInstalling        = "OS Installing"
	PhaseClusterConfig     = "DPU Cluster Config"
	PhaseNodeEffectRemoval = "Node Effect Removal"
	PhaseReady             = "Ready"
)

// Object is an object with only its kind and name, to read into, patch or delete.
func Object(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(GroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// NewCluster is a static DPUCluster with no kubeconfig.
func NewCluster(namespace, name string) *unstructured.Unstructured {
	cluster := Object("DPUCluster", namespace, name)
	cluster.Object["spec"] = standin.Fields{"type": "static", "maxNodes": int64(1000)}
	return cluster
}

// NewDPU is a DPU of a DPUCluster. With a zero key it has not been allocated to one.
func NewDPU(namespace, name string, cluster types.NamespacedName) *unstructured.Unstructured {
	spec := standin.Fields{
		"dpuNodeName": name, "dpuDeviceName": name, "serialNumber": "SN-" + name,
		"bfb": "bfb", "dpuFlavor": "flavor", "nodeEffect": standin.Fields{"noEffect": true},
	}
	if cluster.Name != "" {
		spec["cluster"] = standin.Fields{"namespace": cluster.Namespace, "name": cluster.Name}
	}
	dpu := Object("DPU", namespace, name)
	dpu.Object["spec"] = spec
	return dpu
}

// CreateDPU creates a DPU and moves it to a phase, where it stays.
func CreateDPU(ctx context.Context, c client.Client, dpu *unstructured.Unstructured, phase string) error {
	if err := c.Create(ctx, dpu); err != nil {
		return err
	}
	return SetPhase(ctx, c, dpu, phase)
}

// SetPhase moves a DPU to a phase.
func SetPhase(ctx context.Context, c client.Client, dpu *unstructured.Unstructured, phase string) error {
	return c.Status().Patch(ctx, dpu, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phase)))
}
