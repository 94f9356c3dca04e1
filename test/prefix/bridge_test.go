package prefix

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// follow makes the fixture's bridge take its address from the site's prefix.
func (s *site) follow(from v1alpha1.VirtualIPSource) {
	spec := &s.Bridge.Spec
	from.PrefixName = s.object.Name
	spec.MetalLBVirtualIP, spec.VirtualIPFrom = "", &from
	spec.Networking = v1alpha1.Networking{ClusterNetwork: "fd01::/48,10.132.0.0/14", ServiceNetwork: "fd02::/112,172.31.0.0/16"}
}

// waitAPI waits until the bridge is Ready, with its Service at an address.
func (s *site) waitAPI(address string) {
	s.T.Helper()
	s.WaitFor("Ready at "+address, func(b *v1alpha1.DPFHCPBridge) bool {
		return fmt.Sprint(bridge.VIPs(b)) == "["+address+"]" && meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionReady)
	})
	assert.Equal(s.T, []string{address + "/128"}, s.Pool().Spec.Addresses)
	assert.Equal(s.T, address, labtest.Read(s.Fixture, bridge.APIServiceKey(s.Bridge), &corev1.Service{}).Status.LoadBalancer.Ingress[0].IP)
}

func TestKeaRenumbersAndTheBridgeIsReadyUnderItsName(t *testing.T) {
	s := newSite(t)
	s.object.Spec.Subnets = append(s.object.Spec.Subnets, prefixv1.SubnetSpec{Name: "apis", Offset: 2, PrefixLength: 64})
	parent, tsig := servers.NewBINDParent(s.Namespace)
	settings, key := servers.NewSettings(s.Namespace, parent.Name)
	s.Create(parent, tsig, key)
	s.follow(v1alpha1.VirtualIPSource{Subnet: "apis", Suffix: "::10"})
	require.ErrorContains(t, theLab.Client.Create(s.Ctx, s.Bridge.DeepCopy()), "needs dns or apiHostname")
	s.Bridge.Spec.ClusterName, s.Bridge.Spec.BaseDomain, s.Bridge.Spec.DNS = s.Namespace, nameservers.BINDZone, &settings
	// No window is open, which must not hold a renumbering.
	s.Bridge.Spec.MaintenanceWindows = []v1alpha1.MaintenanceWindow{{Schedule: time.Now().UTC().AddDate(0, 0, 2).Format("4 15 2 1 *"), Duration: metav1.Duration{Duration: time.Hour}}}
	resolves := func(address string) {
		s.Eventually(func() error {
			got, err := servers.Resolve(s.Ctx, bridge.APIHostname(s.Bridge), dns.TypeAAAA)
			if err == nil && !slices.Equal(got, []string{address}) {
				err = fmt.Errorf("the name resolves to %v, not %s", got, address)
			}
			return err
		})
	}

	s.Apply().WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPrefixUnavailable, "does not exist")
	s.delegate(1, 600)
	s.start().waitAPI(s.in(1, "2::10"))
	resolves(s.in(1, "2::10"))
	s.JoinDPU()
	cluster := s.HostedCluster()

	s.delegate(2, 600)
	s.waitAPI(s.in(2, "2::10"))
	resolves(s.in(2, "2::10"))
	assert.Equal(t, cluster.Generation, s.HostedCluster().Generation, "the control plane was touched")
	s.JoinDPU()
	s.waitReady(s.in(2, ":/56"))

	t.Log("another suffix is a person's move, and asks for a person")
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.VirtualIPFrom.Suffix = "::11" })
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed)
	s.Plugin(1, "status", s.Bridge.Name).Says("dpfhcp.io/confirm-vip=" + s.in(2, "2::11"))
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.VirtualIPFrom.Suffix = "::10" })
	s.WaitReady()

	t.Log("so is another subnet, and the prefix stays while the API has yet to leave it")
	s.Patch(s.object, `{"spec":{"subnets":[{"name":"apis","offset":3,"prefixLength":64}]}}`)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed, s.in(2, "3::10"))
	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.VirtualIPFrom, b.Spec.MetalLBVirtualIP, b.Spec.MaintenanceWindows = nil, s.in(9, "2::10"), nil
	})
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed, s.in(9, "2::10"))
	s.Remove(s.object)
	s.waitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDeletionBlocked, client.ObjectKeyFromObject(s.Bridge).String())
	s.waitRenewal()
	assert.NotContains(t, s.link.Kea.Log(), "RELEASE")
	s.SetAnnotation(s.Bridge, v1alpha1.AnnotationConfirmVIP, s.in(9, "2::10"))
	s.waitAPI(s.in(9, "2::10"))
	s.WaitDeleted(s.object)
}

func TestTheOldBlockStaysUntilTheBridgeHasMoved(t *testing.T) {
	s := newSite(t).advertised()
	s.object.Spec.AddressRanges = append(s.object.Spec.AddressRanges, prefixv1.AddressRangeSpec{Name: "apis", Start: "::10", End: "::1f"})
	s.object.Spec.Transition.DrainPeriodMinutes = new(int32(0))
	pool := s.newPool()
	s.follow(v1alpha1.VirtualIPSource{AddressRange: "apis", Suffix: "::20"})
	s.Bridge.Spec.APIHostname = "api." + s.Namespace + ".example.com"
	s.advertise(map[int][2]int{1: preferred})
	s.start().Apply().WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPInvalid, s.in(1, ":20"), s.in(1, ":1f"))
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.VirtualIPFrom.Suffix = "::10" })
	s.waitAPI(s.in(1, ":10"))

	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), true)
	s.advertise(map[int][2]int{1: deprecated, 2: preferred})
	s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonWaitingForBridges, s.in(1, ":/64"), s.Key().String())
	s.waitPool(pool, s.in(2, ":100/120"), s.in(1, ":100/120"))
	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), false)
	s.waitAPI(s.in(2, ":10"))
	s.waitReady(s.in(2, ":/64"))
	s.waitPool(pool, s.in(2, ":100/120"))

	t.Log("with no prefix the bridge says so, and keeps what it has")
	s.advertise(map[int][2]int{2: withdrawn})
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPrefixUnavailable, "prefix/"+s.object.Name)
	assert.Equal(t, []string{s.in(2, ":10/128")}, s.Pool().Spec.Addresses)
	s.advertise(map[int][2]int{3: preferred})
	s.waitAPI(s.in(3, ":10"))

	t.Log("a mistake in another edit does not keep it at an address that ends")
	release := s.Bridge.Spec.OCPReleaseImage
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.19.99") })
	s.advertise(map[int][2]int{3: withdrawn, 4: preferred})
	s.WaitFor("the move", func(b *v1alpha1.DPFHCPBridge) bool { return fmt.Sprint(bridge.VIPs(b)) == "["+s.in(4, ":10")+"]" })
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = release })
	s.waitAPI(s.in(4, ":10"))
}
