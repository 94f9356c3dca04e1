package importer

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/manifest"
)

func converted(t *testing.T, defaults Defaults, edits ...string) (Result, error) {
	text, err := os.ReadFile("testdata/provisioner.yaml")
	require.NoError(t, err)
	documents, err := manifest.Parse(strings.NewReplacer(edits...).Replace(string(text)), "provisioner.yaml", "site")
	require.NoError(t, err)
	return Provisioners(documents, defaults)
}

func TestAProvisionerKeepsItsFieldsAndItsOperatorsDefaults(t *testing.T) {
	result, err := converted(t, Defaults{Namespace: "site", Adopt: true}, "  flannel", "  novelty: 1\n  flannel")
	require.NoError(t, err)
	bridge := result.Objects[0].(*v1alpha1.DPFHCPBridge)
	assert.Equal(t, "site/east", bridge.Namespace+"/"+bridge.Name)
	assert.Equal(t, map[string]string{v1alpha1.AnnotationAdopt: "true"}, bridge.Annotations)
	assert.Equal(t, v1alpha1.DPFHCPBridgeSpec{
		ClusterName: "east", ClusterType: "static", BaseDomain: "example.com", EtcdStorageClass: "standard", DeletionProtection: true,
		DPUClusterRef:    v1alpha1.ObjectReference{Namespace: "dpf-operator-system", Name: "east"},
		DPUDeploymentRef: &v1alpha1.ObjectReference{Namespace: "dpf-operator-system", Name: "services"},
		OCPReleaseImage:  "registry.example.com/ocp-release:4.19.0-multi", BlueFieldImage: "registry.example.com/bluefield-rhcos:4.19.0",
		SSHKeySecretRef: v1alpha1.LocalObjectReference{Name: "ssh-key"}, PullSecretRef: v1alpha1.LocalObjectReference{Name: "pull-secret"},
		ControlPlaneAvailabilityPolicy: v1alpha1.HighlyAvailable, InfrastructureAvailabilityPolicy: v1alpha1.SingleReplica,
		ExposeThroughLoadBalancer: true, MetalLBVirtualIP: "192.0.2.10",
		NodeSelector: map[string]string{"node-role.kubernetes.io/control-plane": ""},
		Networking:   v1alpha1.Networking{ClusterNetwork: "10.132.0.0/14", AllocateNodeCIDRs: new(false)},
	}, bridge.Spec)
	assert.Contains(t, result.Notes[0], `unknown field "novelty", which is left out`)
}

func TestAProvisionerThatCannotBecomeABridgeSaysWhy(t *testing.T) {
	for want, edit := range map[string][]string{
		"give --etcd-storage-class":               {"etcdStorageClass: standard", ""},
		"spec.virtualIP is missing":               {"virtualIP: 192.0.2.10", ""},
		"spec.baseDomain is missing":              {"baseDomain: example.com", ""},
		"flannelEnabled":                          {"false", "[]"},
		"no object of the kind DPFHCPProvisioner": {"DPFHCPProvisioner", "Other"},
	} {
		_, err := converted(t, Defaults{}, edit...)
		assert.ErrorContains(t, err, want)
	}
}
