package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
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
func TestTheAPIServerRefusesInPlainWords(t *testing.T) {
	f := newFixture(t)
	create := func(name, spec string) error {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(lab.NewBridge(f.Namespace, name, "192.0.2.10"))
		require.NoError(t, err)
		bridge := &unstructured.Unstructured{Object: fields}
		bridge.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("DPFHCPBridge"))
		own := fields["spec"].(map[string]any)
		own["clusterName"] = "dpus"
		require.NoError(t, json.Unmarshal([]byte("{"+spec+"}"), &own))
		return theLab.Client.Create(f.Ctx, bridge, client.DryRunAll)
	}
	require.NoError(t, create("valid", ""))
	assert.ErrorContains(t, create(strings.Repeat("x", 64), ""), "at most 63 characters")
	for spec, says := range map[string]string{
		`"metalLBVirtualIP": null`:                                   "metalLBVirtualIP is required",
		`"metalLBVirtualIP": "192.0.2.10/32"`:                        "without a prefix length",
		`"metalLBVirtualIP": "192.0.2.010"`:                          "one IPv4 or IPv6 address",
		`"metalLBVirtualIP": "192.0.2.10 "`:                          "one IPv4 or IPv6 address",
		`"exposeThroughLoadBalancer": false`:                         "metalLBVirtualIP is only used when",
		`"nodePortAddress": "192.0.2.11"`:                            "nodePortAddress is only used when",
		`"clusterName": "My.Cluster"`:                                "clusterName must be lower-case",
		`"baseDomain": "example.com."`:                               "without a final dot",
		`"ocpReleaseImage": "4.19.0"`:                                "must be a pull-spec",
		`"ocpReleaseImage": "https://registry.example.com/ocp:4.19"`: "must be a pull-spec",
		`"controlPlaneAvailabilityPolicy": "HA"`:                     `supported values: "SingleReplica", "HighlyAvailable"`,
		`"pullSecretRef": null`:                                      "spec.pullSecretRef: Required",
		`"dpuClusterRef": {"name": "dpus"}`:                          "spec.dpuClusterRef.namespace: Required",
		`"networking": {"clusterNetwork": "10.132.0.0"}`:             "must be a CIDR",
		`"csrApproval": {"allowedNetworks": ["192.0.2.1"]}`:          "must be a CIDR",
		`"deletionPolicy": "Keep"`:                                   `supported values: "Delete", "Orphan"`,
	} {
		assert.ErrorContains(t, create("invalid", spec), says, spec)
	}

	f.UseNodePort().Create(f.Bridge)
	edit := func(spec string) error {
		return theLab.Client.Patch(f.Ctx, f.Bridge.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+spec+`}}`)), client.DryRunAll)
	}
	for field, value := range map[string]string{
		"dpuClusterRef":                  `{"name": "other"}`,
		"clusterName":                    `"other"`,
		"baseDomain":                     `"other.example.com"`,
		"sshKeySecretRef":                `{"name": "other"}`,
		"pullSecretRef":                  `{"name": "other"}`,
		"etcdStorageClass":               `"other"`,
		"controlPlaneAvailabilityPolicy": `"SingleReplica"`,
		"exposeThroughLoadBalancer":      `true, "metalLBVirtualIP": "192.0.2.10"`,
		"clusterType":                    `"kamaji"`,
		"nodePortAddress":                `"192.0.2.11"`,
		"networking":                     `{"machineNetwork": "192.0.2.0/24"}`,
	} {
		assert.ErrorContains(t, edit(fmt.Sprintf("%q: %s", field, value)), field+" is immutable")
	}
	assert.NoError(t, edit(`"ocpReleaseImage": "registry.example.com/ocp:4.19.1", "infrastructureAvailabilityPolicy": "HighlyAvailable",
		"nodeSelector": {"a": "b"}, "tolerations": [{"operator": "Exists"}], "deletionPolicy": "Orphan",
		"csrApproval": {"allowedNetworks": ["192.0.2.0/24"]}`))
}
