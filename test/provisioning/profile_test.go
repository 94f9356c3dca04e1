package provisioning

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func (s site) dpfObject(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	s.T.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return labtest.Read(s.Fixture, client.ObjectKey{Namespace: lab.DPFNamespace, Name: name}, object)
}

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func newService(name string) v1alpha1.DPUService {
	return v1alpha1.DPUService{
		Name: name, Chart: v1alpha1.HelmChart{RepoURL: "oci://charts.example.com", Name: "router", Version: "1.0.0"},
		Values: raw(`{"motd":"{{ stays text }}"}`), Interfaces: []v1alpha1.ServiceInterface{{Name: "p0_if", Network: "fabric"}},
	}
}

func TestBareProfileIsPublishedAsADPUSet(t *testing.T) {
	p := newProfile(t).up()
	published := p.get().Status.Published

	set := p.dpfObject(setKind, published.Set)
	assert.Equal(t, "OnDelete", standin.Text(set, "spec", "strategy", "type"))
	assert.Equal(t, published.BFB, standin.Text(set, "spec", "dpuTemplate", "spec", "bfb", "name"))
	assert.Equal(t, p.object.Spec.BFB.URL, standin.Text(p.dpfObject(bfbKind, published.BFB), "spec", "url"))
	assert.Equal(t, "zero-trust", standin.Text(p.dpfObject(flavorKind, published.Flavor), "spec", "dpuMode"))
	assert.Empty(t, p.made(deploymentKind))
	assert.Len(t, p.made(configMapKind), 1)
}

// DPF takes at most 20 characters for a DPUDeployment's name, 48 for a DPUNode's and 63 for a host name.
func TestServicesAndTheLongestNames(t *testing.T) {
	p := newProfile(t)
	service := strings.Repeat("s", 28)
	p.object.Name = strings.Repeat("p", 63)
	p.object.Spec.Services = []v1alpha1.DPUService{newService(service)}
	p.object.Spec.Chains = []runtime.RawExtension{*raw(`{"ports":[{"service":{"name":"` + service + `","interface":"p0_if"}}]}`)}
	h := p.apply().newHost(1).withoutReboots()
	h.object.Name = strings.Repeat("h", 63)
	assert.LessOrEqual(t, len(h.apply().waitFlashed(1).Status.DPUs[0].Name), 63)

	used := func(kind schema.GroupVersionKind, field string) *unstructured.Unstructured {
		return p.dpfObject(kind, standin.Text(p.dpfObject(deploymentKind, p.waitReady().Status.Published.Set), "spec", "services", service, field))
	}
	before, dpu := used(serviceTemplateKind, "serviceTemplate"), h.dpf(0).DPU
	assert.Equal(t, "{{ stays text }}", standin.Text(before, "spec", "helmChart", "values", "motd"))
	assert.Contains(t, fmt.Sprint(used(serviceConfigurationKind, "serviceConfiguration").Object["spec"]), "p0_if")

	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Services[0].Chart.Version = "2.0.0" })
	after := used(serviceTemplateKind, "serviceTemplate")
	assert.NotEqual(t, before.GetName(), after.GetName())
	assert.Equal(t, "2.0.0", standin.Text(after, "spec", "helmChart", "source", "version"))
	p.waitMade(serviceTemplateKind, 1)
	p.waitHosts(v1alpha1.HostCounts{Total: 1, Ready: 1})
	assert.Equal(t, dpu.GetUID(), h.dpf(0).DPU.GetUID(), "a new chart needs no reflash")
}

func TestCopiesOfASetAndItsServicesAreLeftAlone(t *testing.T) {
	p := newProfile(t).up()
	copyOf := func(kind schema.GroupVersionKind) *unstructured.Unstructured {
		original := &p.made(kind)[0]
		return p.Copy(original, original.GetName()+"-copy")
	}
	set := copyOf(setKind)
	// DPF itself would keep an image and a flavor that the copy names.
	set.Object["spec"] = standin.Fields{
		"strategy": standin.Fields{"type": "OnDelete"}, "dpuNodeSelector": standin.Fields{"matchLabels": standin.Fields{"example.com/rack": "none"}},
		"dpuTemplate": standin.Fields{"spec": standin.Fields{"dpuFlavor": "mine", "bfb": standin.Fields{"name": "mine"}, "nodeEffect": standin.Fields{"hold": true}}},
	}
	p.revise(func() {
		p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Services = []v1alpha1.DPUService{newService("router")} })
	})
	requireUntouched := p.Keep(set, copyOf(serviceTemplateKind), copyOf(serviceConfigurationKind))

	p.revise(func() { p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Services = nil }) })
	p.waitMade(deploymentKind, 0)
	p.waitMade(serviceTemplateKind, 1)
	p.Remove(p.object)
	p.waitGone()
	requireUntouched()
}

