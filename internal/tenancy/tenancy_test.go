package tenancy

import (
	"math/rand"
	"net/netip"
	"strings"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// requireVerdict takes "" for allowed, and otherwise a part of the refusal.
func requireVerdict(t *testing.T, want string, problem *resource.Problem) {
	t.Helper()
	if want == "" {
		require.Nil(t, problem)
		return
	}
	require.NotNil(t, problem)
	assert.Equal(t, v1alpha1.ReasonNotAllowed, problem.Reason)
	assert.False(t, problem.Transient)
	assert.Contains(t, problem.Message, want)
}

func TestWhoMayClaimADPUCluster(t *testing.T) {
	for name, tc := range map[string]struct {
		list      *string
		namespace string
		strict    bool
		want      string
	}{
		"no list":                  {namespace: "red"},
		"no list, strict":          {namespace: "red", strict: true, want: "has no annotation dpfhcp.io/allowed-namespaces"},
		"no list, strict, its own": {namespace: "dpf", strict: true},
		"listed":                   {list: new("blue,red"), namespace: "red", strict: true},
		"listed, as Windows saves": {list: new("\ufeffred ,\r\n blue,\r\n"), namespace: "red"},
		"not listed":               {list: new("blue,green"), namespace: "red", want: `allows "blue, green"`},
		"its own, not listed":      {list: new("blue"), namespace: "dpf", want: "DPUCluster dpf/rack is not allowed for the bridges of Namespace dpf"},
		"a part of an entry":       {list: new("red-team"), namespace: "red", want: "add red"},
		"an empty list":            {list: new(""), namespace: "red", want: `allows ""`},
		"no comma":                 {list: new("blue red"), namespace: "red", want: `"blue red" is not a namespace's name`},
		"a wildcard":               {list: new("*"), namespace: "red", want: `"*" is not a namespace's name`},
		"a slip in another entry":  {list: new("Blue!,red"), namespace: "red"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := resource.Ref[dpf.DPUCluster](resource.Key{Namespace: "dpf", Name: "rack"})
			if tc.list != nil {
				cluster.Annotations = map[string]string{v1alpha1.AnnotationAllowedNamespaces: *tc.list}
			}
			requireVerdict(t, tc.want, CheckDPUCluster(cluster, tc.namespace, tc.strict))
		})
	}
}

func vips(list *string, strict bool) Addresses {
	var namespace *corev1.Namespace
	if list != nil {
		namespace = &corev1.Namespace{}
		namespace.Annotations = map[string]string{v1alpha1.AnnotationAllowedVIPs: *list}
	}
	return Addresses{Bound: BoundOn(namespace, v1alpha1.AnnotationAllowedVIPs), Namespace: "red", Strict: strict}
}

func TestWhichAddressesANamespaceMayUse(t *testing.T) {
	for name, tc := range map[string]struct {
		list   *string
		host   string
		strict bool
		want   string
	}{
		"no list":                 {host: "192.0.2.10"},
		"no list, a name":         {host: "bmc.example.com"},
		"no list, strict":         {host: "192.0.2.10", strict: true, want: "Namespace red has no annotation dpfhcp.io/allowed-vips"},
		"an address":              {list: new("192.0.2.9, 192.0.2.10"), host: "192.0.2.10", strict: true},
		"a CIDR":                  {list: new("192.0.2.0/28"), host: "192.0.2.15"},
		"just past a CIDR":        {list: new("192.0.2.0/28"), host: "192.0.2.16", want: `dpfhcp.io/allowed-vips of Namespace red allows "192.0.2.0/28"`},
		"the end of a range":      {list: new("192.0.2.10 - 192.0.2.20"), host: "192.0.2.20"},
		"IPv6 in another form":    {list: new("2001:DB8::/64"), host: "2001:db8:0:0::5"},
		"the other family":        {list: new("::/0"), host: "192.0.2.10", want: "192.0.2.10 is not allowed"},
		"an empty list":           {list: new(" "), host: "192.0.2.10", want: `allows ""`},
		"a name":                  {list: new("0.0.0.0/0"), host: "bmc.example.com", want: "Give its IP address"},
		"an entry that is broken": {list: new("192.0.2.0/33"), host: "192.0.2.10", want: `"192.0.2.0/33" is not an address, a range or a CIDR`},
		"beside a sound one":      {list: new("192.0.2.0/33,192.0.2.10"), host: "192.0.2.10"},
	} {
		t.Run(name, func(t *testing.T) { requireVerdict(t, tc.want, vips(tc.list, tc.strict).Check("The VIP", tc.host)) })
	}
}

func TestAListAllowsWhatOneOfItsEntriesHolds(t *testing.T) {
	inDocumentationNetwork := func(last byte) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, last}) }
	agrees := func(starts [3]byte, sizes [3]uint8, asked byte, junk string) bool {
		entries, held := []string{"x" + strings.ReplaceAll(junk, ",", "")}, false
		for i, start := range starts {
			prefix := netip.PrefixFrom(inDocumentationNetwork(start), 32-int(sizes[i]%8))
			entries, held = append(entries, prefix.String()), held || prefix.Contains(inDocumentationNetwork(asked))
		}
		return held == (vips(new(strings.Join(entries, " ,\r\n")), false).Check("The VIP", inDocumentationNetwork(asked).String()) == nil)
	}
	require.NoError(t, quick.Check(agrees, &quick.Config{MaxCount: 500, Rand: rand.New(rand.NewSource(1))}))
}
