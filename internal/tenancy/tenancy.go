// Package tenancy judges a claim by the bounds that an administrator has put on a DPUCluster or a Namespace.
package tenancy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// Bound is one of the annotations, as an object has it. It can be compared, so that a watch can tell a change.
type Bound struct {
	annotation, value string
	// set tells an empty list, which allows nothing, from none.
	set bool
}

// BoundOn reads an annotation of an object, which may be nil.
func BoundOn(object client.Object, annotation string) Bound {
	bound := Bound{annotation: annotation}
	if !resource.Absent(object) {
		bound.value, bound.set = object.GetAnnotations()[annotation]
	}
	return bound
}

func (b Bound) entries() (entries []string) {
	for entry := range strings.SplitSeq(text.Decode([]byte(b.value)), ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// refuse says why the bound on holder does not allow something. An entry that cannot be read allows nothing,
// and is named only here, so that a slip in one takes nothing from those whom the others allow.
func (b Bound) refuse(refusal, holder, missing, form string, readable func(string) bool) *resource.Problem {
	if !b.set {
		return resource.Blocked(v1alpha1.ReasonNotAllowed, "%s: tenancy is strict, and %s has no annotation %s. Have an administrator set it, with %s in it.",
			refusal, holder, b.annotation, missing)
	}
	problem := resource.Blocked(v1alpha1.ReasonNotAllowed, "%s: the annotation %s of %s allows %.200q. Choose another, or have an administrator add %s.",
		refusal, b.annotation, holder, strings.Join(b.entries(), ", "), missing)
	if unread := slices.DeleteFunc(b.entries(), readable); len(unread) > 0 {
		problem.Message += fmt.Sprintf(" Its entry %.64q is not %s, and allows nothing; put a comma between entries.", unread[0], form)
	}
	return problem
}

// CheckDPUCluster says why the bridges of a namespace may not claim a DPUCluster.
func CheckDPUCluster(cluster client.Object, namespace string, strict bool) *resource.Problem {
	bound := BoundOn(cluster, v1alpha1.AnnotationAllowedNamespaces)
	if slices.Contains(bound.entries(), namespace) || !bound.set && (!strict || cluster.GetNamespace() == namespace) {
		return nil
	}
	return bound.refuse(fmt.Sprintf("%s is not allowed for the bridges of Namespace %s", resource.Describe(cluster), namespace),
		"the DPUCluster", namespace, "a namespace's name", func(entry string) bool { return len(validation.IsDNS1123Label(entry)) == 0 })
}

// Addresses are those that the resources of one namespace may use for one purpose. The zero value allows all.
type Addresses struct {
	Bound
	Namespace string
	Strict    bool
}

// Check says why an address is not allowed. what is such as "The VIP".
func (a Addresses) Check(what, host string) *resource.Problem {
	if !a.set && !a.Strict {
		return nil
	}
	holder := resource.Name[corev1.Namespace](resource.Key{Name: a.Namespace})
	ip, err := netip.ParseAddr(host)
	if err != nil {
		// A name may lead elsewhere by the time that it is dialled.
		return resource.Blocked(v1alpha1.ReasonNotAllowed, "%s %s is not allowed: %s is bound to the addresses in its annotation %s, which a name cannot be checked against. Give its IP address.",
			what, host, holder, a.annotation)
	}
	if slices.ContainsFunc(a.entries(), func(entry string) bool {
		allowed, _ := address.ParseRange(entry) // What cannot be read is empty.
		return allowed.Contains(ip)
	}) {
		return nil
	}
	return a.refuse(fmt.Sprintf("%s %s is not allowed", what, host), holder, host, "an address, a range or a CIDR", func(entry string) bool {
		_, err := address.ParseRange(entry)
		return err == nil
	})
}
