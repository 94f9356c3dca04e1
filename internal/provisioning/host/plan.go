package host

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

// MaxErrorRetries is how often DPUs that failed are provisioned again without being asked.
const MaxErrorRetries = 2

// Next gives the operation that is due, or none. Recorded says that its intent is stored already.
func (w *World) Next() (operation v1alpha1.OperationType, recorded bool) {
	switch {
	case w.Record.Reboot.InFlight():
		return v1alpha1.OperationPowerCycle, true
	case w.Host.DeletionTimestamp != nil:
		return v1alpha1.OperationDelete, false
	}
	operation, recorded = w.work()
	if operation != "" && w.Host.Spec.Paused {
		return v1alpha1.OperationPause, false
	}
	return operation, recorded
}

func (w *World) work() (v1alpha1.OperationType, bool) {
	_, unpublished := w.Published()
	wish, invalid := w.Wish()
	request, asked := w.Asked()
	_, ripe := w.Ripe()
	switch {
	case w.Record.Registered != Hardware(w.Host):
		return v1alpha1.OperationRegister, false
	case w.Drift() != nil:
		return v1alpha1.OperationRepair, false
	case len(w.Record.Replace) > 0 || w.Record.MoveTo != "":
		return v1alpha1.OperationReprovision, true
	case wish != nil && unpublished == nil:
		return v1alpha1.OperationReprovision, false
	case asked && w.Record.Reboot.Served(request):
		// DPF asked again for the same DPUs, which takes no second cycle.
		return v1alpha1.OperationPowerCycle, true
	case ripe && (w.Host.Spec.Reboot == v1alpha1.RebootManual || w.RebootedByHand(request)):
		return v1alpha1.OperationManualReboot, false
	case ripe:
		return v1alpha1.OperationPowerCycle, false
	case w.Held():
		return v1alpha1.OperationMaintenance, false
	case wish != nil || invalid != nil || w.Record.Disrupted() || w.Unready() != nil || !slices.Equal(w.Record.Provisioned, w.Provisioned()):
		return v1alpha1.OperationProvision, false
	}
	return "", false
}

// RebootedByHand says that a person has served the request.
func (w *World) RebootedByHand(request Request) bool {
	return w.Host.Annotations[v1alpha1.AnnotationRebooted] == request.ID()
}

// Permitted says that the host may be disrupted.
func (w *World) Permitted() bool {
	return w.Record.Disrupted() || w.Host.Spec.Maintenance != v1alpha1.MaintenanceManual ||
		w.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] == w.Record.MaintenanceRequest(w.Host)
}

// Provisioned lists the present DPUs that are or have been Ready.
func (w *World) Provisioned() []types.UID { return w.pick(w.wasProvisioned) }

func (w *World) wasProvisioned(dpu *objects.DPU) bool {
	return dpu.In(dpf.PhaseReady) || dpu.Serviced || slices.Contains(w.Record.Provisioned, dpu.UID)
}

// pick lists the DPUs that match, leaving out those that are gone or going.
func (w *World) pick(match func(*objects.DPU) bool) (uids []types.UID) {
	for _, dpu := range w.DPUs {
		if dpu != nil && !dpu.Deleting && match(dpu) {
			uids = append(uids, dpu.UID)
		}
	}
	return uids
}

// Failed lists the DPUs whose install has failed, and identifies the list.
func (w *World) Failed() (uids []types.UID, id string) {
	uids = w.pick(func(dpu *objects.DPU) bool { return dpu.In(objects.PhaseError) && !w.wasProvisioned(dpu) })
	for _, uid := range uids {
		id = owner.Digest(id, string(uid))
	}
	return uids, id
}

// Wish is a reason to provision DPUs again.
type Wish struct {
	Why  string
	DPUs []types.UID
	// MoveTo names the set that is to select the DPUNode, if that changes.
	MoveTo string
	// Note enters the wish in the record as granted.
	Note func(*Record)
}

// Wish gives the most pressing reason to provision DPUs again, if any, and the fault in a request that cannot be met.
func (w *World) Wish() (*Wish, *provisioning.Fault) {
	var published v1alpha1.PublishedProfile
	if w.Profile != nil && w.Profile.Status.Published != nil {
		published = *w.Profile.Status.Published
	}
	moveTo := published.Set
	if moveTo == w.set() {
		moveTo = ""
	}
	all := w.pick(func(*objects.DPU) bool { return true })
	outdated := func(dpu *objects.DPU) bool { return dpu.Flavor != published.Flavor }
	afresh := func(record *Record) { record.Disruption = Disruption{Since: record.Disruption.Since} }

	var invalid *provisioning.Fault
	if asked := w.Host.Annotations[v1alpha1.AnnotationReprovision]; asked != "" && asked != w.Record.Reprovision {
		note := func(record *Record) { afresh(record); record.Reprovision = asked }
		serial, _, single := strings.Cut(asked, "/")
		at := slices.IndexFunc(w.Host.Spec.DPUs, func(dpu v1alpha1.HostDPU) bool { return strings.EqualFold(dpu.SerialNumber, serial) })
		switch {
		case !single || at >= 0 && len(w.DPUs) == 1:
			return &Wish{"it was asked for", all, moveTo, note}, nil
		case at < 0:
			invalid = provisioning.Blocked(v1alpha1.ReasonRequestInvalid,
				"The annotation %s names the serial number %.40q, which this host does not have; correct or remove it.", v1alpha1.AnnotationReprovision, serial)
		case moveTo != "":
			invalid = provisioning.Blocked(v1alpha1.ReasonRequestInvalid,
				"The profile has gained or lost its services, which all of a host's DPUs must follow together; reprovision the whole host, or remove the annotation %s.",
				v1alpha1.AnnotationReprovision)
		default:
			return &Wish{"it was asked for", w.pick(func(dpu *objects.DPU) bool { return dpu == w.DPUs[at] }), "", note}, nil
		}
	}

	if turn := w.Host.Annotations[v1alpha1.AnnotationRolloutTurn]; turn != w.Record.Turn && profile.TurnHolds(w.Profile, turn) {
		due := w.pick(func(dpu *objects.DPU) bool { return moveTo != "" || outdated(dpu) || dpu.In(objects.PhaseError) })
		return &Wish{"it is this host's turn in the rollout", due, moveTo, func(record *Record) {
			afresh(record)
			record.Turn = turn
			if moveTo != "" {
				// Every DPU is reflashed, which serves a request for one of them too.
				record.Reprovision = w.Host.Annotations[v1alpha1.AnnotationReprovision]
			}
		}}, invalid
	}

	disruption := w.Record.Disruption
	if failed, id := w.Failed(); id != "" && id == disruption.Failed && disruption.ErrorRetries < MaxErrorRetries && !w.Now.Before(disruption.RetryAt) {
		return &Wish{"the install failed", failed, "", func(record *Record) {
			record.Disruption = Disruption{Since: record.Disruption.Since, ErrorRetries: disruption.ErrorRetries + 1}
		}}, invalid
	}

	// A DPU that has waited at the hold since an older revision would boot with a stale ignition. Nothing is on it yet.
	stale := w.pick(func(dpu *objects.DPU) bool { return dpu.Waiting() && !w.wasProvisioned(dpu) && outdated(dpu) })
	if published.Set != "" && (w.Held() && len(stale) > 0 && (moveTo == "" || len(stale) == len(all)) || moveTo != "" && len(w.LiveDPUs) == 0) {
		return &Wish{"the profile changed before the install began", stale, moveTo, func(*Record) {}}, invalid
	}
	return nil, invalid
}
