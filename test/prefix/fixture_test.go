package prefix

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

var sites atomic.Int64

// site is one DynamicPrefix on a link with one node. When the test ends it is deleted, and must go.
type site struct {
	*labtest.Fixture
	link *network.Link
	node *network.Node
	// object can be changed until it is applied.
	object *prefixv1.DynamicPrefix
	number int64
}

// newSite is for a test that runs beside the others.
func newSite(t *testing.T) *site {
	t.Parallel()
	require.NoError(t, installTheRest())
	return newLoneSite(t, false)
}

func newLoneSite(t *testing.T, plain bool) *site {
	link, err := network.New(t.Context(), theLab, plain)
	require.NoError(t, err)
	t.Cleanup(link.Close)
	s := &site{link: link, number: 0x10 + sites.Add(1)}
	// The fixture comes second, so that its bridge is gone before the prefix is deleted.
	t.Cleanup(s.cleanUp)
	s.Fixture = labtest.New(t, theLab)
	s.object = &prefixv1.DynamicPrefix{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Spec: prefixv1.DynamicPrefixSpec{
		Acquisition:  prefixv1.AcquisitionSpec{DHCPv6PD: &prefixv1.DHCPv6PDSpec{Interface: network.Interface, RequestedPrefixLength: 56}},
		NodeSelector: link.Selector(),
		Subnets:      []prefixv1.SubnetSpec{{Name: "services", Offset: 1, PrefixLength: 64}},
	}}
	s.node = s.addNode()
	return s
}

func (s *site) cleanUp() {
	if s.T.Failed() {
		live := &prefixv1.DynamicPrefix{}
		_ = theLab.Client.Get(s.Ctx, client.ObjectKeyFromObject(s.object), live)
		live.Status.Applied, live.Status.Handled = "", ""
		status, _ := json.Marshal(live.Status)
		s.T.Logf("status:\n%s\nthe first agent logged:\n%s", status, s.node.Agent.LogTail(10))
	}
	if s.Remove(s.object); !s.T.Failed() {
		s.WaitDeleted(s.object)
	}
}

func (s *site) addNode() *network.Node {
	node, err := s.link.AddNode(s.Ctx)
	require.NoError(s.T, err)
	return node
}

// in spells an address or a CIDR of the site's nth network, as in in(1, ":/56").
func (s *site) in(n int, rest string) string {
	return fmt.Sprintf("2001:db8:%x%02x:%s", s.number, n, rest)
}

// delegate has Kea hand out in(n, ":/56"), to be renewed every 2 s.
func (s *site) delegate(n, valid int) {
	s.T.Helper()
	require.NoError(s.T, s.link.Delegate(s.Ctx, network.Delegation{Pool: s.in(n, ":/48"), T1: 2, T2: 4, Preferred: valid - 2, Valid: valid}))
}

// advertised makes the prefix one that a router advertises, with a range for pools.
func (s *site) advertised() *site {
	spec := &s.object.Spec
	spec.Acquisition = prefixv1.AcquisitionSpec{RouterAdvertisement: &prefixv1.RouterAdvertisementSpec{Interface: network.Interface}}
	spec.Subnets, spec.AddressRanges = nil, []prefixv1.AddressRangeSpec{{Name: "services", Start: "::100", End: "::1ff"}}
	return s
}

// The lifetimes that advertise can give.
var preferred, deprecated, withdrawn = [2]int{600, 900}, [2]int{0, 900}, [2]int{0, 0}

// advertise has radvd advertise in(n, ":/64") for each n.
func (s *site) advertise(networks map[int][2]int) {
	s.T.Helper()
	var prefixes []network.Advertised
	for n, lifetimes := range networks {
		prefixes = append(prefixes, network.Advertised{Prefix: s.in(n, ":/64"), Preferred: lifetimes[0], Valid: lifetimes[1]})
	}
	require.NoError(s.T, s.link.Advertise(s.Ctx, prefixes...))
}

func (s *site) start() *site {
	s.T.Helper()
	require.NoError(s.T, s.node.Agent.Launch())
	s.Create(s.object)
	return s
}

type status = prefixv1.DynamicPrefixStatus

// wait checks every status on the way against the conventions.
func (s *site) wait(what string, satisfied func(status) bool) (seen status) {
	s.T.Helper()
	s.Eventually(func() error {
		live := labtest.Read(s.Fixture, client.ObjectKeyFromObject(s.object), &prefixv1.DynamicPrefix{})
		require.NoError(s.T, labtest.CheckConventions(live.Generation, live.Status.Progress))
		if seen = live.Status; seen.ObservedGeneration != live.Generation || !satisfied(seen) {
			return errors.New("still waiting for " + what)
		}
		return nil
	})
	return seen
}

func (s *site) status() status {
	s.T.Helper()
	return s.wait("a status", func(status) bool { return true })
}

