package dns

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/clouddns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

type sets = []dnsprovider.RecordSet

// openProject opens a project of its own with Google's client.
func openProject(t *testing.T, spec v1alpha1.CloudDNS) *dnsprovider.CloudDNS {
	addresses := dnsprovider.NewGoogle()
	addresses.DNSURL, addresses.STSURL, addresses.IAMURL = google.URL, google.URL, google.URL
	server, err := addresses.CloudDNS(t.Context(), spec, dnsprovider.Subject{Token: func(ctx context.Context, audience string) (string, error) {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
		signed, err := theLab.Management.Clientset.CoreV1().ServiceAccounts(lab.Namespace).CreateToken(ctx, "dpf-hcp-bridge", request, metav1.CreateOptions{})
		return signed.Status.Token, err
	}})
	require.NoError(t, err)
	return server
}

func requireReason(t *testing.T, err error, reason string) *resource.Problem {
	t.Helper()
	var problem *resource.Problem
	require.ErrorAs(t, err, &problem)
	require.Equal(t, reason, problem.Reason, problem.Message)
	return problem
}

// conformRecords is what the steps rely on, of any server.
func conformRecords(t *testing.T, server dnsprovider.Records, zone dnsprovider.Zone) {
	ctx, under := t.Context(), ".conform."+zone.Name
	read := func(name string) (plain sets) {
		found, err := server.Read(ctx, zone, name+under)
		require.NoError(t, err)
		for _, set := range found {
			plain = append(plain, dnsprovider.NewSet(set.Name, set.Type, set.TTL, set.Values...))
		}
		return plain
	}
	replace := func(name string, with ...dnsprovider.RecordSet) {
		found, err := server.Read(ctx, zone, name+under)
		require.NoError(t, err)
		require.NoError(t, server.Change(ctx, zone, found, with))
		require.ElementsMatch(t, with, read(name))
	}
	set := func(name, recordType string, ttl uint32, values ...string) dnsprovider.RecordSet {
		return dnsprovider.NewSet(name+under, recordType, ttl, values...)
	}

	require.Empty(t, read("api"))
	replace("api", set("API", "A", 60, "192.0.2.2", "192.0.2.1"), set("api", "AAAA", 60, "2001:DB8:0::1"), set("api", "TXT", 60, `"two words"`))
	replace("api", set("api", "A", 30, "192.0.2.3"))
	replace("in", set("in", "NS", 60, "ns2.example.com", "NS3.example.com."))
	replace("alias", set("alias", "CNAME", 60, "api"+under))
	replace("*", set("*", "A", 60, "192.0.2.4"))
	assert.Empty(t, read("free"), "a wildcard takes no name")

	outside := dnsprovider.NewSet("outside.example.org", "A", 60, "192.0.2.5")
	require.Error(t, server.Change(ctx, zone, nil, sets{set("half", "A", 60, "192.0.2.5"), outside}))
	assert.Empty(t, read("half"), "a change is made whole or not at all")
	for _, name := range []string{"api", "in", "alias", "*"} {
		replace(name)
	}
}

func TestEveryParentConforms(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]dnsprovider.Parent{
		"bind":     dnsprovider.RFC2136{Server: servers.Address(nameservers.Root), KeyName: nameservers.TSIGName, Algorithm: nameservers.TSIGAlgorithm, Secret: nameservers.TSIGSecret},
		"powerdns": dnsprovider.PowerDNS{URL: servers.Parent.URL, Key: nameservers.ParentKey, Client: http.DefaultClient},
		"cloud":    openProject(t, platform),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := server.Existing(t.Context(), "absent."+parents[name]+".")
			_ = requireReason(t, err, v1alpha1.ReasonParentZoneNotFound)
			zone, err := server.Existing(t.Context(), parents[name]+".")
			require.NoError(t, err)
			assert.Len(t, zone.NameServers, 1)
			conformRecords(t, server, zone)
		})
	}
}

