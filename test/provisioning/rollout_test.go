package provisioning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// fleet creates the profile and some hosts with one DPU each, and waits until they are Ready.
func (p *profile) fleet(size int) (hosts []*host) {
	p.T.Helper()
	p.apply()
	for range size {
		hosts = append(hosts, p.newHost(1).withoutReboots().apply())
	}
	for _, h := range hosts {
		h.waitReady()
	}
	return hosts
}

// begun returns a function that lists the hosts whose DPU has been deleted since now.
func begun(hosts []*host) func() []*host {
	before := map[*host]types.UID{}
	for _, h := range hosts {
		before[h] = h.dpf(0).DPU.GetUID()
	}
	return func() []*host {
		return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool {
			dpu := h.dpf(0).DPU
			return dpu != nil && dpu.GetUID() == before[h] && dpu.GetDeletionTimestamp() == nil
		})
	}
}

func (p *profile) waitBegun(begun func() []*host, count int) []*host {
	p.T.Helper()
	p.waitFor(fmt.Sprint(count, " hosts to begin"), func(*v1alpha1.DPUProfile) bool { return len(begun()) >= count })
	return begun()
}

// rollOutUntilInstalling asks for the rollout of a new image, whose installs hang until a test lets them go on.
func (p *profile) rollOutUntilInstalling(hosts []*host) (request string, started func() []*host) {
	started = begun(hosts)
	for _, h := range hosts {
		h.stopAt(provisioner.Installing)
	}
	p.newImage()
	return p.request(v1alpha1.AnnotationRollout), started
}

func TestChangesReflashNobodyUntilARolloutIsAskedFor(t *testing.T) {
	p := newProfile(t)
	template := datacenter.NewBootTemplate(p.Namespace, uniqueName("template"), datacenter.BootTemplate)
	p.Create(template)
	p.object.Spec.BootTemplateRef.Name = template.Name
	hosts := p.fleet(1)
	h, started := hosts[0], begun(hosts)

	url := p.newImage()
	p.revise(func() {
		p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Flavor = raw(`{"grub":{"kernelParameters":["quiet"]}}`) })
	})
	published := p.revise(func() { p.Patch(template, fmt.Sprintf(`{"data":{"bf.cfg":%q}}`, datacenter.BootTemplate+"\n\t\n")) })
	h.waitOutdated()
	p.waitHosts(v1alpha1.HostCounts{Total: 1, Ready: 1, Outdated: 1})
	assert.Empty(t, started())
	// What the host runs and what it would get live side by side.
	p.waitMade(flavorKind, 2)
	assert.Len(t, p.made(bfbKind), 2)

	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	assert.Equal(t, published.Revision, h.waitFlashed(2).Status.DPUs[0].Revision)
	assert.Equal(t, [2]string{url, published.Flavor}, [2]string{h.installed().URL, h.installed().Flavor})
	assert.True(t, strings.HasSuffix(h.installed().Config, "\n\t\n"))
	for _, kind := range []schema.GroupVersionKind{bfbKind, flavorKind, configMapKind} {
		p.waitMade(kind, 1)
	}
}

func TestFirstServiceNeedsARollout(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(1)
	started := begun(hosts)
	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Services = []v1alpha1.DPUService{newService("router")} })
	p.waitHosts(v1alpha1.HostCounts{Total: 1, Ready: 1, Outdated: 1})
	p.waitReady()
	assert.Empty(t, started())

	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	hosts[0].waitFlashed(2)
	set := p.dpfObject(setKind, metav1.GetControllerOf(hosts[0].dpf(0).DPU).Name)
	assert.Equal(t, deploymentKind.Kind, metav1.GetControllerOf(set).Kind)
}

func TestRolloutGoesMaxUnavailableAtATimeAndLeavesOutPausedHosts(t *testing.T) {
	p := newProfile(t)
	p.object.Spec.Rollout.MaxUnavailable = 2
	hosts := p.fleet(4)
	paused, started := hosts[0], begun(hosts)
	paused.pause(true)
	for _, h := range hosts {
		h.stopAt(provisioner.Installing)
	}
	p.newImage()

	request := p.request(v1alpha1.AnnotationRollout)
	first := p.waitBegun(started, 2)
	for _, h := range first {
		h.waitPhases(provisioner.Installing)
	}
	require.Len(t, started(), 2)

	// One slow host does not hold up the rest.
	first[0].stopAt("")
	p.waitBegun(started, 3)
	assert.Equal(t, provisioner.Ready, standin.Text(first[0].dpf(0).DPU, "status", "phase"))
	for _, h := range hosts {
		h.stopAt("")
	}
	assert.Contains(t, p.waitRollout(request, v1alpha1.RolloutCompleted).Message, paused.object.Name)
	assert.NotContains(t, started(), paused)
	for _, h := range hosts[1:] {
		h.waitFlashed(2)
	}
}