// Velero brings a DPUSet back after the profile, and leaves alone one that it finds. The test stops the product, and runs alone.
func TestARestoredProfileWaitsForItsSet(t *testing.T) {
	p := sharedSite(t).newProfile().up()
	published := p.get().Status.Published
	set := p.dpfObject(setKind, published.Set)
	p.Patch(set, `{"spec":{"dpuTemplate":{"annotations":{"example.com/added":"by hand"}}}}`)
	backup, restoredSet := p.get(), p.Backup(p.dpfObject(setKind, published.Set))
	backup.Labels = map[string]string{"velero.io/restore-name": "nightly-1"}
	restore := func() {
		p.WhileStopped(product, func() {
			p.RemoveByForce(p.object)
			p.RemoveByForce(set)
			p.Create(p.Backup(backup))
		})
		assert.Nil(t, p.waitBlocked(v1alpha1.ReasonRestoring, "DPUSet "+client.ObjectKeyFromObject(set).String()).Status.Published)
		assert.Empty(t, p.made(setKind))
	}
	added := func() string {
		return standin.Text(p.dpfObject(setKind, published.Set), "spec", "dpuTemplate", "annotations", "example.com/added")
	}

	restore()
	p.Create(restoredSet)
	assert.Equal(t, published, p.waitReady().Status.Published)
	assert.Equal(t, "by hand", added())

	// This time the backup has no set.
	restore()
	p.retry()
	assert.Equal(t, published, p.waitReady().Status.Published)
	assert.Empty(t, added())
}

func TestNothingNamesABFBUntilItIsDownloaded(t *testing.T) {
	p := newProfile(t)
	url := p.object.Spec.BFB.URL
	dc.DPF.SetSource(url, func(s *provisioner.Source) { s.Slow, s.Failures = true, 1 })
	p.apply().waitBlocked(v1alpha1.ReasonBFBDownloading)
	h := p.newHost(1).withoutReboots().apply()
	h.waitBlocked(v1alpha1.ReasonProfileNotReady, p.key().String())
	assert.Empty(t, p.made(setKind))

	dc.DPF.SetSource(url, func(s *provisioner.Source) { s.Slow = false })
	h.waitFlashed(1)
	assert.Equal(t, 2, dc.DPF.Downloads(url))
}

func TestFailedDownloadIsTriedThreeTimesAndThenOnRetry(t *testing.T) {
	p := newProfile(t)
	url := p.object.Spec.BFB.URL
	dc.DPF.SetSource(url, func(s *provisioner.Source) { s.Failures = 3 })
	p.apply().waitStalled(v1alpha1.ReasonBFBDownloadFailed, "404 Not Found")
	assert.Equal(t, 3, dc.DPF.Downloads(url))

	p.retry()
	p.waitReady()
	assert.Equal(t, 4, dc.DPF.Downloads(url))
}

func TestInvalidProfileIsReportedAndResumesOnceFixed(t *testing.T) {
	t.Parallel()
	otherPassword := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: sharedBridge.Namespace, Name: uniqueName("secret")},
		StringData: map[string]string{"password": wrongPassword},
	}
	commonProfile(t).waitReady()
	sharedSite(t).Create(otherPassword)
	for name, c := range map[string]struct {
		spoil            func(*v1alpha1.DPUProfileSpec)
		reason, fragment string
	}{
		"no template":      {func(s *v1alpha1.DPUProfileSpec) { s.BootTemplateRef.Name = "absent" }, v1alpha1.ReasonBootTemplateNotFound, "shared/absent"},
		"no Secret":        {func(s *v1alpha1.DPUProfileSpec) { s.DPUBMCSecretRef.Name = "absent" }, v1alpha1.ReasonSecretNotFound, "shared/absent"},
		"another password": {func(s *v1alpha1.DPUProfileSpec) { s.DPUBMCSecretRef.Name = otherPassword.Name }, v1alpha1.ReasonDPUBMCPasswordConflict, "bmc-shared-password"},
		"NIC mode":         {func(s *v1alpha1.DPUProfileSpec) { s.Flavor = raw(`{"dpuMode":"nic"}`) }, v1alpha1.ReasonProfileInvalid, "nic"},
		"refused by DPF":   {func(s *v1alpha1.DPUProfileSpec) { s.Flavor = raw(`{"dpuMode":"turbo"}`) }, v1alpha1.ReasonProfileInvalid, "dpuMode"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			valid := *p.object.Spec.DeepCopy()
			c.spoil(&p.object.Spec)
			p.apply().waitStalled(c.reason, c.fragment)
			assert.Empty(t, p.made(bfbKind))

			p.edit(func(now *v1alpha1.DPUProfile) { now.Spec = valid })
			p.waitReady()
		})
	}
}

