package objects

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Owner is a profile or a host, by name. A restored one, which has a new UID, so keeps its DPUs.
type Owner struct {
	kube.Key
	namespaceLabel, nameLabel string
}

// OfProfile identifies a profile.
func OfProfile(key kube.Key) Owner {
	return Owner{key, v1alpha1.LabelProfileNamespace, v1alpha1.LabelProfileName}
}

// OfHost identifies a host.
func OfHost(key kube.Key) Owner {
	return Owner{key, v1alpha1.LabelHostNamespace, v1alpha1.LabelHostName}
}

// ProfileOf gives the profile that an object with these labels was made for.
func ProfileOf(set map[string]string) (kube.Key, bool) { return OfProfile(kube.Key{}).read(set) }

// HostOf gives the host that an object with these labels was made for.
func HostOf(set map[string]string) (kube.Key, bool) { return OfHost(kube.Key{}).read(set) }

func (o Owner) read(set map[string]string) (kube.Key, bool) {
	key := kube.Key{Namespace: set[o.namespaceLabel], Name: set[o.nameLabel]}
	return key, key.Namespace != "" && key.Name != ""
}

// Labels marks an object as the owner's.
func (o Owner) Labels() map[string]string {
	return map[string]string{o.namespaceLabel: o.Namespace, o.nameLabel: o.Name}
}

// Selector selects the owner's objects.
func (o Owner) Selector() string { return labels.FormatLabels(o.Labels()) }

// Owns says whether the object was made for the owner. A nil object was not.
func (o Owner) Owns(object *kube.Object) bool {
	if object == nil {
		return false
	}
	key, _ := o.read(object.GetLabels())
	return key == o.Key
}

func (o Owner) id() string { return owner.Digest(o.Namespace, o.Name) }

// stem gives as much of the owner's name as fits in room, and then what makes it unique.
func (o Owner) stem(room int) string {
	id := o.id()
	name := strings.ReplaceAll(o.Name, ".", "-")
	return strings.TrimRight(name[:min(len(name), room-len(id)-1)], "-") + "-" + id
}

// The room for names. A DPU is called NODE-DEVICE, which becomes a hostname of at most 63 characters.
const (
	nodeRoom       = 32
	profileRoom    = 37
	deploymentRoom = 20
)

// NodeName names a host's DPUNode.
func NodeName(host kube.Key) string { return OfHost(host).stem(nodeRoom) }

// DeviceName names the DPUDevice of a serial number.
func DeviceName(serial string) string { return strings.ToLower(serial) }

// DPUName is what DPF calls a host's DPU, and its Node.
func DPUName(host kube.Key, serial string) string { return NodeName(host) + "-" + DeviceName(serial) }

// HoldName is what DPF calls a host's DPUNodeMaintenance.
func HoldName(host kube.Key) string { return NodeName(host) + "-hold" }

// SetName names the DPUSet of a profile without services.
func SetName(profile kube.Key) string { return OfProfile(profile).stem(profileRoom) + "-bare" }

// DeploymentName names the DPUDeployment of a profile with services.
func DeploymentName(profile kube.Key) string { return OfProfile(profile).stem(deploymentRoom) }

// ClusterLabel marks the DPUCluster in which a profile's DPUs may land.
func ClusterLabel(profile kube.Key) string {
	return v1alpha1.LabelProfilePrefix + OfProfile(profile).id()
}

// IsFlavorOf says whether a DPUFlavor's name is that of any revision of a profile.
func IsFlavorOf(profile kube.Key, flavor string) bool {
	return strings.HasPrefix(flavor, OfProfile(profile).stem(profileRoom)+"-")
}

// RevisionOf reads the revision from the name of a DPUFlavor or a boot template.
func RevisionOf(name string) string { return name[strings.LastIndex(name, "-")+1:] }
