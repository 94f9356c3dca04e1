// Package metallb gives small views of MetalLB's objects.
package metallb

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Pool is the addresses of an IPAddressPool.
type Pool struct {
	Key    kube.Key
	Ranges []address.Range
}

// ViewPool reads a pool. An entry that MetalLB cannot read holds no address.
func ViewPool(object *kube.Object) Pool {
	pool := Pool{Key: kube.KeyOf(object)}
	entries, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "addresses")
	for _, entry := range entries {
		if parsed, err := address.ParseRange(entry); err == nil {
			pool.Ranges = append(pool.Ranges, parsed)
		}
	}
	return pool
}

// Contains says whether the pool can hand out an address.
func (p Pool) Contains(ip netip.Addr) bool {
	return slices.ContainsFunc(p.Ranges, func(r address.Range) bool { return r.Contains(ip) })
}

// Only gives the pool's address, if it has exactly one.
func (p Pool) Only() (netip.Addr, bool) {
	if len(p.Ranges) != 1 {
		return netip.Addr{}, false
	}
	return p.Ranges[0].Single()
}

// PinnedTo says whether a pool is for one namespace and no other.
func PinnedTo(pool *kube.Object, namespace string) bool {
	namespaces, _, _ := unstructured.NestedStringSlice(pool.Object, "spec", "serviceAllocation", "namespaces")
	return slices.Equal(namespaces, []string{namespace}) && kube.Field(pool, "spec", "serviceAllocation", "namespaceSelectors") == nil
}

// AdvertisesOnly says whether an L2Advertisement is for one pool and no other.
func AdvertisesOnly(advertisement *kube.Object, pool string) bool {
	pools, _, _ := unstructured.NestedStringSlice(advertisement.Object, "spec", "ipAddressPools")
	return slices.Equal(pools, []string{pool}) && kube.Field(advertisement, "spec", "ipAddressPoolSelectors") == nil
}
