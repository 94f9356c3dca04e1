package applied_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
)

// formatOne sets every field of format 1. Users have such records stored, so it must never be edited.
const formatOne = `{"format":1,"bridgeUID":"uid","lineage":"18344e1fd416","opening":"Adopt","applying":"Update","updating":true,"upgrading":true,"adopting":true,
"hostedClusterUID":"cluster","wasAvailable":true,"injected":true,
"release":{"image":"registry.example.com/ocp:4.19.1","version":"4.19.1","blueFieldImage":"registry.example.com/os:4.19.1"},"replaces":"registry.example.com/ocp:4.19.0",
"nodePoolRelease":{"image":"registry.example.com/ocp:4.19.0","version":"4.19.0","blueFieldImage":"registry.example.com/os:4.19.0"},
"vip":"192.0.2.11","lastGoodVIP":"192.0.2.10","nodePortAddress":"192.0.2.1","infrastructurePolicy":"SingleReplica",
"nodeSelector":{"role":"control"},"tolerations":[{"operator":"Exists"}],
"pullSecret":{"name":"pull","digest":"a","foreign":true},"sshKey":{"name":"ssh","digest":"b"},"etcdKey":{"name":"etcd","digest":"c"},
"nodePool":"workers","pool":"pool","advertisement":"l2","kubeconfig":"admin","pruned":["HostedCluster spec.tolerations"]}`

func bridgeWith(record string) *v1alpha1.DPFHCPBridge {
	return &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "dpus", UID: "uid", Annotations: map[string]string{v1alpha1.AnnotationApplied: record}},
		Spec:       v1alpha1.DPFHCPBridgeSpec{ClusterName: "dpus", DPUClusterRef: v1alpha1.ObjectReference{Namespace: "dpf", Name: "dpus"}},
	}
}

func TestFormatOneOpensWhole(t *testing.T) {
	record, err := applied.Read(bridgeWith(formatOne))
	require.NoError(t, err)
	require.NotNil(t, record)
	assert.JSONEq(t, formatOne, record.String())
}

func TestARecordThatIsNotTheBridgesOwn(t *testing.T) {
	for name, tc := range map[string]struct {
		record, fault string
		inherited     bool
	}{
		"none":                  {record: ""},
		"from a backup":         {record: strings.Replace(formatOne, `"uid"`, `"earlier"`, 1), inherited: true},
		"from a copied bridge":  {record: strings.Replace(formatOne, `"lineage":"`, `"lineage":"0`, 1)},
		"cut short":             {record: formatOne[:100], fault: "damaged"},
		"emptied":               {record: "{}", fault: "damaged"},
		"from a future release": {record: `{"format":2,"release":[]}`, fault: "format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			record, err := applied.Read(bridgeWith(tc.record))
			assert.Nil(t, record)
			assert.Equal(t, tc.inherited, applied.Inherited(bridgeWith(tc.record)) != nil)
			if tc.fault == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.fault)
			}
		})
	}
}

func TestADamagedRecordDoesNotStopCSRApproval(t *testing.T) {
	bridge := bridgeWith("damaged")
	assert.False(t, applied.Injected(bridge), "approval had not begun")
	bridge.Status.DPUs = &v1alpha1.DPUsStatus{}
	assert.True(t, applied.Injected(bridge))
}
