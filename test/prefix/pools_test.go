package prefix

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// waitCalico waits for the pools that were made from a pattern, each as "CIDR DISABLED MODE".
func (s *site) waitCalico(pattern *unstructured.Unstructured, wanted ...string) {
	s.T.Helper()
	s.Eventually(func() error {
		pools := &unstructured.UnstructuredList{}
		pools.SetGroupVersionKind(pattern.GroupVersionKind())
		require.NoError(s.T, theLab.Client.List(s.Ctx, pools))
		var got []string
		for _, pool := range pools.Items {
			if spec := pool.Object["spec"].(map[string]any); pool.GetAnnotations()["dpfhcp.io/pattern"] == pattern.GetName() {
				got = append(got, fmt.Sprint(spec["cidr"], " ", spec["disabled"] == true, " ", spec["assignmentMode"]))
			}
		}
		if slices.Sort(got); !slices.Equal(got, wanted) {
			return fmt.Errorf("Calico has %q, not %q", got, wanted)
		}
		return nil
	})
}

func TestEveryKindOfPoolFollowsAndLetsGo(t *testing.T) {
	s := newSite(t).advertised()
	s.object.Spec.AddressRanges = append(s.object.Spec.AddressRanges, prefixv1.AddressRangeSpec{Name: "odd", Start: "::3", End: "::5"})
	named := func(manifest string) string { return fmt.Sprintf(manifest, s.Namespace) }
	cilium := s.create(named(`{apiVersion: cilium.io/v2, kind: CiliumLoadBalancerIPPool, metadata: {name: %s},
  spec: {allowFirstLastIPs: "No", blocks: [{start: 192.0.2.1, stop: 192.0.2.9}, {cidr: "fd00:db8::/120"}]}}`), "odd")
	group := s.create(named(`{apiVersion: cilium.io/v2, kind: CiliumCIDRGroup, metadata: {name: %s}, spec: {externalCIDRs: []}}`), "odd")
	pattern := s.create(named(`{apiVersion: projectcalico.org/v3, kind: IPPool, metadata: {name: %s},
  spec: {cidr: "2001:db8:ffff::/120", disabled: true, blockSize: 124, allowedUses: [LoadBalancer]}}`), "services")
	const theirs = `{start: 192.0.2.1, stop: 192.0.2.9}, {cidr: "fd00:db8::/120"}`
	span := func(n int) string { return fmt.Sprintf("{start: %q, stop: %q}", s.in(n, ":3"), s.in(n, ":5")) }

	s.advertise(map[int][2]int{1: preferred})
	s.start().waitReady(s.in(1, ":/64"))
	s.waitField(cilium, "blocks", "[%s, %s]", theirs, span(1))
	s.waitField(group, "externalCIDRs", "[%q, %q]", s.in(1, ":3/128"), s.in(1, ":4/127"))
	s.waitCalico(pattern, s.in(1, ":100/120")+" false Automatic")

	s.advertise(map[int][2]int{1: deprecated, 2: preferred})
	s.waitField(cilium, "blocks", "[%s, %s, %s]", theirs, span(2), span(1))
	s.waitCalico(pattern, s.in(1, ":100/120")+" true Automatic", s.in(2, ":100/120")+" false Automatic")
	s.advertise(map[int][2]int{1: withdrawn, 2: preferred})
	s.waitReady(s.in(2, ":/64"))
	s.waitField(group, "externalCIDRs", "[%q, %q]", s.in(2, ":3/128"), s.in(2, ":4/127"))
	s.waitCalico(pattern, s.in(2, ":100/120")+" false Automatic")
	require.Equal(t, pattern.GetResourceVersion(), labtest.Read(s.Fixture, client.ObjectKeyFromObject(pattern), pattern.DeepCopy()).GetResourceVersion(), "the pattern was written")

	t.Log("an apply takes our entry out, and a pattern is edited")
	s.Patch(cilium, `{"spec":{"blocks":[{"cidr":"fd00:db8::/120"}]}}`)
	s.waitField(cilium, "blocks", `[{cidr: "fd00:db8::/120"}, %s]`, span(2))
	s.Patch(pattern, `{"spec":{"assignmentMode":"Manual"}}`)
	s.waitCalico(pattern, s.in(2, ":100/120")+" false Manual")

	for _, pool := range []client.Object{cilium, group, pattern} {
		s.Patch(pool, `{"metadata":{"annotations":{"dynamic-prefix.io/name":null}}}`)
	}
	s.waitField(cilium, "blocks", `[{cidr: "fd00:db8::/120"}]`)
	s.waitField(cilium, "allowFirstLastIPs", `"No"`)
	s.waitField(group, "externalCIDRs", "[]")
	s.waitCalico(pattern)
}