func TestRolloutStopsAtTheFirstFailureAndGoesOnAfterRetry(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	started := begun(hosts)
	failAt := func(phase string) {
		for _, h := range hosts {
			h.behave(func(b *provisioner.Behavior) { b.FailAt = phase })
		}
	}
	failAt(provisioner.Installing)
	p.newImage()

	request := p.request(v1alpha1.AnnotationRollout)
	p.waitRollout(request, v1alpha1.RolloutStopped)
	require.Len(t, started(), 1)
	p.waitStalled(v1alpha1.ReasonRolloutStopped, started()[0].key().String())
	planOf(p.Fixture, &v1alpha1.DPUProfile{ObjectMeta: withRetry(p.get()), Spec: p.get().Spec}).Says("! Disruption Rollout", "2 hosts")

	failAt("")
	p.retry()
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2})
}

func TestAbortedRolloutFinishesItsHostAndStartsNoOther(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	first := p.waitBegun(started, 1)[0]

	p.abort()
	for _, h := range hosts {
		h.stopAt("")
	}
	first.waitFlashed(2)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2, Outdated: 1})
	assert.Equal(t, v1alpha1.PhaseAborted, p.get().Status.Phase)
	assert.Len(t, started(), 1)

	p.retry()
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2})
}

func TestRolloutDoesNotCarryOnToARevisionThatNobodyAskedFor(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	first := p.waitBegun(started, 1)[0]
	first.waitPhases(provisioner.Installing)

	p.newImage()
	p.waitRollout(request, v1alpha1.RolloutSuperseded)
	first.stopAt("").waitFlashed(2)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2, Outdated: 2})
	assert.Len(t, started(), 1)
}

func TestARolloutGoesOnThroughAReplace(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	p.waitBegun(started, 1)
	p.waitRollout(request, v1alpha1.RolloutRunning)

	p.Plain(p.get()).Annotate(v1alpha1.AnnotationRollout, request).Replace()
	p.waitStateBack()
	p.retry()
	require.Len(t, started(), 1)
	for _, h := range hosts {
		h.stopAt("")
	}
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	for _, h := range hosts {
		h.waitFlashed(2)
	}
}

// Release 0.1.0 kept no copy of the state in status. The test stops the product, and runs alone.
func TestAReplaceBeforeTheUpgradeEndsTheRolloutAndBeginsNoOther(t *testing.T) {
	p := sharedSite(t).newProfile()
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	first := p.waitBegun(started, 1)[0]
	p.waitRollout(request, v1alpha1.RolloutRunning)

	p.WhileStopped(product, func() {
		require.NoError(t, theLab.Client.Status().Patch(p.Ctx, p.get(), client.RawPatch(types.MergePatchType, []byte(`{"status":{"applied":null}}`))))
		p.Plain(p.get()).Annotate(v1alpha1.AnnotationRollout, request).Replace()
	})
	assert.Contains(t, p.waitRollout(request, v1alpha1.RolloutSuperseded).Message, "kubectl replace")
	first.stopAt("").waitFlashed(2)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2, Outdated: 1})
	assert.Len(t, started(), 1)
}

func TestAHostThatIsPausedInItsTurnIsNamedAndCanBeLeftOut(t *testing.T) {
	p := newProfile(t)
	first, second := p.apply().newHost(1).withoutReboots(), p.newHost(1).withoutReboots()
	hosts := []*host{first.up(), second.up()}
	slices.SortFunc(hosts, func(a, b *host) int { return strings.Compare(a.object.Name, b.object.Name) })
	first, second = hosts[0], hosts[1]
	first.edit(func(now *v1alpha1.DPUHost) { now.Spec.Maintenance = v1alpha1.MaintenanceManual })
	p.newImage()
	p.request(v1alpha1.AnnotationRollout)
	first.waitStalled(v1alpha1.ReasonMaintenanceApprovalNeeded)
	first.pause(true)
	p.waitBlocked(v1alpha1.ReasonRollingOut, first.key().String()+" has its turn, but is paused")

	p.Plugin(0, "rollout", p.object.Name, "--yes").Says("left out")
	second.waitFlashed(2)
	assert.Equal(t, []int{1}, first.flashes())
}