func (s *site) waitReady(prefix string) status {
	s.T.Helper()
	return s.wait("Ready with "+prefix, func(seen status) bool {
		return seen.CurrentPrefix == prefix && meta.IsStatusConditionTrue(seen.Conditions, v1alpha1.ConditionReady)
	})
}

func says(message string, fragments []string) bool {
	return !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(message, fragment) })
}

func (s *site) waitFalse(condition, reason string, fragments ...string) status {
	s.T.Helper()
	return s.wait(fmt.Sprintf("%s=False %s %q", condition, reason, fragments), func(seen status) bool {
		found := meta.FindStatusCondition(seen.Conditions, condition)
		return found != nil && found.Status == metav1.ConditionFalse && found.Reason == reason && says(found.Message, fragments)
	})
}

func (s *site) waitWarning(reason string, fragments ...string) status {
	s.T.Helper()
	return s.wait("the warning "+reason, func(seen status) bool {
		return slices.ContainsFunc(seen.Warnings, func(w v1alpha1.Warning) bool { return w.Reason == reason && says(w.Message, fragments) })
	})
}

// waitPrefixes waits for status.prefixes, each as "STATE PREFIX".
func (s *site) waitPrefixes(wanted ...string) status {
	s.T.Helper()
	return s.wait(fmt.Sprint(wanted), func(seen status) bool {
		return slices.EqualFunc(seen.Prefixes, wanted, func(one prefixv1.PrefixStatus, text string) bool { return string(one.State)+" "+one.Prefix == text })
	})
}

func (s *site) waitRenewal() status {
	s.T.Helper()
	before := s.status().LeaseExpiresAt
	return s.wait("a renewal", func(seen status) bool { return seen.LeaseExpiresAt != nil && seen.LeaseExpiresAt.After(before.Time) })
}

func (s *site) waitEvent(reason string, fragments ...string) {
	s.T.Helper()
	s.Eventually(func() error {
		var events corev1.EventList
		err := theLab.Client.List(s.Ctx, &events, client.MatchingFields{"involvedObject.uid": string(s.object.UID), "reason": reason})
		if !slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return says(event.Message, fragments) }) {
			return errors.Join(err, fmt.Errorf("no event %s says %q", reason, fragments))
		}
		return nil
	})
}

func (s *site) workflowID() string { return fmt.Sprintf("prefix/%s/%s", s.object.Name, s.object.UID) }

// binding gives the annotations for the site's subnet or range of some name.
func (s *site) binding(name string) map[string]string {
	if len(s.object.Spec.Subnets) == 0 {
		return map[string]string{prefixv1.AnnotationName: s.object.Name, prefixv1.AnnotationAddressRange: name}
	}
	return map[string]string{prefixv1.AnnotationName: s.object.Name, prefixv1.AnnotationSubnet: name}
}

// own is an IPv4 entry that no other site has.
func (s *site) own() string { return fmt.Sprintf("203.0.113.%d/32", s.number) }

// newPool makes a MetalLB pool with an entry of the user's, that only a Service which names it gets an address from.
func (s *site) newPool() *metallbv1.IPAddressPool {
	pool := &metallbv1.IPAddressPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.MetalLBNamespace, Name: s.Namespace, Annotations: s.binding("services")},
		Spec:       metallbv1.IPAddressPoolSpec{Addresses: []string{s.own()}, AutoAssign: new(false)},
	}
	s.Create(pool)
	return pool
}

// create makes an object from YAML. It is bound to a subnet or range, unless that is "".
func (s *site) create(manifest, bound string) *unstructured.Unstructured {
	s.T.Helper()
	objects, err := lab.Decode([]byte(manifest))
	require.NoError(s.T, err)
	if bound != "" {
		objects[0].SetAnnotations(s.binding(bound))
	}
	s.Create(objects[0])
	return objects[0]
}

// waitField waits until a field of an object's spec is as some YAML has it.
func (s *site) waitField(object client.Object, field, format string, args ...any) {
	s.T.Helper()
	var wanted any
	require.NoError(s.T, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &wanted))
	s.Eventually(func() error {
		live := labtest.Read(s.Fixture, client.ObjectKeyFromObject(object), s.Unstructured(object))
		if got, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", field); fmt.Sprint(got) != fmt.Sprint(wanted) {
			return fmt.Errorf("spec.%s of %s is %v, not %v", field, object.GetName(), got, wanted)
		}
		return nil
	})
}

// waitPool waits until a pool from newPool has these entries after the user's.
func (s *site) waitPool(pool client.Object, entries ...string) {
	s.T.Helper()
	s.waitField(pool, "addresses", `["%s"]`, strings.Join(append([]string{s.own()}, entries...), `","`))
}

func contains(text, fragment string) error {
	if !strings.Contains(text, fragment) {
		return fmt.Errorf("%q is not in:\n%s", fragment, text)
	}
	return nil
}
