package provisioning

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

const samples = "deploy/samples/provisioning"

// The samples' names are fixed, so one test takes them through their whole life.
func TestOneApplyOfTheSamplesEndsWithEveryDPUJoined(t *testing.T) {
	t.Parallel()
	s := sharedSite(t)
	s.Namespace, s.Bridge = "dpu-clusters", lab.NewBridge("dpu-clusters", "sample", "")
	servers, err := dc.AddSampleServers()
	require.NoError(t, err)
	kubectl := func(args ...string) {
		t.Helper()
		_, err := theLab.Run(s.Ctx, nil, "kubectl", args...)
		require.NoError(t, err)
	}

	kubectl("apply", "-f", "deploy/samples/bridge.yaml", "-f", samples)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: s.Namespace, Name: name} }
	p := s.profileOf(&v1alpha1.DPUProfile{ObjectMeta: named("sample")})
	hosts := []*host{s.hostOf(servers[0], &v1alpha1.DPUHost{ObjectMeta: named("worker-1")}), s.hostOf(servers[1], &v1alpha1.DPUHost{ObjectMeta: named("worker-2")})}
	hosts[0].waitFlashed(1, 1)
	hosts[1].waitFlashed(1)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2})
	s.WaitFor("three joined DPUs", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.DPUs != nil && b.Status.DPUs.Joined == 3 })
	for _, h := range hosts {
		h.requireCycles(1)
		assert.Equal(t, lab.BlueFieldImage(lab.Version), h.installed().Ignition.OSImage)
		assert.NoError(t, bfcfg.Boots([]byte(h.installed().Config)))
	}
	assert.Empty(t, p.get().Spec.BootTemplateRef.Name, "the samples boot with the built-in template")

	for _, name := range []string{"telemetry", "hbn"} {
		kubectl("apply", "-f", samples+"/profiles/"+name+".yaml")
		published := p.waitReady().Status.Published
		services, _, _ := unstructured.NestedMap(p.dpfObject(deploymentKind, published.Set).Object, "spec", "services")
		assert.Contains(t, services, name)
	}
	assert.Equal(t, []int{1, 1}, hosts[0].flashes())

	// Whatever the order of deletion, each waits for what depends on it and says so.
	s.Delete()
	s.WaitFalse(v1alpha1.ConditionReady, "", "DPUProfile", p.key().String())
	s.ConfirmDeletion(p.object)
	s.Remove(p.object)
	p.waitBlocked("", "worker-1", "worker-2")
	assert.Nil(t, s.HostedCluster().DeletionTimestamp)
	for _, h := range hosts {
		assert.Nil(t, h.dpf(0).DPU.GetDeletionTimestamp())
		h.cleanUp()
	}
	p.finish(p.labels())
	s.WaitGone()
	s.WaitNothingLeft()
}
