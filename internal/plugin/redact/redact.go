// Package redact takes secrets out of objects and text that are to be shown to others.
package redact

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// Mark stands where something was taken out.
const Mark = "REDACTED"

var (
	link = regexp.MustCompile(`\b[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"<>]+`)
	// login also matches an image's tag before its digest.
	login = regexp.MustCompile(`[^\s"/:@]+:[^\s"@]+@(sha256:)?`)
	// loginDigest, in a bridge's applied state, would let a weak password be guessed.
	loginDigest = regexp.MustCompile(`("loginDigest":")[0-9a-f]+`)
)

// Text cuts every URL down to its host and the end of its path, and drops USER:PASSWORD@ wherever it stands.
func Text(text string) string {
	text = loginDigest.ReplaceAllString(text, "${1}"+Mark)
	text = link.ReplaceAllStringFunc(text, func(found string) string {
		url := strings.TrimRight(found, `\.,;:)'`)
		return shorten(url) + found[len(url):]
	})
	return login.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasSuffix(found, "@sha256:") || strings.Contains(found, "://") {
			return found
		}
		return Mark + "@"
	})
}

// shorten does not parse: a URL with a password pasted into it is often not a valid one.
func shorten(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	at, query := strings.LastIndex(strings.Split(rest, "@sha256:")[0], "@"), strings.IndexAny(rest, "?#")
	if query >= 0 && query < at {
		// Either the password has a ?, or the query has an @.
		return scheme + "://" + Mark
	}
	var before, after string
	if query >= 0 {
		rest, after = rest[:query], "?"+Mark
	}
	if at >= 0 {
		rest, before = rest[at+1:], Mark+"@"
	}
	if parts := strings.Split(rest, "/"); len(parts) > 2 {
		rest = parts[0] + "/.../" + parts[len(parts)-1]
	}
	return scheme + "://" + before + rest + after
}

// freeForm are the fields in which people put what they like, passwords too. A * stands for every entry.
var freeForm = map[string][]string{
	"Secret":                  {"data.*", "stringData.*"},
	"ConfigMap":               {"data.*", "binaryData.*"},
	"HostedCluster":           {"spec.configuration.proxy.httpProxy", "spec.configuration.proxy.httpsProxy", "spec.etcd.managed.storage.restoreSnapshotURL"},
	"BGPPeer":                 {"spec.password"},
	"DPUFlavor":               {"spec.*"},
	"DPUServiceTemplate":      {"spec.helmChart.values"},
	"DPUServiceConfiguration": {"spec.serviceConfiguration"},
	"Deployment":              {"spec.template.metadata.annotations.*", "spec.template.spec.containers.*.env.*.value", "spec.template.spec.initContainers"},
}

// Any other annotation may hold a copy of its object, as kubectl's last-applied-configuration does.
var harmless = []string{v1alpha1.GroupVersion.Group + "/", dpf.AnnotationHold, dpf.AnnotationReboot}

// Object gives a copy of an object without its secrets. own are the free-form fields of one of our own kinds.
func Object(object *unstructured.Unstructured, own ...string) *unstructured.Unstructured {
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations")
	annotations, _ := field.(map[string]any)
	for name := range annotations {
		if !slices.ContainsFunc(harmless, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			annotations[name] = Mark
		}
	}
	for _, path := range slices.Concat(freeForm[object.GetKind()], own) {
		blank(object.Object, strings.Split(path, "."))
	}
	scrub(object.Object)
	return object
}

func blank(value any, path []string) any {
	if len(path) == 0 {
		return Mark
	}
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if path[0] == "*" || path[0] == key {
				value[key] = blank(entry, path[1:])
			}
		}
	case []any:
		for i, entry := range value {
			value[i] = blank(entry, path[1:])
		}
	}
	return value
}

func scrub(value any) any {
	switch value := value.(type) {
	case string:
		return Text(value)
	case map[string]any:
		for key, entry := range value {
			value[key] = scrub(entry)
		}
	case []any:
		for i, entry := range value {
			value[i] = scrub(entry)
		}
	}
	return value
}
