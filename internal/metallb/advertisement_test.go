package metallb

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichAdvertisementsCoverAPool(t *testing.T) {
	pool := &IPAddressPool{ObjectMeta: metav1.ObjectMeta{Name: "api", Labels: map[string]string{"rack": "7"}}}
	for spec, want := range map[string]struct{ covers, only bool }{
		`{}`:                               {true, false},
		`{ipAddressPools: [api]}`:          {true, true},
		`{ipAddressPools: [api, ingress]}`: {true, false},
		`{ipAddressPools: [ingress]}`:      {false, false},
		`{ipAddressPoolSelectors: [{matchLabels: {rack: "7"}}]}`:                        {true, false},
		`{ipAddressPoolSelectors: [{matchLabels: {rack: "8"}}]}`:                        {false, false},
		`{ipAddressPools: [api], ipAddressPoolSelectors: [{matchLabels: {rack: "8"}}]}`: {true, false},
	} {
		l2, bgp := &L2Advertisement{}, &BGPAdvertisement{}
		require.NoError(t, yaml.Unmarshal([]byte(spec), &l2.Spec))
		require.NoError(t, yaml.Unmarshal([]byte(spec), &bgp.Spec))
		assert.Equal(t, []bool{want.covers, want.covers, want.only, want.only},
			[]bool{Advertises(l2, pool), Advertises(bgp, pool), AdvertisesOnly(l2, "api"), AdvertisesOnly(bgp, "api")}, spec)
	}
}

func TestSelectorsThatMetalLBCannotLoad(t *testing.T) {
	for list, says := range map[string]string{
		`[{matchLabels: {a: b}}, {matchLabels: {a: c}}]`:                 "",
		`[{matchLabels: {a: b}}, {matchLabels: {a: b}}]`:                 "entry 2 repeats",
		`[{matchLabels: {"a b": c}}]`:                                    "entry 1 is not a label selector",
		`[{matchExpressions: [{key: a, operator: Equals}]}]`:             "entry 1 is not a label selector",
		`[{matchExpressions: [{key: a, operator: In, values: [b, b]}]}]`: "a value of a twice",
	} {
		var selectors []metav1.LabelSelector
		require.NoError(t, yaml.Unmarshal([]byte(list), &selectors))
		if err := CheckSelectors(selectors); says == "" {
			assert.NoError(t, err, list)
		} else {
			assert.ErrorContains(t, err, says, list)
		}
	}
}

func TestWhatIsACommunity(t *testing.T) {
	for text, want := range map[string]bool{
		"0:0": true, "65535:65535": true, "large:4294967295:0:1": true,
		"65536:1": false, "1:": false, "1:2:3": false, "-1:2": false, "1: 2": false, "large:1:2": false, "large:4294967296:0:1": false, "rt:1:2:3": false,
	} {
		assert.Equal(t, want, IsCommunity(text), text)
	}
}
