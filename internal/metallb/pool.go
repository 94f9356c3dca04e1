// Package metallb reads MetalLB's objects.
package metallb

import (
	"net/netip"
	"slices"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	metallbv2 "go.universe.tf/metallb/api/v1beta2"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(metallbv1.GroupVersion, meta.RESTScopeNamespace,
		&IPAddressPool{}, &metallbv1.IPAddressPoolList{}, &L2Advertisement{}, &metallbv1.L2AdvertisementList{},
		&BGPAdvertisement{}, &metallbv1.BGPAdvertisementList{}, &Community{}, &metallbv1.CommunityList{})
	resource.Register(metallbv2.GroupVersion, meta.RESTScopeNamespace, &BGPPeer{}, &metallbv2.BGPPeerList{})
}

// MetalLB's own types.
type (
	IPAddressPool    = metallbv1.IPAddressPool
	L2Advertisement  = metallbv1.L2Advertisement
	BGPAdvertisement = metallbv1.BGPAdvertisement
	Community        = metallbv1.Community
	BGPPeer          = metallbv2.BGPPeer
)

// AnnotationPool, on a Service, lets it have an address from that pool and no other.
const AnnotationPool = "metallb.io/address-pool"

// Contains says whether a pool can hand out an address. An entry that MetalLB cannot read holds none.
func Contains(pool *IPAddressPool, vip string) bool {
	ip, _ := netip.ParseAddr(vip)
	return ip.IsValid() && slices.ContainsFunc(pool.Spec.Addresses, func(entry string) bool {
		parsed, err := address.ParseRange(entry)
		return err == nil && parsed.Contains(ip)
	})
}

// Only gives a pool's address if it has exactly one, and else "". The pool may be nil.
func Only(pool *IPAddressPool) string {
	if pool == nil || len(pool.Spec.Addresses) != 1 {
		return ""
	}
	if parsed, err := address.ParseRange(pool.Spec.Addresses[0]); err == nil {
		if only, single := parsed.Single(); single {
			return only.String()
		}
	}
	return ""
}

// PinnedTo says whether a pool is for one namespace and no other.
func PinnedTo(pool *IPAddressPool, namespace string) bool {
	to := pool.Spec.AllocateTo
	return to != nil && slices.Equal(to.Namespaces, []string{namespace}) && to.NamespaceSelectors == nil
}
