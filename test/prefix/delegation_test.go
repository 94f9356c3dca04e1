package prefix

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

func (s *site) count(activity string) int {
	return strings.Count(strings.Join(s.Activities(s.workflowID()), " "), activity)
}

// waitKea waits until Kea has renewed a lease some more times.
func (s *site) waitKea(renewals int) {
	s.T.Helper()
	const renewed = "DHCP6_PD_LEASE_RENEW"
	wanted := strings.Count(s.link.Kea.Log(), renewed) + renewals
	s.wait("renewals at the server", func(status) bool { return strings.Count(s.link.Kea.Log(), renewed) >= wanted })
}

func TestRenewalsNeedNeitherTheWorkflowNorTheAPIServer(t *testing.T) {
	s := newSite(t)
	s.delegate(1, 600)
	s.start().waitReady(s.in(1, ":/56"))
	s.waitKea(2)
	passes := s.count("ObservePrefix")
	for range 4 {
		s.waitRenewal()
	}
	// CRDs that come and go in other tests wake every workflow.
	assert.Less(t, s.count("ObservePrefix")-passes, 3)

	// For longer than its Lease lasts.
	s.node.CutOff(true)
	s.waitKea(9)
	s.node.CutOff(false)
	s.waitRenewal()
	assert.Equal(t, 1, s.count("RecordPrefix"))
}

func TestASilentServerCostsThePrefixOnlyWhenItExpires(t *testing.T) {
	s := newSite(t)
	pool := s.newPool()
	s.delegate(1, 30)
	s.start().waitReady(s.in(1, ":/56"))
	s.link.Kea.Kill()

	overdue := s.waitWarning(prefixv1.ReasonLeaseNotRenewed)
	require.Equal(t, s.in(1, ":/56"), overdue.CurrentPrefix)
	lost := s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonPrefixLost, s.in(1, ":/56"))
	assert.False(t, lost.Operation.StartedAt.Time.Before(overdue.LeaseExpiresAt.Time), "it was given up before its end")
	assert.Empty(t, lost.CurrentPrefix)
	assert.Empty(t, lost.Subnets)
	s.waitPool(pool)

	s.delegate(2, 600)
	s.waitReady(s.in(2, ":/56"))
	s.waitPool(pool, s.in(2, "1::/64"))
}

func TestAnotherNodeTakesOverTheSamePrefix(t *testing.T) {
	s := newSite(t)
	second := s.addNode()
	s.delegate(1, 600)
	first := s.start().waitReady(s.in(1, ":/56"))
	require.NoError(t, second.Agent.Launch())

	// Stopping an agent gives nothing back, and its successor on the node goes on.
	require.NoError(t, s.node.Agent.Terminate(s.Ctx))
	require.NoError(t, s.node.Agent.Launch())
	s.waitKea(2)

	s.node.Agent.Kill()
	s.wait("the other node", func(seen status) bool { return seen.Agent.Node == second.Name })
	after := s.waitRenewal()
	assert.Equal(t, []any{first.CurrentPrefix, first.Agent.DUID, first.Agent.IAID}, []any{after.CurrentPrefix, after.Agent.DUID, after.Agent.IAID})
	assert.NotContains(t, s.link.Kea.Log(), "RELEASE")

	// A backup has no status. Kea would give a stranger nothing.
	pool := s.newPool()
	s.waitPool(pool, s.in(1, "1::/64"))
	second.Agent.Kill()
	backup, generation := s.Backup(labtest.Read(s.Fixture, client.ObjectKeyFromObject(s.object), &prefixv1.DynamicPrefix{})), labtest.Read(s.Fixture, client.ObjectKeyFromObject(pool), pool).Generation
	s.RemoveByForce(s.object)
	s.Create(backup)
	s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonNoAgent)
	require.NoError(t, s.node.Agent.Launch())
	restored := s.wait("a delegation", func(seen status) bool { return seen.LeaseExpiresAt != nil })
	assert.Equal(t, []any{first.CurrentPrefix, first.Agent.DUID}, []any{restored.CurrentPrefix, restored.Agent.DUID})
	assert.Equal(t, generation, labtest.Read(s.Fixture, client.ObjectKeyFromObject(pool), pool).Generation, "the pool was touched")
}

func TestAPrefixExpiresWhileNoAgentLives(t *testing.T) {
	s := newSite(t)
	pool := s.newPool()
	s.delegate(1, 20)
	s.start().waitReady(s.in(1, ":/56"))
	s.waitPool(pool, s.in(1, "1::/64"))
	s.node.Agent.Kill()
	s.waitFalse(prefixv1.ConditionPrefixAcquired, prefixv1.ReasonPrefixLost)
	s.waitPool(pool)
	assert.True(t, time.Now().After(s.status().Agent.Prefixes[0].ValidUntil.Time))
	require.NoError(t, s.node.Agent.Launch())
	s.waitReady(s.in(1, ":/56"))
}

