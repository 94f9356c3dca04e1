package provisioning

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// The test changes DPF's settings, and runs alone.
func TestDPFInWhichNoHostWouldBootIsRefused(t *testing.T) {
	p := commonProfile(t)
	before := p.waitReady().Status.Published
	configure := func(spec string) {
		patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec","value":`+spec+`}]`))
		require.NoError(t, theLab.Client.Patch(p.Ctx, dpf.NewOperatorConfig(lab.DPFNamespace, true), patch))
	}
	sound, err := json.Marshal(dpf.NewOperatorConfig(lab.DPFNamespace, true).Object["spec"])
	require.NoError(t, err)
	defer configure(string(sound))

	configure(`{}`)
	p.waitStalled(v1alpha1.ReasonDPFMisconfigured, "enableDynamicBFCFGTemplates", "zero-trust", lab.DPFNamespace+"/dpfoperatorconfig")
	configure(`{"deploymentMode":"zero-trust","provisioningController":{"enableDynamicBFCFGTemplates":true}}`)
	p.waitStalled(v1alpha1.ReasonDPFMisconfigured, "kubernetesAPIServerVIP")
	configure(string(sound))
	assert.Equal(t, before, p.waitReady().Status.Published)
}

func TestReplacingAProfileDoesNotRepeatItsRollout(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(1)
	started := begun(hosts)
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)

	p.revise(func() {
		p.edit(func(now *v1alpha1.DPUProfile) {
			delete(now.Annotations, v1alpha1.AnnotationApplied)
			now.Spec.BFB.URL += "-2"
		})
	})
	hosts[0].waitOutdated()
	p.waitHosts(v1alpha1.HostCounts{Total: 1, Ready: 1, Outdated: 1})
	now := p.waitReady()
	assert.NotEqual(t, now.Status.Published.Revision, now.Status.Rollout.Revision)
	assert.Empty(t, started())
}

func TestSecretThatChangesBeforeTheBMCDoesLeavesNoHostOff(t *testing.T) {
	h := newHost(t, 1)
	secret := h.useOwnSecret(datacenter.HostPassword)
	h.duringFirst(redfish.ForceOff, func() {
		assert.NoError(t, theLab.Client.Update(h.Ctx, dc.NewHostSecret(h.Namespace, secret.Name, wrongPassword)))
	})
	h.waitFlashed(1)
	h.requireCycles(1)

	h.request(v1alpha1.AnnotationReprovision)
	h.waitStalled(v1alpha1.ReasonBMCLoginRejected, secret.Name)
	assert.Equal(t, 1, h.server.Stats().FailedLogins)
	assert.Equal(t, []int{1}, h.flashes())
}
