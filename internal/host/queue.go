package host

import (
	"strconv"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// noSetYet is in the place of a set's name on a DPUNode that no set is to select yet. The hold would not do:
// DPUs that wait there use up DPF's own limits, which can starve those that we let through, and a host's second DPU passes it.
const noSetYet = "queued"

// Queued says that DPF is kept from making the host's DPUs.
func (s *Snapshot) Queued() bool {
	return s.Owner.Owns(s.Node) && s.Node.Labels[v1alpha1.LabelDPUSet] == noSetYet
}

// MaxInstalling is the profile's limit on first installs, or 0.
func (s *Snapshot) MaxInstalling() int {
	if s.Profile == nil {
		return 0
	}
	return int(s.Profile.Spec.Rollout.MaxInstalling)
}

// NeedsPlace says that the next disruption counts against MaxInstalling.
func (s *Snapshot) NeedsPlace() bool {
	return s.MaxInstalling() > 0 && !s.State.Disrupted() && len(s.Provisioned()) < len(s.DPUs)
}

// Place is one of the places in which the profile's hosts install.
func (s *Snapshot) Place(number int) resource.Claim {
	return resource.Claim{Kind: ClaimInstall, Key: ProfileKey(s.Host).String() + "#" + strconv.Itoa(number)}
}
