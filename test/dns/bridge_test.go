package dns

import (
	"net/http"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	api "google.golang.org/api/dns/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/clouddns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// ofBridge makes the domain the one that the fixture's bridge asks for.
func (d *domain) ofBridge(zone string) *domain {
	spec := &d.Bridge.Spec
	spec.ClusterName, spec.BaseDomain, spec.DNS = d.object.Spec.ClusterName, zone, &d.object.Spec.DNSSettings
	d.object.Name = bridge.DNSKey(d.Bridge).Name
	return d
}

func (d *domain) apiName() string { return bridge.APIHostname(d.Bridge) }

func TestABridgePublishesItsAPIByNameAndMovesIt(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "")
	_, tsig := d.ownParent(func(_ *v1alpha1.DNSParentSpec, s *corev1.Secret) { s.StringData["secret"] = wrongKey })
	d.ofBridge(nameservers.BINDZone).Apply()
	d.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDNSNotReady, d.apiName(), "rejects the key")
	require.True(t, apierrors.IsNotFound(theLab.Client.Get(d.Ctx, d.ClusterKey(), &hyperv1.HostedCluster{})), "the name must come first")
	d.Plugin(1, "status", d.Bridge.Name).Says("DNS", "rejects the key")
	d.Plugin(1, "why", d.Bridge.Name, "dpu0").Says("DNS DNSLoginRejected", "status domain/"+d.object.Name)

	d.Patch(tsig, `{"stringData":{"secret":"`+nameservers.TSIGSecret+`"}}`)
	d.WaitReady()
	d.resolves(d.apiName(), dns.TypeA, d.Bridge.Spec.MetalLBVirtualIP)
	assert.True(t, slices.ContainsFunc(d.HostedCluster().Spec.Services, func(s hyperv1.ServicePublishingStrategyMapping) bool {
		return s.Service == hyperv1.APIServer && s.LoadBalancer.Hostname == d.apiName()
	}))
	d.JoinDPU()
	d.waitReady()
	d.Plugin(0, "status", d.Bridge.Name).Says(d.apiName() + " answers")
	d.Plugin(0, "status", "dns/"+d.object.Name).Says("Zones", "public, on ns2.example.com", "Delegation")
	d.Doctor().Says("DNSParent bind", "Offers 1 zone")
	require.ErrorContains(t, tryPatch(d, d.Bridge, `"dns":null`), "cannot be added or removed")

	moved := labtest.NewVIP()
	d.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.MetalLBVirtualIP, b.Spec.DNS.IngressAddresses = moved, []v1alpha1.IPAddress{"203.0.113.81"}
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationConfirmVIP, moved)
	})
	d.WaitReady()
	got, err := nameservers.Ask(d.Ctx, servers.Address(nameservers.Root), d.apiName(), dns.TypeA)
	require.NoError(t, err)
	assert.Equal(t, []string{moved}, got, "the record moves as a step of the move")
	now := replaced(usual, "192.0.2.10", moved, "203.0.113.80", "203.0.113.81")
	d.waitPublished(now...)

	// A ClusterDNS that is deleted comes back.
	first := d.waitReady()
	d.Remove(first)
	d.Eventually(func() error {
		if err := theLab.Client.Get(d.Ctx, bridge.DNSKey(d.Bridge), d.object.DeepCopy()); err != nil {
			return err
		}
		return hasEvent(d, corev1.EventTypeWarning, "DriftRepaired")
	})
	d.waitPublished(now...)
	assert.NotEqual(t, first.UID, d.waitReady().UID)
	d.WaitReady()
	d.Plugin(0, "plan", "--delete", d.Bridge.Name).Says("ClusterDNS")
}

func TestZonesInCloudDNSAreWrittenWithTheHostedClustersToken(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "cloud").inCloud().ofBridge(nameservers.CloudZone)
	google.Set(d.Namespace, clouddns.Behavior{Pending: true})
	d.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = true })
	d.Apply()
	d.waitHeld(v1alpha1.ReasonHostedAPIUnreachable, "its own token")
	vip := d.Bridge.Spec.MetalLBVirtualIP
	d.resolves(d.apiName(), dns.TypeA, vip)
	assert.Empty(t, google.Zones(d.Namespace))

	d.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = false })
	d.WaitReady()
	status := d.waitReady().Status
	whole := slices.Concat(replaced(usual, "192.0.2.10", vip, "ns2", "ns6"), replaced(usualPrivate, "192.0.2.10", vip, "ns2", "ns-private"))
	d.requirePublished(whole...)
	d.resolves("x.apps.in."+status.Domain, dns.TypeA, "203.0.113.80")
	d.requireNoSecret()

	// Another project trusts another cluster's keys, and this cluster's identity has no role there.
	own := d.Bridge.Spec.DNS.Provider.CloudDNS.CloudDNS
	theirs := google.Trust("other-"+d.Namespace, theLab.Management, hostedAccount)
	for says, project := range map[string]v1alpha1.CloudDNS{
		"rejects the token": theirs,
		"roles/dns.admin":   {Project: theirs.Project, WorkloadIdentity: own.WorkloadIdentity},
		"trusts that":       platform,
	} {
		intruder := &domain{Fixture: d.Fixture, object: d.object.DeepCopy()}
		intruder.object.Name, intruder.object.Spec.Provider.CloudDNS.CloudDNS = "intruder", project
		intruder.apply().waitHeld(v1alpha1.ReasonDNSLoginRejected, says)
		d.Remove(intruder.object)
		d.WaitDeleted(intruder.object)
	}
	assert.Empty(t, google.Zones(theirs.Project))

	// The zones go first, with others' records, while there is a cluster to sign a token.
	google.Add(d.Namespace, status.Zones[0].ID, api.ResourceRecordSet{Name: "sub.in." + status.Domain + ".", Type: "NS", Ttl: 300, Rrdatas: []string{"ns7.example.com."}})
	google.Set(d.Namespace, clouddns.Behavior{Fail: func(*http.Request) *clouddns.Error {
		return &clouddns.Error{Status: http.StatusForbidden, Reason: "quotaExceeded"}
	}})
	d.Delete()
	d.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDNSNotReady, "quota", "Retain")
	assert.Nil(t, d.HostedCluster().DeletionTimestamp)
	google.Set(d.Namespace, clouddns.Behavior{Pending: true})
	d.retry()
	d.WaitGone()
	assert.Empty(t, google.Zones(d.Namespace))
}

func TestPlanTellsATenantOfDNS(t *testing.T) {
	t.Parallel()
	d := newDomain(t, "bind").named(nameservers.BINDZone).withPrivateZones()
	tenant := d.Tenant()
	name := string(d.object.Spec.Domain)
	d.Plugin(0, "plan", tenant, "-f", d.Plain(d.object).Path()).Says("api."+name+", to 192.0.2.10", "in."+name+" (public)", "hypershift.local (local)", "was not checked")
	d.requirePublished()

	d.up()
	d.Plugin(0, "plan", "--delete", "dns/names").Says("in."+name+" (public)", "whatever others have put into it")
	d.ofBridge(nameservers.BINDZone).object.Name = "names"
	d.Create(d.PullSecret, d.SSHKey, d.DPUCluster)
	d.Plugin(1, "plan", "-f", d.Plain(d.Bridge).Path()).Says(v1alpha1.ReasonDomainInUse, "ClusterDNS "+d.Namespace+"/names")
}
