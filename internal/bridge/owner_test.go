package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func named(namespace, name, cluster string, uid types.UID) *v1alpha1.DPFHCPBridge {
	return &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid},
		Spec:       v1alpha1.DPFHCPBridgeSpec{ClusterName: cluster, DPUClusterRef: v1alpha1.ObjectReference{Namespace: "dpf", Name: "dpus"}},
	}
}

func TestWhoseASecretIs(t *testing.T) {
	bridge := named("site", "dpus", "dpus", "new")
	me, key := OwnerOf(bridge, &State{}), Name(bridge, "etcd-key")
	labelsOf := func(maker *v1alpha1.DPFHCPBridge, component Component) map[string]string {
		return OwnerOf(maker, nil).LabelsFor(component)
	}
	for name, tc := range map[string]struct {
		name                  string
		labels                map[string]string
		made, inherits, owned bool
	}{
		"ours":                        {key, me.LabelsFor(EtcdKey), true, true, true},
		"a predecessor's":             {key, labelsOf(named("site", "dpus", "dpus", "old"), EtcdKey), false, true, true},
		"a person's copy":             {key + "-backup", me.LabelsFor(EtcdKey), true, true, false},
		"a copy with a likely name":   {Name(bridge, "pull", "backup"), me.LabelsFor(PullSecret), true, true, false},
		"HyperShift's, with our tags": {key, me.LabelsFor(HostedCluster), false, false, false},
		"of another cluster":          {key, labelsOf(named("site", "dpus", "other", "old"), EtcdKey), false, false, false},
		"another bridge's":            {key, labelsOf(named("site", "other", "dpus", "new"), EtcdKey), false, false, false},
		"unlabelled":                  {key, nil, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			secret := &corev1.Secret{ObjectMeta: resource.Meta(resource.Key{Namespace: "site", Name: tc.name}, tc.labels)}
			assert.Equal(t, []bool{tc.made, tc.inherits, tc.owned}, []bool{me.Made(secret), me.Inherits(secret), me.Owns(secret)})
		})
	}
}

func TestNamesAreStableDistinctAndValid(t *testing.T) {
	assert.Equal(t, "dpus-18344e1fd416-etcd-key", Name(named("site", "dpus", "dpus", "any"), "etcd-key"), "stored objects have this name")
	assert.NotEqual(t, Name(named("a-b", "c", "x", "")), Name(named("a", "b-c", "x", "")))
	longest := named("s", "dpus", strings.Repeat("a-", 30)+"a", "")
	assert.Empty(t, validation.IsDNS1123Label(Name(longest, "pull", resource.Digest("content"))))
}
