package host

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// FormerCard is a card that the spec no longer names, and that DPF still has. One of its objects may be nil.
type FormerCard struct {
	Name   string
	Device *dpf.DPUDevice
	DPU    *dpf.DPU
}

// loadFormerCards takes those that the DPUNode lists and the host has claimed. A card that someone has added by hand has no claim.
func (s *Snapshot) loadFormerCards(ctx context.Context, reader client.Reader) error {
	if !s.Owner.Owns(s.Node) || s.State.Registered == Hardware(s.Host) && s.Host.DeletionTimestamp == nil {
		return nil
	}
	var names []string
	for _, listed := range s.Node.Spec.DPUs {
		if hasCard(s.Host, listed.Name) {
			continue
		}
		var objects resource.Objects
		lease, device, dpu := s.Claims().Ref(serialClaim(listed.Name)), s.inDPF(listed.Name), s.inDPF(DPUName(s.Owner.Key, listed.Name))
		if objects.Load(ctx, reader, lease, resource.Ref[dpf.DPUDevice](device), resource.Ref[dpf.DPU](dpu)); objects.Err() != nil {
			return objects.Err()
		}
		if !s.Owner.Owns(objects.Live(lease)) {
			continue
		}
		card := FormerCard{Name: listed.Name}
		if found := resource.Lookup[dpf.DPUDevice](&objects, device); OwnerOf(s.Host, listed.Name).Owns(found) {
			card.Device = found
		}
		if found := resource.Lookup[dpf.DPU](&objects, dpu); found != nil && s.isOwnDPU(found) {
			card.DPU = found
		}
		if card.Device != nil || card.DPU != nil {
			s.Former, names = append(s.Former, card), append(names, card.Name)
		}
	}
	s.Owner = OwnerOf(s.Host, names...)
	return nil
}

// FormerDPUs lists the DPUs of the former cards.
func (s *Snapshot) FormerDPUs() (dpus []*dpf.DPU) {
	for _, card := range s.Former {
		if card.DPU != nil {
			dpus = append(dpus, card.DPU)
		}
	}
	return dpus
}

// RetiringDisrupts says that a former card's DPU may be at work.
func (s *Snapshot) RetiringDisrupts() bool { return slices.ContainsFunc(s.FormerDPUs(), s.touched) }

// touched says that DPF has flashed a DPU that is still there, or has begun to.
func (s *Snapshot) touched(dpu *dpf.DPU) bool {
	return dpu.Present() && (!dpu.Waiting() || s.wasProvisioned(dpu))
}
