package clusterdns

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxDomain leaves room for the longest name under it. It counts the final dot.
const maxDomain = 254 - len("_acme-challenge.apps.in.")

// CheckZonesSecret is no part of Validate, because the API's record must be written without it.
func (s *Snapshot) CheckZonesSecret() (problem *resource.Problem) {
	if spec := s.DNS.Spec.Provider.PowerDNS; spec != nil {
		_, problem = s.PowerDNS(string(spec.URL))
	}
	return problem
}

// Validate tells of what is wrong with the parent and the domain, or gives nil.
func (s *Snapshot) Validate() *resource.Problem {
	var problems []*resource.Problem
	if _, unusable := s.ParentProvider(); s.whole || s.Parent == nil {
		problems = append(problems, unusable)
	}
	if s.Parent != nil {
		if refused := s.checkAllowed(); refused != nil {
			// Nothing of the platform's is told to a stranger.
			return refused
		}
		if domain := s.Domain(); domain != "" {
			_, invalid := s.ZoneOf(domain)
			problems = append(problems, invalid)
		}
	}
	if spec := s.DNS.Spec.Provider.PowerDNS; spec != nil {
		for _, server := range spec.NameServers {
			if domain := s.Domain(); domain != "" && strings.HasSuffix("."+absolute(server), ".in."+domain) {
				problems = append(problems, resource.Blocked(v1alpha1.ReasonDomainInvalid, "The name server %s lies in the zone that it is to serve, so nobody could find it. Give it a name outside.", server))
			}
		}
	}
	return resource.Join(problems...)
}

func (s *Snapshot) checkAllowed() *resource.Problem {
	selector, err := metav1.LabelSelectorAsSelector(s.Parent.Spec.NamespaceSelector)
	if err != nil {
		return resource.Blocked(v1alpha1.ReasonDNSParentInvalid, "The namespaceSelector of %s is invalid: %s. Have an administrator correct it.", resource.Describe(s.Parent), err)
	}
	namespace := resource.Lookup[corev1.Namespace](&s.objects, resource.Key{Name: s.DNS.Namespace})
	if namespace == nil || !selector.Matches(labels.Set(namespace.Labels)) {
		return resource.Blocked(v1alpha1.ReasonNotAllowed, "%s does not select Namespace %s, so nothing is written, and what exists stays. Have an administrator add it to the namespaceSelector.",
			resource.Describe(s.Parent), s.DNS.Namespace)
	}
	return nil
}

// Domain ends in a dot. It is empty while it has yet to be chosen.
func (s *Snapshot) Domain() string {
	if s.DNS.Spec.Domain != "" {
		return absolute(s.DNS.Spec.Domain)
	}
	return s.State.Domain
}

// Offers says that the parent lists a zone.
func (s *Snapshot) Offers(zone string) bool {
	return slices.ContainsFunc(s.Parent.Spec.Zones, func(offered v1alpha1.ParentZone) bool { return absolute(offered.Name) == zone })
}

// ZoneOf gives the innermost of the parent's zones that a domain lies in, with its name in full.
func (s *Snapshot) ZoneOf(domain string) (found v1alpha1.ParentZone, _ *resource.Problem) {
	var names []string
	for _, zone := range s.Parent.Spec.Zones {
		name := absolute(zone.Name)
		if names = append(names, Plain(name)); strings.HasSuffix("."+domain, "."+name) && len(name) > len(found.Name) {
			found = v1alpha1.ParentZone{Name: v1alpha1.DNSName(name), MaxClusters: zone.MaxClusters}
		}
	}
	inner := strings.Split(strings.TrimSuffix(domain, "."+string(found.Name)), ".")
	var fault string
	switch {
	case found.Name == "" || string(found.Name) == domain:
		fault = "lies under none of the zones of " + resource.Describe(s.Parent) + " (" + resource.Few(names) + ")"
	case len(domain) > maxDomain:
		fault = "is too long for the names under it"
	case slices.Contains(inner[:len(inner)-1], "in"):
		fault = "lies where another cluster's zone is delegated"
	default:
		return found, nil
	}
	return found, resource.Blocked(v1alpha1.ReasonDomainInvalid, "The domain %s %s. Apply this anew with another, or correct the DNSParent.", Plain(domain), fault)
}

// Plain drops a name's final dot.
func Plain(name string) string { return strings.TrimSuffix(name, ".") }
