package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

func (hosts) plan(ctx context.Context, p *planner, r *instance) (lines []view.Line, err error) {
	spec := r.host().Spec
	snapshot, err := host.Load(ctx, p.planned, p.namespaces, r.host())
	if err == nil {
		err = snapshot.LoadBounds(ctx, p.planned, p.operator(ctx).strictTenancy)
	}
	if err != nil {
		return nil, err
	}
	if snapshot.State.Registered == host.Hardware(r.host()) {
		if drift := snapshot.Drift(); drift != nil {
			return []view.Line{problemLine(drift)}, nil
		}
		if problem := snapshot.OutOfBounds(); problem != nil {
			lines = append(lines, problemLine(problem))
		}
		return append(lines, settingLines(snapshot)...), nil
	}
	inputs, err := snapshot.LoadInputs(ctx, p.planned)
	if err != nil {
		return nil, err
	}
	problem := snapshot.Validate(inputs)
	if problem != nil && problem.Reason == v1alpha1.ReasonProfileNotReady && problem.Transient {
		lines = append(lines, view.Say(view.Pending, "Wait", "Until %s is published.", resource.Name[v1alpha1.DPUProfile](host.ProfileKey(r.host()))))
	} else if problem != nil {
		lines = append(lines, problemLine(problem))
	}
	claims, err := snapshot.Claims().Check(ctx, p.planned, snapshot.WantedClaims()...)
	for _, claim := range claims {
		told := problem != nil && strings.Contains(strings.ToUpper(problem.Message), " "+claim.Key+" ")
		if claim.Holder != "" && !told {
			lines = append(lines, problemLine(host.InUse(claim.Claim, claim.Holder)))
		}
	}
	if err == nil && view.Count(view.Failed, lines...) == 0 {
		err = snapshot.CheckAddresses(ctx, p.planned, p.planned)
		if taken, ok := errors.AsType[*resource.Problem](err); ok {
			lines, err = append(lines, problemLine(taken)), nil
		}
	}
	if err != nil || view.Count(view.Failed, lines...) > 0 {
		return lines, err
	}
	p.reserve(snapshot.Claims(), claims)

	lines = append(lines, view.Line{State: view.Working, Subject: string(v1alpha1.OperationRegister), Items: changeLines(snapshot.Items()...),
		Message: "The BMC's answer, and room in the DPUCluster, are checked only then."})
	if snapshot.Node == nil {
		when := "as soon as DPF is ready"
		if spec.Paused {
			when = "after it is resumed"
		} else if spec.Maintenance == v1alpha1.MaintenanceManual {
			when = "once a person allows it"
		} else if limit := snapshot.MaxInstalling(); limit > 0 {
			when = fmt.Sprintf("in its turn: the profile installs %s at a time", view.Plural(limit, "host"))
		}
		lines = append(lines, view.Say(view.Warning, "Disruption", "DPF flashes %s, and the host is rebooted, %s.", view.Plural(len(spec.DPUs), "DPU"), when))
	}
	for _, card := range snapshot.Former {
		lines = append(lines, view.Say(view.Warning, "Replacement",
			"The card %s leaves DPF and the hosted cluster once DPF has found the new one, which it flashes. The host is rebooted.", strings.ToUpper(card.Name)))
	}
	if spec.BMCFactoryResetPolicy == v1alpha1.BMCFactoryResetOnInitialization && slices.Contains(snapshot.Devices, nil) {
		lines = append(lines, view.Say(view.Warning, "Factory reset", "DPF 26.8 and later erases the settings of each new DPU's BMC, a static address included."))
	}
	return lines, nil
}

// settingLines tell what changes in the DPUDevices of a host that stays registered.
func settingLines(snapshot *host.Snapshot) []view.Line {
	labels := len(snapshot.NodeLabelChanges()) > 0
	if problem := snapshot.CheckNodeLabels(); labels && problem != nil {
		return []view.Line{problemLine(problem)}
	}
	if !labels && len(snapshot.ResetPolicyChanges()) == 0 {
		return nil
	}
	return []view.Line{{State: view.Working, Subject: string(v1alpha1.OperationUpdate), Items: changeLines(snapshot.Items()...), Message: "Nothing is reflashed."}}
}

