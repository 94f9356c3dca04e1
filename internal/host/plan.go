package host

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// MaxErrorRetries is how often DPUs that failed are provisioned again without being asked.
const MaxErrorRetries = 2

// Plan gives the operation that is due, or none. Recorded says that its intent is stored already.
func (s *Snapshot) Plan() (operation v1alpha1.OperationType, recorded bool) {
	switch {
	case s.State.Reboot.InFlight():
		return v1alpha1.OperationPowerCycle, true
	case s.Host.DeletionTimestamp != nil:
		return v1alpha1.OperationDelete, false
	}
	operation, recorded = s.work()
	if operation != "" && s.Host.Spec.Paused {
		return v1alpha1.OperationPause, false
	}
	return operation, recorded
}

func (s *Snapshot) work() (v1alpha1.OperationType, bool) {
	_, unpublished := s.Published()
	reflash, invalid := s.Reflash()
	request, asked := s.Asked()
	_, ready := s.RebootReady()
	switch {
	case s.State.Registered != Hardware(s.Host):
		return v1alpha1.OperationRegister, false
	case s.Drift() != nil:
		return v1alpha1.OperationRepair, false
	case len(s.ResetPolicyChanges()) > 0 || len(s.NodeLabelChanges()) > 0:
		return v1alpha1.OperationUpdate, false
	case len(s.State.Replace) > 0 || s.State.MoveTo != "":
		return v1alpha1.OperationReprovision, true
	case reflash != nil && unpublished == nil:
		return v1alpha1.OperationReprovision, false
	case asked && s.State.Reboot.Served(request):
		// DPF asked again for the same DPUs, which takes no second cycle.
		return v1alpha1.OperationPowerCycle, true
	case ready && (s.Host.Spec.Reboot == v1alpha1.RebootManual || s.RebootedByHand(request)):
		return v1alpha1.OperationManualReboot, false
	case ready:
		return v1alpha1.OperationPowerCycle, false
	case s.Hold.Holds() || s.Queued():
		return v1alpha1.OperationMaintenance, false
	case reflash != nil || invalid != nil || s.State.Disrupted() || s.Unready() != nil || !slices.Equal(s.State.Provisioned, s.Provisioned()) || s.fading():
		return v1alpha1.OperationProvision, false
	}
	return "", false
}

// RebootedByHand says that a person has served the request.
func (s *Snapshot) RebootedByHand(request Request) bool {
	return s.Host.Annotations[v1alpha1.AnnotationRebooted] == request.ID()
}

// Permitted says that the host may be disrupted.
func (s *Snapshot) Permitted() bool {
	return s.State.Disrupted() || s.Host.Spec.Maintenance != v1alpha1.MaintenanceManual ||
		s.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] == s.State.MaintenanceRequest(s.Host)
}

// Provisioned lists the present DPUs that are or have been Ready.
func (s *Snapshot) Provisioned() []types.UID { return s.pick(s.wasProvisioned) }

func (s *Snapshot) wasProvisioned(dpu *dpf.DPU) bool {
	return dpu.In(dpf.PhaseReady) || dpu.Status.PostProvisioningNodeEffect || slices.Contains(s.State.Provisioned, dpu.UID)
}

// pick lists the DPUs that match, leaving out those that are gone or going.
func (s *Snapshot) pick(match func(*dpf.DPU) bool) (uids []types.UID) {
	for _, dpu := range s.DPUs {
		if dpu.Present() && match(dpu) {
			uids = append(uids, dpu.UID)
		}
	}
	return uids
}

// Failed lists the DPUs whose install has failed, and identifies the list.
func (s *Snapshot) Failed() (uids []types.UID, id string) {
	uids = s.pick(func(dpu *dpf.DPU) bool { return dpu.In(dpf.PhaseError) && !s.wasProvisioned(dpu) })
	for _, uid := range uids {
		id = resource.Digest(id, string(uid))
	}
	return uids, id
}

// Reflash is a reason to provision DPUs again.
type Reflash struct {
	Why  string
	DPUs []types.UID
	// MoveTo names the set that is to select the DPUNode, if that changes.
	MoveTo string
	// Note enters the reflash in the state as granted.
	Note func(*State)
}

// staleRequest says that the request to reprovision is one from before the last.
func (s *Snapshot) staleRequest() bool {
	asked := s.Host.Annotations[v1alpha1.AnnotationReprovision]
	return asked != s.State.Reprovision && s.State.HasServed(v1alpha1.AnnotationReprovision, asked)
}

// Reminded gives the state with a fading request as the newest that it remembers.
func (s *Snapshot) Reminded() State {
	state := s.State
	if s.fading() {
		state.Serve(v1alpha1.AnnotationReprovision, s.Host.Annotations[v1alpha1.AnnotationReprovision])
	}
	return state
}

// fading says that an old request has come back, which so many have followed that it might be forgotten.
func (s *Snapshot) fading() bool {
	const recent = 200
	older := s.State.Served[:max(0, len(s.State.Served)-recent)]
	return s.staleRequest() && older.Has(v1alpha1.AnnotationReprovision, s.Host.Annotations[v1alpha1.AnnotationReprovision])
}

