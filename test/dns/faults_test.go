package dns

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

func TestAFaultOfTheParentHasAReasonAndHealsOnceMended(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		change       func(*v1alpha1.DNSParentSpec, *corev1.Secret)
		reason, says string
	}{
		"a wrong key":         {func(_ *v1alpha1.DNSParentSpec, s *corev1.Secret) { s.StringData["secret"] = wrongKey }, v1alpha1.ReasonDNSLoginRejected, "BADSIG"},
		"a key without grant": {func(_ *v1alpha1.DNSParentSpec, s *corev1.Secret) { s.StringData["name"] = nameservers.TSIGReadOnly }, v1alpha1.ReasonDNSLoginRejected, "Grant it"},
		"an old algorithm":    {func(_ *v1alpha1.DNSParentSpec, s *corev1.Secret) { s.StringData["algorithm"] = "hmac-md5" }, v1alpha1.ReasonSecretInvalid, "hmac-sha256"},
		"no such zone":        {func(p *v1alpha1.DNSParentSpec, _ *corev1.Secret) { p.Zones[0].Name = "east-9.example.com" }, v1alpha1.ReasonParentZoneNotFound, "east-9.example.com"},
		"no server": {func(p *v1alpha1.DNSParentSpec, _ *corev1.Secret) {
			p.Provider.RFC2136.Server = servers.Address(nameservers.Silent)
		}, v1alpha1.ReasonDNSUnreachable, "cannot be reached"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDomain(t, "")
			parent, secret := d.ownParent(fault.change)
			d.apply().waitHeld(fault.reason, fault.says)
			d.requirePublished()

			// It is mended with values as an editor on Windows saves them.
			d.Patch(secret, fmt.Sprintf(`{"stringData":{"name":"\ufeff%s\r\n","algorithm":"HMAC-SHA256\r\n","secret":"%s\r\n"}}`, nameservers.TSIGName, nameservers.TSIGSecret))
			d.Patch(parent, fmt.Sprintf(`{"spec":{"zones":[{"name":%q}],"provider":{"rfc2136":{"server":%q}}}}`, nameservers.BINDZone, servers.Address(nameservers.Root)))
			d.waitReady()
			d.requirePublished(usual...)
		})
	}
}

func TestNeitherKeyDoesTheOthersJob(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "powerdns")
	d.Patch(d.secret, `{"stringData":{"apiKey":"`+wrongKey+`"}}`)
	// The platform's key would open this server.
	d.object.Spec.Provider.PowerDNS.URL = v1alpha1.APIURL(servers.Parent.URL)
	d.apply().waitHeld(v1alpha1.ReasonDNSLoginRejected, "Secret "+d.Namespace+"/powerdns")
	d.requirePublished(usual[:2]...)
	d.resolves("api."+d.name(), dns.TypeA, "192.0.2.10")
}

func TestANameServerThatDoesNotAnswerIsNotReadyButLeavesTheAPI(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind")
	d.object.Spec.Provider.PowerDNS.NameServers = []v1alpha1.DNSName{nameservers.Public, nameservers.Silent}
	object := d.apply().wait(v1alpha1.ConditionDNSDelegationReady, metav1.ConditionFalse, v1alpha1.ReasonDNSNotAnswering, nameservers.Silent)
	assert.Equal(t, []string{"192.0.2.10"}, object.Status.APIAddresses)
	d.waitHeld(v1alpha1.ReasonDNSNotAnswering)
	d.resolves("api."+d.name(), dns.TypeA, "192.0.2.10")

	d.edit(func(spec *v1alpha1.ClusterDNSSpec) {
		spec.Provider.PowerDNS.NameServers = []v1alpha1.DNSName{nameservers.Public}
	})
	d.waitReady()
	d.requirePublished(usual...)
}

func TestACreationThatFailsHalfwayLeaksNoZone(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").withPrivateZones()
	d.object.Spec.Provider.PowerDNS.PrivateURL = v1alpha1.APIURL(frontPowerDNS(t, servers.Private, nil))
	d.apply().waitHeld(v1alpha1.ReasonDNSRefused, "422")
	d.requirePublished(append(slices.Clone(usual[:2]), "public: in.D NS ns2.example.com.")...)
	assert.Len(t, d.get().Status.Zones, 3)
}

func TestADeletionWithoutCredentialsNamesRetain(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").up()
	d.Remove(d.secret, d.object)
	d.waitHeld(v1alpha1.ReasonSecretNotFound, "powerdns", "set deletionPolicy to Retain")
	_, secret := servers.NewSettings(d.Namespace, "")
	d.Create(secret)
}

