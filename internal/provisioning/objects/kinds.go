// Package objects builds the DPF objects that a profile or a host calls for, and gives small views of those that DPF makes.
package objects

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

var (
	provisioningAPI = kube.DPU.Resource.GroupVersion()
	serviceAPI      = schema.GroupVersion{Group: "svc.dpu.nvidia.com", Version: "v1alpha1"}
)

// The kinds that provisioning reads or writes, beside those of a bridge.
var (
	ProfileKind = kube.NewKind(v1alpha1.GroupVersion, "DPUProfile", "dpuprofiles")
	HostKind    = kube.NewKind(v1alpha1.GroupVersion, "DPUHost", "dpuhosts")

	BFB         = kube.NewKind(provisioningAPI, "BFB", "bfbs")
	Flavor      = kube.NewKind(provisioningAPI, "DPUFlavor", "dpuflavors")
	Set         = kube.NewKind(provisioningAPI, "DPUSet", "dpusets")
	Device      = kube.NewKind(provisioningAPI, "DPUDevice", "dpudevices")
	Node        = kube.NewKind(provisioningAPI, "DPUNode", "dpunodes")
	Maintenance = kube.NewKind(provisioningAPI, "DPUNodeMaintenance", "dpunodemaintenances")

	OperatorConfig = kube.NewKind(schema.GroupVersion{Group: "operator.dpu.nvidia.com", Version: "v1alpha1"}, "DPFOperatorConfig", "dpfoperatorconfigs")

	Deployment           = kube.NewKind(serviceAPI, "DPUDeployment", "dpudeployments")
	ServiceTemplate      = kube.NewKind(serviceAPI, "DPUServiceTemplate", "dpuservicetemplates")
	ServiceConfiguration = kube.NewKind(serviceAPI, "DPUServiceConfiguration", "dpuserviceconfigurations")
)

// Names that DPF defines.
const (
	dpfPrefix = "provisioning.dpu.nvidia.com/"

	// AnnotationHold, on a DPUNodeMaintenance, holds the host's DPUs until it is "false".
	AnnotationHold = dpfPrefix + "wait-for-external-nodeeffect"
	// AnnotationReboot, on a DPUNode, asks for a power cycle by being there.
	AnnotationReboot = dpfPrefix + "dpunode-external-reboot-required"
	// LabelBootTemplate marks the ConfigMaps among which DPF looks for a DPU's template.
	LabelBootTemplate = dpfPrefix + "bfcfg-template"
	// BootTemplateKey is where such a ConfigMap holds the template.
	BootTemplateKey = "BF_CFG_TEMPLATE"
	// PasswordSecret holds the root password of all DPU BMCs, under PasswordKey.
	PasswordSecret = "bmc-shared-password"
	PasswordKey    = "password"
)

type fields = map[string]any
