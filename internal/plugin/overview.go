package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Overview gives each resource of a selection a row, or its whole tree if it is the only one that can be meant and tree allows that.
// The result is Yes if all are Ready.
func (s *Session) Overview(ctx context.Context, sel Selection, tree, all bool) (*view.Report, error) {
	chosen, err := s.all(ctx, sel)
	switch {
	case err != nil:
		return nil, err
	case len(chosen) == 1 && tree && sel.Labels == "" && (!sel.AllNamespaces || len(sel.Names) == 1):
		return s.status(ctx, chosen[0], all), nil
	case len(chosen) == 0:
		report := s.nothing(sel, view.No)
		if sel.Labels == "" && sel.Kind == "" {
			report.Next = []view.Move{s.suggest("Look in all namespaces:", "", "status", "-A")}
			if sel.AllNamespaces {
				report.Next = []view.Move{s.suggest("Check that it could take one:", "", "doctor")}
			}
		}
		return report, nil
	}

	report, ready := &view.Report{Result: view.Yes}, 0
	for _, r := range chosen {
		line := s.brief(r.path(), r)
		if r.Kind != chosen[0].Kind {
			line.Subject = r.String()
		}
		if report.Items = append(report.Items, line); r.ready() {
			ready++
		}
	}
	report.Summary = fmt.Sprintf("%d of %d Ready.", ready, len(chosen))
	if at := slices.IndexFunc(chosen, func(r *instance) bool { return !r.ready() }); at >= 0 {
		report.Result, report.Next = view.No, []view.Move{s.suggest("Look at one that is not Ready:", chosen[at].Key.Namespace, "status", chosen[at].word())}
	}
	if at := slices.IndexFunc(chosen, func(r *instance) bool { return r.shortfall() != "" }); at >= 0 {
		report.Next = append(report.Next, s.suggest("Ask about one with DPUs missing or CSRs held:", chosen[at].Key.Namespace, "why", "bridge/"+chosen[at].Key.Name))
	}
	if s.operator(ctx).down() {
		report.Summary += " The operator does not run, so this may be out of date."
		report.Next = []view.Move{s.suggest("Check the installation:", "", "doctor")}
	}
	if !slices.ContainsFunc(chosen, func(r *instance) bool { return r.Kind.Handler != Bridge }) {
		rows := s.bridgeRows(ctx, chosen, s.namespaceOf(sel))
		report.Rows, report.Table = rows, s.bridgeTable(chosen, rows, sel.AllNamespaces)
	}
	return report, nil
}

// bridgeRow is one line of the list of bridges. A count is missing where it is not known.
type bridgeRow struct {
	Namespace     string   `json:"namespace"`
	Name          string   `json:"name"`
	Phase         string   `json:"phase"`
	Ready         bool     `json:"ready"`
	Version       string   `json:"version,omitempty"`
	Wanted        string   `json:"wanted,omitempty"`
	Joined        *int32   `json:"joined,omitempty"`
	Expected      *int32   `json:"expected,omitempty"`
	NotJoined     []string `json:"notJoined,omitempty"`
	HeldCSRs      *int32   `json:"heldCSRs,omitempty"`
	OutdatedHosts *int32   `json:"outdatedHosts,omitempty"`
	HeldBy        string   `json:"heldBy,omitempty"`
}

// bridgeRows takes one further list, however many bridges there are.
func (s *Session) bridgeRows(ctx context.Context, bridges []*instance, namespace string) []bridgeRow {
	profiles, err := s.list(ctx, s.kind(Profile), namespace)
	if found := s.operator(ctx); apierrors.IsForbidden(err) && found.deployment != nil && !found.serves(s.kind(Profile)) {
		err = nil
	}
	outdated := map[resource.Key]int32{}
	for _, r := range profiles {
		if hosts := r.profile().Status.Hosts; hosts != nil {
			outdated[resource.Key{Namespace: r.Key.Namespace, Name: r.profile().Spec.BridgeRef.Name}] += hosts.Outdated
		}
	}
	rows := make([]bridgeRow, len(bridges))
	for i, r := range bridges {
		seen := r.bridge().Status
		row := bridgeRow{
			Namespace: r.Key.Namespace, Name: r.Key.Name, Phase: string(cmp.Or(seen.Phase, v1alpha1.PhasePending)), Ready: r.ready(),
			Version: seen.Version.ControlPlane, Wanted: seen.Version.Wanted, HeldBy: heldBy(r),
		}
		if seen.DPUs != nil {
			row.Joined, row.Expected, row.NotJoined = &seen.DPUs.Joined, &seen.DPUs.Expected, seen.DPUs.NotJoined
		}
		if seen.CSRs != nil {
			row.HeldCSRs = &seen.CSRs.Held
		}
		if err == nil {
			row.OutdatedHosts = new(outdated[r.Key])
		}
		rows[i] = row
	}
	return rows
}

// heldBy says in a word what stands between a bridge and all its DPUs having joined.
func heldBy(r *instance) string {
	seen := r.bridge().Status
	switch step := resource.CurrentStep(r.progress); {
	case r.unattended():
		return r.condition(v1alpha1.ConditionOrchestratorHealthy).Reason
	case !r.current():
		return "edit not taken up"
	case !r.ready() && notable(r.reason()) == "" && step != nil:
		return "step " + step.Name
	case !r.ready():
		return r.reason()
	case seen.CSRs != nil && len(seen.CSRs.Newest) > 0:
		return "CSR " + seen.CSRs.Newest[0].Reason
	case seen.DPUs != nil && seen.DPUs.Joined < seen.DPUs.Expected:
		return "DPUs not joined"
	case r.bridge().Spec.Paused:
		return v1alpha1.ReasonPaused
	}
	return ""
}

func (s *Session) bridgeTable(bridges []*instance, rows []bridgeRow, withNamespace bool) *view.Table {
	table := &view.Table{Columns: []view.Column{
		{Title: "NAMESPACE", Hidden: !withNamespace}, {Title: "NAME"}, {Title: "PHASE"}, {Title: "VERSION"}, {Title: "WANTED"}, {Title: "JOINED"},
		{Title: "HELD CSRS"}, {Title: "OUTDATED HOSTS"}, {Title: "HELD BY"},
		{Title: "AGE", Wide: true}, {Title: "ENDPOINT", Wide: true}, {Title: "DPUCLUSTER", Wide: true}, {Title: "NOT JOINED", Wide: true}, {Title: "MESSAGE", Wide: true},
	}}
	count := func(n *int32, unknown string) string {
		if n == nil {
			return unknown
		}
		return strconv.Itoa(int(*n))
	}
	for i, row := range rows {
		r, message := bridges[i], ""
		if !r.ready() || r.unattended() {
			message = s.brief("", r).Message
		}
		table.Rows = append(table.Rows, []string{
			row.Namespace, row.Name, row.Phase, row.Version, row.Wanted, strings.Trim(count(row.Joined, "")+"/"+count(row.Expected, ""), "/"),
			count(row.HeldCSRs, ""), count(row.OutdatedHosts, "?"), row.HeldBy,
			s.since(r.object.GetCreationTimestamp().Time), r.bridge().Status.Endpoint, bridge.DPUClusterKey(r.bridge()).String(), resource.Few(row.NotJoined), message,
		})
	}
	return table
}