func TestTheAPIsRecordIsKeptWithoutTheClustersKey(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").up()
	api := "api." + d.name()
	d.Remove(d.secret)
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.APIAddresses = []v1alpha1.IPAddress{"192.0.2.11"} })
	assert.Equal(t, []string{"192.0.2.11"}, d.waitHeld(v1alpha1.ReasonSecretNotFound).Status.APIAddresses)

	require.NoError(t, servers.Update(d.Ctx, nameservers.BINDZone, []string{api + ". A 0.0.0.0"}, nil))
	d.retry()
	d.waitPublished(replaced(usual, "192.0.2.10", "192.0.2.11")...)
	_, secret := servers.NewSettings(d.Namespace, "")
	d.Create(secret)
}

func TestADeletionDoesNotTakeAWrongAnswerForAbsence(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "")
	parent, key := servers.NewPowerParent(d.Namespace)
	d.Create(parent, key)
	d.object.Spec.ParentRef.Name = parent.Name
	d.up()
	// This server has the parent's key, and not its zone.
	d.Patch(key, `{"stringData":{"apiKey":"`+nameservers.ClusterKey+`"}}`)
	d.Patch(parent, `{"spec":{"provider":{"powerDNS":{"url":"`+servers.Private.URL+`"}}}}`)
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.Provider.PowerDNS.URL += "/no-such-route" })
	d.Remove(d.object)
	d.waitHeld(v1alpha1.ReasonParentZoneNotFound, "Retain")
	d.requirePublished(usual...)

	d.Patch(key, `{"stringData":{"apiKey":"`+nameservers.ParentKey+`"}}`)
	d.Patch(parent, `{"spec":{"provider":{"powerDNS":{"url":"`+servers.Parent.URL+`"}}}}`)
	d.waitHeld(v1alpha1.ReasonDNSRefused, "has no API there", "Retain")
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.Provider.PowerDNS.URL = v1alpha1.APIURL(servers.Public.URL) })
}

func TestAZoneThatLandsLateIsDeleted(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind")
	d.object.Spec.Provider.PowerDNS.URL = v1alpha1.APIURL(frontPowerDNS(t, servers.Public, func(func()) {}))
	name := d.apply().waitHeld(v1alpha1.ReasonDNSUnreachable, "502").Status.Domain
	mark, err := nameservers.Ask(d.Ctx, servers.Address(nameservers.Root), "_dpfhcp."+name, dns.TypeTXT)
	require.NoError(t, err)
	d.Remove(d.object)
	d.waitHeld(v1alpha1.ReasonDeleting, "may yet carry out")
	require.NoError(t, servers.Public.CreateZone(d.Ctx, "in."+name, strings.Fields(mark[0][1:])[0]))
	d.edit(func(spec *v1alpha1.ClusterDNSSpec) { spec.Provider.PowerDNS.URL = v1alpha1.APIURL(servers.Public.URL) })
}

func TestAMissingParentAndAForeignDomainAreNamed(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "").named("elsewhere-1.example.com")
	d.object.Spec.ParentRef.Name = d.Namespace
	d.apply().waitHeld(v1alpha1.ReasonDNSParentNotFound, "DNSParent "+d.Namespace)
	d.ownParent(func(*v1alpha1.DNSParentSpec, *corev1.Secret) {})
	d.waitHeld(v1alpha1.ReasonDomainInvalid, "lies under none of the zones", nameservers.BINDZone)
}

func TestTheAPIServerRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "absent").apply()
	parent, _ := servers.NewBINDParent(d.Namespace)
	d.Create(parent)
	const cloud = `{"project":"p","workloadIdentity":{"audience":"a"}}`
	for object, patches := range map[client.Object]map[string]string{
		d.object: {
			`"parentRef":{"name":"bind"}`:                           "parentRef is immutable",
			`"clusterName":"other"`:                                 "clusterName is immutable",
			`"domain":"a.example.com"`:                              "domain is immutable",
			`"provider":{"powerDNS":null,"cloudDNS":` + cloud + `}`: "kind is immutable",
			`"provider":{"cloudDNS":` + cloud + `}`:                 "exactly one",
			`"apiAddresses":["192.0.2.0/24"]`:                       "without a prefix length",
			`"apiAddresses":[]`:                                     "at least 1",
			`"provider":{"powerDNS":{"url":"dns.example.com"}}`:     "http or https URL",
			`"provider":{"powerDNS":{"nameServers":["a b"]}}`:       "must be a DNS name",
		},
		parent: {
			`"provider":{"cloudDNS":` + cloud + `}`:          "exactly one",
			`"provider":{"rfc2136":{"server":"192.0.2.53"}}`: "a host and a port",
		},
	} {
		for patch, says := range patches {
			require.ErrorContains(t, tryPatch(d, object, patch), says, patch)
		}
	}
}

func tryPatch(d *domain, object client.Object, spec string) error {
	return theLab.Client.Patch(d.Ctx, object.DeepCopyObject().(client.Object), client.RawPatch("application/merge-patch+json", []byte(`{"spec":{`+spec+"}}")), client.DryRunAll)
}
