package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Rules say how a host's Ready and phase follow from the rest of its status.
var Rules = resource.Rules{
	Parts:        []string{v1alpha1.ConditionRegistered, v1alpha1.ConditionDPUsReady},
	Transient:    []string{v1alpha1.ReasonDPUNotReady, v1alpha1.ReasonProfileNotReady, v1alpha1.ReasonRestoring},
	ReadyMessage: "Every DPU is provisioned, and is a Ready Node of the hosted cluster.",
	Phase:        phase,
}

func phase(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
	switch {
	case operation == v1alpha1.OperationDelete:
		return v1alpha1.PhaseDeleting
	case operation == v1alpha1.OperationRegister || step.Reason == v1alpha1.ReasonRestoring:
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
func (s *Snapshot) Unready() *resource.Problem {
	var failed, unrendered, working, silent []string
	var devices []*resource.Problem
	for i, dpu := range s.DPUs {
		name := s.describeDPU(i)
		if device := s.Devices[i]; device != nil && !device.Discovered() && (dpu == nil || !s.wasProvisioned(dpu)) {
			devices = append(devices, s.deviceUnready(i))
		}
		switch {
		case dpu.Ready():
		case dpu == nil:
			working = append(working, name+" is yet to be made")
		case resource.Terminating(dpu):
			working = append(working, "the old "+name+" is being deleted"+because(dpu))
		case dpu.In(dpf.PhaseError):
			failed = append(failed, name+" is in phase Error"+because(dpu))
		case dpu.Unrendered():
			unrendered = append(unrendered, fmt.Sprintf("%s stays in phase %s%s", name, dpu.Status.Phase, because(dpu)))
		case dpu.In(dpf.PhaseReady):
			silent = append(silent, name+" is provisioned but not ready"+because(dpu))
		default:
			working = append(working, fmt.Sprintf("%s is in phase %s%s", name, dpu.Status.Phase, because(dpu)))
		}
	}
	switch device := resource.Join(devices...); {
	case len(failed) > 0:
		return resource.Blocked(v1alpha1.ReasonDPUFailed, "%s.", strings.Join(failed, "; "))
	case device != nil && !device.Transient:
		return device
	case len(unrendered) > 0:
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid,
			"DPF cannot render the boot template, so %s. Correct the template; if this host is then outdated, reprovision it.", strings.Join(unrendered, "; "))
	case s.limitOfDPF() != "":
		return resource.Transient(v1alpha1.ReasonQueued, "Waiting for other hosts to finish: DPF has reached its %s.", s.limitOfDPF())
	case len(working) > 0:
		return resource.Transient(v1alpha1.ReasonDPUsProvisioning, "Waiting for DPF: %s.", strings.Join(working, "; "))
	case len(silent) > 0:
		return resource.Transient(v1alpha1.ReasonDPUNotReady, "%s; check its Node in the hosted cluster.", strings.Join(silent, "; "))
	}
	return nil
}

// limitOfDPF names the setting under which DPF queues the host, if that is all that its DPUs wait for.
func (s *Snapshot) limitOfDPF() (limit string) {
	for _, dpu := range s.DPUs {
		switch {
		case dpu.In(dpf.PhaseNodeEffect) && s.Hold.Queued():
			limit = "maxUnavailableDPUNodes"
		case dpu.Queued():
			limit = cmp.Or(limit, "maxDPUParallelInstallations")
		case !dpu.In(dpf.PhaseReady) && !dpu.In(dpf.PhaseNodeEffectRemoval):
			return ""
		}
	}
	return limit
}

func because(dpu *dpf.DPU) string { return aside(dpu.Problem()) }

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// Report writes what was found into a host's status.
func (s *Snapshot) Report(host *v1alpha1.DPUHost) {
	set := func(condition string, problem *resource.Problem, fine string) {
		problem.Report(&host.Status.Progress, s.Host.Generation, condition, fine)
	}
	var registration *resource.Problem
	switch {
	case resource.Leaving(s.Host):
		registration = resource.Transient(v1alpha1.ReasonDeleting, "The host is being taken out of DPF.")
	case s.State.Registered != Hardware(s.Host):
		registration = resource.Transient(v1alpha1.ReasonPending, "The host, as its spec now describes it, is not registered with DPF yet.")
	default:
		registration = cmp.Or(s.Drift(), s.OutOfBounds())
	}
	set(v1alpha1.ConditionRegistered, registration, fmt.Sprintf("%s and its DPUDevices are in place.", s.NodeItem().Want))

	unready := s.Unready()
	if resource.Leaving(s.Host) {
		unready = registration
	} else if unready != nil && (unready.Reason == v1alpha1.ReasonDPUsProvisioning || unready.Reason == v1alpha1.ReasonQueued) {
		// Work that was asked for is no cause for a warning.
		unready.Reason = v1alpha1.ReasonProgressing
	}
	set(v1alpha1.ConditionDPUsReady, unready, "Every DPU is Ready.")

	s.reportDPUs(&host.Status)
	s.reportRequests(&host.Status)
	host.Status.Warnings = s.warnings()
	if s.Profile != nil && s.Profile.Status.Published != nil {
		var outdated *resource.Problem
		revision := s.Profile.Status.Published.Revision
		if host.Status.Outdated(revision) {
			outdated = resource.Blocked(v1alpha1.ReasonOutdated,
				"%s has moved on to revision %s. Nothing is reflashed until you roll that out, or reprovision this host.",
				resource.Describe(s.Profile), revision)
		}
		set(v1alpha1.ConditionUpToDate, outdated, "No DPU is on another revision than "+revision+".")
	}
}

func (s *Snapshot) warnings() (warnings []v1alpha1.Warning) {
	if s.staleRequest() {
		warnings = append(warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonRequestInvalid, Message: fmt.Sprintf(
			"The annotation %s of %s has a value that was acted on before, and is ignored; to reflash again, give it a new one.",
			v1alpha1.AnnotationReprovision, resource.Describe(s.Host))})
	}
	var lowerCase []*dpf.DPUDevice
	for i, device := range s.Devices {
		if s.Owner.Owns(device) && device.Spec.SerialNumber != strings.ToUpper(device.Spec.SerialNumber) && (s.DPUs[i] == nil || s.DPUs[i].Waiting()) {
			lowerCase = append(lowerCase, device)
		}
	}
	if len(lowerCase) > 0 {
		warnings = append(warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonDPUNotReady, Message: fmt.Sprintf(
			"%s has its serial number in lower case, which DPF cannot match with the card's; delete it, and retry this host.", resource.DescribeAll(lowerCase))})
	}
	return warnings
}