// DPF prefers the fullest DPUCluster, which is not this test's.
func TestDPUsLandOnlyInTheirClusterAndNeverExceedMaxNodes(t *testing.T) {
	newHost(t, 1).withoutReboots().up()
	s := ownSite(t)
	s.DPUCluster.Object["spec"].(standin.Fields)["maxNodes"] = int64(3)
	p := s.newProfile().apply()
	p.waitBlocked(v1alpha1.ReasonBridgeNotFound, s.Key().String())
	s.Apply()

	hosts := []*host{p.newHost(2).withoutReboots(), p.newHost(2).withoutReboots()}
	s.Create(hosts[0].object, hosts[1].object)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 1})
	if hosts[0].flashes()[0] == 0 {
		slices.Reverse(hosts)
	}
	assert.Equal(t, s.Namespace, standin.Text(hosts[0].dpf(0).DPU, "spec", "cluster", "namespace"))
	hosts[1].waitBlocked(v1alpha1.ReasonDPUClusterFull, s.DPUClusterKey().String())
	assert.Nil(t, hosts[1].dpf(0).Device)

	s.Remove(hosts[0].object)
	hosts[1].waitFlashed(1, 1)

	// A host that is removed by force keeps its seats for as long as DPF has its DPUs.
	forced, left := hosts[1], []provisioner.Objects{hosts[1].dpf(0), hosts[1].dpf(1)}
	forced.annotate(v1alpha1.AnnotationApplied, "damaged, so that its deletion cannot begin")
	s.Remove(forced.object)
	forced.Patch(forced.get(), `{"metadata":{"finalizers":null}}`)
	next := p.newHost(2).withoutReboots().apply()
	next.waitStalled(v1alpha1.ReasonDPUClusterFull)
	s.Patch(left[0].Node.DeepCopy(), fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, v1alpha1.LabelDPUSet))
	for _, object := range []client.Object{left[0].DPU, left[1].DPU, left[0].Node, left[0].Device, left[1].Device} {
		s.Remove(object.DeepCopyObject().(client.Object))
		s.WaitDeleted(object)
	}
	next.waitFlashed(1, 1)
	require.NoError(t, theLab.Client.DeleteAllOf(s.Ctx, &coordinationv1.Lease{}, client.InNamespace(lab.Namespace), client.MatchingLabels{v1alpha1.LabelHostName: forced.object.Name}))
}

func TestOlderDPFThatWouldPruneASelectorIsRefused(t *testing.T) {
	s := sharedSite(t)
	commonProfile(t).waitReady()
	restore, err := provisioner.UseOlderCRDs(s.Ctx, theLab.Client)
	restoreOnce := sync.OnceFunc(func() {
		require.NoError(t, restore(s.Ctx))
		s.waitSelectorsPruned(false)
	})
	defer restoreOnce()
	require.NoError(t, err)
	s.waitSelectorsPruned(true)

	bare, served := s.newProfile(), s.newProfile()
	served.object.Spec.Services = []v1alpha1.DPUService{newService("router")}
	for _, p := range []*profile{bare.apply(), served.apply()} {
		p.waitStalled(v1alpha1.ReasonDPFTooOld, "elector")
		assert.Empty(t, append(p.made(setKind), p.made(deploymentKind)...))
	}

	restoreOnce()
	for _, p := range []*profile{bare, served, commonProfile(t)} {
		p.retry()
		p.waitReady()
	}
}

// waitSelectorsPruned waits until the API server follows a change of DPF's CRDs.
func (s site) waitSelectorsPruned(want bool) {
	s.T.Helper()
	const effect = `"nodeEffect":{"hold":true}`
	for kind, spec := range map[schema.GroupVersionKind]string{
		setKind: `{"strategy":{"type":"OnDelete"},"dpuDeviceSelector":{},"dpuTemplate":{"spec":{"dpuFlavor":"f",` + effect + `}}}`,
		deploymentKind: `{"services":{"s":{"serviceTemplate":"t","serviceConfiguration":"c"}},"dpus":{"bfb":"b","flavor":"f",` + effect +
			`,"dpuSetStrategy":{"type":"OnDelete"},"dpuSets":[{"nameSuffix":"a","dpuDeviceSelector":{}}]}}`,
	} {
		s.Eventually(func() error {
			probe := dpf.Object("", lab.DPFNamespace, "probe")
			probe.SetGroupVersionKind(kind)
			probe.Object["spec"] = json.RawMessage(spec)
			err := theLab.Client.Create(s.Ctx, probe, client.DryRunAll)
			if pruned := !strings.Contains(fmt.Sprint(probe.Object["spec"]), "dpuDeviceSelector"); err == nil && pruned != want {
				return fmt.Errorf("%s prunes selectors: %t", kind.Kind, pruned)
			}
			return err
		})
	}
}
