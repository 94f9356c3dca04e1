package profile

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

var (
	// A host that waits for a person by design has not failed.
	patient = []string{v1alpha1.ReasonMaintenanceApprovalNeeded, v1alpha1.ReasonManualRebootNeeded, v1alpha1.ReasonPaused}
	// Reflashing may cure these, so they are no failure of a rollout that has yet to reach the host.
	curable = []string{v1alpha1.ReasonDPUFailed, v1alpha1.ReasonRebootLimitReached, v1alpha1.ReasonDeadlineExceeded}
)

// Round is how a rollout stands. Each list is in the order of the hosts given.
type Round struct {
	// Start are the hosts whose turn has come.
	Start []*v1alpha1.DPUHost
	// Failed and Running have had their turn.
	Failed, Running []*v1alpha1.DPUHost
	// Queued have not.
	Queued []*v1alpha1.DPUHost
	// Away are disrupted for a reason of their own, and count against maxUnavailable.
	Away []*v1alpha1.DPUHost
	// Paused are left out.
	Paused []*v1alpha1.DPUHost
}

// Over says that no host is left to wait for.
func (r Round) Over() bool { return len(r.Start)+len(r.Failed)+len(r.Running)+len(r.Queued) == 0 }

// PausedInTurn are the running hosts that cannot finish until they are resumed.
func (r Round) PausedInTurn() []*v1alpha1.DPUHost {
	return slices.DeleteFunc(slices.Clone(r.Running), func(host *v1alpha1.DPUHost) bool { return !host.Spec.Paused })
}

// Choose picks the hosts that go next. It picks none while one has failed.
func (r Rollout) Choose(hosts []*v1alpha1.DPUHost, maxUnavailable int) Round {
	var round Round
	var down, up []*v1alpha1.DPUHost
	for _, host := range hosts {
		ready := meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady)
		due := host.Status.Outdated(r.Revision) ||
			slices.ContainsFunc(host.Status.DPUs, func(dpu v1alpha1.HostDPUStatus) bool { return dpu.Phase == objects.PhaseError })
		hadTurn, disrupted := host.Annotations[v1alpha1.AnnotationRolloutTurn] == r.Turn, host.Status.DisruptedSince != nil
		switch {
		case host.DeletionTimestamp != nil, ready && !due:
		case hadTurn && r.failed(host):
			round.Failed = append(round.Failed, host)
		case hadTurn:
			round.Running = append(round.Running, host)
		case host.Spec.Paused:
			if due {
				round.Paused = append(round.Paused, host)
			}
		case due && disrupted:
			down = append(down, host)
		case due:
			up = append(up, host)
		case disrupted:
			round.Away = append(round.Away, host)
		}
	}
	// Hosts that are down already go first. Those that stay down take up the room of healthy ones.
	room := 0
	if len(round.Failed) == 0 {
		room = max(0, maxUnavailable-len(round.Running))
	}
	starting := min(room, len(down))
	if starting == len(down) {
		starting += min(len(up), max(0, room-len(down)-len(round.Away)))
	}
	queue := append(down, up...)
	round.Start, round.Queued = queue[:starting], queue[starting:]
	return round
}

func (r Rollout) failed(host *v1alpha1.DPUHost) bool {
	stalled := meta.FindStatusCondition(host.Status.Conditions, v1alpha1.ConditionStalled)
	switch {
	case stalled == nil || stalled.Status != metav1.ConditionTrue || slices.Contains(patient, stalled.Reason):
		return false
	case host.Annotations[v1alpha1.AnnotationRetry] != host.Status.LastHandledRetry:
		// Its status is from before a retry.
		return false
	default:
		return host.Status.LastHandledRollout == r.Turn || !slices.Contains(curable, stalled.Reason)
	}
}

// Names lists hosts for a message.
func Names(hosts []*v1alpha1.DPUHost) string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = objects.HostKind.Describe(kube.KeyOf(host))
	}
	return kube.Few(names)
}
