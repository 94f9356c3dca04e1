package owner_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

func bridge(namespace, name, cluster string, uid types.UID) *v1alpha1.DPFHCPBridge {
	return &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid},
		Spec:       v1alpha1.DPFHCPBridgeSpec{ClusterName: cluster, DPUClusterRef: v1alpha1.ObjectReference{Namespace: "dpf", Name: "dpus"}},
	}
}

func TestWhoseASecretIs(t *testing.T) {
	me := owner.Of(bridge("site", "dpus", "dpus", "new"))
	for name, tc := range map[string]struct {
		labels         map[string]string
		owns, inherits bool
	}{
		"ours":                        {me.Labels(owner.EtcdKey), true, true},
		"a predecessor's":             {owner.Of(bridge("site", "dpus", "dpus", "old")).Labels(owner.EtcdKey), false, true},
		"a namesake's, other cluster": {owner.Of(bridge("site", "dpus", "other", "old")).Labels(owner.EtcdKey), false, false},
		"another bridge's":            {owner.Of(bridge("site", "other", "dpus", "old")).Labels(owner.EtcdKey), false, false},
		"HyperShift's, labels copied": {me.Labels(owner.HostedCluster), false, false},
		"a user's":                    {nil, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			secret := &kube.Object{}
			secret.SetLabels(tc.labels)
			assert.Equal(t, tc.owns, me.Owns(kube.Secret, secret))
			assert.Equal(t, tc.inherits, me.Inherits(kube.Secret, secret))
		})
	}
}

func TestNamesAreStableDistinctAndValid(t *testing.T) {
	assert.Equal(t, "dpus-18344e1fd416-etcd-key", owner.Name(bridge("site", "dpus", "dpus", "any"), "etcd-key"), "stored objects have this name")
	assert.NotEqual(t, owner.Name(bridge("a-b", "c", "x", "")), owner.Name(bridge("a", "b-c", "x", "")))

	longest := bridge("s", "dpus", strings.Repeat("a-", 30)+"a", "")
	assert.Empty(t, validation.IsDNS1123Label(owner.Name(longest, "pull", owner.Digest("content"))))
}