func TestEveryProviderOfZonesConforms(t *testing.T) {
	t.Parallel()
	const name = "in.conform.example.com."
	for id, server := range map[string]dnsprovider.Zones{
		name:      dnsprovider.PowerDNS{URL: servers.Public.URL + "/", Key: nameservers.ClusterKey, Client: http.DefaultClient},
		"conform": openProject(t, google.Trust("conform", theLab.Management, operatorAccount)),
	} {
		t.Run(fmt.Sprintf("%T", server), func(t *testing.T) {
			ctx, zone := t.Context(), dnsprovider.Zone{ID: id, Name: name, Owner: "dpfhcp-1", NameServers: []string{"ns2.example.com."}, TTL: 60}
			find := func() *dnsprovider.Zone {
				found, err := server.Find(ctx, zone)
				require.NoError(t, err)
				return found
			}
			require.Nil(t, find())
			made, err := server.Create(ctx, zone)
			require.NoError(t, err)
			require.NotEmpty(t, made.NameServers)
			require.Equal(t, made, find())

			rival := zone
			rival.Owner = "dpfhcp-2"
			_, err = server.Create(ctx, rival)
			_ = requireReason(t, err, v1alpha1.ReasonProgressing)
			require.Equal(t, zone.Owner, find().Owner)

			conformRecords(t, server, *made)
			// They fill many pages, and more than one change.
			many := sets{dnsprovider.NewSet("sub."+name, "NS", 60, "ns7.example.com")}
			for i := range 120 {
				many = append(many, dnsprovider.NewSet(fmt.Sprint("host", i, ".", name), "A", 60, "192.0.2.1"))
			}
			require.NoError(t, server.Change(ctx, *made, nil, many))
			require.NoError(t, server.Delete(ctx, *made))
			require.Nil(t, find())
		})
	}
}

func TestEachErrorOfCloudDNSHasAReason(t *testing.T) {
	t.Parallel()
	server := openProject(t, google.Trust("errors", theLab.Management, operatorAccount))
	zone := dnsprovider.Zone{ID: "errors", Name: "in.errors.example.com.", Private: true, Networks: []string{dnsprovider.NetworkURL("errors", "a")}}
	_, err := server.Create(t.Context(), zone)
	require.NoError(t, err)
	zone.Networks = []string{dnsprovider.NetworkURL("errors", "projects/host/global/networks/b")}
	require.NoError(t, server.Configure(t.Context(), zone))
	found, err := server.Find(t.Context(), zone)
	require.NoError(t, err)
	assert.Equal(t, []string{"https://www.googleapis.com/compute/v1/projects/host/global/networks/b"}, found.Networks)

	for _, row := range []struct {
		status               int
		answer, reason, says string
		transient            bool
	}{
		{409, "alreadyExists", v1alpha1.ReasonProgressing, "finish a change", true},
		{412, "conditionNotMet", v1alpha1.ReasonProgressing, "finish a change", true},
		{404, "notFound", v1alpha1.ReasonProgressing, "finish a change", true},
		{400, "containerNotEmpty", v1alpha1.ReasonProgressing, "finish a change", true},
		{503, "backendError", v1alpha1.ReasonDNSUnreachable, "asked again", true},
		{403, "rateLimitExceeded", v1alpha1.ReasonDNSUnreachable, "asked again", true},
		{403, "quotaExceeded", v1alpha1.ReasonDNSQuotaExceeded, "Raise the project's quota", false},
		{403, "accessNotConfigured", v1alpha1.ReasonDNSRefused, "Enable the Cloud DNS API", false},
		{400, "verifyManagedZoneDnsNameOwnership", v1alpha1.ReasonDNSRefused, "owns the domain", false},
		{400, "managedZoneDnsNameNotAvailable", v1alpha1.ReasonDNSRefused, "use another domain", false},
		{400, "invalidZoneApex", v1alpha1.ReasonDNSRefused, "invalidZoneApex", false},
		{403, "forbidden", v1alpha1.ReasonDNSLoginRejected, "roles/dns.admin", false},
	} {
		google.Set("errors", clouddns.Behavior{Fail: func(*http.Request) *clouddns.Error { return &clouddns.Error{Status: row.status, Reason: row.answer} }})
		problem := requireReason(t, server.Change(t.Context(), zone, nil, sets{dnsprovider.NewSet("a."+zone.Name, "A", 60, "192.0.2.1")}), row.reason)
		assert.Contains(t, problem.Message, row.says, row.answer)
		assert.Equal(t, row.transient, problem.Transient, row.answer)
	}
}
