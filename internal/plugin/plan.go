package plugin

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// planner puts the operator's rules to the cluster as it would be.
type planner struct {
	*Session
	overlay *overlay
	// planned reads through the overlay.
	planned    *kube.Client
	namespaces owner.Namespaces
}

func (s *Session) planner(ctx context.Context) *planner {
	overlay := newOverlay(s.dynamic)
	return &planner{Session: s, overlay: overlay, planned: kube.Wrap(overlay), namespaces: s.operator(ctx).namespaces}
}

// Plan tells of every problem with some manifests, and of every change that applying them would bring.
// It sends the API server nothing but reads and dry runs.
func (s *Session) Plan(ctx context.Context, documents []*kube.Object) (*view.Report, error) {
	if _, err := s.serves(ctx, kube.Bridge); err != nil {
		return nil, err
	}
	p := s.planner(ctx)
	var inputs []*input
	for _, document := range documents {
		in := p.classify(document)
		if at := slices.IndexFunc(inputs, func(other *input) bool { return other.kind == in.kind && other.line.Subject == in.line.Subject }); at >= 0 && in.kind.Name != "" {
			inputs[at].kind, inputs[at].line.State, inputs[at].line.Message = kube.Kind{}, view.Warning, "given again further on, and the later one counts"
		}
		inputs = append(inputs, in)
	}
	slices.SortStableFunc(inputs, func(a, b *input) int {
		return cmp.Compare(slices.Index(inputKinds, a.kind), slices.Index(inputKinds, b.kind))
	})
	for _, in := range inputs {
		if in.kind.Name != "" {
			p.try(ctx, in)
		}
	}

	report := &view.Report{}
	for _, in := range inputs {
		for _, kind := range Kinds {
			if kind.api() == in.kind && in.stored != nil {
				p.judge(ctx, kind, in)
			}
		}
		if view.Count(view.Failed, in.line.Items...) > 0 {
			in.line.State = view.Failed
			in.line.Message = strings.TrimSuffix(in.line.Message, notRead)
		}
		report.Items = append(report.Items, in.line)
	}
	report.Items = append(report.Items, p.bystanders(ctx, inputs)...)
	return conclude(report), ctx.Err()
}

func conclude(report *view.Report) *view.Report {
	switch report.Result = view.Judge(report.Items...); report.Result {
	case view.No:
		report.Summary = view.Plural(view.Count(view.Failed, report.Items...), "problem") + " found."
	case view.Incomplete:
		report.Summary = "No problem found, but not everything could be checked."
	default:
		report.Summary = "No problem found."
	}
	report.Summary += " Nothing was written."
	return report
}

func problemLine(reason, message string, passing bool) view.Line {
	if passing {
		return view.Line{State: view.Pending, Subject: "Wait", Reason: notable(reason), Message: message}
	}
	return view.Line{State: view.Failed, Subject: "Problem", Reason: reason, Message: message}
}

// judge adds what the operator would say of a bridge, profile or host, and do for it.
func (p *planner) judge(ctx context.Context, kind Kind, in *input) {
	refused := view.Count(view.Failed, in.line.Items...) > 0
	r, err := decode(kind, in.stored)
	var lines []view.Line
	switch {
	case err != nil:
	case len(in.refused) > 0 && (kind != Bridge || r.bridge.Spec.ClusterName == "" || slices.ContainsFunc(in.refused, namesSomething)):
		// The rules count on the schema.
		return
	case r.deleting():
		lines = []view.Line{view.Say(view.Warning, "Warning", "It is being deleted, which no edit undoes. Apply the file again once it is gone.")}
	case kind == Bridge:
		lines, err = p.planBridge(ctx, r.bridge)
	case kind == Profile:
		lines, err = p.planProfile(ctx, r.profile)
	default:
		lines, err = p.planHost(ctx, r.host)
	}
	if found := p.operator(ctx); kind != Bridge && found.deployment != nil && !found.provisioning {
		in.fail("ProvisioningOff", "The operator ignores profiles and hosts. Upgrade the chart with provisioning.enabled=true.")
	}
	if refused {
		lines = slices.DeleteFunc(lines, func(line view.Line) bool {
			field := aboutField.FindStringSubmatch(line.Message)
			told := field != nil && slices.ContainsFunc(in.line.Items, func(refusal view.Line) bool { return strings.Contains(refusal.Message, field[1]) })
			return told || line.State != view.Failed
		})
	} else if err != nil {
		lines = append(lines, unreadable("Rules", err))
	}
	in.line.Add(lines...)
}

var aboutField = regexp.MustCompile(`^spec\.(\w+)`)

// namesSomething says whether a bridge's field is needed to look its surroundings up.
func namesSomething(field string) bool {
	return strings.Contains(field, "Ref") || strings.HasPrefix(field, "metadata") ||
		slices.Contains([]string{"spec.clusterName", "spec.clusterType", "spec.etcdStorageClass", "spec.ocpReleaseImage"}, field)
}

// bystanders plans for the bridges and profiles that are not in the file, but read something that it changes.
func (p *planner) bystanders(ctx context.Context, inputs []*input) []view.Line {
	changed, given := map[string]bool{}, map[string]bool{}
	for _, in := range inputs {
		given[in.line.Subject] = true
		if in.stored != nil && in.line.State != view.Keep && !slices.ContainsFunc(Kinds, func(kind Kind) bool { return kind.api() == in.kind }) {
			changed[in.line.Subject] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	var lines []view.Line
	for _, kind := range []Kind{Bridge, Profile} {
		all, err := p.list(ctx, kind, "")
		if err != nil && (kind == Bridge || p.operator(ctx).provisioning) {
			lines = append(lines, unreadable("Other "+string(kind)+"s", err))
		}
		for _, r := range all {
			reads := slices.DeleteFunc(p.inputsOf(r), func(name string) bool { return !changed[name] })
			if given[r.String()] || len(reads) == 0 || r.deleting() {
				continue
			}
			in := &input{stored: r.object, line: view.Say(view.Change, r.String(), "not in the file, but reads %s", kube.Few(reads))}
			if p.judge(ctx, kind, in); len(in.line.Items) > 0 {
				lines = append(lines, in.line)
			}
		}
	}
	return lines
}

func (p *planner) inputsOf(r *resource) []string {
	local := func(kind kube.Kind, name string) string {
		return kind.Describe(kube.Key{Namespace: r.Key.Namespace, Name: name})
	}
	if r.Kind == Profile {
		return []string{local(kube.ConfigMap, r.profile.Spec.BootTemplateRef.Name), local(kube.Secret, r.profile.Spec.DPUBMCSecretRef.Name)}
	}
	return []string{
		local(kube.Secret, r.bridge.Spec.PullSecretRef.Name), local(kube.Secret, r.bridge.Spec.SSHKeySecretRef.Name),
		kube.DPUCluster.Describe(owner.DPUClusterKey(r.bridge)), kube.ConfigMap.Describe(p.namespaces.ImageMap()),
	}
}

// reserve takes a free claim in the overlay, so that a later document which wants the same thing is told.
func (p *planner) reserve(ctx context.Context, holder claim.Holder, wanted claim.Claim, state claim.State) error {
	if state.Held {
		return nil
	}
	if err := p.ledger().Take(ctx, holder, wanted, claim.State{}); err != nil {
		return fmt.Errorf("planning the claim on %s: %w", wanted.Thing, err)
	}
	return nil
}

func (p *planner) ledger() claim.Ledger {
	return claim.Ledger{Client: p.planned, Namespace: p.namespaces.Own}
}
