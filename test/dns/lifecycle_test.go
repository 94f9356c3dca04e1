package dns

import (
	"errors"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

func TestADomainResolvesFromTheRootAndFollowsItsSpec(t *testing.T) {
	t.Parallel()
	for parent, zone := range parents {
		t.Run(parent, func(t *testing.T) {
			t.Parallel()
			d := newDomain(t, parent).withPrivateZones().up()
			status := d.get().Status
			name := status.Domain
			require.Regexp(t, "^"+d.object.Spec.ClusterName+`-\w{4}\.`+zone+"$", name)
			// Ready means that nothing is still to come.
			d.requirePublished(slices.Concat(usual, usualPrivate)...)
			d.resolves("api."+name, dns.TypeA, "192.0.2.10")
			d.resolves("x.apps.in."+name, dns.TypeA, "203.0.113.80")
			require.Len(t, status.Zones, 3)
			assert.Equal(t, v1alpha1.DNSZoneStatus{Name: "in." + name, Visibility: "public", ID: "in." + name + ".", NameServers: []string{"ns2.example.com."}}, status.Zones[0])
			for _, part := range []string{"DNSZonesCreated", "DNSRecordsReady", "DNSDelegationReady", "HypershiftLocalRecordsReady"} {
				d.wait(part, metav1.ConditionTrue, v1alpha1.ReasonAsExpected)
			}

			d.edit(func(spec *v1alpha1.ClusterDNSSpec) {
				spec.APIAddresses, spec.IngressAddresses, spec.TTL = []v1alpha1.IPAddress{"2001:DB8:0::10"}, []v1alpha1.IPAddress{"2001:db8::80"}, 2
			})
			d.waitReady()
			six := []string{"A 192.0.2.10", "AAAA 2001:db8::10", "A 203.0.113.80", "AAAA 2001:db8::80"}
			d.requirePublished(replaced(slices.Concat(usual, usualPrivate), six...)...)
			d.resolves("api."+name, dns.TypeAAAA, "2001:db8::10")
			d.resolves("x.apps.in."+name, dns.TypeAAAA, "2001:db8::80")

			d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.Provider.PowerDNS.PrivateURL = "" })
			assert.Equal(t, name, d.waitReady().Status.Domain)
			d.requirePublished(replaced(usual, six...)...)
			d.wait(v1alpha1.ConditionHypershiftLocalRecordsReady, metav1.ConditionTrue, v1alpha1.ReasonNotRequired, "No private zone was asked for")
			d.requireNoSecret()
		})
	}
}

func TestDeletionUndelegatesAndWaitsOutTheTTLFirst(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind")
	d.object.Spec.TTL = 3600
	d.up().Remove(d.object)
	d.waitHeld(v1alpha1.ReasonDeleting, "when no resolver has the delegation")
	kept := slices.DeleteFunc(slices.Clone(usual), func(line string) bool { return line == "parent: in.D NS ns2.example.com." })
	d.requirePublished(kept...)
	object := d.get()
	d.Eventually(func() error {
		// The wait is Temporal's, and holds no worker.
		if history := d.History("dns/" + d.Namespace + "/names/" + string(object.UID)); history[len(history)-1].GetTimerStartedEventAttributes() == nil {
			return errors.New("the history does not end in a timer")
		}
		return nil
	})

	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.DeletionPolicy = v1alpha1.DNSDeletionPolicyRetain })
	d.WaitDeleted(d.object)
	d.requirePublished(kept...)
	d.leaves = true
}

func TestDriftIsRepairedOnRetryAndOthersRecordsStay(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").withPrivateZones().up()
	name := d.name()
	require.NoError(t, servers.Update(d.Ctx, nameservers.BINDZone, []string{"api." + name + ". A 0.0.0.0", "in." + name + ". NS ."}, []string{"api." + name + ". 1 A 203.0.113.66"}))
	require.NoError(t, servers.Public.Set(d.Ctx, "in."+name, "*.apps.in."+name, "A"))
	require.NoError(t, servers.Public.Set(d.Ctx, "in."+name, "shop.in."+name, "A", "203.0.113.7"))
	require.NoError(t, servers.Private.DeleteZone(d.Ctx, "in."+name))
	d.retry()
	d.waitPublished(slices.Concat(usual, usualPrivate, []string{"public: shop.in.D A 203.0.113.7"})...)
	d.waitReady()
	d.Eventually(func() error { return hasEvent(d, corev1.EventTypeWarning, "DriftRepaired") })
}

func TestARestoredResourceFindsItsOwnZones(t *testing.T) {
	t.Parallel()
	for _, from := range []string{"a backup", "the plain manifest"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			d := newDomain(t, "bind").up()
			before := d.get()
			// If the zone were made anew, this would be gone.
			require.NoError(t, servers.Public.Set(d.Ctx, "in."+before.Status.Domain, "shop.in."+before.Status.Domain, "A", "203.0.113.7"))
			var backup *unstructured.Unstructured
			if from == "a backup" {
				backup = d.Backup(before)
			}
			d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.DeletionPolicy = v1alpha1.DNSDeletionPolicyRetain })
			d.Remove(d.object)
			d.WaitDeleted(d.object)

			if backup != nil {
				d.Create(backup)
			} else {
				d.apply()
			}
			assert.Equal(t, before.Status.Zones, d.waitReady().Status.Zones)
			d.requirePublished(append(slices.Clone(usual), "public: shop.in.D A 203.0.113.7")...)
		})
	}
}

func TestEachZoneIsFilledBeforeTheNext(t *testing.T) {
	t.Parallel()
	first := newDomain(t, "")
	// Claims are counted by zone, and no other test's domain is in the second.
	parent, _ := first.ownParent(func(spec *v1alpha1.DNSParentSpec, _ *corev1.Secret) {
		spec.Zones = []v1alpha1.ParentZone{{Name: nameservers.BINDZone, MaxClusters: new(int32(0))}, {Name: "East-2.Example.com.", MaxClusters: new(int32(2))}}
	})
	all := []*domain{first, newDomain(t, parent.Name), newDomain(t, parent.Name)}
	for _, d := range all {
		d.apply()
	}
	winners, loser := race(all, 2, v1alpha1.ReasonParentZonesFull)
	for _, d := range winners {
		assert.Contains(t, d.name(), nameservers.SecondBINDZone)
		d.requirePublished(usual...)
	}
	loser.requirePublished()

	// One that is applied again gets its domain back, though its zone has filled and the first has room.
	again, name := winners[0], winners[0].name()
	again.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.DeletionPolicy = v1alpha1.DNSDeletionPolicyRetain })
	again.Remove(again.object)
	again.WaitDeleted(again.object)
	loser.waitReady()
	first.Patch(parent, `{"spec":{"zones":[{"name":"east-1.example.com"},{"name":"east-2.example.com","maxClusters":2}]}}`)
	assert.Equal(t, name, again.up().name())
}
