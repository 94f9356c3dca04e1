package plugin

import (
	"cmp"
	"context"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Host handles DPUHosts.
var Host Handler = hosts{}

type hosts struct{ defaults }

func (r *instance) host() *v1alpha1.DPUHost { return r.object.(*v1alpha1.DPUHost) }

func (hosts) traits() traits {
	return traits{
		noun: host.Noun, makes: []client.Object{&dpf.DPUNode{}, &dpf.DPUDevice{}, &corev1.Secret{}, &coordinationv1.Lease{}},
		awaitsPerson: []string{v1alpha1.ReasonPaused, v1alpha1.ReasonOutdated, v1alpha1.ReasonMaintenanceApprovalNeeded, v1alpha1.ReasonManualRebootNeeded},
		needsRetry:   []string{v1alpha1.ReasonDriftDetected, v1alpha1.ReasonDPUFailed, v1alpha1.ReasonRebootLimitReached, v1alpha1.ReasonPowerCommandIgnored},
		taken:        []string{v1alpha1.ReasonSerialNumberInUse, v1alpha1.ReasonBMCInUse},
		renaming:     "deleting the old one takes its DPUs out of their cluster, and the new one then reflashes them and reboots the server",
		freeForm:     []string{"spec.bmc.caBundle"},
	}
}

func (hosts) maker(object client.Object) (resource.Key, bool) {
	key, _ := host.Noun.OwnerOf(object)
	former := resource.Ref[v1alpha1.DPUHost](key)
	if device, ok := object.(*dpf.DPUDevice); ok {
		former.Spec.DPUs = []v1alpha1.HostDPU{{SerialNumber: device.Spec.SerialNumber}}
	}
	return key, host.OwnerOf(former).Owns(object)
}

func (hosts) nextMoves(s *Session, r *instance) []view.Move {
	name := r.Key.Name
	suggest := func(advice, command string) []view.Move {
		return []view.Move{s.suggest(advice, r.Key.Namespace, command, name)}
	}
	switch {
	case r.host().Spec.Paused && !r.deleting():
		return suggest("When work on "+name+" may go on:", "resume")
	case r.reason() == v1alpha1.ReasonMaintenanceApprovalNeeded:
		return suggest("Move the work off "+name+", then allow its disruption:", "allow-maintenance")
	case r.reason() == v1alpha1.ReasonManualRebootNeeded:
		return suggest("Power-cycle "+name+", and once it is on again:", "confirm-reboot")
	case r.deleting() && strings.Contains(r.condition(v1alpha1.ConditionReady).Message, v1alpha1.AnnotationForceDelete):
		return suggest("If the hosted cluster is gone for good:", "force-delete")
	}
	return nil
}

func (r *instance) outdated() bool {
	return r.condition(v1alpha1.ConditionUpToDate).Reason == v1alpha1.ReasonOutdated
}

func (hosts) status(_ context.Context, t *tree) {
	seen := t.host().Status
	if t.progress.ObservedGeneration <= 0 {
		return
	}
	t.root.Add(t.part("Registration", v1alpha1.ConditionRegistered))
	if t.condition(v1alpha1.ConditionBMCReachable).Status != "" {
		t.root.Add(t.part("BMC", v1alpha1.ConditionBMCReachable))
	}
	if t.outdated() {
		t.root.Add(t.part("Revision", v1alpha1.ConditionUpToDate))
	}
	t.shortenValidation()
	if t.host().Spec.Paused && t.reason() != v1alpha1.ReasonPaused {
		t.root.Add(view.Say(view.Warning, "Paused", "Nothing is done to the host, and rollouts leave it out, until it is resumed."))
	}
	if seen.DisruptedSince != nil {
		t.root.Add(view.Say(view.Working, "Disruption", "Under way for %s; the host may be rebooted.", t.since(seen.DisruptedSince.Time)))
	}
	if reboot := seen.Reboot; reboot != nil && reboot.Stage != v1alpha1.RebootDone {
		t.root.Add(view.Say(view.Working, "Reboot", "At stage %s, after %s.", reboot.Stage, view.Plural(seen.PowerCycles, "earlier power cycle")))
	}
	dpus := view.Say(view.Pending, "DPUs", "%s Ready", cmp.Or(seen.ReadyDPUs, "None"))
	for _, dpu := range seen.DPUs {
		item := view.Say(view.Working, dpu.SerialNumber, "%s, as %s", dpu.Phase, dpu.Name)
		switch {
		case dpu.Ready:
			item.State = view.OK
		case dpu.Phase == "":
			item.State, item.Message = view.Pending, "No DPU object"
		case dpu.Phase == dpf.PhaseError:
			item.State = view.Failed
		}
		if dpu.Message != "" {
			item.Message += ". DPF says: " + dpu.Message
		}
		dpus.Add(item)
	}
	if view.Count(view.Pending, dpus.Items...) == 0 && len(dpus.Items) > 0 {
		dpus.State = view.Worst(dpus.Items...)
	}
	t.root.Add(dpus)
}
