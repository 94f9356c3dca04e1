package dns

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

func TestAnothersRecordInTheParentIsNamedAndLeft(t *testing.T) {
	t.Parallel()
	for record, reason := range map[string]string{
		"api.D A 203.0.113.9":         v1alpha1.ReasonNameTaken,
		"api.D A 192.0.2.10":          v1alpha1.ReasonNameTaken,
		"api.D CNAME lb.example.com.": v1alpha1.ReasonNameTaken,
		"in.D NS ns7.example.com.":    v1alpha1.ReasonNameTaken,
		"D NS ns7.example.com.":       v1alpha1.ReasonNameTaken,
		`_dpfhcp.D TXT "another's"`:   v1alpha1.ReasonDomainInUse,
	} {
		t.Run(record, func(t *testing.T) {
			t.Parallel()
			d := newDomain(t, "bind").named(nameservers.BINDZone)
			d.leaves = true
			name, rest, _ := strings.Cut(record, " ")
			name = strings.Replace(name, "D", string(d.object.Spec.Domain), 1)
			require.NoError(t, servers.Update(d.Ctx, nameservers.BINDZone, nil, []string{name + ". 1 " + rest}))
			d.apply().waitHeld(reason, name+" "+rest)
			d.Remove(d.object)
			d.WaitDeleted(d.object)
			d.requirePublished("parent: " + record)
		})
	}
}

func TestAnothersZoneIsNamedAndLeft(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "powerdns").named(nameservers.PowerZone).withPrivateZones()
	d.leaves = true
	zone := "in." + string(d.object.Spec.Domain)
	require.NoError(t, servers.Public.CreateZone(d.Ctx, zone, "someone"))
	d.apply().waitHeld(v1alpha1.ReasonNameTaken, zone, "left alone")
	d.Remove(d.object)
	d.WaitDeleted(d.object)
	d.requirePublished("public: in.D NS ns2.example.com.")
}

func TestAWildcardOfAnIngressOperatorIsLeft(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind")
	d.object.Spec.IngressAddresses = nil
	zone := "in." + d.up().name()
	require.NoError(t, servers.Public.Set(d.Ctx, zone, "*.apps."+zone, "A", "203.0.113.7"))
	theirs := replaced(usual, "203.0.113.80", "203.0.113.7")

	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.IngressAddresses = []v1alpha1.IPAddress{"203.0.113.80"} })
	d.waitHeld(v1alpha1.ReasonNameTaken, "*.apps."+zone+" A 203.0.113.7")
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.IngressAddresses = nil })
	d.waitReady()
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.IngressAddresses = []v1alpha1.IPAddress{"203.0.113.7"} })
	d.waitHeld(v1alpha1.ReasonNameTaken)
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.IngressAddresses = nil })
	d.waitReady()
	d.requirePublished(theirs...)
}

func TestOfTwoThatWantOneDomainOneWins(t *testing.T) {
	t.Parallel()
	one, other := newDomain(t, "powerdns").named(nameservers.PowerZone), newDomain(t, "powerdns")
	other.object.Spec.Domain, other.object.Spec.APIAddresses = v1alpha1.DNSName(strings.ToUpper(string(one.object.Spec.Domain))+"."), []v1alpha1.IPAddress{"192.0.2.11"}
	winners, loser := race([]*domain{one.apply(), other.apply()}, 1, v1alpha1.ReasonDomainInUse)
	winner := winners[0]
	loser.waitHeld(v1alpha1.ReasonDomainInUse, winner.Namespace+"/names")
	of := func(d *domain) []string { return replaced(usual, "192.0.2.10", string(d.object.Spec.APIAddresses[0])) }
	one.requirePublished(of(winner)...)

	winner.Remove(winner.object)
	loser.waitReady()
	one.requirePublished(of(loser)...)
}

// The stored state is its author's to edit, so it must open nothing.
func TestAnEditedStateGivesNoRightToADomain(t *testing.T) {
	t.Parallel()
	owner := newDomain(t, "powerdns").up()
	for domain, ends := range map[string]string{owner.name(): v1alpha1.ReasonDomainInUse, strings.ToUpper(owner.name()[:4]) + owner.name()[4:]: v1alpha1.ReasonAsExpected} {
		other := newDomain(t, "powerdns")
		other.object.Annotations = map[string]string{v1alpha1.AnnotationApplied: fmt.Sprintf(
			`{"format":1,"of":"%s/names","record":{"domain":"%s.","parentZone":"%s."}}`, other.Namespace, domain, nameservers.PowerZone)}
		other.apply().wait(v1alpha1.ConditionReady, map[bool]metav1.ConditionStatus{true: "True", false: "False"}[ends == v1alpha1.ReasonAsExpected], ends)
		other.Remove(other.object)
		other.WaitDeleted(other.object)
		owner.requirePublished(usual...)
	}
}

func TestOneServerUnderTwoURLsKeepsItsPublicZone(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").up()
	zone := "in." + d.name()
	require.NoError(t, servers.Public.Set(d.Ctx, zone, "shop."+zone, "A", "203.0.113.7"))
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) {
		spec.Provider.PowerDNS.PrivateURL = spec.Provider.PowerDNS.URL + "/"
	})
	d.waitHeld(v1alpha1.ReasonNameTaken, zone)
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.Provider.PowerDNS.PrivateURL = "" })
	d.waitReady()
	d.requirePublished(append(slices.Clone(usual), "public: shop.in.D A 203.0.113.7")...)
}

func TestOnlySelectedNamespacesMayUseAParent(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "")
	parent, _ := d.ownParent(func(spec *v1alpha1.DNSParentSpec, _ *corev1.Secret) { spec.NamespaceSelector = nil })
	d.apply().waitHeld(v1alpha1.ReasonNotAllowed, "namespaceSelector")
	d.Patch(parent, `{"spec":{"namespaceSelector":{"matchLabels":{"dns":"east"}}}}`)
	d.requirePublished()
	d.Patch(d.NamespaceObject(), `{"metadata":{"labels":{"dns":"east"}}}`)
	d.waitReady()

	d.Patch(d.NamespaceObject(), `{"metadata":{"labels":{"dns":null}}}`)
	d.wait(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonNotAllowed, "what exists stays")
	d.requirePublished(usual...)
}
