package profile

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/rollout"
)

var (
	// A host that waits for a person by design has not failed.
	patient = []string{v1alpha1.ReasonMaintenanceApprovalNeeded, v1alpha1.ReasonManualRebootNeeded, v1alpha1.ReasonPaused}
	// Reflashing may cure these, so they are no failure of a rollout that has yet to reach the host.
	curable = []string{v1alpha1.ReasonDPUFailed, v1alpha1.ReasonRebootLimitReached, v1alpha1.ReasonDeadlineExceeded, v1alpha1.ReasonBootTemplateInvalid}
)

// Round is how a rollout stands among a profile's hosts.
type Round = rollout.Round[*v1alpha1.DPUHost]

// Choose picks the hosts that go next.
func (r Rollout) Choose(hosts []*v1alpha1.DPUHost, maxUnavailable int) Round {
	return rollout.Choose(r, hosts, maxUnavailable)
}

// Standing implements rollout.Judge.
func (r Rollout) Standing(host *v1alpha1.DPUHost) rollout.Standing {
	return rollout.Standing{
		Due: host.Status.Outdated(r.Revision) ||
			slices.ContainsFunc(host.Status.DPUs, func(dpu v1alpha1.HostDPUStatus) bool { return dpu.Phase == dpf.PhaseError }),
		Ready: meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady),
		// A replace of the host drops the annotation.
		HasTurn:   host.Annotations[v1alpha1.AnnotationRolloutTurn] == r.ID || host.Status.LastHandledRollout == r.ID,
		Failed:    r.failed(host),
		Disrupted: host.Status.DisruptedSince != nil, Paused: host.Spec.Paused, Terminating: resource.Terminating(host),
	}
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
		return host.Status.LastHandledRollout == r.ID || !slices.Contains(curable, stalled.Reason)
	}
}

// Advance gives the open rollout as it is to be saved, and its round, whose Start is empty unless it runs on.
func (r Rollout) Advance(published string, hosts []*v1alpha1.DPUHost, maxUnavailable int) (Rollout, Round) {
	round := r.Choose(hosts, maxUnavailable)
	end := func(state v1alpha1.RolloutState, format string, args ...any) {
		r.State, r.Message = state, fmt.Sprintf(format, args...)
	}
	switch {
	case r.Revision != published:
		end(v1alpha1.RolloutSuperseded,
			"The rollout of revision %s has ended, because revision %s was published. Ask for a rollout again to go on.", r.Revision, published)
	case r.State == v1alpha1.RolloutStopped:
	case len(round.Failed) > 0:
		why := meta.FindStatusCondition(round.Failed[0].Status.Conditions, v1alpha1.ConditionStalled)
		end(v1alpha1.RolloutStopped,
			"The rollout has stopped at %s (%s: %s) Retry this profile to go on; or pause that host and ask for a new rollout, to leave it out.",
			resource.DescribeAll(round.Failed), why.Reason, why.Message)
	case round.Over() && len(round.Paused) > 0:
		end(v1alpha1.RolloutCompleted, "Revision %s is rolled out, except to the paused %s.", r.Revision, resource.DescribeAll(round.Paused))
	case round.Over():
		end(v1alpha1.RolloutCompleted, "Revision %s is rolled out.", r.Revision)
	default:
		return r, round
	}
	return r, Round{}
}
