package plugin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// nextMoves says what a person should do about a resource. Its messages name the fault; this adds the command.
func (s *Session) nextMoves(r *resource) []view.Move {
	namespace, name := r.Key.Namespace, r.Key.Name
	suggest := func(advice string, words ...string) []view.Move {
		return []view.Move{s.suggest(advice, namespace, words...)}
	}
	annotate := func(advice, annotation, value string) []view.Move {
		return []view.Move{{Advice: advice, Command: s.kubectl(namespace, "annotate", "--overwrite", strings.ToLower(r.Kind.api().Name), name, annotation+"="+value)}}
	}
	follow := []string{"wait", r.word()}
	if r.deleting() {
		follow = append(follow, "--for=delete")
	}

	switch reason := r.reason(); {
	case r.unattended():
		return []view.Move{s.suggest("Nothing moves until Temporal runs the workflow again. Check the installation:", "", "doctor")}
	case !r.current():
		return []view.Move{s.suggest("If that lasts, check that the operator runs:", "", "doctor")}
	case r.host != nil && r.host.Spec.Paused && !r.deleting():
		return suggest("When work on "+name+" may go on:", "resume", name)
	case r.ready():
		return nil
	case reason == v1alpha1.ReasonAborted:
		return suggest("To go on from the step that is held:", "retry", r.word())
	case reason == v1alpha1.ReasonMaintenanceApprovalNeeded:
		return suggest("Move the work off "+name+", then allow its disruption:", "allow-maintenance", name)
	case reason == v1alpha1.ReasonManualRebootNeeded:
		return suggest("Power-cycle "+name+", and once it is on again:", "confirm-reboot", name)
	case reason == v1alpha1.ReasonVIPMoveUnconfirmed && r.bridge != nil:
		return annotate("Put the VIP back, or accept that the joined DPUs are cut off until they are reprovisioned:",
			v1alpha1.AnnotationConfirmVIP, r.bridge.Spec.MetalLBVirtualIP)
	case reason == v1alpha1.ReasonHostedClusterLost && r.bridge != nil && r.bridge.Status.HostedClusterRef == nil && lostUID(r.bridge) != "":
		return annotate("Restore the HostedCluster from a backup. Or make it again, with an empty etcd:", v1alpha1.AnnotationConfirmRecreate, lostUID(r.bridge))
	case r.failing():
		return suggest("The step is tried again by itself. To skip the back-off once the cause is mended:", "retry", r.word())
	case r.stalled() && r.Kind != Bridge && needsRetry[reason]:
		return suggest("Mend the cause, then:", "retry", r.word())
	case r.stalled():
		return suggest("Mend what is marked ✗. The "+string(r.Kind)+" then goes on by itself; to follow it:", follow...)
	}
	return suggest(nothingToDo, follow...)
}

const nothingToDo = "Nothing to do yet. To follow it:"

// distinct drops repeated moves, and the advice to do nothing if a part needs something done.
func distinct(moves []view.Move) (kept []view.Move) {
	for _, move := range moves {
		if !slices.Contains(kept, move) && (move.Advice != nothingToDo || len(moves) == 1) {
			kept = append(kept, move)
		}
	}
	return kept
}

// needsRetry holds the reasons after which a profile or a host does nothing more unless it is asked to.
var needsRetry = map[string]bool{
	v1alpha1.ReasonRolloutStopped: true, v1alpha1.ReasonBFBDownloadFailed: true, v1alpha1.ReasonDriftDetected: true,
	v1alpha1.ReasonDPUFailed: true, v1alpha1.ReasonRebootLimitReached: true, v1alpha1.ReasonPowerCommandIgnored: true,
}

func lostUID(bridge *v1alpha1.DPFHCPBridge) string {
	record, _ := applied.Read(bridge)
	return string(cmp.Or(record, applied.Inherited(bridge), &applied.Record{}).HostedClusterUID)
}
