package host

import (
	"context"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Noun is a host's short name.
const Noun resource.Noun = "host"

// nodeRoom is the room for a DPUNode's name. A DPU is called NODE-DEVICE, which becomes a hostname of at most 63 characters.
const nodeRoom = 32

// The kinds of thing that a host claims.
const (
	claimBMC    = "bmc"
	claimSerial = "serial"
	claimDPUBMC = "dpubmc"
	claimUUID   = "uuid"
	// ClaimInstall is one of a profile's maxInstalling places.
	ClaimInstall = "install"
	// ClaimSlot is room for one DPU in a DPUCluster.
	ClaimSlot = "seat"
)

// NodeName names a host's DPUNode.
func NodeName(host resource.Key) string { return profile.Stem(host, nodeRoom) }

// DPUName is what DPF calls a host's DPU, and its Node.
func DPUName(host resource.Key, serial string) string {
	return NodeName(host) + "-" + deviceName(serial)
}

func deviceName(serial string) string { return strings.ToLower(serial) }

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
func OwnerOf(host *v1alpha1.DPUHost) resource.Owner {
	key := resource.KeyOf(host)
	return resource.Owner{Noun: Noun, Key: key, Named: func(object client.Object) bool {
		switch name := object.GetName(); resource.KindOf(object).Kind {
		case "DPUNode":
			return name == NodeName(key)
		case "DPUDevice":
			return slices.ContainsFunc(host.Spec.DPUs, func(dpu v1alpha1.HostDPU) bool { return name == deviceName(dpu.SerialNumber) })
		case "Secret":
			return name == spareLoginName(key)
		default:
			return IsClaim(object)
		}
	}}
}

// IsClaim says whether an object is a Lease under the name of something that hosts claim.
func IsClaim(object client.Object) bool {
	return slices.Contains([]string{claimBMC, claimSerial, claimDPUBMC, claimUUID, ClaimInstall, ClaimSlot}, ClaimKind(object))
}

// ClaimKind gives the kind of claim that an object is, or "".
func ClaimKind(object client.Object) string {
	if parts := strings.Split(object.GetName(), "-"); resource.IsClaim(object) && len(parts) == 3 {
		return parts[1]
	}
	return ""
}

// NameTaken tells of another's object under a name that the host needs.
func NameTaken(object client.Object) *resource.Problem {
	return resource.NameTaken(object, "this host")
}

// Claims is the host as a contender. A claim whose host is gone is free.
func (s *Snapshot) Claims() resource.Claims {
	return resource.Claims{
		Namespace: s.namespaces.Own, Owner: s.Owner, Labels: s.Owner.Labels(), Holds: s.Owner.Owns,
		Holder: func(ctx context.Context, reader client.Reader, lease *coordinationv1.Lease) (string, error) {
			key, _ := Noun.OwnerOf(lease)
			holder, err := resource.Get[v1alpha1.DPUHost](ctx, reader, key)
			if holder == nil {
				return "", err
			}
			return resource.Describe(holder), nil
		},
	}
}

// HardwareClaims lists the hardware that the host's spec names, in the order in which all hosts take it.
func (s *Snapshot) HardwareClaims() []resource.Claim {
	var claims []resource.Claim
	for _, dpu := range s.Host.Spec.DPUs {
		claims = append(claims, resource.Claim{Kind: claimSerial, Key: strings.ToUpper(dpu.SerialNumber)})
	}
	slices.SortFunc(claims, func(a, b resource.Claim) int { return strings.Compare(a.Key, b.Key) })
	if bmc := s.Host.Spec.BMC; bmc != nil {
		claims = append(claims, SystemClaim(bmc.Address, bmc.SystemID))
	}
	return claims
}

// SystemClaim is the claim on one system of a BMC, or on its only one.
func SystemClaim(address, system string) resource.Claim {
	return resource.Claim{Kind: claimBMC, Key: strings.TrimSuffix(endpoint(address)+"/"+system, "/")}
}

// UUIDClaim is the claim on a server, under whatever name its BMC is reached.
func UUIDClaim(uuid string) resource.Claim { return resource.Claim{Kind: claimUUID, Key: uuid} }
