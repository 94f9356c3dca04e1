package provisioning

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func TestTheDPUClusterCannotLoseAProfilesLabelByAccident(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.Apply()
	p := s.newProfile().apply()
	h := p.newHost(1).withoutReboots().up()
	assert.Empty(t, p.waitReady().Status.Warnings)
	labels := func() map[string]string {
		return labtest.Read(s.Fixture, s.DPUClusterKey(), dpf.NewCluster("", "")).GetLabels()
	}
	require.Len(t, labels(), 1)
	var label string
	for label = range labels() {
	}
	relabel := func(value string) error {
		patch := fmt.Sprintf(`{"metadata":{"labels":{%q:%s}}}`, label, value)
		return theLab.Client.Patch(s.Ctx, s.DPUCluster.DeepCopy(), client.RawPatch(client.Merge.Type(), []byte(patch)))
	}

	dpu := h.dpf(0).DPU
	for _, value := range []string{`null`, `"false"`, `""`} {
		require.ErrorContains(t, relabel(value), "DPF would delete every DPU of a DPUProfile if this DPUCluster lost the label "+label)
	}
	s.Plain(labtest.Read(s.Fixture, s.DPUClusterKey(), dpf.NewCluster("", ""))).Set("metadata.labels", standin.Fields{label: "true", "example.com/rack": "7"}).Replace()
	s.Patch(s.DPUCluster.DeepCopy(), `{"metadata":{"labels":{"example.com/rack":null}}}`)
	assert.Equal(t, dpu.GetUID(), h.dpf(0).DPU.GetUID())
	assert.Nil(t, h.dpf(0).DPU.GetDeletionTimestamp())

	// This is what the policy prevents. The product is kept from putting the label back before DPF has looked.
	s.RefuseWrites("dpuclusters")
	require.NoError(t, relabel(`"released"`))
	h.waitFor("DPF to delete the DPU", func(*v1alpha1.DPUHost) bool {
		now := h.dpf(0).DPU
		return now == nil || now.GetUID() != dpu.GetUID()
	})
	s.RefuseWrites()
	p.retry()
	p.waitFor("the label", func(*v1alpha1.DPUProfile) bool { return labels()[label] == "true" })

	h.cleanUp()
	p.finish(p.labels())
	assert.Empty(t, labels(), "the profile takes its label along")
}

func TestABadChartIsNamedAndCanBeUndone(t *testing.T) {
	p := newProfile(t)
	p.object.Spec.Services = []v1alpha1.DPUService{newService("router")}
	set := p.up().get().Status.Published.Set
	use := func(version string) {
		p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Services[0].Chart.Version = version })
	}
	template := func() *unstructured.Unstructured {
		return p.dpfObject(serviceTemplateKind, standin.Text(p.dpfObject(deploymentKind, set), "spec", "services", "router", "serviceTemplate"))
	}
	good := template()

	use(provisioner.MissingChart)
	p.waitStalled(v1alpha1.ReasonChartUnavailable, "service router", "not found")
	use(provisioner.ChartForNewerDOCA)
	p.waitStalled(v1alpha1.ReasonDPUDeploymentRejected, "version constraint")
	use("1.0.0")
	p.waitReady()
	p.waitMade(serviceTemplateKind, 1)
	assert.Equal(t, good.GetUID(), template().GetUID())

	// Release 0.1.0 pruned the good template at this point, and DPF holds it.
	use(provisioner.MissingChart)
	p.waitStalled(v1alpha1.ReasonChartUnavailable)
	p.Remove(good)
	require.NotNil(t, p.dpfObject(serviceTemplateKind, good.GetName()).GetDeletionTimestamp())
	use("1.0.0")
	p.waitReady()
	p.waitMade(serviceTemplateKind, 1)
	assert.Equal(t, "1.0.0", standin.Text(template(), "spec", "helmChart", "source", "version"))
	assert.Nil(t, template().GetDeletionTimestamp())
}

