package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Every request here is a dry run or is refused, except for one bridge that never passes validation.
func TestTheAPIServerRefusesABadSiteAndQuotesNoSecret(t *testing.T) {
	f := newFixture(t)
	create := func(spec string) error {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(lab.NewBridge(f.Namespace, "tried", "192.0.2.10"))
		require.NoError(t, err)
		own := fields["spec"].(map[string]any)
		require.NoError(t, json.Unmarshal([]byte("{"+spec+"}"), &own))
		bridge := &unstructured.Unstructured{Object: fields}
		bridge.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("DPFHCPBridge"))
		return theLab.Client.Create(f.Ctx, bridge, client.DryRunAll)
	}
	const nodePort = `"exposeThroughLoadBalancer": false, "metalLBVirtualIP": null, `
	for _, spec := range []string{
		`"proxy": {"httpProxy": "http://[2001:db8::1]:3128/", "httpsProxy": "https://me:p%40ss@proxy.example.com"}`,
		`"imageContentSources": [{"source": "*.example.com", "mirrors": ["mirror.example.com:5000/all"]}]`,
		`"etcd": {"size": "1.5Ti", "restoreSnapshotURL": "s3://backups/dpus.db"}`,
		`"advertisement": {"interfaces": ["bond0.100"], "peers": []}`,
	} {
		assert.NoError(t, create(spec), spec)
	}
	for spec, says := range map[string]string{
		`"apiHostname": "api.example.com:6443"`:                                         "without a port",
		`"apiHostname": "192.0.2.10"`:                                                   "DNS name",
		nodePort + `"apiHostname": "api.example.com"`:                                   "apiHostname is only used when",
		nodePort + `"advertisement": {}`:                                                "advertisement is only used when",
		`"etcd": {"size": "16GB"}`:                                                      "such as 16Gi",
		`"etcd": {"restoreSnapshotURL": "http://example.com/a?s=` + siteSecret + `"}`:   "https:// or s3://",
		`"proxy": {"noProxy": ".example.com"}`:                                          "needs httpProxy or httpsProxy",
		`"proxy": {"httpProxy": "me:` + siteSecret + `@proxy.example.com:3128"}`:        "httpProxy must be http://",
		`"proxy": {"httpsProxy": "http://me:` + siteSecret + `@@proxy.example.com"}`:    "percent-encoded",
		`"imageContentSources": [{"source": "example.com/ocp:4.19", "mirrors": ["a"]}]`: "without a scheme, tag or digest",
		`"imageContentSources": [{"source": "example.com", "mirrors": ["https://a"]}]`:  "without a scheme, tag or digest",
		`"hostedCluster": {"labels": {"dpfhcp.io/bridge-name": "other"}}`:               "the bridge's own",
		`"hostedCluster": {"annotations": {"dpfhcp.io/revision": "9"}}`:                 "the bridge's own",
		`"advertisement": {"peers": ["top-of-rack"]}`:                                   "only used with the mode BGP",
		`"advertisement": {"communities": ["64496:1"]}`:                                 "only used with the mode BGP",
		`"advertisement": {"mode": "BGP", "interfaces": ["br-ex"]}`:                     "only used with the mode L2",
		`"advertisement": {"mode": "None", "nodeSelectors": [{}]}`:                      "not used with the mode None",
	} {
		err := create(spec)
		assert.ErrorContains(t, err, says, spec)
		assert.NotContains(t, fmt.Sprint(err), siteSecret)
	}

	f.Bridge.Spec.FIPS, f.Bridge.Spec.Etcd.RestoreSnapshotURL = new(true), snapshotURL
	f.Create(f.Bridge)
	for spec, says := range map[string]string{
		`"fips": false`:                    "fips is immutable",
		`"fips": null`:                     "fips is immutable",
		`"apiHostname": "api.example.com"`: "apiHostname is immutable",
		`"etcd": {"size": "16Gi"}`:         "etcd is immutable",
		`"etcd": null`:                     "etcd is immutable",
		`"etcd": {"restoreSnapshotURL": "` + snapshotURL + `2"}`: "etcd is immutable",
	} {
		err := theLab.Client.Patch(f.Ctx, f.Bridge.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+spec+`}}`)), client.DryRunAll)
		assert.ErrorContains(t, err, says, spec)
		assert.NotContains(t, fmt.Sprint(err), siteSecret)
	}
}
