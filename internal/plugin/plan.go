package plugin

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// planner puts the operator's rules to the cluster as it would be.
type planner struct {
	*Session
	planned    *overlay
	namespaces resource.Namespaces
}

// planner has a client of its own, which turns every write into a dry run.
func (s *Session) planner(ctx context.Context) *planner {
	namespaces, session := s.operator(ctx).namespaces, *s
	session.client, session.watcher = client.NewDryRunClient(s.client), nil
	return &planner{Session: &session, planned: newOverlay(s.client), namespaces: namespaces}
}

// Plan tells of every problem with some manifests, and of every change that applying them would bring.
// It sends the API server nothing but reads and dry runs.
func (s *Session) Plan(ctx context.Context, documents []*unstructured.Unstructured, options PlanOptions) (*view.Report, error) {
	if _, err := s.serves(ctx, s.Kinds[0].Object); err != nil {
		return nil, err
	}
	p := s.planner(ctx)
	var inputs []*input
	for _, object := range documents {
		in := p.classify(object)
		if at := slices.IndexFunc(inputs, func(other *input) bool { return other.kind == in.kind && other.line.Subject == in.line.Subject }); at >= 0 && !in.kind.Empty() {
			inputs[at].kind, inputs[at].line.State, inputs[at].line.Message = schema.GroupVersionKind{}, view.Warning, "given again further on, and the later one counts"
		}
		inputs = append(inputs, in)
	}
	order := p.inputKinds()
	slices.SortStableFunc(inputs, func(a, b *input) int {
		return cmp.Compare(slices.Index(order, a.kind), slices.Index(order, b.kind))
	})
	for _, in := range inputs {
		if !in.kind.Empty() {
			p.try(ctx, in)
		}
	}

	report := &view.Report{Totals: map[string]int{}}
	for _, in := range inputs {
		report.Totals[fates[in.line.State]]++
		if kind := p.ours(in.kind); kind != nil && in.stored != nil {
			r, err := kind.decode(in.stored)
			p.judge(ctx, r, err, in)
		}
		if view.Count(view.Failed, in.line.Items...) > 0 {
			in.line.State = view.Failed
			in.line.Message = strings.TrimSuffix(in.line.Message, notRead)
		}
		report.Items = append(report.Items, in.line)
	}
	report.Items = slices.Concat(report.Items, p.bystanders(ctx, inputs), p.capacities(ctx, inputs))
	return conclude(report, options), ctx.Err()
}

func verdictLine(reason, message string, transient bool) view.Line {
	if transient {
		return view.Line{State: view.Pending, Subject: "Wait", Reason: notable(reason), Message: message}
	}
	return view.Line{State: view.Failed, Subject: "Problem", Reason: reason, Message: message}
}

// judge adds what the operator would say of a resource, and do for it. err is from decoding it.
func (p *planner) judge(ctx context.Context, r *instance, err error, in *input) {
	refused := view.Count(view.Failed, in.line.Items...) > 0
	kind := r.Kind
	var lines []view.Line
	switch {
	case err != nil:
	case len(in.refused) > 0 && !kind.Handler.canPlan(r, in.refused):
		// The rules count on the schema.
		return
	case r.deleting():
		lines = []view.Line{view.Say(view.Warning, "Warning", "It is being deleted, which no edit undoes. Apply the file again once it is gone.")}
		if r.reason() == v1alpha1.ReasonDeletionProtected && !resource.Protected(r.object) {
			lines = append(lines, disruption("", "The file lifts the protection, so the deletion goes on."))
		}
	default:
		lines, err = kind.Handler.plan(ctx, p, r)
	}
	if traits := kind.Handler.traits(); in.object != nil && in.live == nil && slices.ContainsFunc(lines, func(line view.Line) bool { return slices.Contains(traits.taken, line.Reason) }) {
		lines = append(lines, disruption(reasonRenamed, "If this is a %s under a new name, keep the old name: %s.", kind.noun(), traits.renaming))
	}
	if found := p.operator(ctx); found.deployment != nil && !found.serves(kind) {
		in.fail(capital(kind.Feature)+"Off", "The operator ignores %s. Upgrade the chart with %s.enabled=true.", enumerate(p.withFeature(kind.Feature), (*Kind).plural, "and"), kind.Feature)
	}
	if refused {
		lines = slices.DeleteFunc(lines, func(line view.Line) bool {
			named := aboutField.FindStringSubmatch(line.Message)
			told := named != nil && slices.ContainsFunc(in.line.Items, func(refusal view.Line) bool { return strings.Contains(refusal.Message, named[1]) })
			return told || line.State != view.Failed
		})
	} else if err != nil {
		lines = append(lines, unreadable("Rules", err))
	}
	in.line.Add(lines...)
}

