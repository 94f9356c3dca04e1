package provisioning

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

const operatorConfigCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dpfoperatorconfigs.operator.dpu.nvidia.com}
spec:
  group: operator.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPFOperatorConfig, plural: dpfoperatorconfigs}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestDPFThatWouldIgnoreTheBootTemplateIsRefused(t *testing.T) {
	p := commonProfile(t)
	kubectl := func(manifest string, args ...string) {
		_, err := theLab.Run(p.Ctx, []byte(manifest), "kubectl", append(args, "-n", lab.DPFNamespace, "-f", "-")...)
		require.NoError(t, err)
	}
	config := func(spec string) string {
		return `{"apiVersion":"operator.dpu.nvidia.com/v1alpha1","kind":"DPFOperatorConfig","metadata":{"name":"config"},"spec":` + spec + `}`
	}
	kubectl(operatorConfigCRD, "apply")
	defer kubectl(operatorConfigCRD, "delete")
	kubectl(operatorConfigCRD, "wait", "--for=condition=Established", "--timeout=2m")

	kubectl(config(`{}`), "apply")
	p.waitStalled(v1alpha1.ReasonDPFMisconfigured, "enableDynamicBFCFGTemplates", lab.DPFNamespace+"/config")
	kubectl(config(`{"provisioningController":{"enableDynamicBFCFGTemplates":true}}`), "apply")
	p.waitReady()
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
