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

// goalOf takes the current block, and then those that drain.
func goalOf(words string) Goal {
	return Goal{Name: "uplink", Prefixes: []netip.Prefix{netip.MustParsePrefix("2001:db8::/32")}, Blocks: func(Binding) (blocks []Block, _ error) {
		for i, block := range list(words) {
			blocks = append(blocks, Block{netipx.RangeOfPrefix(netip.MustParsePrefix(block)), i > 0})
		}
		return blocks, nil
	}}
}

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
		"which costs no block that still works": {have: "old wide", ours: "old", blocks: "new", want: "old wide", problem: prefixv1.ReasonPoolOverlap},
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
			goal := goalOf(c.blocks)
			goal.OnlyAdd = c.onlyAdd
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

func TestWhatBecomesOfCalicosCopies(t *testing.T) {
	for name, c := range map[string]struct{ had, theirs, blocks, enabled, disabled string }{
		"the old one is disabled":             {had: "old", blocks: "new old", enabled: "new", disabled: "old"},
		"two prefixes give one block":         {had: "new", blocks: "new new", enabled: "new"},
		"one that is in the way goes at once": {had: "new", blocks: "wide new", enabled: "wide"},
		"unless another is in the way too":    {had: "new", theirs: "2001:db8:b:1::/64", blocks: "wide", enabled: "new"},
		"an overlap costs none that works":    {had: "old", theirs: "wide", blocks: "new", enabled: "old"},
	} {
		t.Run(name, func(t *testing.T) {
			pattern := &foreign[calico]{Spec: map[string]any{"cidr": "2001:db8:f::/64", "disabled": true}}
			pattern.Name, pattern.Annotations = "pattern", map[string]string{prefixv1.AnnotationName: "uplink"}
			cluster := fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(pattern).Build()
			for _, cidr := range list(c.theirs) {
				theirs := &foreign[calico]{Spec: map[string]any{"cidr": cidr}}
				theirs.Name = "theirs"
				require.NoError(t, cluster.Create(t.Context(), theirs))
			}
			for _, blocks := range []string{c.had, c.blocks, c.blocks} {
				for _, change := range Load(t.Context(), cluster, resource.DefaultNamespaces).Plan(goalOf(blocks)).Changes {
					require.NoError(t, change.Apply(t.Context(), cluster))
				}
			}
			inventory, got := Load(t.Context(), cluster, resource.DefaultNamespaces), map[bool][]string{}
			assert.Empty(t, inventory.Plan(goalOf(c.blocks)).Changes, "it does not settle")
			for _, pool := range inventory.pools {
				if disabled := pool.(untyped).spec()["disabled"] == true; pool.GetAnnotations()[annotationPattern] != "" {
					got[disabled] = append(got[disabled], entriesOf(pool)...)
				}
			}
			assert.ElementsMatch(t, list(c.enabled), got[false])
			assert.ElementsMatch(t, list(c.disabled), got[true])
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
