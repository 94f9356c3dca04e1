package profile

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun is a profile's short name.
const Noun resource.Noun = "profile"

// The room for names.
const (
	stemRoom       = 37
	deploymentRoom = 20
)

// bootTemplateInfix comes between the profile and the revision in a boot template's name.
const bootTemplateInfix = "bfcfg-"

// Kinds are those of which a profile has objects, in the order in which they are removed. The first two select DPUNodes.
var Kinds = []client.Object{
	&dpf.DPUDeployment{}, &dpf.DPUSet{}, &dpf.DPUServiceTemplate{}, &dpf.DPUServiceConfiguration{}, &corev1.ConfigMap{}, &dpf.DPUFlavor{}, &dpf.BFB{},
}

// Owner identifies a profile by its name. A restored one, which has a new UID, so keeps its objects.
func Owner(profile resource.Key) resource.Owner {
	return resource.Owner{Noun: Noun, Key: profile, Named: func(object client.Object) bool {
		name, start := object.GetName(), prefix(profile)
		switch resource.KindOf(object).Kind {
		case "DPUSet":
			return name == SetName(profile)
		case "DPUDeployment":
			return name == DeploymentName(profile)
		case "Secret":
			return name == dpf.PasswordSecret
		case "ConfigMap":
			start += bootTemplateInfix
		}
		digest, found := strings.CutPrefix(name, start)
		return found && resource.IsDigest(digest)
	}}
}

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
