package clusterdns

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const domain = "prod.east.example.com."

// settled is a resource whose servers were seen to follow it just now.
func settled(t *testing.T) *Snapshot {
	object := &v1alpha1.ClusterDNS{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "prod"}, Spec: v1alpha1.ClusterDNSSpec{
		ClusterName: "prod", APIAddresses: []v1alpha1.IPAddress{"192.0.2.10"},
		DNSSettings: v1alpha1.DNSSettings{ParentRef: v1alpha1.LocalObjectReference{Name: "east"}, Provider: v1alpha1.ClusterDNSProvider{CloudDNS: &v1alpha1.ClusterCloudDNS{}}},
	}}
	parent := &v1alpha1.DNSParent{ObjectMeta: metav1.ObjectMeta{Name: "east"}, Spec: v1alpha1.DNSParentSpec{
		Zones: []v1alpha1.ParentZone{{Name: "example.com"}, {Name: "East.Example.com."}}, NamespaceSelector: &metav1.LabelSelector{},
	}}
	reader := fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(parent, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "site"}}).Build()
	s, err := Load(t.Context(), reader, "system", object)
	require.NoError(t, err)
	s.State = State{Installation: "here", Domain: domain, Synced: s.Goal(), CheckedAt: s.Now}
	return s
}

func TestPlan(t *testing.T) {
	for name, row := range map[string]struct {
		change func(*Snapshot)
		want   v1alpha1.OperationType
		next   time.Duration
	}{
		"at rest":                 {func(*Snapshot) {}, "", 30 * time.Minute},
		"ten minutes later":       {func(s *Snapshot) { s.Now = s.Now.Add(10 * time.Minute) }, "", 20 * time.Minute},
		"half an hour later":      {func(s *Snapshot) { s.Now = s.Now.Add(30 * time.Minute) }, v1alpha1.OperationCheck, 0},
		"drift":                   {func(s *Snapshot) { s.State.Drifted = true }, v1alpha1.OperationRepair, 0},
		"new":                     {func(s *Snapshot) { s.State = State{} }, v1alpha1.OperationCreate, 0},
		"another TTL":             {func(s *Snapshot) { s.DNS.Spec.TTL = 5 }, v1alpha1.OperationUpdate, 0},
		"restored":                {func(s *Snapshot) { s.DNS.UID = "new" }, v1alpha1.OperationUpdate, 0},
		"no longer allowed":       {func(s *Snapshot) { s.Parent.Spec.NamespaceSelector = nil }, v1alpha1.OperationUpdate, 0},
		"another policy":          {func(s *Snapshot) { s.DNS.Spec.DeletionPolicy = v1alpha1.DNSDeletionPolicyRetain }, "", 30 * time.Minute},
		"a lower limit":           {func(s *Snapshot) { s.Parent.Spec.Zones[1].MaxClusters = new(int32(0)) }, "", 30 * time.Minute},
		"deleted, with no parent": {func(s *Snapshot) { s.Parent, s.DNS.DeletionTimestamp = nil, new(metav1.Now()) }, v1alpha1.OperationDelete, 0},
	} {
		s := settled(t)
		row.change(s)
		operation, next := s.Plan()
		assert.Equal(t, []any{row.want, row.next}, []any{operation, next}, name)
	}
}

func TestADomainLiesInTheInnermostZone(t *testing.T) {
	s := settled(t)
	for name, want := range map[string]string{
		domain:                             "east.example.com.",
		"a.b.east.example.com.":            "east.example.com.",
		"prod.beast.example.com.":          "example.com.",
		"in.east.example.com.":             "east.example.com.",
		"east.example.com.":                "lies under none",
		"prod.example.org.":                "lies under none",
		"in." + domain:                     "another cluster's zone",
		"x.apps.in." + domain:              "another cluster's zone",
		strings.Repeat("a.", 110) + domain: "too long",
	} {
		zone, problem := s.ZoneOf(name)
		if problem != nil {
			assert.Contains(t, problem.Message, want, name)
		} else {
			assert.EqualValues(t, want, zone.Name, name)
		}
	}
}

