package bridge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
)

// Site is what a bridge passes on to its HostedCluster of the site that it stands in. A part that is empty is left to others.
type Site struct {
	Mirrors     []v1alpha1.ImageContentSource `json:"mirrors,omitempty"`
	TrustBundle Secret                        `json:"trustBundle,omitzero"`
	Proxy       *Proxy                        `json:"proxy,omitempty"`
	Labels      map[string]string             `json:"labels,omitempty"`
	Annotations map[string]string             `json:"annotations,omitempty"`
}

// annotationFields lists, on an object, the optional fields and keys that we set. It changes in the same patch as they do,
// so what has left the spec can be removed, and what others set is kept, whatever has become of the state.
const annotationFields = "dpfhcp.io/fields"

// The entries of that list. The last two are followed by a key.
const (
	fieldMirrors     = "imageContentSources"
	fieldTrustBundle = "additionalTrustBundle"
	fieldProxy       = "proxy"
	fieldLabel       = "label:"
	fieldAnnotation  = "annotation:"
)

const ownPrefix = "dpfhcp.io/"

func fieldsOf(object metav1.Object) sets.Set[string] {
	return sets.New(strings.Fields(object.GetAnnotations()[annotationFields])...)
}

func setFields(object *metav1.ObjectMeta, fields sets.Set[string]) {
	if delete(object.Annotations, annotationFields); len(fields) > 0 {
		metav1.SetMetaDataAnnotation(object, annotationFields, strings.Join(sets.List(fields), " "))
	}
}

func (s Site) fields() sets.Set[string] {
	fields := sets.New[string]()
	for field, set := range map[string]bool{fieldMirrors: len(s.Mirrors) > 0, fieldTrustBundle: s.TrustBundle.Name != "", fieldProxy: s.Proxy != nil} {
		if set {
			fields.Insert(field)
		}
	}
	for key := range s.Labels {
		fields.Insert(fieldLabel + key)
	}
	for key := range s.Annotations {
		fields.Insert(fieldAnnotation + key)
	}
	return fields
}

// listed picks the labels or annotations that are among some fields, and never one of the bridge's own.
func listed(all map[string]string, prefix string, fields sets.Set[string]) map[string]string {
	picked := maps.Clone(all)
	maps.DeleteFunc(picked, func(key, _ string) bool { return !fields.Has(prefix+key) || strings.HasPrefix(key, ownPrefix) })
	return picked
}

// PassedAnnotations gives those of a HostedCluster's annotations that a bridge keeps in place for its spec.
func PassedAnnotations(cluster *hypershift.HostedCluster) map[string]string {
	return listed(cluster.Annotations, fieldAnnotation, fieldsOf(cluster))
}

// passOn gives a HostedCluster the state's site, and takes away what we set before and no longer do.
func (b Builder) passOn(cluster *hypershift.HostedCluster) {
	site, into := b.State.Site, &cluster.Spec
	ours := fieldsOf(cluster).Union(site.fields())
	if ours.Has(fieldMirrors) {
		into.ImageContentSources = nil
		for _, entry := range site.Mirrors {
			into.ImageContentSources = append(into.ImageContentSources, hyperv1.ImageContentSource{Source: entry.Source, Mirrors: slices.Clone(entry.Mirrors)})
		}
	}
	if ours.Has(fieldTrustBundle) {
		if into.AdditionalTrustBundle = nil; site.TrustBundle.Name != "" {
			into.AdditionalTrustBundle = &corev1.LocalObjectReference{Name: site.TrustBundle.Name}
		}
	}
	if ours.Has(fieldProxy) {
		b.setProxy(cluster)
	}
	for key := range listed(cluster.Labels, fieldLabel, ours) {
		delete(cluster.Labels, key)
	}
	for key := range listed(cluster.Annotations, fieldAnnotation, ours) {
		delete(cluster.Annotations, key)
	}
	for key, value := range site.Labels {
		metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
	}
	for key, value := range site.Annotations {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, key, value)
	}
	setFields(&cluster.ObjectMeta, site.fields())
}

// liveSite reads from the cluster the parts that are listed as ours, or that the spec asks for.
func (p *planner) liveSite(state, inherited *State) Site {
	cluster, ours := p.cluster, fieldsOf(p.cluster).Union(p.desired.fields())
	site := Site{Labels: listed(cluster.Labels, fieldLabel, ours), Annotations: listed(cluster.Annotations, fieldAnnotation, ours)}
	if ours.Has(fieldMirrors) {
		for _, entry := range cluster.Spec.ImageContentSources {
			site.Mirrors = append(site.Mirrors, v1alpha1.ImageContentSource{Source: entry.Source, Mirrors: entry.Mirrors})
		}
	}
	if ours.Has(fieldTrustBundle) {
		site.TrustBundle = p.liveTrustBundle(cmp.Or(inherited, &State{}).TrustBundle)
	}
	if ours.Has(fieldProxy) {
		site.Proxy = p.liveProxy(state)
	}
	return site
}

// disrupts says whether going from one state to another would restart the control plane or give the DPUs a new ignition.
func (p *planner) disrupts(from, to *State) bool {
	if p.cluster == nil {
		return false
	}
	before, after := p.cluster.DeepCopy(), p.cluster.DeepCopy()
	p.builder(from).passOn(before)
	p.builder(to).passOn(after)
	return len(disruptedFields(before, after)) > 0
}

// disruptedFields names, as the bridge's spec does, the parts of the site that HyperShift acts on and that differ between two clusters.
func disruptedFields(before, after *hypershift.HostedCluster) (fields []string) {
	compare := func(field string, a, b any) {
		if !equality.Semantic.DeepEqual(a, b) {
			fields = append(fields, field)
		}
	}
	compare(mirrorsPart.field, before.Spec.ImageContentSources, after.Spec.ImageContentSources)
	compare(trustBundlePart.field, before.TrustBundleName(), after.TrustBundleName())
	compare(proxyPart.field, before.Proxy(), after.Proxy())
	compare(annotationsPart.field, before.ControlPlaneAnnotations(), after.ControlPlaneAnnotations())
	return fields
}