func TestAProfilesSettingsReachDPF(t *testing.T) {
	p := newProfile(t)
	spec := &p.object.Spec
	spec.BFB.Versions = &v1alpha1.BFBVersions{ATF: "4.15.0", BSP: "4.15.0.1", DOCA: "3.4.1", UEFI: "4.15.0-19"}
	spec.SecureBoot, spec.DPUAnnotations, spec.NodeLabels = new(true), map[string]string{"example.com/owner": "net"}, map[string]string{"example.com/rack": "7"}
	h := p.apply().newHost(1).withoutReboots().up()
	first, dpu := p.waitReady().Status.Published, h.dpf(0).DPU
	assert.Equal(t, "3.4.1", standin.Text(p.dpfObject(bfbKind, first.BFB), "spec", "versions", "doca"))
	assert.Equal(t, true, dpu.Object["spec"].(standin.Fields)["secureBoot"])
	assert.Equal(t, "net", dpu.GetAnnotations()["example.com/owner"])

	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.NodeLabels = map[string]string{"example.com/row": "b"} })
	h.waitFor("the new label alone", func(*v1alpha1.DPUHost) bool {
		labels, _, _ := unstructured.NestedStringMap(h.dpf(0).DPU.Object, "spec", "cluster", "nodeLabels")
		return len(labels) == 1 && labels["example.com/row"] == "b"
	})
	assert.Equal(t, first, p.waitReady().Status.Published)

	second := p.revise(func() { p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.BFB.DownloadID = "rebuilt" }) })
	assert.NotEqual(t, first.BFB, second.BFB)
	assert.Equal(t, 2, dc.DPF.Downloads(spec.BFB.URL))
	h.waitOutdated()
	assert.Equal(t, dpu.GetUID(), h.dpf(0).DPU.GetUID())
}

// The lab's CRD has the field, and DPF 26.4's does not.
func TestAServicesSecurityIsStoredOrRefused(t *testing.T) {
	p := newProfile(t)
	probe := dpf.Object("", lab.DPFNamespace, "probe")
	probe.SetGroupVersionKind(serviceTemplateKind)
	probe.Object["spec"] = standin.Fields{
		"deploymentServiceName": "s", "security": standin.Fields{"privileged": true},
		"helmChart": standin.Fields{"source": standin.Fields{"repoURL": "oci://charts.example.com", "version": "1"}},
	}
	require.NoError(t, theLab.Client.Create(p.Ctx, probe, client.DryRunAll))

	service := newService("router")
	service.Security = &v1alpha1.ServiceSecurity{Privileged: new(false)}
	p.object.Spec.Services = []v1alpha1.DPUService{service}
	if p.apply(); probe.Object["spec"].(standin.Fields)["security"] == nil {
		p.waitStalled(v1alpha1.ReasonDPFTooOld, "services.security")
		assert.Empty(t, p.made(serviceTemplateKind))
		return
	}
	p.waitReady()
	assert.Equal(t, standin.Fields{"privileged": false}, p.made(serviceTemplateKind)[0].Object["spec"].(standin.Fields)["security"])
}

func TestFieldsThatExcludeEachOtherAreRefused(t *testing.T) {
	p := newProfile(t)
	for want, spoil := range map[string]func(*v1alpha1.DPUProfileSpec){
		"bootAdditions are for the built-in template": func(s *v1alpha1.DPUProfileSpec) {
			s.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/etc/motd"}}}
		},
		"set them on the hosts": func(s *v1alpha1.DPUProfileSpec) {
			s.NodeLabels, s.Services = map[string]string{"rack": "7"}, []v1alpha1.DPUService{newService("router")}
		},
	} {
		spoiled := p.object.DeepCopy()
		spoil(&spoiled.Spec)
		assert.ErrorContains(t, theLab.Client.Create(p.Ctx, spoiled, client.DryRunAll), want)
	}
}