// Marks, IDs and default domains are on users' servers, so no release may work them out differently.
func TestWhatIsStoredOnServersKeepsItsForm(t *testing.T) {
	s := settled(t)
	s.DNS.Spec.Provider.CloudDNS.Project = "p"
	assert.Equal(t, []string{`_dpfhcp.prod.east.example.com TXT "dpfhcp-7f57938867a82514b7e4044cfc624ea2 site/prod"`, "dpfhcp-public-f011b52d4d7f", "prod-8233.east.example.com."},
		[]string{s.MarkRecord(domain).String(), s.WantedZones()[0].ID, s.Candidate(s.Parent.Spec.Zones[1], 0)})

	s.DNS.Spec.ClusterName = strings.Repeat("a", 63)
	assert.Equal(t, 63, strings.Index(s.Candidate(s.Parent.Spec.Zones[1], 0), "."), "a label has no more")
}

func TestWhoseADomainIs(t *testing.T) {
	s := settled(t)
	api := func(address string) dnsprovider.RecordSet {
		return dnsprovider.NewSet("api."+domain, dnsprovider.A, 60, address)
	}
	elsewhere := settled(t)
	elsewhere.State.Installation = "there"
	for name, row := range map[string]struct {
		have    sets
		claimed bool
		want    string
	}{
		"nothing":                           {nil, false, ""},
		"our mark":                          {sets{s.MarkRecord(domain), api("192.0.2.99")}, false, ""},
		"a namesake's in another cluster":   {sets{elsewhere.MarkRecord(domain)}, true, v1alpha1.ReasonDomainInUse},
		"no mark":                           {sets{api("192.0.2.10")}, false, v1alpha1.ReasonNameTaken},
		"a lost mark":                       {sets{api("192.0.2.10")}, true, ""},
		"a lost mark, and another's record": {sets{api("192.0.2.99")}, true, v1alpha1.ReasonNameTaken},
		"a record that is not in the way":   {sets{dnsprovider.NewSet("api."+domain, dnsprovider.TXT, 60, `"note"`)}, false, ""},
	} {
		var got string
		if problem := s.Owns(domain, row.have, row.claimed); problem != nil {
			got = problem.Reason
		}
		assert.Equal(t, row.want, got, name)
	}
}

func TestChangesReachWhatIsWantedAndTouchNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(least int) (all sets) {
		for _, name := range []string{"a", "b", "c"} {
			if random.IntN(3) > 0 {
				all = append(all, dnsprovider.NewSet(name, dnsprovider.A, 1+random.Uint32N(2), []string{"192.0.2.1", "192.0.2.2"}[:least+random.IntN(3-least)]...))
			}
		}
		return all
	}
	for range 500 {
		have, wanted := some(1), some(0)
		remove, add := Changes(have, wanted)
		require.Subset(t, have, remove, "a deletion must be of what was read")
		after := append(slices.DeleteFunc(slices.Clone(have), func(set dnsprovider.RecordSet) bool { return slices.ContainsFunc(remove, set.Equal) }), add...)
		for _, name := range []string{"a.", "b.", "c."} {
			want, ours := dnsprovider.Pick(wanted, name, dnsprovider.A)
			if !ours {
				want, _ = dnsprovider.Pick(have, name, dnsprovider.A)
			}
			got, _ := dnsprovider.Pick(after, name, dnsprovider.A)
			require.True(t, got.Equal(want) || len(got.Values)+len(want.Values) == 0, "from %v to %v gives %v", have, wanted, after)
		}
		remove, add = Changes(after, wanted)
		require.Empty(t, append(remove, add...))
	}
}

func TestAStoredDomainMustBeANameInItsOneSpelling(t *testing.T) {
	for name, want := range map[string]bool{
		domain: true, "": true, "PROD.east.example.com.": false, "prod.east.example.com": false, "prod.example.org.": false,
		"a 1 IN A 192.0.2.1 ;.east.example.com.": false, `\112rod.east.example.com.`: false,
	} {
		assert.Equal(t, want, (&State{Domain: name, ParentZone: "east.example.com."}).wellFormed(), name)
	}
}

func TestAZoneAtAFormerServerIsNamedAndNeverDeleted(t *testing.T) {
	var state State
	state.Record([]ZoneState{{Role: Public, ID: "in", Place: "old"}})
	state.Intend(state.Zone(Public))
	state.Record([]ZoneState{{Role: Public, ID: "in", Place: "new"}})
	assert.Empty(t, state.Left, "it may be the same server")
	state.Intend(state.Zone(Public))
	assert.Equal(t, State{Zones: []ZoneState{{Role: Public, ID: "in", Place: "new", MayExist: true}}, Left: []string{"in at old"}}, state)
}
