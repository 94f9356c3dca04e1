package prefix

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

// This one comes first, and so runs on a cluster without HyperShift, DPF, Cilium or Calico. Root makes its link without a user namespace.
func TestTheSampleRunsOnAClusterWithNothingButMetalLB(t *testing.T) {
	s := newLoneSite(t, network.CanBePlain(t.Context(), theLab))
	sample, err := os.ReadFile(filepath.Join(theLab.Root, "deploy/samples/prefix.yaml"))
	require.NoError(t, err)
	objects, err := lab.Decode([]byte(strings.ReplaceAll(string(sample), "eth1", network.Interface)))
	require.NoError(t, err)
	pool := objects[1]
	s.Create(objects[0], pool)
	s.object.Name, s.object.UID = objects[0].GetName(), objects[0].GetUID()
	require.NoError(t, s.node.Agent.Launch())
	s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonNoAgent, "spec.nodeSelector")
	s.Patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.node.Name}}, `{"metadata":{"labels":{"example.com/uplink":"true"}}}`)
	waiting := s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonWaitingForPrefix, `"uplink"`)
	require.NotEmpty(t, waiting.Agent.DUID, "the identity is stored before any server has answered")

	s.delegate(1, 600)
	s.SetAnnotation(s.object, v1alpha1.AnnotationRetry, "skip the back-off")
	ready := s.waitReady(s.in(1, ":/56"))
	assert.Equal(t, prefixv1.SourceDHCPv6PD, ready.PrefixSource)
	assert.Equal(t, []prefixv1.SubnetStatus{{Name: "services", CIDR: s.in(1, "1::/64")}, {Name: "apis", CIDR: s.in(1, "2::/64")}}, ready.Subnets)
	assert.Equal(t, []any{s.node.Name, waiting.Agent.DUID}, []any{ready.Agent.Node, ready.Agent.DUID})
	s.waitField(pool, "addresses", `[192.0.2.128/28, %q]`, s.in(1, "1::/64"))
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "web", Annotations: map[string]string{metallb.AnnotationPool: pool.GetName()}},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, IPFamilies: []corev1.IPFamily{corev1.IPv6Protocol}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
	s.Create(service)
	waitAddress := func(wanted string) {
		s.Eventually(func() error {
			if got := labtest.Read(s.Fixture, client.ObjectKeyFromObject(service), &corev1.Service{}).Status.LoadBalancer.Ingress; len(got) != 1 || got[0].IP != wanted {
				return fmt.Errorf("the Service has %v, not %s", got, wanted)
			}
			return nil
		})
	}
	waitAddress(s.in(1, "1::"))

	// Renewals and a renumbering need no Temporal. What follows them waits for it.
	theLab.Temporal.Stop()
	s.waitRenewal()
	s.delegate(2, 600)
	s.wait("the agent's word", func(seen status) bool {
		return len(seen.Agent.Prefixes) == 1 && seen.Agent.Prefixes[0].Prefix == s.in(2, ":/56")
	})
	require.NoError(t, theLab.Temporal.Start(s.Ctx))
	s.waitReady(s.in(2, ":/56"))
	s.waitPrefixes("Current "+s.in(2, ":/56"), "Removed "+s.in(1, ":/56"))
	s.waitField(pool, "addresses", `[192.0.2.128/28, %q]`, s.in(2, "1::/64"))
	waitAddress(s.in(2, "1::"))

	for reason, fragment := range map[string]string{
		"PrefixReceived": "by dhcpv6-pd", "PrefixChanged": s.in(1, ":/56") + " to " + s.in(2, ":/56"), "PoolUpdated": "IPAddressPool metallb-system/services",
		"TransitionStarted": s.in(1, ":/56"), "TransitionCompleted": "",
	} {
		s.waitEvent(reason, fragment)
	}
	metrics := s.Metrics(product)
	assert.Contains(t, metrics, `dynamic_prefix_received_total{name="uplink",source="dhcpv6-pd"} 2`)
	assert.Contains(t, metrics, `dynamic_prefix_changes_total{name="uplink"} 1`)
	assert.Regexp(t, `dynamic_prefix_lease_expiry_seconds{name="uplink"} 5\d\d`, metrics)
	columns, err := theLab.Run(s.Ctx, nil, "kubectl", "get", "dp,dprefix")
	require.NoError(t, err)
	assert.Regexp(t, `NAME +PREFIX +SOURCE +AGE\nuplink +`+s.in(2, ":/56")+` +dhcpv6-pd`, columns)
	s.Plugin(0, "status", "prefix/uplink").Says(s.node.Name, s.in(2, ":/56")+" Current, and valid", s.in(1, ":/56")+" Removed", "services "+s.in(2, "1::/64"))
	s.Plugin(0, "plan", "--delete", "dynamicprefix.dynamic-prefix.io/uplink").Says("goes back to the server", "loses "+s.in(2, "1::/64"), "Disruption")

	// Cilium arrives, and is an old one that has only v2alpha1.
	require.NoError(t, installTheRest())
	definition := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "ciliumloadbalancerippools.cilium.io"}}
	serveV2 := func(served bool) {
		require.NoError(t, theLab.Client.Patch(s.Ctx, definition, client.RawPatch("application/json-patch+json",
			fmt.Appendf(nil, `[{"op":"replace","path":"/spec/versions/1/served","value":%t}]`, served))))
	}
	serveV2(false)
	defer serveV2(true)
	s.object.Spec.Subnets = []prefixv1.SubnetSpec{{}}
	cilium := s.create("{apiVersion: cilium.io/v2alpha1, kind: CiliumLoadBalancerIPPool, metadata: {name: old}, spec: {blocks: []}}", "apis")
	s.waitField(cilium, "blocks", `[{cidr: %q}]`, s.in(2, "2::/64"))

	assert.NotContains(t, s.link.Kea.Log(), "RELEASE")
	s.Remove(s.object)
	s.WaitDeleted(s.object)
	assert.Contains(t, s.link.Kea.Log(), "DHCP6_RELEASE_PD ")
	s.waitField(pool, "addresses", `[192.0.2.128/28]`)
	s.waitField(cilium, "blocks", `[]`)
	s.Remove(pool)
	assert.NotContains(t, product.Log()+s.node.Agent.Log(), "forbidden")
}
