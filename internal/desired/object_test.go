package desired_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

func object(t *testing.T, text string) *kube.Object {
	t.Helper()
	parsed := &kube.Object{}
	require.NoError(t, json.Unmarshal([]byte(text), &parsed.Object))
	return parsed
}

func TestAPatchTouchesOnlyOwnedFields(t *testing.T) {
	for name, tc := range map[string]struct{ want, live, patch string }{
		"nothing when they agree":  {`{"selector":{"a":"1"}}`, `{"selector":{"a":"1"},"theirs":true}`, `{}`},
		"empty equals absent":      {`{"selector":{}}`, `{}`, `{}`},
		"a map is replaced":        {`{"selector":{"a":"1"}}`, `{"selector":{"b":"2"}}`, `{"spec":{"selector":{"a":"1","b":null}}}`},
		"an empty value is kept":   {`{"selector":{"a":""}}`, `{}`, `{"spec":{"selector":{"a":""}}}`},
		"an unwanted one is taken": {`{}`, `{"selector":{"b":"2"}}`, `{"spec":{"selector":null}}`},
	} {
		t.Run(name, func(t *testing.T) {
			want := desired.New(kube.Pool, kube.Key{Name: "pool"}, nil, object(t, `{"spec":`+tc.want+`}`).Object, desired.Path{"spec", "selector"})
			live := object(t, `{"spec":`+tc.live+`}`)
			patch, err := json.Marshal(want.Patch(live, want.Differences(live)))
			require.NoError(t, err)
			assert.JSONEq(t, tc.patch, string(patch))
		})
	}
}

var builder = desired.Builder{Bridge: &v1alpha1.DPFHCPBridge{Spec: v1alpha1.DPFHCPBridgeSpec{ClusterName: "dpus"}}, Record: &applied.Record{NodePool: "dpus"}}

func TestTheImageStaysTextInTheOverride(t *testing.T) {
	const image = "registry.example.com/os:1\"\n  kernelArguments: [x] # "
	var config struct{ Spec map[string]any }
	require.NoError(t, yaml.Unmarshal([]byte(kube.Text(builder.Override(applied.Release{BlueFieldImage: image}).Body, "data", "config")), &config))
	assert.Equal(t, map[string]any{"osImageURL": image}, config.Spec)
}

func TestTheNodePoolKeepsOtherPeoplesConfig(t *testing.T) {
	old, next := applied.Release{Version: "4.19.0"}, applied.Release{Version: "4.19.1"}
	live := object(t, `{"spec":{"config":[{"name":"first"},{"name":"`+builder.Override(old).Key().Name+`"},{"name":"last"}]}}`)
	assert.Equal(t, []string{"first", builder.Override(next).Key().Name, "last"}, desired.ConfigNames(builder.NodePool(next, live).Body))
}