func TestASilentAgentIsNoticedLongBeforeThePrefixEnds(t *testing.T) {
	s := newSite(t)
	s.delegate(1, 3600)
	s.start().waitReady(s.in(1, ":/56"))
	s.node.Agent.Kill()
	s.Patch(resource.Ref[coordinationv1.Lease](prefix.LeaseKey(lab.Namespace, s.object)), `{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	s.waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonNoAgent, "gone silent")
	require.NoError(t, s.node.Agent.Launch())
	s.waitReady(s.in(1, ":/56"))
}

func TestANodeThatCannotUseTheLinkSaysSoAndYields(t *testing.T) {
	s := newSite(t)
	second := s.addNode()
	other, err := s.node.ListenPacket("udp6", "[::]:546")
	require.NoError(t, err)
	defer other.Close()
	s.delegate(1, 600)
	s.start().waitFalse(v1alpha1.ConditionReady, prefixv1.ReasonPortInUse, "port 546", `"uplink"`, s.node.Name)
	s.Plugin(1, "status", "dp/"+s.object.Name).Says("PortInUse")

	require.NoError(t, second.Agent.Launch())
	assert.Equal(t, second.Name, s.waitReady(s.in(1, ":/56")).Agent.Node)

	require.NoError(t, second.Unplug(s.Ctx))
	broken := s.waitFalse(prefixv1.ConditionAgentReady, prefixv1.ReasonInterfaceUnavailable, second.Name)
	assert.Equal(t, s.in(1, ":/56"), broken.CurrentPrefix)
	require.NoError(t, second.Plug(s.Ctx))
	s.waitReady(s.in(1, ":/56"))
	s.waitRenewal()
}

func TestAServerThatOffersAnotherNetworkIsNotBelieved(t *testing.T) {
	s := newSite(t)
	s.object.Spec.AllowedPrefixes = []string{s.in(2, ":/48")}
	s.delegate(1, 600)
	assert.Empty(t, s.start().waitWarning(prefixv1.ReasonOfferRefused, s.in(1, ":/56"), "allowedPrefixes").CurrentPrefix)
	s.delegate(2, 600)
	s.waitReady(s.in(2, ":/56"))

	// A resource that goes without its workflow is still given back.
	s.RemoveByForce(s.object)
	s.Eventually(func() error { return contains(s.link.Kea.Log(), "DHCP6_RELEASE_PD ") })
}

func TestTheAgentMayOnlyReport(t *testing.T) {
	s := newSite(t)
	s.delegate(1, 600)
	s.start().waitReady(s.in(1, ":/56"))
	const account = "system:serviceaccount:" + lab.Namespace + ":" + network.AgentAccount
	as := func(args ...string) string {
		out, err := theLab.Run(s.Ctx, nil, "kubectl", append(args, "-n", lab.Namespace, "--as="+account)...)
		require.Error(t, err, out)
		return out + err.Error()
	}
	s.Create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: s.Namespace}})
	assert.Contains(t, as("patch", "lease", s.Namespace, "-p", `{"spec":{"holderIdentity":"x"}}`), "only the Leases of prefixes")
	// kubectl would read the status first, which the agent may not.
	config := rest.CopyConfig(theLab.Management.Config)
	config.Impersonate.UserName = account
	agent, err := client.New(config, client.Options{Scheme: resource.Scheme})
	require.NoError(t, err)
	assert.ErrorContains(t, agent.Status().Patch(s.Ctx, s.object, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"currentPrefix":"2001:db8::/56"}}`))), "may only report")
	assert.Contains(t, as("patch", "dp", s.object.Name, "--type=merge", "-p", `{"spec":{"allowedPrefixes":null}}`), "cannot patch")
	assert.Contains(t, as("get", "secrets"), "cannot list")
}

func TestTheCRDRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	const delegation = "acquisition: {dhcpv6pd: {interface: eth0}}"
	for spec, complaint := range map[string]string{
		delegation + ", subnets: [{name: a, offset: 0x10, prefixLength: 64}, {name: b, prefixLength: 112}]": "",
		"acquisition: {dhcpv6pd: {interface: eth0}, routerAdvertisement: {enabled: true}}, transition: {}":  "",
		"acquisition: {routerAdvertisement: {interface: eth0, allowedRouters: ['fe80::1']}}":                "",
		delegation + ", addressRanges: [{name: a, start: '::f000:0:0:0', end: '::ffff:ffff:ffff:ffff'}]":    "",
		"acquisition: {}": "give dhcpv6pd",
		"acquisition: {routerAdvertisement: {interface: eth0, enabled: false}}":                  "give dhcpv6pd",
		"acquisition: {routerAdvertisement: {interface: eth0, allowedRouters: ['2001:db8::1']}}": "link-local",
		delegation + ", allowedPrefixes: [192.0.2.0/24]":                                         "IPv6 CIDR",
		delegation + ", addressRanges: [{name: a, start: '2001:db8::1', end: '::2'}]":            "last 64 bits",
		delegation + ", subnets: [{name: a, prefixLength: 64}, {name: a, prefixLength: 64}]":     "Duplicate",
		delegation + ", subnets: [{name: a, offset: -1, prefixLength: 64}]":                      "offset",
	} {
		objects, err := lab.Decode([]byte("apiVersion: dynamic-prefix.io/v1alpha1\nkind: DynamicPrefix\nmetadata: {name: tried}\nspec: {" + spec + "}"))
		require.NoError(t, err)
		if err := theLab.Client.Create(t.Context(), objects[0], client.DryRunAll); complaint == "" {
			assert.NoError(t, err, spec)
		} else {
			assert.ErrorContains(t, err, complaint, spec)
		}
	}
}
