package provisioning

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// takeBack undoes a held deletion as the message says.
func (r *resource[T]) takeBack(manifest T) {
	r.T.Helper()
	r.Patch(r.get(), `{"metadata":{"finalizers":null}}`)
	r.waitGone()
	r.object = manifest
	r.Create(r.object)
}

func TestAPrunedSiteIsHeldAndCanBeTakenBack(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.Apply()
	p := s.newProfile()
	h := p.newHost(1)
	p.object.Spec.DeletionProtection, h.object.Spec.DeletionProtection = true, true
	profile, host := p.object.DeepCopy(), h.object.DeepCopy()
	t.Cleanup(func() { s.ConfirmDeletion(p.object); s.ConfirmDeletion(h.object) })
	p.up()
	s.WaitUndeletable(s.NamespaceObject(), "DPUProfile "+p.key().String())
	set := p.made(setKind)[0]

	// The worst moment: the server has just lost its power.
	h.duringFirst(redfish.ForceOff, func() { s.Remove(p.object, h.object) })
	h.waitStalled(v1alpha1.ReasonDeletionProtected, v1alpha1.AnnotationConfirmDelete+"="+string(h.object.UID))
	assert.True(t, h.server.Stats().Powered)
	p.waitStalled(v1alpha1.ReasonDeletionProtected, v1alpha1.AnnotationConfirmDelete+"="+string(p.object.UID))
	h.waitCondition(v1alpha1.ConditionDPUsReady, metav1.ConditionTrue, "")
	dpu := h.dpf(0).DPU.GetUID()

	h.Plugin(1, "force-delete", h.object.Name, "--yes").Says("which no force lifts")
	h.annotate(v1alpha1.AnnotationForceDelete, string(h.object.UID))
	h.retry()
	h.waitStalled(v1alpha1.ReasonDeletionProtected)
	s.ConfirmDeletion(p.object)
	p.waitBlocked(v1alpha1.ReasonDeleting, h.object.Name)
	s.WaitUndeletable(s.NamespaceObject(), "DPUHost "+h.key().String())

	p.takeBack(profile)
	h.takeBack(host)
	p.waitReady()
	h.waitFlashed(1)
	h.requireCycles(1)
	assert.Equal(t, dpu, h.dpf(0).DPU.GetUID())
	assert.Equal(t, set.GetUID(), p.made(setKind)[0].GetUID())

	// The bridge's protection comes before its advice to delete the profile, and passes to neither.
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionProtection = true })
	s.Remove(s.Bridge)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDeletionProtected)
	p.waitStalled(v1alpha1.ReasonBridgeDeleting, "which its protection holds")
	h.retry()
	h.waitFlashed(1)
}

func TestAHostUsesOnlyTheBMCsThatItsNamespaceMay(t *testing.T) {
	s := ownSite(t)
	s.Apply()
	p := s.newProfile()
	h := p.newHost(1).withoutReboots()
	allow := func(networks string) {
		s.SetAnnotation(s.NamespaceObject(), v1alpha1.AnnotationAllowedBMCNetworks, networks)
	}
	dpuBMC, as := h.object.Spec.DPUs[0].BMCAddress, s.Tenant()
	h.object.APIVersion, h.object.Kind = v1alpha1.GroupVersion.String(), "DPUHost"
	manifest, err := yaml.Marshal(h.object)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "host.yaml")
	require.NoError(t, os.WriteFile(file, manifest, 0o600))
	p.up()

	s.WhileStopped(product, func() {
		strict, err := theLab.StartProduct(s.Ctx, datacenter.WithProvisioning(lab.ProductOptions{Args: []string{"--strict-tenancy"}}))
		require.NoError(t, err)
		defer func() {
			ctx, cancel := context.WithTimeout(s.Ctx, labtest.Timeout)
			defer cancel()
			assert.NoError(t, strict.Terminate(ctx))
		}()
		h.apply().waitStalled(v1alpha1.ReasonNotAllowed, "tenancy is strict", v1alpha1.AnnotationAllowedBMCNetworks)
	})

	allow(dpuBMC)
	h.waitStalled(v1alpha1.ReasonNotAllowed, "The BMC 127.0.0.1 is not allowed")
	allow("127.0.0.1")
	h.waitStalled(v1alpha1.ReasonNotAllowed, "The DPU BMC "+dpuBMC+" is not allowed")
	s.Plugin(1, "plan", "-f", file, as).Says("NotAllowed", dpuBMC).Omits("Not checked")
	assert.Zero(t, h.server.Stats().Requests)
	assert.Nil(t, h.dpf(0).Device)

	allow("127.0.0.0/8")
	h.waitFlashed(1)
	s.Plugin(0, "plan", "-f", file, as).Says("No problem found.")
	s.Plugin(0, "status", "host/"+h.object.Name, as).Omits("Not checked")
	s.Plugin(0, "status", "profile/"+p.object.Name, as).Omits("Not checked")
	s.Plugin(0, "why", s.Bridge.Name, h.server.Serials[0], as).Says("It has joined.").Omits("Not checked")

	dpu := h.dpf(0).DPU.GetUID()
	allow("192.0.2.0/24")
	h.waitStalled(v1alpha1.ReasonNotAllowed, "stays so")
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC.TimeoutSeconds = 20 })
	h.waitStalled(v1alpha1.ReasonNotAllowed, "stays so")
	allow("127.0.0.0/8")
	h.waitFlashed(1)
	assert.Equal(t, dpu, h.dpf(0).DPU.GetUID())
	// The strict replica has reported the shared bridge too.
	sharedSite(t).WaitReady()
	commonProfile(t).waitReady()
}
