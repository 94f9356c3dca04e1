package plugin

import (
	"cmp"
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ClusterDNS handles ClusterDNSes. It asks no DNS server: the credentials are the operator's to use.
var ClusterDNS Handler = domains{}

type domains struct{ defaults }

func (r *instance) names() *v1alpha1.ClusterDNS { return r.object.(*v1alpha1.ClusterDNS) }

func (domains) traits() traits {
	return traits{
		taken: []string{v1alpha1.ReasonDomainInUse}, renaming: "deleting the old one removes its zones, and its names stop answering until the new one has made them again",
		noun: clusterdns.Noun, shortName: "dns", reads: []client.Object{&v1alpha1.DNSParent{}}, makes: []client.Object{&coordinationv1.Lease{}}}
}

func (domains) maker(object client.Object) (resource.Key, bool) {
	key, _ := clusterdns.Noun.OwnerOf(object)
	return key, clusterdns.Owner(key).Owns(object)
}

func (domains) inputs(object v1alpha1.Resource, _ resource.Namespaces) []client.Object {
	return clusterdns.Inputs(object.(*v1alpha1.ClusterDNS))
}

func (domains) collect(ctx context.Context, into *bundle, r *instance) {
	into.add(ctx, resource.Ref[v1alpha1.DNSParent](clusterdns.ParentKey(r.names())))
}

func (domains) status(_ context.Context, t *tree) {
	if t.deleting() || t.progress.ObservedGeneration <= 0 {
		return
	}
	zones := t.part("Zones", v1alpha1.ConditionDNSZonesCreated)
	for _, zone := range t.names().Status.Zones {
		if len(zone.NameServers) > 0 {
			zones.Add(view.Say(view.OK, zone.Name, "%s, on %s", zone.Visibility, resource.Few(zone.NameServers)))
		}
	}
	t.root.Add(zones, t.part("Records", v1alpha1.ConditionDNSRecordsReady), t.part("Delegation", v1alpha1.ConditionDNSDelegationReady),
		t.part("hypershift.local", v1alpha1.ConditionHypershiftLocalRecordsReady))
}

// ownDNS gives the line of a bridge's ClusterDNS, and that resource if it was found.
func (t *tree) ownDNS(ctx context.Context) (view.Line, *instance) {
	switch r, err := t.find(ctx, Target{t.kind(ClusterDNS), bridge.DNSKey(t.bridge())}); {
	case err != nil:
		return unreadable("DNS", err), nil
	case r == nil:
		return view.Line{State: view.Pending, Subject: "DNS"}, nil
	case r.ready():
		return view.Say(view.OK, "DNS", "%s answers, and in.%s is delegated", bridge.APIHostname(t.bridge()), r.names().Status.Domain), r
	default:
		t.moves = append(t.moves, t.suggest("Look at its DNS:", r.Key.Namespace, "status", r.word()))
		return t.brief("DNS", r), r
	}
}

// askDNS matters because a DPU finds the API by its name.
func (q *inquiry) askDNS(ctx context.Context) {
	if q.bridge().Spec.DNS == nil {
		return
	}
	line, r := q.ownDNS(ctx)
	if q.root.Add(line); line.State != view.Unknown && (r == nil || len(r.names().Status.APIAddresses) == 0 || r.stalled() && !r.holds(v1alpha1.ConditionDNSRecordsReady)) {
		q.blame("The API's name, %s, is not known to answer.", bridge.APIHostname(q.bridge()))
	}
}

func (domains) plan(ctx context.Context, p *planner, r *instance) ([]view.Line, error) {
	return p.planDNS(ctx, r.names(), true)
}

// planDNS tells what stands in the way of a ClusterDNS, and if asked, what it would write.
func (p *planner) planDNS(ctx context.Context, names *v1alpha1.ClusterDNS, writes bool) (lines []view.Line, _ error) {
	s, err := clusterdns.LoadAsTenant(ctx, p.planned, p.namespaces.Own, names)
	if err != nil {
		return nil, err
	}
	if err := s.LoadParentSecret(ctx, p.planned); apierrors.IsForbidden(err) {
		lines = append(lines, view.Say(view.Pending, "DNSParent", "Its Secret is the platform's, and was not checked."))
	} else if err != nil {
		return nil, err
	}
	if problem := resource.Join(s.Validate(), s.CheckZonesSecret()); problem != nil {
		return []view.Line{problemLine(problem)}, nil
	}
	domain := s.Domain()
	if domain != "" {
		zone, _ := s.ZoneOf(domain)
		claims := s.Claims(string(zone.Name))
		states, err := claims.Check(ctx, p.planned, clusterdns.ClaimOn(domain))
		if err != nil {
			return lines, err
		} else if states[0].Holder != "" {
			return append(lines, problemLine(clusterdns.InUse(states[0]))), nil
		}
		if room, err := s.HasRoom(ctx, p.planned, zone); err == nil && !room && !states[0].Held && s.State.Domain == "" {
			return append(lines, problemLine(s.Full())), nil
		}
		p.reserve(claims, states)
	}
	operation, _ := s.Plan()
	if !writes || operation == "" || operation == v1alpha1.OperationCheck {
		return lines, nil
	}

	shown := clusterdns.NamesOf(cmp.Or(clusterdns.Plain(domain), names.Spec.ClusterName+"-XXXX.ZONE"))
	line := view.Say(view.Working, string(operation), "%s. The operator leaves alone what it finds to be another's.", shown.Domain)
	line.Add(view.Say(view.Change, "Record", "%s, to %s", shown.API, resource.Few(s.APIAddresses())))
	for _, zone := range s.WantedZones() {
		name := shown.Delegated
		if zone.Role == clusterdns.Local {
			name = clusterdns.Plain(zone.Name)
		}
		if known := s.State.Zone(zone.Role); known == nil || !known.MayExist || known.Place != zone.Place {
			line.Add(view.Say(view.Create, "Zone", "%s (%s), at %s", name, zone.Role, zone.Place))
		}
	}
	line.Add(zoneRemovals(slices.DeleteFunc(slices.Clone(s.State.Zones), func(zone clusterdns.ZoneState) bool { return s.Wants(zone.Role) }))...)
	return append(lines, line), nil
}

// planOwnDNS is planDNS for the ClusterDNS that a bridge's state calls for.
func (p *planner) planOwnDNS(ctx context.Context, build bridge.Builder) (lines []view.Line) {
	for _, want := range build.DNS() {
		if found := p.operator(ctx); found.deployment != nil && !found.serves(p.kind(ClusterDNS)) {
			return []view.Line{verdictLine("DnsOff", "The operator ignores spec.dns. Upgrade the chart with dns.enabled=true.", false)}
		}
		live, err := resource.Read(ctx, p.planned, want.Object)
		names := want.Object
		if live != nil {
			names = live.DeepCopyObject().(client.Object)
			want.Mutate(names)
		}
		if err == nil {
			lines, err = p.planDNS(ctx, names.(*v1alpha1.ClusterDNS), false)
		}
		if err != nil {
			lines = append(lines, unreadable("DNS", err))
		}
	}
	return lines
}

func (domains) removals(_ context.Context, _ *planner, r *instance) []view.Line {
	state, err := resource.ReadState[clusterdns.State](r.object)
	switch domain := clusterdns.Plain(state.Domain); {
	case err != nil:
		return []view.Line{unreadable("Zones", err)}
	case domain == "":
		return nil
	case r.names().Spec.DeletionPolicy == v1alpha1.DNSDeletionPolicyRetain:
		return []view.Line{view.Say(view.Keep, "DNS", "The zones and records of %s stay", domain)}
	default:
		return append(zoneRemovals(state.Zones), view.Say(view.Delete, "Record", "api.%s, and the delegation of in.%[1]s", domain),
			disruption("", "api.%s would stop answering, and DPUs that reach their API by it would be cut off.", domain))
	}
}

func zoneRemovals(zones []clusterdns.ZoneState) (lines []view.Line) {
	for _, zone := range zones {
		if zone.MayExist {
			lines = append(lines, view.Say(view.Delete, "Zone", "%s (%s), with whatever others have put into it", clusterdns.Plain(zone.Name), zone.Role))
		}
	}
	return lines
}

func (domains) examine(ctx context.Context, e *examination) []view.Line {
	const subject = "DNS"
	named := slices.ContainsFunc(e.resources[Bridge], func(r *instance) bool { return r.bridge().Spec.DNS != nil })
	if line, off := e.featureOff(subject, ClusterDNS, named, "no name is published"); off {
		return []view.Line{line}
	}
	parents, err := resource.List[v1alpha1.DNSParent](ctx, e.client)
	if err != nil {
		return []view.Line{unreadable(subject, err)}
	} else if len(parents) == 0 {
		return []view.Line{view.Say(view.Warning, subject, "There is no DNSParent, so no cluster can get a domain. Create one.")}
	}
	line := view.Line{Subject: subject}
	for _, parent := range parents {
		line.Add(e.dnsParent(ctx, parent))
	}
	line.State = view.Worst(line.Items...)
	return []view.Line{line}
}

func (e *examination) dnsParent(ctx context.Context, parent *v1alpha1.DNSParent) view.Line {
	subject, key := resource.Describe(parent), clusterdns.ParentSecret(parent, e.namespaces.Own)
	secret, err := resource.Get[corev1.Secret](ctx, e.client, key)
	if err != nil {
		return unreadable(subject, err)
	}
	if _, problem := clusterdns.OpenParent(parent, key, secret); problem != nil {
		return view.Line{State: view.Failed, Subject: subject, Reason: problem.Reason, Message: problem.Message}
	}
	if parent.Spec.NamespaceSelector == nil {
		return view.Say(view.Warning, subject, "It has no namespaceSelector, so nobody may use it. An empty one allows all.")
	}
	return view.Say(view.OK, subject, "Offers %s.", view.Plural(len(parent.Spec.Zones), "zone"))
}
