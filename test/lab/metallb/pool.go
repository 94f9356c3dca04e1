package metallb

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

type pool struct {
	name  string
	spec  metallbv1.IPAddressPoolSpec
	spans []span
}

// span is a CIDR or a start-end range.
type span struct {
	first    netip.Addr
	contains func(netip.Addr) bool
}

// parsePool drops the entries that MetalLB would refuse, a bare address among them.
func parsePool(object *unstructured.Unstructured) *pool {
	var typed metallbv1.IPAddressPool
	// The API server has already checked the object against its schema.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)
	p := &pool{name: typed.Name, spec: typed.Spec}
	for _, entry := range typed.Spec.Addresses {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			p.spans = append(p.spans, span{prefix.Masked().Addr(), prefix.Contains})
			continue
		}
		from, to, _ := strings.Cut(entry, "-")
		first, errFirst := netip.ParseAddr(strings.TrimSpace(from))
		last, errLast := netip.ParseAddr(strings.TrimSpace(to))
		if errFirst == nil && errLast == nil {
			p.spans = append(p.spans, span{first, func(a netip.Addr) bool { return a.Compare(first) >= 0 && a.Compare(last) <= 0 }})
		}
	}
	return p
}

func (p *pool) contains(address netip.Addr) bool {
	return slices.ContainsFunc(p.spans, func(s span) bool { return s.contains(address) })
}

func (p *pool) firstFree(inUse func(netip.Addr) bool) (netip.Addr, bool) {
	for _, s := range p.spans {
		for address := s.first; s.contains(address); address = address.Next() {
			if !inUse(address) {
				return address, true
			}
		}
	}
	return netip.Addr{}, false
}

// serves reports whether both the pool's namespaces and its selectors admit a Service.
func (p *pool) serves(service *unstructured.Unstructured) bool {
	pin := p.spec.AllocateTo
	if pin == nil {
		return true
	}
	if len(pin.Namespaces) > 0 && !slices.Contains(pin.Namespaces, service.GetNamespace()) {
		return false
	}
	return len(pin.ServiceSelectors) == 0 || slices.ContainsFunc(pin.ServiceSelectors, func(s metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		return err == nil && selector.Matches(labels.Set(service.GetLabels()))
	})
}

// rank puts pinned pools first, by priority with 0 last, and then unrestricted ones.
func (p *pool) rank() int {
	switch pin := p.spec.AllocateTo; {
	case pin == nil:
		return math.MaxInt
	case pin.Priority == 0:
		return math.MaxInt - 1
	default:
		return pin.Priority
	}
}

// candidates lists the pools to try for a Service, in order.
func candidates(pools map[string]*pool, service *unstructured.Unstructured) []*pool {
	var found []*pool
	for _, p := range pools {
		if (p.spec.AutoAssign == nil || *p.spec.AutoAssign) && p.serves(service) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *pool) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name)) })
	return found
}
