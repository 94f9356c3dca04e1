package host

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// RestoreLeft is how much longer a restore is given to bring the host's objects back.
func (s *Snapshot) RestoreLeft() time.Duration {
	if !resource.Restored(s.Host) {
		return 0
	}
	return resource.RestoreTimeLeft(s.Host, s.Now)
}

// Drift tells of the outside edits to a registered host's objects, or gives nil.
func (s *Snapshot) Drift() *resource.Problem {
	if len(s.Foreign) > 0 {
		return resource.Blocked(v1alpha1.ReasonDriftDetected,
			"%s does not have a flavor of this host's profile, so another DPUSet selects %s; narrow that set's selector.", resource.Few(s.Foreign), s.NodeItem().Want)
	}
	var edits, missing []string
	for _, item := range append(s.deviceItems(), s.NodeItem()) {
		switch {
		case resource.Absent(item.Live):
			missing = append(missing, item.Want.String())
			fallthrough
		case resource.Terminating(item.Live):
			edits = append(edits, fmt.Sprintf("%s was deleted", item.Want))
		case !item.InPlace():
			edits = append(edits, fmt.Sprintf("%s was changed in %s", item.Want, resource.Few(item.Diff())))
		}
	}
	if s.lostDPU() {
		for i, dpu := range s.DPUs {
			if dpu == nil {
				missing = append(missing, s.describeDPU(i))
			}
			if !dpu.Present() || !s.wasProvisioned(dpu) {
				edits = append(edits, s.describeDPU(i)+" was deleted")
			}
		}
	}
	switch {
	case len(edits) == 0:
		return nil
	case len(missing) > 0 && s.RestoreLeft() > 0:
		return resource.Transient(v1alpha1.ReasonRestoring, "Waiting until %s for the restore to bring back %s.",
			s.Now.Add(s.RestoreLeft()).UTC().Format(time.RFC3339), resource.Few(missing))
	}
	return resource.Blocked(v1alpha1.ReasonDriftDetected,
		"%s. Undo that, or retry this host to have it put back, which reflashes any DPU that DPF has dropped.", strings.Join(edits, "; "))
}

// lostDPU says that someone else has deleted a provisioned DPU, or its set. DPF would flash whatever is published now.
func (s *Snapshot) lostDPU() bool {
	present := s.Provisioned()
	return len(present) < len(s.DPUs) && slices.ContainsFunc(s.State.Provisioned, func(uid types.UID) bool { return !slices.Contains(present, uid) })
}

// Orphaned lists the DPUs whose DPUNode or DPUDevice someone has deleted. Older DPF keeps those until the DPU is deleted too.
func (s *Snapshot) Orphaned() (dpus []*dpf.DPU) {
	for i, dpu := range s.DPUs {
		if dpu.Present() && (resource.Terminating(s.Node) || resource.Terminating(s.Devices[i])) {
			dpus = append(dpus, dpu)
		}
	}
	return dpus
}
