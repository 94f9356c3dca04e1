package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(appsv1.SchemeGroupVersion, meta.RESTScopeNamespace, &appsv1.DaemonSet{}, &appsv1.DaemonSetList{})
}

// Prefix handles DynamicPrefixes.
var Prefix Handler = prefixes{}

type prefixes struct{ defaults }

func (r *instance) prefix() *prefixv1.DynamicPrefix { return r.object.(*prefixv1.DynamicPrefix) }

func (prefixes) traits() traits {
	return traits{noun: prefix.Noun, plural: "prefixes", shortName: "dp"}
}

func (prefixes) maker(client.Object) (resource.Key, bool) { return resource.Key{}, false }

func (prefixes) status(ctx context.Context, t *tree) {
	seen := t.prefix().Status
	if t.progress.ObservedGeneration <= 0 || t.deleting() {
		return
	}
	agent, acquired := t.part("Agent", prefixv1.ConditionAgentReady), t.part("Prefix", prefixv1.ConditionPrefixAcquired)
	for _, one := range seen.Prefixes {
		acquired.Add(t.prefixLine(one))
	}
	parts := t.part("Subnets", prefixv1.ConditionSubnetsValid)
	for _, subnet := range seen.Subnets {
		parts.Add(view.Say(view.OK, subnet.Name, "%s", subnet.CIDR))
	}
	for _, span := range seen.AddressRanges {
		parts.Add(view.Say(view.OK, span.Name, "%s to %s", span.Start, span.End))
	}
	parts.Items = t.few(parts.Items, "subnet")

	followers := view.Say(view.Pending, "Bridges", "None follows it")
	snapshot, err := prefix.Load(ctx, t.client, t.operator(ctx).namespaces, t.prefix())
	if err != nil {
		followers = unreadable(followers.Subject, err)
	} else {
		// The workflow does not watch an agent's every heartbeat, and so learns of its death only at the next deadline.
		snapshot.Now = t.now()
		if problem := snapshot.CheckAgent(); problem != nil && agent.State == view.OK {
			agent = view.Line{State: view.Failed, Subject: agent.Subject, Reason: problem.Reason, Message: problem.Message}
			t.root.State = view.Worst(t.root, view.Line{State: view.Warning})
		}
		for _, follower := range snapshot.Followers {
			followers.Add(t.brief(resource.KeyOf(follower).String(), t.kind(Bridge).instance(follower)))
		}
		if len(followers.Items) > 0 {
			followers.State, followers.Message, followers.Items = view.Worst(followers.Items...), "", t.few(followers.Items, "bridge")
		}
	}
	t.root.Add(agent, acquired, parts, t.part("Pools", prefixv1.ConditionPoolsSynced), followers)
	t.shortenValidation()
}

func (t *tree) prefixLine(one prefixv1.PrefixStatus) view.Line {
	left := func(end *metav1.Time) string { return view.Span(end.Sub(t.now())) }
	switch {
	case one.State == prefixv1.PrefixRemoved:
		return view.Say(view.Pending, one.Prefix, "Removed")
	case one.DrainUntil != nil && one.DrainUntil.After(t.now()):
		return view.Say(view.Working, one.Prefix, "Draining for another %s", left(one.DrainUntil))
	case one.State == prefixv1.PrefixDraining:
		return view.Say(view.Working, one.Prefix, "Draining, past its period")
	case one.ValidUntil == nil:
		return view.Say(view.Warning, one.Prefix, "Current, but no agent vouches for it")
	case !one.ValidUntil.After(t.now()):
		return view.Say(view.Failed, one.Prefix, "Current, but expired %s ago", t.since(one.ValidUntil.Time))
	case one.PreferredUntil != nil && !one.PreferredUntil.After(t.now()):
		return view.Say(view.Warning, one.Prefix, "Current, but deprecated, and valid for another %s", left(one.ValidUntil))
	}
	return view.Say(view.OK, one.Prefix, "Current, and valid for another %s", left(one.ValidUntil))
}

