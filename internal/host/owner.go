package host

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun is a host's short name.
const Noun resource.Noun = "host"

// nodeRoom is the room for a DPUNode's name. A DPU is called NODE-DEVICE, which becomes a hostname of at most 63 characters.
const nodeRoom = 32

// NodeName names a host's DPUNode.
func NodeName(host resource.Key) string { return profile.Stem(host, nodeRoom) }

// DPUName is what DPF calls a host's DPU, and its Node.
func DPUName(host resource.Key, serial string) string {
	return NodeName(host) + "-" + deviceName(serial)
}

func deviceName(serial string) string { return strings.ToLower(serial) }

func hasCard(host *v1alpha1.DPUHost, device string) bool {
	return slices.ContainsFunc(host.Spec.DPUs, func(dpu v1alpha1.HostDPU) bool { return device == deviceName(dpu.SerialNumber) })
}

func spareLoginName(host resource.Key) string { return NodeName(host) + "-bmc-login" }

// ProfileKey names a host's profile.
func ProfileKey(host *v1alpha1.DPUHost) resource.Key {
	return resource.Key{Namespace: host.Namespace, Name: host.Spec.ProfileRef.Name}
}

// SecretKey names the Secret with the login of a host that has a BMC.
func SecretKey(host *v1alpha1.DPUHost) resource.Key {
	return resource.Key{Namespace: host.Namespace, Name: host.Spec.BMC.CredentialsSecretRef.Name}
}

// OwnerOf gives a host as the maker of objects. It goes by name, so a restored host, which has a new UID, keeps its DPUs.
// former names the DPUDevices of cards that its spec had before.
func OwnerOf(host *v1alpha1.DPUHost, former ...string) resource.Owner {
	key := resource.KeyOf(host)
	return resource.Owner{Noun: Noun, Key: key, Named: func(object client.Object) bool {
		switch name := object.GetName(); resource.KindOf(object).Kind {
		case "DPUNode":
			return name == NodeName(key)
		case "DPUDevice":
			return hasCard(host, name) || slices.Contains(former, name)
		case "Secret":
			return name == spareLoginName(key)
		default:
			return IsClaim(object)
		}
	}}
}

// NameTaken tells of another's object under a name that the host needs.
func NameTaken(object client.Object) *resource.Problem {
	return resource.NameTaken(object, "this host")
}
