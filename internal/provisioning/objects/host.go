package objects

import (
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// HostDevice builds the DPUDevice of one of a host's DPUs.
func HostDevice(namespace string, host *v1alpha1.DPUHost, dpu v1alpha1.HostDPU) desired.Object {
	return desired.New(Device, kube.Key{Namespace: namespace, Name: DeviceName(dpu.SerialNumber)}, OfHost(kube.KeyOf(host)).Labels(),
		fields{"spec": fields{"serialNumber": dpu.SerialNumber, "bmcIp": dpu.BMCAddress}},
		desired.Path{"spec", "bmcIp"})
}

// HostNode builds a host's DPUNode, which the DPUSet or DPUDeployment called set selects.
func HostNode(namespace string, host *v1alpha1.DPUHost, set string) desired.Object {
	key := kube.KeyOf(host)
	labels := OfHost(key).Labels()
	labels[v1alpha1.LabelDPUSet] = set
	var devices []any
	for _, dpu := range host.Spec.DPUs {
		devices = append(devices, fields{"name": DeviceName(dpu.SerialNumber)})
	}
	return desired.New(Node, kube.Key{Namespace: namespace, Name: NodeName(key)}, labels,
		fields{"spec": fields{"dpus": devices, "nodeRebootMethod": fields{"external": fields{}}}},
		desired.Path{"spec", "dpus"}, desired.Path{"spec", "nodeRebootMethod"})
}