func (prefixes) plan(ctx context.Context, p *planner, r *instance) (lines []view.Line, err error) {
	snapshot, err := prefix.Load(ctx, p.planned, p.namespaces, r.prefix())
	if err != nil {
		return nil, err
	}
	if !snapshot.State.Current.Exists() {
		return []view.Line{view.Say(view.Pending, "Wait", "%s Subnets are checked once there is one.", snapshot.CheckAcquired().Message)}, nil
	}
	plan, after := snapshot.Plan(), r.prefix().DeepCopy()
	for _, problem := range slices.Concat([]*resource.Problem{snapshot.ReportPrefixes(after)}, plan.Pools.Problems, plan.Pools.Unread) {
		if problem != nil {
			lines = append(lines, problemLine(problem))
		}
	}
	if plan.Chosen != snapshot.State.Current {
		lines = append(lines, disruption("", "%s would no longer be followed, and all that has an address in it would move or lose that.", snapshot.State.Current.Prefix))
	}
	for _, follower := range snapshot.Followers {
		from := follower.Spec.VirtualIPFrom
		if blockOf(r.prefix().Status, from) != blockOf(after.Status, from) {
			lines = append(lines, disruption("", "The API of %s would move, or be left without an address.", resource.Describe(follower)))
		}
	}
	return append(lines, poolLines(plan.Pools)...), nil
}

func blockOf(status prefixv1.DynamicPrefixStatus, from *v1alpha1.VirtualIPSource) string {
	for _, subnet := range status.Subnets {
		if subnet.Name == from.Subnet {
			return subnet.CIDR
		}
	}
	for _, span := range status.AddressRanges {
		if span.Name == from.AddressRange {
			return span.Start + "-" + span.End
		}
	}
	return ""
}

func poolLines(plan pools.Plan) (lines []view.Line) {
	var losers []client.Object
	for _, change := range plan.Changes {
		said := []string{change.Pool.GetName()}
		if len(change.Added) > 0 {
			said = append(said, "gets "+resource.Few(change.Added))
		}
		if len(change.Removed) > 0 {
			said, losers = append(said, "loses "+resource.Few(change.Removed)), append(losers, change.Pool)
		}
		lines = append(lines, view.Say(view.Change, resource.KindOf(change.Pool).Kind, "%s", strings.Join(said, ", ")))
	}
	if len(losers) > 0 {
		lines = append(lines, disruption("", "What has an address from the entries that leave %s loses it, with no drain.", resource.DescribeAll(losers)))
	}
	if len(plan.Stranded) > 0 {
		lines = append(lines, warningLines([]v1alpha1.Warning{prefix.Stranded(plan)})...)
	}
	return lines
}

func (prefixes) removals(ctx context.Context, p *planner, r *instance) (lines []view.Line) {
	deleted := r.prefix().DeepCopy()
	deleted.DeletionTimestamp = new(metav1.Now())
	snapshot, err := prefix.Load(ctx, p.planned, p.namespaces, deleted)
	if err != nil {
		return []view.Line{unreadable("Pools", err)}
	}
	if len(snapshot.Followers) > 0 {
		lines = append(lines, verdictLine(v1alpha1.ReasonDeletionBlocked, fmt.Sprintf("It would wait until %s no longer follows it.", resource.DescribeAll(snapshot.Followers)), false))
	}
	for _, delegated := range prefix.Reported(deleted.Status.Agent, prefixv1.SourceDHCPv6PD) {
		lines = append(lines, view.Say(view.Delete, "Delegation", "%s goes back to the server, which need not give it again", delegated.Prefix))
	}
	return append(lines, poolLines(snapshot.PlanPools(false))...)
}

func (prefixes) examine(ctx context.Context, e *examination) []view.Line {
	const subject = "Prefix agent"
	followed := slices.ContainsFunc(e.resources[Bridge], func(r *instance) bool { return r.bridge().Spec.VirtualIPFrom != nil })
	if line, off := e.featureOff(subject, Prefix, followed, "no prefix is followed"); off {
		return []view.Line{line}
	}
	key := resource.Key{Namespace: e.namespaces.Own, Name: "dpf-hcp-bridge-prefix-agent"}
	switch agents, err := resource.Get[appsv1.DaemonSet](ctx, e.client, key); {
	case err != nil:
		return []view.Line{unreadable(subject, err)}
	case agents == nil:
		return []view.Line{view.Say(view.Warning, subject, "There is no %s, so the agent is taken to run outside the cluster.", resource.Name[appsv1.DaemonSet](key))}
	case agents.Status.NumberReady == 0:
		return []view.Line{view.Say(view.Failed, subject, "%s has no pod ready. Its events say why, such as a namespace that forbids the host's network: %s",
			resource.Describe(agents), e.kubectl(key.Namespace, "describe", "daemonset", key.Name))}
	default:
		return []view.Line{view.Say(view.OK, subject, "Ready on %d of %s.", agents.Status.NumberReady, view.Plural(agents.Status.DesiredNumberScheduled, "node"))}
	}
}