func (hosts) removals(ctx context.Context, p *planner, r *instance) (lines []view.Line) {
	snapshot, err := host.Load(ctx, p.planned, p.namespaces, r.host())
	if err != nil {
		return []view.Line{unreadable("DPF", err)}
	}
	if snapshot.DeletionAsks() {
		lines = append(lines, view.Say(view.Warning, "Approval", "Its maintenance is Manual, so the deletion waits for allow-maintenance."))
	}
	for _, dpu := range snapshot.LiveDPUs() {
		lines = append(lines, removal(dpu, "and its Node in the hosted cluster"))
	}
	if snapshot.Owner.Owns(snapshot.Node) {
		lines = append(lines, removal(snapshot.Node, ""))
	}
	for _, device := range snapshot.Devices {
		if snapshot.Owner.Owns(device) {
			lines = append(lines, removal(device, ""))
		}
	}
	return lines
}

// HostRow is one line of the list of hosts.
type HostRow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Profile   string `json:"profile"`
	Phase     string `json:"phase"`
	Ready     bool   `json:"ready"`
	Outdated  bool   `json:"outdated"`
	Paused    bool   `json:"paused"`
	Disrupted bool   `json:"disrupted"`
	// Reason and Message say why the host is not Ready.
	Reason  string                   `json:"reason,omitempty"`
	Message string                   `json:"message,omitempty"`
	DPUs    []v1alpha1.HostDPUStatus `json:"dpus"`
}

// Hosts lists the hosts of a namespace, or of all for "", that have a profile, or any for "".
func (s *Session) Hosts(ctx context.Context, namespace, profile string) ([]HostRow, error) {
	hosts, err := s.list(ctx, s.kind(Host), namespace)
	rows := []HostRow{}
	for _, r := range hosts {
		spec, seen := r.host().Spec, r.host().Status
		if profile != "" && spec.ProfileRef.Name != profile {
			continue
		}
		row := HostRow{
			Namespace: r.Key.Namespace, Name: r.Key.Name, Profile: spec.ProfileRef.Name, Phase: string(cmp.Or(seen.Phase, v1alpha1.PhasePending)),
			Ready: r.ready(), Outdated: r.outdated(), Paused: spec.Paused, Disrupted: seen.DisruptedSince != nil, DPUs: seen.DPUs,
		}
		if line := s.brief("", r); !r.ready() {
			row.Reason, row.Message = line.Reason, line.Message
		}
		rows = append(rows, row)
	}
	return rows, err
}

// HostTable lays the hosts out for people.
func HostTable(rows []HostRow, withNamespace bool) [][]string {
	table := [][]string{{"NAMESPACE", "NAME", "PROFILE", "PHASE", "DPUS", "DPF PHASE", "NOTES"}}
	for _, row := range rows {
		ready := 0
		var phases, notes []string
		for _, dpu := range row.DPUs {
			if dpu.Ready {
				ready++
			}
			if dpu.Phase != "" && !slices.Contains(phases, dpu.Phase) {
				phases = append(phases, dpu.Phase)
			}
		}
		note := func(applies bool, text string) {
			if applies {
				notes = append(notes, text)
			}
		}
		note(row.Reason != "" && row.Reason != v1alpha1.ReasonPaused && row.Reason != v1alpha1.ReasonDPUsProvisioning, row.Reason)
		note(row.Paused, "paused")
		note(row.Disrupted, "disrupted")
		note(row.Outdated, "outdated")
		table = append(table, []string{
			row.Namespace, row.Name, row.Profile, row.Phase, fmt.Sprintf("%d/%d", ready, len(row.DPUs)), cmp.Or(resource.Few(phases), "-"), cmp.Or(resource.Few(notes), "-"),
		})
	}
	if !withNamespace {
		for i := range table {
			table[i] = table[i][1:]
		}
	}
	return table
}
