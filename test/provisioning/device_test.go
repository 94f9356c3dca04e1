package provisioning

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func TestWhatKeepsDPFFromADPUIsNamedInTurn(t *testing.T) {
	h := newHost(t, 2).withoutReboots()
	serial := h.server.Serials[1]
	requireHeld := func(fragments ...string) {
		t.Helper()
		assert.Nil(t, h.waitStalled(v1alpha1.ReasonDPUDeviceNotReady, fragments...).Status.DisruptedSince)
		assert.Nil(t, h.dpf(0).DPU, "not even the sound card is begun")
	}
	h.object.Spec.DPUs[1].SerialNumber = serial + "TYPO"
	dc.DPF.Set(serial+"TYPO", func(b *provisioner.Behavior) { b.SilentBMC = true })
	h.apply()
	requireHeld("bmcAddress", h.object.Spec.DPUs[1].BMCAddress)
	dc.DPF.Set(serial+"TYPO", func(b *provisioner.Behavior) { b.SilentBMC, b.OtherPassword = false, true })
	requireHeld("dpuBMCSecretRef")
	dc.DPF.Set(serial+"TYPO", func(b *provisioner.Behavior) { b.OtherPassword = false })
	requireHeld("serialNumber", provisioner.OtherSerial)

	h.behave(func(b *provisioner.Behavior) {
		b.TooManyInstalls, b.TooManyUnavailable, b.RenderError = true, true, "no such variable"
	}, 1)
	h.behave(func(b *provisioner.Behavior) { b.TooManyUnavailable = true }, 0)
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.DPUs[1].SerialNumber = serial })
	h.waitQueued("maxUnavailableDPUNodes")
	h.behave(func(b *provisioner.Behavior) { b.TooManyUnavailable = false })
	h.waitQueued("maxDPUParallelInstallations")
	h.behave(func(b *provisioner.Behavior) { b.TooManyInstalls = false })
	h.waitStalled(v1alpha1.ReasonBootTemplateInvalid, provisioner.PrepareBFB, "no such variable")
	h.behave(func(b *provisioner.Behavior) { b.RenderError = "" }).waitFlashed(1, 1)
}

// useDeviceFields makes the DPUDevice CRD that of DPF 26.8, or of an earlier one, until the test ends. The test must run alone.
func (s site) useDeviceFields(newer bool) {
	s.T.Helper()
	use := func(wanted bool) bool {
		had, err := provisioner.UseDeviceFields(s.Ctx, theLab.Client, wanted)
		require.NoError(s.T, err)
		s.Eventually(func() error {
			probe := dpf.Object("DPUDevice", lab.DPFNamespace, "probe")
			probe.Object["spec"] = standin.Fields{"serialNumber": "PROBE"}
			err := theLab.Client.Create(s.Ctx, probe, client.DryRunAll)
			if err == nil && (standin.Text(probe, "spec", "bmcFactoryResetPolicy") != "") != wanted {
				return fmt.Errorf("the CRD is not served yet: %v", probe)
			}
			return err
		})
		return had
	}
	had := use(newer)
	s.T.Cleanup(func() { use(had) })
}

func (h *host) deviceSpec(path ...string) any {
	device := h.dpfObject(dpf.GroupVersion.WithKind("DPUDevice"), h.dpf(0).Device.GetName())
	value, _, _ := unstructured.NestedFieldNoCopy(device.Object, append([]string{"spec"}, path...)...)
	return value
}

// plan shows the plugin an edit of the host, which it must accept.
func (h *host) plan(edit func(*v1alpha1.DPUHostSpec)) labtest.Output {
	h.T.Helper()
	edited := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: h.object.Name}, Spec: h.get().Spec}
	edit(&edited.Spec)
	return planOf(h.Fixture, edited)
}

func planOf(f *labtest.Fixture, object client.Object) labtest.Output {
	f.T.Helper()
	manifest, err := f.Backup(object).MarshalJSON()
	require.NoError(f.T, err)
	path := filepath.Join(f.T.TempDir(), "object.json")
	require.NoError(f.T, os.WriteFile(path, manifest, 0o600))
	return f.Plugin(0, "plan", "-f", path)
}

// withRetry is the metadata of a manifest that asks for one.
func withRetry(of client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: of.GetNamespace(), Name: of.GetName(), Annotations: map[string]string{v1alpha1.AnnotationRetry: "from Git"}}
}

