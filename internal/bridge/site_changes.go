package bridge

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxSiteBytes leaves room for the rest of the state, and for kubectl's copy of the spec, in the 256 KiB that annotations may fill.
const maxSiteBytes = 64 << 10

// sitePart is a part of a Site that changes as one.
type sitePart struct {
	// field is the spec's.
	field string
	take  func(into *Site, from Site)
}

var (
	mirrorsPart     = sitePart{"imageContentSources", func(into *Site, from Site) { into.Mirrors = from.Mirrors }}
	trustBundlePart = sitePart{"additionalTrustBundleRef", func(into *Site, from Site) { into.TrustBundle = from.TrustBundle }}
	proxyPart       = sitePart{"proxy", func(into *Site, from Site) { into.Proxy = from.Proxy }}
	labelsPart      = sitePart{"hostedCluster.labels", func(into *Site, from Site) { into.Labels = from.Labels }}
	annotationsPart = sitePart{"hostedCluster.annotations", func(into *Site, from Site) { into.Annotations = from.Annotations }}

	siteParts = []sitePart{mirrorsPart, trustBundlePart, proxyPart, labelsPart, annotationsPart}
)

// text gives a part's content for comparing. A trust bundle is the same under any name.
func (part sitePart) text(site Site) string {
	var only Site
	part.take(&only, site)
	only.TrustBundle = Secret{Digest: only.TrustBundle.Digest}
	return asJSON(only)
}

// digest identifies a part but for the proxy's logins, so that a new password counts as no other setting.
func (part sitePart) digest(site Site) string {
	if proxy := site.Proxy; proxy != nil {
		site.Proxy = &Proxy{HTTP: ProxyURL{Server: proxy.HTTP.Server}, HTTPS: ProxyURL{Server: proxy.HTTPS.Server}, NoProxy: proxy.NoProxy}
	}
	return resource.Digest(part.text(site))
}

func (part sitePart) changed(state *State, to Site) *State {
	changed := state.Copy()
	part.take(&changed.Site, to)
	return changed
}

// desiredSite builds the site that the spec asks for. While the trust bundle cannot be read, the one in use stays.
func (s *Snapshot) desiredSite() (Site, []*resource.Problem) {
	spec := s.bridge.Spec
	site := Site{Mirrors: spec.ImageContentSources, Proxy: proxyOf(s.bridge, spec.Proxy), Labels: spec.HostedCluster.Labels, Annotations: spec.HostedCluster.Annotations}
	content, unread := s.trustBundle()
	if content != nil {
		site.TrustBundle = trustBundleEntry(s.bridge, content)
	} else if unread != nil && s.state != nil {
		site.TrustBundle = s.state.TrustBundle
	}
	return site, []*resource.Problem{unread, site.check()}
}

func (s Site) check() *resource.Problem {
	refuse := func(format string, args ...any) *resource.Problem {
		return blocked("", v1alpha1.ReasonSiteInvalid, format+". Correct it.", args...)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(s.Labels[key])...); len(faults) > 0 {
			return refuse("spec.hostedCluster.labels entry %.80q is not a label: %s", key, faults[0])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		if faults := validation.IsQualifiedName(strings.ToLower(key)); len(faults) > 0 {
			return refuse("spec.hostedCluster.annotations key %.80q is not valid: %s", key, faults[0])
		}
	}
	if fault := s.Proxy.fault(); fault != "" {
		return refuse("spec.proxy.noProxy %s", fault)
	}
	if size := len(asJSON(s)); size > maxSiteBytes {
		return blocked("", v1alpha1.ReasonSiteInvalid, "spec.imageContentSources, spec.proxy and spec.hostedCluster take %d KiB together, where %d are allowed. Shorten them.",
			(size+1023)>>10, maxSiteBytes>>10)
	}
	return nil
}

// siteChanges never quote a value.
func (p *planner) siteChanges(state *State) (changes []change) {
	wanted := p.desired.Site
	for _, part := range siteParts {
		if part.text(wanted) == part.text(state.Site) {
			continue
		}
		verb, present := "set ", part.digest(state.Site)
		if part.text(wanted) == part.text(Site{}) {
			verb = "remove "
		}
		// The last change may be what ails the cluster, and so may a password that has run out.
		// So may an annotation or certificates that have gone stale, which the control plane itself uses.
		stale := (part.field == annotationsPart.field || part.field == trustBundlePart.field) && part.text(state.Site) != part.text(Site{})
		cures := p.ailing() && (stale || slices.Contains([]string{state.FormerSite[part.field], present}, part.digest(wanted)))
		changes = append(changes, change{
			what: verb + part.field,
			apply: func(r *State) {
				if part.take(&r.Site, wanted); part.digest(wanted) != present {
					former := map[string]string{}
					maps.Copy(former, r.FormerSite)
					former[part.field], r.FormerSite = present, former
				}
			},
			disruptive: p.disrupts(state, part.changed(state, wanted)),
			ignition:   !strings.HasPrefix(part.field, "hostedCluster") && p.disrupts(state, part.changed(state, wanted)),
			repair:     cures || p.beyondRepair(part, state),
		})
	}
	return changes
}

func (p *planner) ailing() bool {
	if p.cluster == nil {
		return false
	}
	blocker, _ := p.cluster.Blocker()
	return !p.cluster.Available() || p.cluster.Degraded() != "" || blocker != ""
}

// beyondRepair says that the cluster has lost content which the state only names, so that nothing but the new content can mend it.
func (p *planner) beyondRepair(part sitePart, state *State) bool {
	switch {
	case p.cluster == nil:
		return false
	case part.field == trustBundlePart.field:
		return !p.trustBundleIntact(state)
	default:
		return part.field == proxyPart.field && !p.builder(state).knowsLogins(p.cluster)
	}
}

// adoptSite takes over what the spec asks for, provided that the cluster has it already. Labels and the like are simply added.
func (p *planner) adoptSite(intent *State) {
	// A bundle that cannot be read is told of already, and the cluster's own is as good as a copy.
	if live := p.liveTrustBundle(Secret{}); TrustBundleKey(p.bridge).Name != "" && (intent.TrustBundle.Name == "" || live.Digest == intent.TrustBundle.Digest) {
		intent.TrustBundle = live
	}
	adopted := p.cluster.DeepCopy()
	p.builder(intent).passOn(adopted)
	for _, field := range disruptedFields(p.cluster, adopted) {
		advice := "Make the bridge say the same, or leave the field out and set it once the cluster is adopted."
		if field == proxyPart.field {
			advice = "Its noProxy must hold the API's address and host name too. " + advice
		}
		p.refuseAdoption("spec.%s differs from what %s has. %s", field, p.cluster, advice)
	}
}
