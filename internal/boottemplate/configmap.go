// Package boottemplate is what bridges and profiles share in publishing a boot template:
// where its ignition comes from, and the ConfigMap in which DPF finds it. It changes nothing.
package boottemplate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Annotations on a template, by which it is known to be whole and fresh.
const (
	annotationContent = "dpfhcp.io/content-digest"
	annotationToken   = "dpfhcp.io/token-digest"
)

// Target says which DPUs a template is for.
type Target struct {
	Cluster, BFB, Flavor resource.Key
}

func (t Target) annotations() labels.Set {
	match := labels.Set{}
	for part, key := range map[string]resource.Key{"cluster": t.Cluster, "bfb": t.BFB, "dpuflavor": t.Flavor} {
		start := dpf.LabelBootTemplate + "-" + part
		match[start+"-name"], match[start+"-namespace"] = key.Name, key.Namespace
	}
	return match
}

// TargetOf reads a template's target from its annotations.
func TargetOf(template metav1.Object) Target {
	key := func(part string) resource.Key {
		start := dpf.LabelBootTemplate + "-" + part
		return resource.Key{Namespace: template.GetAnnotations()[start+"-namespace"], Name: template.GetAnnotations()[start+"-name"]}
	}
	return Target{Cluster: key("cluster"), BFB: key("bfb"), Flavor: key("dpuflavor")}
}

// ConfigMap builds the ConfigMap that DPF picks for the target's DPUs. It notes which token the ignition came with.
func (t Target) ConfigMap(meta metav1.ObjectMeta, content string, token []byte) resource.Desired {
	meta.Labels = labels.Merge(meta.Labels, labels.Set{dpf.LabelBootTemplate: "true"})
	meta.Annotations = labels.Merge(meta.Annotations, t.annotations())
	meta.Annotations[annotationContent], meta.Annotations[annotationToken] = resource.Digest(content), resource.Digest(string(token))
	return resource.Want(&corev1.ConfigMap{ObjectMeta: meta}, func(template *corev1.ConfigMap) {
		template.Data = labels.Merge(template.Data, labels.Set{dpf.BootTemplateKey: content})
	})
}

// Picks says whether DPF would pick a ConfigMap for the target's DPUs.
func (t Target) Picks(template metav1.Object) bool {
	return template.GetLabels()[dpf.LabelBootTemplate] == "true" && TargetOf(template) == t
}

// Inspect says whether a live template, which may be nil, is as it was published, and whether its ignition came with this token.
func (t Target) Inspect(live *corev1.ConfigMap, token []byte) (whole, fresh bool) {
	whole = live != nil && t.Picks(live) && live.Annotations[annotationContent] == resource.Digest(live.Data[dpf.BootTemplateKey])
	return whole, whole && live.Annotations[annotationToken] == resource.Digest(string(token))
}

// Rivals names the templates beside ours that DPF would pick too.
func (t Target) Rivals(ours resource.Key, templates []*metav1.PartialObjectMetadata) *resource.Problem {
	var problems []*resource.Problem
	for _, template := range templates {
		if resource.KeyOf(template) != ours && t.Picks(template) {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonBootTemplateConflict,
				"%s is a boot template for the same cluster, image and flavor, and DPF needs exactly one; delete it.", resource.Describe(template)))
		}
	}
	return resource.Join(problems...)
}
