package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

func (t *tree) addProfile(ctx context.Context) {
	if !t.deleting() && t.progress.ObservedGeneration > 0 {
		t.root.Add(t.part("Inputs", v1alpha1.ConditionInputsValid), t.part("BFB", v1alpha1.ConditionBFBReady),
			t.part("Boot template", v1alpha1.ConditionBootTemplatePublished), t.part("DPUSet", v1alpha1.ConditionDPUSetApplied))
		t.shortenValidation()
	}
	if rollout := t.profile.Status.Rollout; rollout != nil {
		states := map[v1alpha1.RolloutState]view.State{v1alpha1.RolloutRunning: view.Working, v1alpha1.RolloutStopped: view.Failed, v1alpha1.RolloutCompleted: view.OK}
		line := view.Say(cmp.Or(states[rollout.State], view.Pending), "Last rollout", "%s, to revision %s.", rollout.State, rollout.Revision)
		if rollout.Message != "" && !t.hasTold(rollout.Message) {
			line.Message += " " + rollout.Message
		}
		t.root.Add(line)
	}
	t.root.Add(t.hosts(ctx, t.resource))
}

// hosts sums up a profile's hosts, and adds the move that the neediest of them waits for.
func (t *tree) hosts(ctx context.Context, profile *resource) view.Line {
	hosts, err := t.dependents(ctx, profile)
	if err != nil {
		return unreadable("Hosts", err)
	}
	if len(hosts) == 0 {
		return view.Say(view.Pending, "Hosts", "No host names the profile.")
	}
	line := view.Line{Subject: "Hosts"}
	ready, outdated := 0, 0
	for _, host := range hosts {
		item := t.Session.brief(host.word(), host)
		if host.ready() {
			ready++
			item.Message = "Ready, with " + view.Plural(len(host.host.Spec.DPUs), "DPU")
		}
		if host.unattended() && t.unattended() {
			// The tree has told of the outage once.
			item = view.Say(host.state(), host.word(), "%s", t.headline(host))
		}
		if host.outdated() {
			outdated++
			if host.ready() {
				item.State, item.Message = view.Warning, item.Message+", but outdated"
			}
		}
		line.Add(item)
	}
	line.State, line.Items = view.Worst(line.Items...), t.few(line.Items, "host")
	line.Message = fmt.Sprintf("%d of %s Ready", ready, view.Plural(len(hosts), "host"))
	if outdated > 0 {
		line.Message += fmt.Sprintf(", %d outdated", outdated)
	}
	if at := slices.IndexFunc(hosts, (*resource).stalled); at >= 0 && hosts[at].state() == view.Warning {
		t.moves = append(t.moves, t.nextMoves(hosts[at])...)
	} else if at >= 0 {
		t.moves = append(t.moves, t.suggest("Look at a host that is stalled:", t.Key.Namespace, "status", hosts[at].word()))
	}
	if outdated > 0 && profile.ready() {
		t.moves = append(t.moves, t.suggest("Reflash the outdated hosts when they can be disrupted:", t.Key.Namespace, "rollout", profile.Key.Name))
	}
	return line
}

func (r *resource) outdated() bool {
	return r.condition(v1alpha1.ConditionUpToDate).Reason == v1alpha1.ReasonOutdated
}

func (t *tree) addHost() {
	seen := t.host.Status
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
	if t.host.Spec.Paused && t.reason() != v1alpha1.ReasonPaused {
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
		case dpu.Phase == objects.PhaseError:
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
	hosts, err := s.list(ctx, Host, namespace)
	rows := []HostRow{}
	for _, r := range hosts {
		spec, seen := r.host.Spec, r.host.Status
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
			row.Namespace, row.Name, row.Profile, row.Phase, fmt.Sprintf("%d/%d", ready, len(row.DPUs)), cmp.Or(kube.Few(phases), "-"), cmp.Or(kube.Few(notes), "-"),
		})
	}
	if !withNamespace {
		for i := range table {
			table[i] = table[i][1:]
		}
	}
	return table
}
