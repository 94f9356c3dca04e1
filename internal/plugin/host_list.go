package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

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
	BMC       string `json:"bmc,omitempty"`
	// Reason and Message say why the host is not Ready.
	Reason  string                   `json:"reason,omitempty"`
	Message string                   `json:"message,omitempty"`
	DPUs    []v1alpha1.HostDPUStatus `json:"dpus"`
}

// Hosts lists those that have a selection's labels. Its names, if it has any, are of profiles or of hosts.
func (s *Session) Hosts(ctx context.Context, sel Selection) ([]HostRow, error) {
	hosts, err := s.matching(ctx, sel, s.kind(Host))
	if err != nil {
		return nil, err
	}
	var wanted []Target
	for _, name := range sel.Names {
		target, err := s.Target(name, Profile, Host)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(hosts, func(r *instance) bool { return r.answersTo(target) }) {
			if at := slices.IndexFunc(hosts, func(r *instance) bool { return r.Key.Name == name }); at >= 0 {
				target = hosts[at].Target
			} else if _, err := s.all(ctx, Selection{Names: []string{name}, AllNamespaces: sel.AllNamespaces, Allowed: []Handler{Profile, Host}}); err != nil {
				return nil, err
			}
		}
		wanted = append(wanted, target)
	}
	rows := []HostRow{}
	for _, r := range hosts {
		spec, seen := r.host().Spec, r.host().Status
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, r.answersTo) {
			continue
		}
		row := HostRow{
			Namespace: r.Key.Namespace, Name: r.Key.Name, Profile: spec.ProfileRef.Name, Phase: string(cmp.Or(seen.Phase, v1alpha1.PhasePending)),
			Ready: r.ready(), Outdated: r.outdated(), Paused: spec.Paused, Disrupted: seen.DisruptedSince != nil,
			BMC: ptr.Deref(spec.BMC, v1alpha1.HostBMC{}).Address, DPUs: seen.DPUs,
		}
		if line := s.brief("", r); !r.ready() {
			row.Reason, row.Message = line.Reason, line.Message
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// answersTo says that a target is this host, or its profile.
func (r *instance) answersTo(target Target) bool {
	if target.Kind.Handler == Host {
		return target.Key.Name == r.Key.Name
	}
	return target.Key.Name == r.host().Spec.ProfileRef.Name
}

// HostTable lays the hosts out for people.
func HostTable(rows []HostRow, withNamespace bool) view.Table {
	table := view.Table{Columns: []view.Column{
		{Title: "NAMESPACE", Hidden: !withNamespace}, {Title: "NAME"}, {Title: "PROFILE"}, {Title: "PHASE"}, {Title: "DPUS"}, {Title: "DPF PHASE"}, {Title: "NOTES"},
		{Title: "BMC", Wide: true}, {Title: "SERIALS", Wide: true}, {Title: "MESSAGE", Wide: true},
	}}
	for _, row := range rows {
		ready := 0
		var phases, notes, serials []string
		for _, dpu := range row.DPUs {
			if serials = append(serials, dpu.SerialNumber); dpu.Ready {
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
		table.Rows = append(table.Rows, []string{
			row.Namespace, row.Name, row.Profile, row.Phase, fmt.Sprintf("%d/%d", ready, len(row.DPUs)), resource.Few(phases), resource.Few(notes),
			row.BMC, strings.Join(serials, ","), row.Message,
		})
	}
	return table
}
