package host

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// annotationNodeLabels, on a DPUDevice, lists the keys of the node labels that are the host's. Any others are left alone.
const annotationNodeLabels = "dpfhcp.io/node-labels"

// A setting is a part of a DPUDevice that follows the spec unasked, because a change of it reflashes nothing.
type setting func(device, live *dpf.DPUDevice)

func (s *Snapshot) deviceItems(settings ...setting) (items []resource.Item) {
	for i, dpu := range s.Host.Spec.DPUs {
		device := &dpf.DPUDevice{ObjectMeta: resource.Meta(s.inDPF(deviceName(dpu.SerialNumber)), s.Owner.Labels())}
		// BMCs give it in upper case.
		device.Spec.SerialNumber = strings.ToUpper(dpu.SerialNumber)
		live := s.Devices[i]
		items = append(items, resource.Item{Live: live, Want: resource.Want(device, func(device *dpf.DPUDevice) {
			device.Spec.BMCIP = dpu.BMCAddress
			for _, set := range settings {
				set(device, live)
			}
		})})
	}
	return items
}

// resetPolicy goes with every new DPUDevice, and an older CRD drops it. An upgrade of DPF then gives the device DPF's default.
func (s *Snapshot) resetPolicy(device, live *dpf.DPUDevice) {
	if live == nil || live.MayBeReset() {
		device.Spec.BMCFactoryResetPolicy = string(v1alpha1.BMCFactoryResetNever)
		// DPF resets before it reads the serial number, so a mistyped one would hit the card that runs there.
		occupied := slices.ContainsFunc(s.Former, func(card FormerCard) bool { return card.Device != nil && card.Device.Spec.BMCIP == device.Spec.BMCIP })
		if s.Host.Spec.BMCFactoryResetPolicy != "" && !occupied {
			device.Spec.BMCFactoryResetPolicy = string(s.Host.Spec.BMCFactoryResetPolicy)
		}
	}
}

func (s *Snapshot) nodeLabels(device, live *dpf.DPUDevice) {
	wanted, cluster := s.Host.Spec.NodeLabels, &device.Spec.Cluster
	if live != nil {
		for key := range strings.SplitSeq(live.Annotations[annotationNodeLabels], ",") {
			delete(cluster.NodeLabels, key)
		}
	}
	if delete(device.Annotations, annotationNodeLabels); len(wanted) == 0 {
		return
	}
	if cluster.NodeLabels == nil {
		cluster.NodeLabels = map[string]string{}
	}
	maps.Copy(cluster.NodeLabels, wanted)
	metav1.SetMetaDataAnnotation(&device.ObjectMeta, annotationNodeLabels, strings.Join(slices.Sorted(maps.Keys(wanted)), ","))
}

// ResetPolicyChanges are the DPUDevices that DPF would treat by another factory reset policy than the host's.
func (s *Snapshot) ResetPolicyChanges() []resource.Item {
	return slices.DeleteFunc(s.deviceItems(s.resetPolicy), resource.Item.InPlace)
}

// NodeLabelChanges are the DPUDevices that are not as they should be with the host's node labels.
func (s *Snapshot) NodeLabelChanges() []resource.Item {
	return slices.DeleteFunc(s.deviceItems(s.nodeLabels), resource.Item.InPlace)
}

// CheckNodeLabels tells of labels that DPF must not get. One that disagrees with the profile's would halt all of that profile's hosts.
func (s *Snapshot) CheckNodeLabels() *resource.Problem {
	labels := s.Host.Spec.NodeLabels
	var problems []*resource.Problem
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if invalid := validation.ValidateLabels(map[string]string{key: labels[key]}, field.NewPath("nodeLabels")); len(invalid) > 0 {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonNodeLabelsInvalid, "Correct %v.", invalid[0]))
		} else if s.Profile != nil {
			if theirs, has := s.Profile.Spec.NodeLabels[key]; has && theirs != labels[key] {
				problems = append(problems, resource.Blocked(v1alpha1.ReasonNodeLabelsInvalid,
					"nodeLabels gives %s the value %q, and %s gives it %q; remove it from one of the two.", key, labels[key], resource.Describe(s.Profile), theirs))
			}
		}
	}
	return resource.Join(problems...)
}

// DevicesUnready tells of the cards whose BMC DPF cannot use, or gives nil.
func (s *Snapshot) DevicesUnready() *resource.Problem {
	var problems []*resource.Problem
	for i := range s.Devices {
		problems = append(problems, s.deviceUnready(i))
	}
	return resource.Join(problems...)
}

// deviceUnready goes by DPF's words, because it gives the reason Error to a wrong serial number and to a certificate that takes a moment alike.
func (s *Snapshot) deviceUnready(index int) *resource.Problem {
	device, dpu := s.Devices[index], s.Host.Spec.DPUs[index]
	name := resource.Name[dpf.DPUDevice](s.inDPF(deviceName(dpu.SerialNumber)))
	var said string
	if device != nil {
		if device.Ready() {
			return nil
		}
		said = device.Problem()
	}
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
	}
	var advice string
	switch {
	case says("serial number mismatch"):
		advice = "The card at " + dpu.BMCAddress + " is another one; correct serialNumber or bmcAddress."
	case says("password is wrong", "accepts neither the password", "BMCAuthenticationFailed"):
		advice = "The BMC at " + dpu.BMCAddress + " must take the password in the profile's dpuBMCSecretRef; correct one of the two."
	case says("dial tcp", "deadline exceeded"):
		advice = "Check bmcAddress " + dpu.BMCAddress + ", and DPF's route to it."
	default:
		return resource.Transient(v1alpha1.ReasonDPUsProvisioning, "Waiting for DPF to initialize %s%s.", name, aside(said))
	}
	return resource.Blocked(v1alpha1.ReasonDPUDeviceNotReady, "DPF cannot use %s%s. %s", name, aside(said), advice)
}
