package host

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Rules say how a host's Ready and phase follow from the rest of its status.
var Rules = status.Rules{
	Parts:        []string{v1alpha1.ConditionRegistered, v1alpha1.ConditionDPUsReady},
	Passing:      []string{v1alpha1.ReasonDPUNotReady, v1alpha1.ReasonProfileNotReady},
	ReadyMessage: "Every DPU is provisioned, and is a Ready Node of the hosted cluster.",
	Phase:        phase,
}

func phase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationRegister:
		return v1alpha1.PhasePending
	case operation == v1alpha1.OperationPause:
		return v1alpha1.PhasePaused
	case operation == v1alpha1.OperationPowerCycle || operation == v1alpha1.OperationManualReboot:
		return v1alpha1.PhaseRebooting
	case operation == v1alpha1.OperationRepair || operation == v1alpha1.OperationObserve ||
		slices.Contains([]string{v1alpha1.ReasonDPUFailed, v1alpha1.ReasonDPUNotReady, v1alpha1.ReasonRequestInvalid}, step.Reason):
		return v1alpha1.PhaseDegraded
	default:
		return v1alpha1.PhaseProvisioning
	}
}

// Unready tells of the DPUs that are not Ready, or gives nil.
func (w *World) Unready() *provisioning.Fault {
	var failed, working, silent []string
	for i, dpu := range w.DPUs {
		name := w.describeDPU(i)
		switch {
		case dpu.Ready():
		case dpu == nil:
			working = append(working, name+" is yet to be made")
		case dpu.Deleting:
			working = append(working, "the old "+name+" is being deleted"+because(dpu))
		case dpu.In(objects.PhaseError):
			failed = append(failed, name+" is in phase Error"+because(dpu))
		case dpu.In(dpf.PhaseReady):
			silent = append(silent, name+" is provisioned but not ready"+because(dpu))
		default:
			working = append(working, fmt.Sprintf("%s is in phase %s%s", name, dpu.Phase, because(dpu)))
		}
	}
	switch {
	case len(failed) > 0:
		return provisioning.Blocked(v1alpha1.ReasonDPUFailed, "%s.", strings.Join(failed, "; "))
	case len(working) > 0:
		return provisioning.Passing(v1alpha1.ReasonDPUsProvisioning, "Waiting for DPF: %s.", strings.Join(working, "; "))
	case len(silent) > 0:
		return provisioning.Passing(v1alpha1.ReasonDPUNotReady, "%s; check its Node in the hosted cluster.", strings.Join(silent, "; "))
	}
	return nil
}

func because(dpu *objects.DPU) string {
	if dpu.Trouble == "" {
		return ""
	}
	return " (" + dpu.Trouble + ")"
}

// Report writes what was found into a host's status.
func (w *World) Report(host *v1alpha1.DPUHost) {
	set := func(condition string, fault *provisioning.Fault, fine string) {
		fault.Report(&host.Status.Progress, w.Host.Generation, condition, fine)
	}
	var registration *provisioning.Fault
	switch {
	case w.Host.DeletionTimestamp != nil:
		registration = provisioning.Passing(v1alpha1.ReasonDeleting, "The host is being taken out of DPF.")
	case w.Record.Registered != Hardware(w.Host):
		registration = provisioning.Passing(v1alpha1.ReasonPending, "The host, as its spec now describes it, is not registered with DPF yet.")
	default:
		registration = w.Drift()
	}
	set(v1alpha1.ConditionRegistered, registration, fmt.Sprintf("%s and its DPUDevices are in place.", w.Node.Want))

	unready := w.Unready()
	if w.Host.DeletionTimestamp != nil {
		unready = registration
	} else if unready != nil && unready.Reason == v1alpha1.ReasonDPUsProvisioning {
		// Work that was asked for is no cause for a warning.
		unready.Reason = v1alpha1.ReasonProgressing
	}
	set(v1alpha1.ConditionDPUsReady, unready, "Every DPU is Ready.")

	w.reportDPUs(&host.Status)
	w.reportRequests(&host.Status)
	if w.Profile != nil && w.Profile.Status.Published != nil {
		var outdated *provisioning.Fault
		revision := w.Profile.Status.Published.Revision
		if host.Status.Outdated(revision) {
			outdated = provisioning.Blocked(v1alpha1.ReasonOutdated,
				"%s has moved on to revision %s. Nothing is reflashed until you roll that out, or reprovision this host.",
				objects.ProfileKind.Describe(w.ProfileKey()), revision)
		}
		set(v1alpha1.ConditionUpToDate, outdated, "No DPU is on another revision than "+revision+".")
	}
}

func (w *World) reportDPUs(into *v1alpha1.DPUHostStatus) {
	into.DPUNodeRef, into.DPUs = nil, nil
	if node := w.Node.Live; w.Owner.Owns(node) {
		into.DPUNodeRef = &v1alpha1.ObjectReference{Namespace: node.GetNamespace(), Name: node.GetName()}
	}
	ready := 0
	for i, dpu := range w.DPUs {
		serial := w.Host.Spec.DPUs[i].SerialNumber
		entry := v1alpha1.HostDPUStatus{SerialNumber: serial, Name: objects.DPUName(w.Owner.Key, serial), Ready: dpu.Ready()}
		switch {
		case dpu == nil:
		case dpu.Deleting:
			entry.Phase, entry.Message = objects.PhaseDeleting, dpu.Trouble
		case entry.Ready:
			entry.Phase, entry.Revision = dpu.Phase, objects.RevisionOf(dpu.Flavor)
			ready++
		default:
			entry.Phase, entry.Revision, entry.Message = dpu.Phase, objects.RevisionOf(dpu.Flavor), dpu.Trouble
		}
		into.DPUs = append(into.DPUs, entry)
	}
	into.ReadyDPUs = fmt.Sprintf("%d/%d", ready, len(w.DPUs))
}

func (w *World) reportRequests(into *v1alpha1.DPUHostStatus) {
	record := &w.Record
	into.PowerCycles, into.LastHandledReprovision, into.LastHandledRollout = record.PowerCycles, record.Reprovision, record.Turn
	into.DisruptedSince, into.MaintenanceRequest, into.Reboot = nil, "", nil
	if record.Disrupted() {
		into.DisruptedSince = new(metav1.NewTime(record.Disruption.Since).Rfc3339Copy())
	}
	disruptive := []v1alpha1.OperationType{v1alpha1.OperationMaintenance, v1alpha1.OperationReprovision, v1alpha1.OperationPowerCycle}
	if operation, recorded := w.Next(); !recorded && slices.Contains(disruptive, operation) && !w.Permitted() {
		into.MaintenanceRequest = record.MaintenanceRequest(w.Host)
	}
	if request, ripe := w.Ripe(); ripe && !record.Reboot.InFlight() && !record.Reboot.Served(request) {
		into.Reboot = &v1alpha1.RebootStatus{Request: request.ID(), Stage: v1alpha1.RebootRequested}
	} else if record.Reboot.Stage != "" {
		into.Reboot = &v1alpha1.RebootStatus{Request: record.Reboot.ID(), Stage: record.Reboot.Stage}
	}
}