var aboutField = regexp.MustCompile(`^spec\.(\w+)`)

// bystanders plans for the resources that are not in the file, but read something that it changes.
func (p *planner) bystanders(ctx context.Context, inputs []*input) []view.Line {
	changed, given := map[string]bool{}, map[string]bool{}
	for _, in := range inputs {
		given[in.line.Subject] = true
		if in.stored != nil && in.line.State != view.Keep && p.ours(in.kind) == nil {
			changed[in.line.Subject] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	var lines []view.Line
	for _, kind := range p.kindsWhere(func(kind *Kind) bool { return len(kind.Handler.inputs(kind.Object, p.namespaces)) > 0 }) {
		all, err := p.listReaders(ctx, kind, inputs)
		if err != nil && p.operator(ctx).mayServe(kind) {
			lines = append(lines, unreadable("Other "+kind.plural(), err))
		}
		for _, r := range all {
			reads := slices.DeleteFunc(kind.Handler.inputs(r.object, p.namespaces), func(ref client.Object) bool { return !changed[resource.Describe(ref)] })
			if given[r.String()] || len(reads) == 0 || r.deleting() {
				continue
			}
			in := &input{line: view.Say(view.Change, r.String(), "not in the file, but reads %s", resource.DescribeAll(reads))}
			p.judge(ctx, r, nil, in)
			// Its warnings come from its own spec and its neighbours, so none is the file's doing.
			if in.line.Items = slices.DeleteFunc(in.line.Items, isWarning); len(in.line.Items) > 0 {
				lines = append(lines, in.line)
			}
		}
	}
	return lines
}

func problemLine(problem *resource.Problem) view.Line {
	return verdictLine(problem.Reason, problem.Message, problem.Transient)
}

// reserve takes free claims in the overlay, so that a later document which wants the same thing is told.
func (p *planner) reserve(claims resource.Claims, states []resource.ClaimState) {
	for _, state := range states {
		if !state.Held {
			p.planned.put(claims.Lease(state.Claim).Object)
		}
	}
}

// changeLine says what would be done to make an object as it should be. It gives no line if nothing.
func changeLine(item resource.Item, purpose string) []view.Line {
	kind := resource.KindOf(item.Want.Object).Kind
	if resource.Absent(item.Live) {
		return []view.Line{view.Say(view.Create, kind, "%s", strings.TrimSuffix(item.Want.Key().String()+", "+purpose, ", "))}
	}
	paths := item.Diff()
	if len(paths) == 0 {
		return nil
	}
	for i, path := range paths {
		if parts := strings.Split(path, "."); parts[0] == "metadata" {
			paths[i] = strings.Join(parts[:2], ".")
		}
	}
	return []view.Line{view.Say(view.Change, kind, "%s: %s", item.Want.Key(), resource.Few(slices.Compact(paths)))}
}

func changeLines(items ...resource.Item) (lines []view.Line) {
	for _, item := range items {
		lines = append(lines, changeLine(item, "")...)
	}
	return lines
}
