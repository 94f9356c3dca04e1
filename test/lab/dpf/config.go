package dpf

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// NewOperatorConfig is a DPFOperatorConfig of DPF 26.4 with all that the product needs, in zero-trust or trusted-host mode.
func NewOperatorConfig(namespace string, zeroTrust bool) *unstructured.Unstructured {
	controller := standin.Fields{"enableDynamicBFCFGTemplates": true}
	spec := standin.Fields{"staticClusterManager": standin.Fields{}, "provisioningController": controller}
	if zeroTrust {
		controller["installInterface"] = standin.Fields{"installViaRedfish": standin.Fields{}}
		spec["overrides"] = standin.Fields{"kubernetesAPIServerVIP": "192.0.2.1", "kubernetesAPIServerPort": int64(6443)}
	}
	return &unstructured.Unstructured{Object: standin.Fields{
		"apiVersion": "operator.dpu.nvidia.com/v1alpha1", "kind": "DPFOperatorConfig",
		"metadata": standin.Fields{"namespace": namespace, "name": "dpfoperatorconfig"}, "spec": spec,
	}}
}
