package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestTextLosesWhatURLsHide(t *testing.T) {
	for text, want := range map[string]string{
		"see https://me:marker@example.com/a.bfb.":           "see https://REDACTED@example.com/a.bfb.",
		"https://marker@example.com":                         "https://REDACTED@example.com",
		"https://me:mar/k@er@example.com:8443/a":             "https://REDACTED@example.com:8443/a",
		"https://me:mar?ker@example.com/a":                   "https://REDACTED",
		"https://example.com/a?mail=me@example.com&s=marker": "https://REDACTED",
		"https://example.com/marker/b/a.bfb?sig=marker#x":    "https://example.com/.../a.bfb?REDACTED",
		`{"e":"Get \"oci://example.com/a?t=marker\": EOF"}`:  `{"e":"Get \"oci://example.com/a?REDACTED\": EOF"}`,
		"pull me:marker@registry.example.com/os:1 failed":    "pull REDACTED@registry.example.com/os:1 failed",
		"https://[2001:db8::1]:6443":                         "https://[2001:db8::1]:6443",
		"registry.example.com:5000/os:4.19@sha256:0123":      "registry.example.com:5000/os:4.19@sha256:0123",
	} {
		assert.Equal(t, want, Text(text))
	}
}

func TestAnObjectKeepsItsShapeAndLosesItsSecrets(t *testing.T) {
	for _, document := range []string{
		"{kind: Secret, data: {kept: marker}}",
		"{kind: ConfigMap, data: {kept: marker}, binaryData: {b: marker}}",
		"{kind: DPU, metadata: {annotations: {example.com/copy: marker, dpfhcp.io/retry: kept}, managedFields: [{manager: marker}]}}",
		"{kind: HostedCluster, spec: {configuration: {proxy: {noProxy: kept, httpProxy: 'a:marker @b'}}, etcd: {managed: {storage: {restoreSnapshotURL: ['s3://a/marker']}}}}}",
		"{kind: BGPPeer, spec: {peerAddress: kept, password: marker}}",
		"{kind: DPUFlavor, spec: {kept: [marker]}}",
		"{kind: DPUServiceTemplate, spec: {helmChart: {source: {chart: kept, repoURL: 'oci://a:marker@example.com'}, values: {a: marker}}}}",
		"{kind: DPUServiceConfiguration, spec: {deploymentServiceName: kept, serviceConfiguration: {helmChart: {values: {a: marker}}}}}",
		"{kind: Deployment, spec: {template: {spec: {containers: [{env: [{name: kept, value: marker}]}]}}}}",
		"{kind: BFB, status: {conditions: [{message: 'kept https://example.com/a?sig=marker'}]}}",
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), &object.Object))
		before := object.DeepCopy()
		shown, err := yaml.Marshal(Object(object).Object)
		require.NoError(t, err)
		assert.True(t, strings.Contains(string(shown), "kept") && !strings.Contains(string(shown), "marker"), "%s", shown)
		assert.Equal(t, before, object)
	}
}
