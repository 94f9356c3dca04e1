package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// ProvisionerKind is the resource of Red Hat's dpf-hcp-provisioner-operator.
const ProvisionerKind = "DPFHCPProvisioner"

// provisioner is its spec, as of that project's commit 31ded85.
type provisioner struct {
	DPUClusterRef                  v1alpha1.ObjectReference      `json:"dpuClusterRef"`
	DPUDeploymentRef               *v1alpha1.ObjectReference     `json:"dpuDeploymentRef"`
	BaseDomain                     string                        `json:"baseDomain"`
	OCPReleaseImage                string                        `json:"ocpReleaseImage"`
	SSHKeySecretRef                v1alpha1.LocalObjectReference `json:"sshKeySecretRef"`
	PullSecretRef                  v1alpha1.LocalObjectReference `json:"pullSecretRef"`
	EtcdStorageClass               string                        `json:"etcdStorageClass"`
	ControlPlaneAvailabilityPolicy v1alpha1.AvailabilityPolicy   `json:"controlPlaneAvailabilityPolicy"`
	VirtualIP                      string                        `json:"virtualIP"`
	NodeSelector                   map[string]string             `json:"nodeSelector"`
	FlannelEnabled                 *bool                         `json:"flannelEnabled"`
	MachineOSURL                   v1alpha1.PullSpec             `json:"machineOSURL"`
	Networking                     struct {
		ClusterNetwork networks `json:"clusterNetwork"`
		ServiceNetwork networks `json:"serviceNetwork"`
		MachineNetwork networks `json:"machineNetwork"`
	} `json:"networking"`
}

type networks []struct {
	CIDR string `json:"cidr"`
}

func (n networks) cidrs() v1alpha1.CIDRs {
	var all []string
	for _, network := range n {
		all = append(all, network.CIDR)
	}
	return v1alpha1.CIDRs(strings.Join(all, ","))
}

// Provisioners makes a bridge of each DPFHCPProvisioner, with the defaults of its own operator spelled out.
func Provisioners(documents []*unstructured.Unstructured, defaults Defaults) (result Result, _ error) {
	var faults []error
	for _, document := range documents {
		name := document.GetKind() + " " + document.GetName()
		if document.GetKind() != ProvisionerKind {
			result.Notes = append(result.Notes, name+" is left out; apply it as it is.")
			continue
		}
		bridge, notes, errs := convert(document, defaults)
		result.Objects = append(result.Objects, bridge)
		for _, note := range notes {
			result.Notes = append(result.Notes, name+": "+note)
		}
		for _, err := range errs {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(result.Objects) == 0 {
		return result, errors.New("it has no object of the kind " + ProvisionerKind)
	}
	if defaults.Adopt {
		result.Notes = append(result.Notes, "Stop Red Hat's operator for good, and remove its owner references from the HostedCluster, the NodePool, and the Secrets that the HostedCluster names. "+
			"Only then delete a DPFHCPProvisioner, by removing its finalizer: otherwise that deletes its cluster, or its etcd key.")
	} else {
		result.Notes = append(result.Notes, "These make new clusters. To take over those that run, add --adopt.")
	}
	result.Notes = append(result.Notes, "clusterType is static. Change it if the DPUCluster has another type.")
	return result, errors.Join(faults...)
}

func convert(document *unstructured.Unstructured, defaults Defaults) (bridge *v1alpha1.DPFHCPBridge, notes []string, faults []error) {
	var from provisioner
	text, _ := json.Marshal(document.Object["spec"]) // It came from JSON.
	unknown, err := kjson.UnmarshalStrict(text, &from, kjson.DisallowUnknownFields)
	if err != nil {
		return nil, nil, []error{err}
	}
	for _, field := range unknown {
		notes = append(notes, "spec has an "+field.Error()+", which is left out.")
	}
	if len(from.NodeSelector) == 0 {
		from.NodeSelector = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	}
	bridge = &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(document.GetNamespace(), defaults.Namespace), Name: document.GetName(), Labels: document.GetLabels()},
		Spec: v1alpha1.DPFHCPBridgeSpec{
			ClusterName: document.GetName(), ClusterType: "static", DPUClusterRef: from.DPUClusterRef, DPUDeploymentRef: from.DPUDeploymentRef,
			BaseDomain: from.BaseDomain, OCPReleaseImage: from.OCPReleaseImage, BlueFieldImage: from.MachineOSURL,
			SSHKeySecretRef: from.SSHKeySecretRef, PullSecretRef: from.PullSecretRef,
			EtcdStorageClass:               cmp.Or(from.EtcdStorageClass, defaults.EtcdStorageClass),
			ControlPlaneAvailabilityPolicy: cmp.Or(from.ControlPlaneAvailabilityPolicy, v1alpha1.HighlyAvailable),
			// That operator leaves it to HyperShift.
			InfrastructureAvailabilityPolicy: v1alpha1.SingleReplica,
			ExposeThroughLoadBalancer:        from.VirtualIP != "", MetalLBVirtualIP: from.VirtualIP, NodeSelector: from.NodeSelector,
			Networking: v1alpha1.Networking{
				ClusterNetwork: from.Networking.ClusterNetwork.cidrs(), ServiceNetwork: from.Networking.ServiceNetwork.cidrs(),
				MachineNetwork: from.Networking.MachineNetwork.cidrs(), AllocateNodeCIDRs: from.FlannelEnabled,
			},
		},
	}
	if defaults.Adopt {
		bridge.Annotations, bridge.Spec.DeletionProtection = map[string]string{v1alpha1.AnnotationAdopt: "true"}, true
	}
	spec := bridge.Spec
	for _, needed := range [][2]string{
		{"metadata.name", bridge.Name}, {"spec.dpuClusterRef.name", spec.DPUClusterRef.Name}, {"spec.dpuClusterRef.namespace", spec.DPUClusterRef.Namespace},
		{"spec.baseDomain", spec.BaseDomain}, {"spec.ocpReleaseImage", spec.OCPReleaseImage},
		{"spec.sshKeySecretRef.name", spec.SSHKeySecretRef.Name}, {"spec.pullSecretRef.name", spec.PullSecretRef.Name},
	} {
		if needed[1] == "" {
			faults = append(faults, errors.New(needed[0]+" is missing"))
		}
	}
	if spec.EtcdStorageClass == "" {
		faults = append(faults, errors.New("spec.etcdStorageClass is missing, and a bridge needs one; give --etcd-storage-class"))
	}
	if spec.ControlPlaneAvailabilityPolicy == v1alpha1.HighlyAvailable && from.VirtualIP == "" {
		faults = append(faults, errors.New("spec.virtualIP is missing, which HighlyAvailable needs there"))
	}
	if spec.BlueFieldImage == "" {
		notes = append(notes, "it has no machineOSURL, so the image map or the chart's blueField.repository must give its BlueField image.")
	}
	return bridge, notes, faults
}