func TestOneFaultHoldsUpNoOtherPool(t *testing.T) {
	s := newSite(t)
	s.object.Spec.Subnets = append(s.object.Spec.Subnets, prefixv1.SubnetSpec{Name: "far", Offset: 256, PrefixLength: 64})
	pool := s.newPool()
	s.delegate(1, 600)
	s.start().waitFalse(prefixv1.ConditionSubnetsValid, prefixv1.ReasonSubnetDoesNotFit, `"far"`, "255")
	s.waitPool(pool, s.in(1, "1::/64"))
	s.Patch(s.object, `{"spec":{"subnets":[{"name":"services","offset":1,"prefixLength":64}]}}`)

	t.Log("a typing mistake costs no address")
	s.SetAnnotation(pool, prefixv1.AnnotationSubnet, "sevrices")
	s.waitFalse(prefixv1.ConditionPoolsSynced, prefixv1.ReasonBindingInvalid, `"sevrices"`, pool.Name)
	s.waitPool(pool, s.in(1, "1::/64"))
	s.SetAnnotation(pool, prefixv1.AnnotationSubnet, "services")

	t.Log("an overlap would stop MetalLB for everyone")
	twin := s.create(fmt.Sprintf(`{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: %s, name: %s-twin}, spec: {autoAssign: false, addresses: [%q]}}`,
		lab.MetalLBNamespace, s.Namespace, s.in(7, ":1/128")), "services")
	s.waitFalse(prefixv1.ConditionPoolsSynced, prefixv1.ReasonPoolOverlap, twin.GetName())
	s.Remove(twin)

	t.Log("a pool that the site's policy guards")
	guarded := s.create(fmt.Sprintf(`{apiVersion: cilium.io/v2, kind: CiliumCIDRGroup, metadata: {name: %s}, spec: {externalCIDRs: []}}`, s.Namespace), "services")
	s.waitField(guarded, "externalCIDRs", "[%q]", s.in(1, "1::/64"))
	s.create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {validations: [{expression: "false", message: frozen}],
  matchConstraints: {resourceRules: [{apiGroups: [cilium.io], apiVersions: ["*"], resources: [ciliumcidrgroups], resourceNames: [%[1]s], operations: [UPDATE]}]}}}`, s.Namespace), "")
	binding := s.create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`, s.Namespace), "")
	s.Eventually(func() error {
		return contains(fmt.Sprint(theLab.Client.Patch(s.Ctx, guarded.DeepCopy(), client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"externalCIDRs":[]}}`)), client.DryRunAll)), "frozen")
	})
	s.delegate(2, 600)
	s.waitPool(pool, s.in(2, "1::/64"))
	s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonPoolNotUpdated, "frozen")
	s.Remove(binding)
	s.waitField(guarded, "externalCIDRs", "[%q]", s.in(2, "1::/64"))

	t.Log("MetalLB allows no empty pool")
	s.Patch(pool, fmt.Sprintf(`{"metadata":{"annotations":{"dynamic-prefix.io/name":null}},"spec":{"addresses":[%q]}}`, s.in(2, "1::/64")))
	s.waitWarning(prefixv1.ReasonPoolWouldBeEmpty, pool.Name)
	s.waitEvent(prefixv1.ReasonPoolWouldBeEmpty, pool.Name)
	s.Patch(pool, fmt.Sprintf(`{"spec":{"addresses":[%q,%q]}}`, s.in(2, "1::/64"), s.own()))
	s.waitPool(pool)
	s.wait("no warning", func(seen status) bool { return len(seen.Warnings) == 0 })
}
