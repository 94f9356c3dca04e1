package provisioning

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const pluginTimeout = "--timeout=2m"

func TestPluginGivesAManualHostWhatItWaitsFor(t *testing.T) {
	h := newHost(t, 2)
	h.object.Spec.Maintenance, h.object.Spec.Reboot = v1alpha1.MaintenanceManual, v1alpha1.RebootManual
	name, serial := h.object.Name, h.server.Serials[1]
	h.apply().waitBlocked(v1alpha1.ReasonMaintenanceApprovalNeeded)
	h.Plugin(1, "status", "host/"+name).Says("kubectl dpfhcp allow-maintenance " + name)
	h.Plugin(1, "why", h.Bridge.Name, serial).Says("! host/"+name+" MaintenanceApprovalNeeded", "Its host is waiting for a person")
	h.Plugin(0, "hosts", "common").Says(name + " common Provisioning 0/2")
	h.Plugin(0, "hosts", "-A", "-o", "wide").Says(h.Namespace+" "+name, serial)
	h.Plugin(0, "hosts", "-l", "rack=none").Omits(name)
	h.Plugin(1, "confirm-reboot", name).Says("is not waiting for a reboot")

	h.Plugin(0, "pause", name, pluginTimeout)
	assert.Equal(t, v1alpha1.PhasePaused, h.get().Status.Phase)
	h.Plugin(1, "reprovision", name, "--yes").Says("is paused, so nothing was asked for")
	h.Plugin(0, "resume", name, pluginTimeout)
	h.Plugin(0, "abort", "host/"+name, pluginTimeout)
	assert.Equal(t, v1alpha1.PhaseAborted, h.get().Status.Phase)
	h.Plugin(0, "retry", "host/"+name, pluginTimeout)
	assert.Equal(t, []int{0, 0}, h.flashes())

	serve := func(flashes ...int) {
		h.waitBlocked(v1alpha1.ReasonMaintenanceApprovalNeeded)
		h.Plugin(0, "allow-maintenance", name, pluginTimeout)
		h.waitBlocked(v1alpha1.ReasonManualRebootNeeded)
		h.server.Switch(false)
		h.server.Switch(true)
		h.Plugin(0, "confirm-reboot", name, pluginTimeout)
		h.Plugin(0, "wait", "host/"+name, pluginTimeout)
		h.waitFlashed(flashes...)
	}
	serve(1, 1)
	h.Plugin(0, "why", h.Bridge.Name, serial).Says("It has joined.")
	h.Plugin(1, "allow-maintenance", name).Says("is not asking to be disrupted")

	h.Plugin(2, "reprovision", name).Says("This erases and reflashes 2 DPUs", "add --yes")
	h.Plugin(2, "reprovision", name, "--yes", "--dpu=MT0").Says(`has no DPU with the serial number "MT0"`)
	assert.NotContains(t, h.get().Annotations, v1alpha1.AnnotationReprovision)
	h.Plugin(0, "reprovision", name, "--yes", "--dpu="+serial, pluginTimeout).Says("once its disruption is allowed")
	serve(1, 2)
}

func TestPluginPlansAndRollsOutAProfile(t *testing.T) {
	p := newProfile(t)
	p.object.Spec.BFB.URL += "?signature=marker-query"
	p.object.Spec.Flavor = &runtime.RawExtension{Raw: []byte(`{"bfcfgParameters":["ubuntu_PASSWORD=marker-flavor"]}`)}
	h := p.up().newHost(1).up()
	name := p.object.Name
	p.Plugin(0, "rollout", name).Says("No host of DPUProfile", "nothing was asked for")
	p.Keep(p.Copy(&p.made(bfbKind)[0], "a-copy"))
	p.Plugin(1, "plan", "--delete", "profile/"+name).Says("It would wait for DPUHost shared/"+h.object.Name, "- BFB", "- DPUSet").Omits("a-copy")
	p.Plugin(0, "plan", "--delete", "host/"+h.object.Name).Says("- DPU ", "- DPUNode", "- DPUDevice")

	plan := func(exitCode int, manifest string) labtest.Output {
		path := filepath.Join(t.TempDir(), "manifest.yaml")
		require.NoError(t, os.WriteFile(path, []byte("apiVersion: dpfhcp.io/v1alpha1\n"+manifest), 0o600))
		return p.Plugin(exitCode, "plan", "-f", path)
	}
	plan(0, "kind: DPUProfile\nmetadata: {name: "+name+"}\nspec: {bfb: {url: 'https://images.example.com/next.bfb'}}").
		Says("+ BFB", "+ DPUFlavor", "~ DPUSet", "! Disruption Outdated", h.object.Name).Omits("marker")
	twin := "kind: DPUHost\nmetadata: {name: twin}\nspec: {profileRef: {name: " + name + "}, reboot: Manual, dpus: [{bmcAddress: 203.0.113.9, serialNumber: "
	plan(1, twin+h.server.Serials[0]+"}]}").Says("SerialNumberInUse", "1 problem found")
	plan(0, twin+"MT99999X99}]}").Says("+ DPUDevice", "+ DPUNode", "DPF flashes 1 DPU", "✓ Capacity")
	plan(1, twin+"MT99999X99}]}\n---\napiVersion: provisioning.dpu.nvidia.com/v1alpha1\nkind: DPUCluster\nmetadata: {name: "+p.Bridge.Spec.DPUClusterRef.Name+"}\nspec: {maxNodes: 1}").
		Says("DPUClusterFull", "its maxNodes is 1")
	plan(0, "kind: DPUHost\nmetadata: {name: "+h.object.Name+", annotations: {dpfhcp.io/reprovision: now}}").
		Says("! Disruption Reprovision: DPF erases and reflashes 1 DPU", "1 disruption").Omits("No problem found")

	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	p.Plugin(0, "support-bundle", bundle)
	content := p.Unpack(bundle)
	requireNoSecret(t, "the support bundle", content)
	assert.Contains(t, content, "BF_CFG_TEMPLATE: REDACTED")
	assert.NotContains(t, content, "marker-")
	assert.NotContains(t, content, "ignition=")

	url := p.newImage()
	h.waitOutdated()
	p.waitReady()
	p.Plugin(0, "status", "profile/"+name).Says("1 of 1 host Ready, 1 outdated", "kubectl dpfhcp rollout "+name)
	p.Plugin(2, "rollout", name).Says("This reflashes and reboots 1 host, 1 at a time", "add --yes")
	p.Plugin(0, "rollout", name, "--yes", pluginTimeout)
	p.Plugin(0, "wait", "profile/"+name, pluginTimeout)
	assert.Equal(t, url, h.installed().URL)
	p.Plugin(0, "retry", "profile/"+name, pluginTimeout)
}
