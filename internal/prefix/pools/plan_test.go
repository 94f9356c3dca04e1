package pools

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go4.org/netipx"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var entries = strings.NewReplacer("old", "2001:db8:a::/64", "new", "2001:db8:b::/64", "wide", "2001:db8:b::/60", "four", "192.0.2.0/28")

func list(words string) []string { return strings.Fields(entries.Replace(words)) }

func TestWhatBecomesOfAPoolsEntries(t *testing.T) {
	for name, c := range map[string]struct {
		have, ours, blocks string
		// boundTo is another prefix, if the pool is not bound to this one.
		boundTo       string
		onlyAdd       bool
		want, problem string
	}{
		"the new block comes before the old":    {have: "old four", ours: "old", blocks: "new old", want: "new old four"},
		"adding removes nothing":                {have: "old", ours: "old", blocks: "new", onlyAdd: true, want: "new old"},
		"but what the new block overlaps":       {have: "new", ours: "new", blocks: "wide", onlyAdd: true, want: "wide"},
		"the old block goes":                    {have: "four new old", ours: "new old", blocks: "new", want: "four new"},
		"a late pool gets no draining block":    {have: "four", blocks: "new old", want: "four new"},
		"a user's entry of an old prefix stays": {have: "old", blocks: "new", want: "old new"},
		"a user's entry is not made ours":       {have: "new", blocks: "new", want: "new"},
		"nor is it overlapped":                  {have: "wide", blocks: "new", want: "wide", problem: prefixv1.ReasonPoolOverlap},
		"IPv4 stays whatever the record says":   {have: "four new", ours: "four new", want: "four"},
		"it was bound to another prefix":        {have: "four new", ours: "new", blocks: "new", boundTo: "other", want: "four"},
		"the last entry stays":                  {have: "new old", ours: "new old", want: "new"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := resource.Ref[metallb.IPAddressPool](resource.Key{Namespace: resource.DefaultNamespaces.MetalLB, Name: "pool"})
			record, err := json.Marshal(map[string][]string{"uplink": list(c.ours), "other": {"2001:db8:f::/64"}})
			require.NoError(t, err)
			pool.Annotations, pool.Spec.Addresses = map[string]string{prefixv1.AnnotationName: cmp.Or(c.boundTo, "uplink"), annotationEntries: string(record)}, list(c.have)
			cluster := fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(pool).Build()
			goal := Goal{Name: "uplink", OnlyAdd: c.onlyAdd, Blocks: func(Binding) (blocks []Block, _ error) {
				for i, block := range list(c.blocks) {
					blocks = append(blocks, Block{netipx.RangeOfPrefix(netip.MustParsePrefix(block)), i > 0})
				}
				return blocks, nil
			}}
			plan := Load(t.Context(), cluster, resource.DefaultNamespaces).Plan(goal)
			for _, change := range plan.Changes {
				require.NoError(t, change.Apply(t.Context(), cluster))
			}
			require.NoError(t, cluster.Get(t.Context(), resource.KeyOf(pool), pool))
			assert.Equal(t, list(c.want), pool.Spec.Addresses)
			assert.Equal(t, c.problem, cmp.Or(resource.Join(plan.Problems...), &resource.Problem{}).Reason)
			assert.Contains(t, recordOf(pool), "other")
			if c.ours == "" {
				assert.Equal(t, without(list(c.want), list(c.have)), append([]string{}, recordOf(pool)["uplink"]...), "what is recorded as ours")
			}
			assert.Empty(t, Load(t.Context(), cluster, resource.DefaultNamespaces).Plan(goal).Changes, "it does not settle")
		})
	}
}

func TestOnlyACalicoPoolWithOurNameIsDeleted(t *testing.T) {
	const cidr = "2001:db8:a::/64"
	ours := &foreign[calico]{Spec: map[string]any{"cidr": cidr}}
	ours.Name, ours.Annotations = calicoName("pattern", cidr), map[string]string{annotationMadeFor: "uplink", annotationPattern: "pattern"}
	copied := ours.DeepCopyObject().(*foreign[calico])
	copied.Name = "a-persons-copy"
	changes := Inventory{pools: []client.Object{copied, ours}}.Plan(Goal{Name: "uplink"}).Changes
	require.Len(t, changes, 1)
	assert.Same(t, ours, changes[0].Pool)
}
