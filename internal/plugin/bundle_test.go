package plugin

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The lab runs no pods, so logs are tested here.
func TestABundleHasTheOperatorsLogsWithoutSecrets(t *testing.T) {
	cluster, pod := load(t, "installed"), &document{}
	require.NoError(t, pod.UnmarshalJSON([]byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "bridge-system", "name": "operator-1",
		"labels": {"app.kubernetes.io/name": "dpf-hcp-bridge", "app.kubernetes.io/component": "controller"}}}`)))
	cluster.objects = append(cluster.objects, pod)

	var packed bytes.Buffer
	_, err := cluster.session(t).SupportBundle(t.Context(), "", &packed)
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(&packed)
	require.NoError(t, err)
	archive, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	for _, kept := range []string{"logs/operator-1.log", "logs/operator-1.previous.log", `"previous":"true"`, "a.bfb?REDACTED failed"} {
		assert.Contains(t, string(archive), kept)
	}
	assert.NotContains(t, string(archive), "marker")
}

func TestOurOwnKindsLoseTheirSecrets(t *testing.T) {
	session := &Session{Options: Options{Kinds: testKinds}}
	for _, text := range []string{
		"kind: DPUProfile, spec: {flavor: {ovs: {script: marker}}, services: [{name: kept, values: {a: marker}, configuration: {a: marker}}]}",
		"kind: DPUHost, spec: {bmc: {address: kept, caBundle: marker}}",
		`kind: DPFHCPBridge, status: {applied: '{"image":"me:marker@registry.example.com/kept:1"}', warnings: [{message: "See https://example.com/a?marker"}]}`,
	} {
		shown, err := session.redacted(parse(t, "{apiVersion: dpfhcp.io/v1alpha1, "+text+"}")).MarshalJSON()
		require.NoError(t, err)
		assert.Contains(t, string(shown), "kept")
		assert.NotContains(t, string(shown), "marker")
	}
}