func (s *Snapshot) reportDPUs(into *v1alpha1.DPUHostStatus) {
	into.DPUNodeRef, into.DPUs = nil, nil
	if node := s.Node; s.Owner.Owns(node) {
		into.DPUNodeRef = &v1alpha1.ObjectReference{Namespace: node.GetNamespace(), Name: node.GetName()}
	}
	ready := 0
	for i, dpu := range s.DPUs {
		serial := s.Host.Spec.DPUs[i].SerialNumber
		entry := v1alpha1.HostDPUStatus{SerialNumber: serial, Name: DPUName(s.Owner.Key, serial), Ready: dpu.Ready()}
		switch {
		case dpu == nil:
		case resource.Terminating(dpu):
			entry.Phase, entry.Message = dpf.PhaseDeleting, dpu.Problem()
		case entry.Ready:
			entry.Phase, entry.Revision = dpu.Status.Phase, profile.RevisionOf(dpu.Spec.DPUFlavor)
			ready++
		default:
			entry.Phase, entry.Revision, entry.Message = dpu.Status.Phase, profile.RevisionOf(dpu.Spec.DPUFlavor), dpu.Problem()
		}
		into.DPUs = append(into.DPUs, entry)
	}
	into.ReadyDPUs = fmt.Sprintf("%d/%d", ready, len(s.DPUs))
}

func (s *Snapshot) reportRequests(into *v1alpha1.DPUHostStatus) {
	state := &s.State
	into.PowerCycles, into.LastHandledReprovision, into.LastHandledRollout = state.PowerCycles, state.Reprovision, state.RolloutID
	into.DisruptedSince, into.MaintenanceRequest, into.Reboot = nil, "", nil
	if state.Disrupted() {
		into.DisruptedSince = new(metav1.NewTime(state.Disruption.Since).Rfc3339Copy())
	}
	if s.asks() {
		into.MaintenanceRequest = state.MaintenanceRequest(s.Host)
	}
	if request, ready := s.RebootReady(); ready && !state.Reboot.InFlight() && !state.Reboot.Served(request) {
		into.Reboot = &v1alpha1.RebootStatus{Request: request.ID(), Stage: v1alpha1.RebootRequested}
	} else if state.Reboot.Stage != "" {
		into.Reboot = &v1alpha1.RebootStatus{Request: state.Reboot.ID(), Stage: state.Reboot.Stage}
	}
}

// asks says that the operation which is due needs a person's approval.
func (s *Snapshot) asks() bool {
	switch operation, recorded := s.Plan(); operation {
	case v1alpha1.OperationMaintenance, v1alpha1.OperationReprovision, v1alpha1.OperationPowerCycle:
		return !recorded && !s.Permitted()
	case v1alpha1.OperationRegister:
		return s.RetiringDisrupts() && s.DevicesUnready() == nil && !s.Permitted()
	case v1alpha1.OperationDelete:
		return s.DeletionAsks() && !resource.Protected(s.Host)
	default:
		return false
	}
}