func TestAnUpgradeOfDPFResetsNoBMCUnaskedAndBringsNodeLabels(t *testing.T) {
	p := commonProfile(t)
	p.useDeviceFields(false)
	running, lockedOut, labelled := p.newHost(1).withoutReboots(), p.newHost(1).withoutReboots(), p.newHost(1).withoutReboots()
	labelled.object.Spec.NodeLabels = map[string]string{"example.com/rack": "a", "row": "1"}
	labelled.apply()
	lockedOut.behave(func(b *provisioner.Behavior) { b.OtherPassword = true }).apply()
	running.up()
	lockedOut.waitStalled(v1alpha1.ReasonDPUDeviceNotReady)
	assert.Nil(t, labelled.waitStalled(v1alpha1.ReasonDPFTooOld, "nodeLabels").Status.DPUNodeRef)

	p.useDeviceFields(true)
	willing := p.newHost(1).withoutReboots()
	willing.object.Spec.BMCFactoryResetPolicy = v1alpha1.BMCFactoryResetOnInitialization
	willing.apply()
	labelled.retry()
	lockedOut.waitFor("the policy to be sent", func(*v1alpha1.DPUHost) bool { return lockedOut.deviceSpec("bmcFactoryResetPolicy") == "Never" })
	lockedOut.behave(func(b *provisioner.Behavior) { b.OtherPassword = false })
	running.requireLeftAlone(1)
	assert.Len(t, running.writesTo("dpudevices", running.dpf(0).Device.GetName()), 1, "DPF resets no BMC that it knows, so there is nothing to write")
	for h, resets := range map[*host]int{running: 0, lockedOut: 0, labelled: 0, willing: 1} {
		h.waitFlashed(1)
		assert.Equal(t, resets, dc.DPF.FactoryResets(h.server.Serials[0]), h.key())
	}

	assert.Equal(t, map[string]any{"example.com/rack": "a", "row": "1"}, labelled.deviceSpec("cluster", "nodeLabels"))
	labelled.plan(func(spec *v1alpha1.DPUHostSpec) { spec.NodeLabels["row"] = "2" }).Says("Nothing is reflashed", "nodeLabels.row")
	labelled.Patch(labelled.dpf(0).Device.DeepCopy(), `{"spec":{"cluster":{"nodeLabels":{"theirs":"kept"}}}}`)
	labelled.edit(func(now *v1alpha1.DPUHost) { now.Spec.NodeLabels = map[string]string{"not a key": "b"} })
	labelled.waitStalled(v1alpha1.ReasonNodeLabelsInvalid, "not a key")
	labelled.edit(func(now *v1alpha1.DPUHost) { now.Spec.NodeLabels = map[string]string{"example.com/rack": "b"} })
	labelled.waitFlashed(1)
	assert.Equal(t, map[string]any{"example.com/rack": "b", "theirs": "kept"}, labelled.deviceSpec("cluster", "nodeLabels"))
}

func TestOneCardIsReplacedAndItsSiblingIsLeftAlone(t *testing.T) {
	h := newHost(t, 2).up()
	sibling, old := h.dpf(0).DPU.GetUID(), h.dpf(1)
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.Maintenance = v1alpha1.MaintenanceManual })
	name := func(serial string) { h.edit(func(now *v1alpha1.DPUHost) { now.Spec.DPUs[1].SerialNumber = serial }) }
	requireOldCard := func() {
		assert.Equal(t, old.DPU.GetUID(), h.dpf(1).DPU.GetUID())
		assert.Nil(t, h.dpf(1).DPU.GetDeletionTimestamp())
	}

	// A slip of the hand costs no DPU, and can be taken back.
	former, replacement := h.server.Serials[1], h.server.Serials[1]+"NEW"
	h.plan(func(spec *v1alpha1.DPUHostSpec) { spec.DPUs[1].SerialNumber = replacement }).Says("The card " + former + " leaves DPF")
	name(replacement)
	h.waitStalled(v1alpha1.ReasonDPUDeviceNotReady, provisioner.OtherSerial)
	name(former)
	h.waitFlashed(1, 1)
	requireOldCard()
	assert.Nil(t, dc.DPF.Objects(replacement).Device)

	dc.DPF.Plug(replacement, h.server.BMC)
	name(replacement)
	h.allow(requireOldCard)
	h.server.Serials[1] = replacement
	h.waitFlashed(1, 1)
	h.requireCycles(2)
	assert.Equal(t, sibling, h.dpf(0).DPU.GetUID())
	h.WaitDeleted(old.DPU.DeepCopy())
	h.WaitDeleted(old.Device.DeepCopy())
	assert.Empty(t, dc.DPF.TakeViolations(former))

	// The old card is free for another server.
	next := commonProfile(t).newHost(1)
	dc.DPF.Set(former, func(b *provisioner.Behavior) { b.NoReboot = true })
	next.object.Spec.DPUs[0].SerialNumber, next.server.Serials[0] = former, former
	next.apply().waitFlashed(2)
}