// MoveDue says that the DPUNode is yet to move to the set MoveTo. That reflashes all its DPUs,
// so a move lapses once there is a DPU that it was not meant for.
func (s *Snapshot) MoveDue() bool {
	return s.State.MoveTo != "" && s.Node.Labels[v1alpha1.LabelDPUSet] != s.State.MoveTo &&
		len(s.pick(func(dpu *dpf.DPU) bool { return !slices.Contains(s.State.Replace, dpu.UID) })) == 0
}

// Reflash gives the most pressing reason to provision DPUs again, if any, and the problem in a request that cannot be met.
func (s *Snapshot) Reflash() (*Reflash, *resource.Problem) {
	if s.Queued() {
		return nil, nil
	}
	var published v1alpha1.PublishedProfile
	if s.Profile != nil && s.Profile.Status.Published != nil {
		published = *s.Profile.Status.Published
	}
	moveTo := published.Set
	if moveTo == s.set() {
		moveTo = ""
	}
	all := s.pick(func(*dpf.DPU) bool { return true })
	outdated := func(dpu *dpf.DPU) bool { return dpu.Spec.DPUFlavor != published.Flavor }
	afresh := func(state *State) { state.Disruption = Disruption{Since: state.Disruption.Since} }

	var invalid *resource.Problem
	if asked := s.Host.Annotations[v1alpha1.AnnotationReprovision]; asked != "" && asked != s.State.Reprovision && !s.staleRequest() {
		note := func(state *State) { afresh(state); state.ServeReprovision(asked) }
		serial, _, single := strings.Cut(asked, "/")
		at := slices.IndexFunc(s.Host.Spec.DPUs, func(dpu v1alpha1.HostDPU) bool { return strings.EqualFold(dpu.SerialNumber, serial) })
		switch {
		case !single || at >= 0 && len(s.DPUs) == 1:
			return &Reflash{"it was asked for", all, moveTo, note}, nil
		case at < 0:
			invalid = resource.Blocked(v1alpha1.ReasonRequestInvalid,
				"The annotation %s names the serial number %.40q, which this host does not have; correct or remove it.", v1alpha1.AnnotationReprovision, serial)
		case moveTo != "":
			invalid = resource.Blocked(v1alpha1.ReasonRequestInvalid,
				"The profile has gained or lost its services, which all of a host's DPUs must follow together; reprovision the whole host, or remove the annotation %s.",
				v1alpha1.AnnotationReprovision)
		default:
			return &Reflash{"it was asked for", s.pick(func(dpu *dpf.DPU) bool { return dpu == s.DPUs[at] }), "", note}, nil
		}
	}

	turn := s.Host.Annotations[v1alpha1.AnnotationRolloutTurn]
	if turn != s.State.RolloutID && !s.State.HasServed(v1alpha1.AnnotationRolloutTurn, turn) && profile.TurnHolds(s.Profile, turn) {
		due := s.pick(func(dpu *dpf.DPU) bool { return moveTo != "" || outdated(dpu) || dpu.In(dpf.PhaseError) })
		return &Reflash{"it is this host's turn in the rollout", due, moveTo, func(state *State) {
			afresh(state)
			state.serveTurn(turn)
			if moveTo != "" {
				// Every DPU is reflashed, which serves a request for one of them too.
				state.ServeReprovision(s.Host.Annotations[v1alpha1.AnnotationReprovision])
			}
		}}, invalid
	}

	disruption := s.State.Disruption
	if failed, id := s.Failed(); id != "" && id == disruption.Failed && disruption.ErrorRetries < MaxErrorRetries && !s.Now.Before(disruption.RetryAt) {
		return &Reflash{"the install failed", failed, "", func(state *State) {
			state.Disruption = Disruption{Since: state.Disruption.Since, ErrorRetries: disruption.ErrorRetries + 1}
		}}, invalid
	}

	// A DPU that has waited at the hold since an older revision would boot with a stale ignition. Nothing is on it yet.
	stale := s.pick(func(dpu *dpf.DPU) bool { return dpu.Waiting() && !s.wasProvisioned(dpu) && outdated(dpu) })
	if published.Set != "" && (s.Hold.Holds() && len(stale) > 0 && (moveTo == "" || len(stale) == len(all)) || moveTo != "" && len(s.LiveDPUs()) == 0) {
		return &Reflash{"the profile changed before the install began", stale, moveTo, func(*State) {}}, invalid
	}
	return nil, invalid
}

// Retried gives the state after a person's retry. One that ends the wait for a restore confirms no repair: its cost has yet to be shown.
func (s *Snapshot) Retried() State {
	state := s.State
	state.Serve(v1alpha1.AnnotationRetry, s.Host.Annotations[v1alpha1.AnnotationRetry])
	state.RetryPower()
	if state.Swapped {
		state.Place, state.Swapped = "", false
	}
	state.Disruption.Cycles, state.Disruption.ErrorRetries, state.Disruption.RetryAt = 0, 0, time.Time{}
	_, state.Disruption.Failed = s.Failed()
	if operation, _ := s.Plan(); operation == v1alpha1.OperationRepair && s.Drift().Reason != v1alpha1.ReasonRestoring {
		state.Registered = ""
		state.Provisioned = s.pick(func(dpu *dpf.DPU) bool { return s.wasProvisioned(dpu) && !slices.Contains(s.Orphaned(), dpu) })
	}
	return state
}
