package profile

import (
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun is a profile's short name.
const Noun resource.Noun = "profile"

// The room for names.
const (
	stemRoom       = 37
	deploymentRoom = 20
)

// Stem gives as much of a resource's name as fits in room, and then what makes it unique.
func Stem(key resource.Key, room int) string {
	id, name := resource.Digest(key.Namespace, key.Name), strings.ReplaceAll(key.Name, ".", "-")
	return strings.TrimRight(name[:min(len(name), room-len(id)-1)], "-") + "-" + id
}

func prefix(profile resource.Key) string { return Stem(profile, stemRoom) + "-" }

// SetName names the DPUSet of a profile without services.
func SetName(profile resource.Key) string { return prefix(profile) + "bare" }

// DeploymentName names the DPUDeployment of a profile with services.
func DeploymentName(profile resource.Key) string { return Stem(profile, deploymentRoom) }

// ClusterLabel marks the DPUCluster in which a profile's DPUs may land.
func ClusterLabel(profile resource.Key) string {
	return v1alpha1.LabelProfilePrefix + resource.Digest(profile.Namespace, profile.Name)
}

// IsFlavorOf says whether a DPUFlavor's name is that of any revision of a profile.
func IsFlavorOf(profile resource.Key, flavor string) bool {
	return strings.HasPrefix(flavor, prefix(profile))
}

// RevisionOf reads the revision from the name of a DPUFlavor or a boot template.
func RevisionOf(name string) string { return name[strings.LastIndex(name, "-")+1:] }
