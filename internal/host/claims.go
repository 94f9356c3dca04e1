package host

import (
	"context"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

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

// Claims is the host as a contender. A claim is free once its host is gone, or no longer names that card or address:
// otherwise two hosts whose addresses were crossed could never be corrected.
func (s *Snapshot) Claims() resource.Claims {
	return resource.Claims{
		Namespace: s.namespaces.Own, Owner: s.Owner, Labels: s.Owner.Labels(), Holds: s.Owner.Owns,
		Holder: func(ctx context.Context, reader client.Reader, lease *coordinationv1.Lease) (string, error) {
			key, _ := Noun.OwnerOf(lease)
			holder, err := resource.Get[v1alpha1.DPUHost](ctx, reader, key)
			if apierrors.IsForbidden(err) {
				// A tenant who plans may not see another's host.
				return resource.Name[v1alpha1.DPUHost](key), nil
			}
			if holder == nil || abandoned(lease, holder) {
				return "", err
			}
			return resource.Describe(holder), nil
		},
	}
}

// abandoned says that a claim is on hardware that its holder's spec no longer names.
func abandoned(lease client.Object, holder *v1alpha1.DPUHost) bool {
	kind, bmc := ClaimKind(lease), holder.Spec.BMC
	if kind == claimSerial || kind == claimDPUBMC {
		return !Among(lease, cardClaims(holder, kind))
	}
	state, damaged := ReadState(holder)
	switch {
	case kind != claimBMC && kind != claimUUID, damaged != nil, state.Reboot.InFlight(), bmc == nil:
		return false
	case kind == claimUUID:
		return state.Place != "" && state.Place != placeOf(*bmc) && Among(lease, []resource.Claim{UUIDClaim(state.UUID)})
	}
	// A host that names no system may have claimed any of its BMC's, and not saved which.
	return state.System != "" && !Among(lease, []resource.Claim{SystemClaim(bmc.Address, bmc.SystemID), SystemClaim(bmc.Address, state.System)})
}

// Among says that a Lease is one of the claims.
func Among(lease client.Object, claims []resource.Claim) bool {
	return slices.ContainsFunc(claims, func(claim resource.Claim) bool { return claim.LeaseName() == lease.GetName() })
}

// WantedClaims lists all that the host's spec names, in the order in which all hosts take it.
func (s *Snapshot) WantedClaims() []resource.Claim {
	return append(s.HardwareClaims(), cardClaims(s.Host, claimDPUBMC)...)
}

// HardwareClaims lists the cards and the system, which every release has claimed.
func (s *Snapshot) HardwareClaims() []resource.Claim {
	claims := cardClaims(s.Host, claimSerial)
	if bmc := s.Host.Spec.BMC; bmc != nil {
		claims = append(claims, SystemClaim(bmc.Address, bmc.SystemID))
	}
	return claims
}

// KeptClaims lists all the hardware that the host has a use for.
func (s *Snapshot) KeptClaims() []resource.Claim {
	claims := s.WantedClaims()
	if bmc := s.Host.Spec.BMC; bmc != nil {
		claims = append(claims, SystemClaim(bmc.Address, s.State.System), UUIDClaim(s.State.UUID))
	}
	for _, card := range s.Former {
		claims = append(claims, serialClaim(card.Name))
	}
	return claims
}

// cardClaims lists the serial numbers or the addresses of a host's cards.
func cardClaims(host *v1alpha1.DPUHost, kind string) (claims []resource.Claim) {
	for _, dpu := range host.Spec.DPUs {
		claim := serialClaim(dpu.SerialNumber)
		if kind == claimDPUBMC {
			claim = addressClaim(dpu.BMCAddress)
		}
		claims = append(claims, claim)
	}
	slices.SortFunc(claims, func(a, b resource.Claim) int { return strings.Compare(a.Key, b.Key) })
	return claims
}

func serialClaim(serial string) resource.Claim {
	return resource.Claim{Kind: claimSerial, Key: strings.ToUpper(serial)}
}

func addressClaim(address string) resource.Claim {
	return resource.Claim{Kind: claimDPUBMC, Key: address}
}

// SystemClaim is the claim on one system of a BMC, or on its only one.
func SystemClaim(address, system string) resource.Claim {
	return resource.Claim{Kind: claimBMC, Key: strings.TrimSuffix(endpoint(address)+"/"+system, "/")}
}

// UUIDClaim is the claim on a server, under whatever name its BMC is reached.
func UUIDClaim(uuid string) resource.Claim { return resource.Claim{Kind: claimUUID, Key: uuid} }

// CheckAddresses gives a problem if a DPUDevice that is not the host's has an address that the host is about to give DPF.
// That finds those without a claim: an earlier release's, and those of DPF's discovery. What the cache shows is confirmed live.
func (s *Snapshot) CheckAddresses(ctx context.Context, cache, live client.Reader) error {
	var fresh []string
	for i, dpu := range s.Host.Spec.DPUs {
		if s.Devices[i] == nil || s.Devices[i].Spec.BMCIP != dpu.BMCAddress {
			fresh = append(fresh, dpu.BMCAddress)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	rival := func(device *dpf.DPUDevice) bool {
		return device != nil && slices.Contains(fresh, device.Spec.BMCIP) && !s.Owner.Owns(device)
	}
	devices, err := resource.List[dpf.DPUDevice](ctx, cache, client.InNamespace(s.namespaces.DPF))
	if err != nil {
		return err
	}
	for _, cached := range devices {
		if !rival(cached) {
			continue
		}
		device, err := resource.Get[dpf.DPUDevice](ctx, live, resource.KeyOf(cached))
		if err != nil {
			return err
		} else if !rival(device) {
			continue
		}
		key, _ := Noun.OwnerOf(device)
		wanted := addressClaim(device.Spec.BMCIP)
		switch maker, err := resource.Get[v1alpha1.DPUHost](ctx, live, key); {
		case err != nil:
			return err
		case maker == nil:
			return InUse(wanted, resource.Describe(device))
		case key != s.Owner.Key && slices.Contains(cardClaims(maker, claimDPUBMC), wanted):
			return InUse(wanted, resource.Describe(maker))
		}
	}
	return nil
}

// InUse tells of hardware that another has.
func InUse(wanted resource.Claim, holder string) *resource.Problem {
	switch wanted.Kind {
	case claimBMC:
		return resource.Blocked(v1alpha1.ReasonBMCInUse, "BMC %s belongs to %s; correct bmc in one of the two, or delete one.", wanted.Key, holder)
	case claimUUID:
		return resource.Blocked(v1alpha1.ReasonBMCInUse,
			"The BMC reports the server with UUID %s, which belongs to %s under another address; correct bmc in one of the two, or delete one.", wanted.Key, holder)
	case claimDPUBMC:
		return resource.Blocked(v1alpha1.ReasonBMCInUse, "DPU BMC %s belongs to %s; correct bmcAddress in one of the two, or delete one.", wanted.Key, holder)
	}
	return resource.Blocked(v1alpha1.ReasonSerialNumberInUse, "Serial number %s belongs to %s; delete the one of the two that is wrong.", wanted.Key, holder)
}
