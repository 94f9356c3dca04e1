package provisioning

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

type profile struct{ resource[*v1alpha1.DPUProfile] }

func (s site) profileOf(object *v1alpha1.DPUProfile) *profile {
	return &profile{resource[*v1alpha1.DPUProfile]{
		site: s, object: object, progress: func(p *v1alpha1.DPUProfile) v1alpha1.Progress { return p.Status.Progress },
	}}
}

// newProfile is not created yet. It is deleted when the test ends, after its hosts.
func (s site) newProfile() *profile {
	p := s.profileOf(datacenter.NewProfile(s.Bridge, uniqueName("profile")))
	s.T.Cleanup(func() { p.finish(p.labels()) })
	return p
}

// newProfile is a profile of the shared bridge, for a test that runs beside others.
func newProfile(t *testing.T) *profile {
	t.Parallel()
	return sharedSite(t).newProfile()
}

// commonProfile is for a test that leaves the profile as it is.
func commonProfile(t *testing.T) *profile { return sharedSite(t).profileOf(sharedProfile.DeepCopy()) }

func (p *profile) labels() client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelProfileNamespace: p.Namespace, v1alpha1.LabelProfileName: p.object.Name}
}

func (p *profile) apply() *profile {
	p.T.Helper()
	p.Create(p.object)
	return p
}

func (p *profile) up() *profile {
	p.T.Helper()
	p.apply().waitReady()
	return p
}

// made lists the profile's objects of one kind.
func (p *profile) made(kind schema.GroupVersionKind) []unstructured.Unstructured {
	p.T.Helper()
	return p.list(kind, p.labels())
}

func (p *profile) waitMade(kind schema.GroupVersionKind, count int) {
	p.T.Helper()
	p.waitFor(fmt.Sprintf("%d of %s", count, kind.Kind), func(*v1alpha1.DPUProfile) bool { return len(p.made(kind)) == count })
}

// revise makes a change, and waits until it has been published as a new revision.
func (p *profile) revise(change func()) *v1alpha1.PublishedProfile {
	p.T.Helper()
	before := p.get().Status.Published.Revision
	change()
	p.waitFor("a new revision", func(now *v1alpha1.DPUProfile) bool { return now.Status.Published.Revision != before })
	return p.waitReady().Status.Published
}

// newImage gives the profile another BFB, and returns its URL.
func (p *profile) newImage() string {
	p.T.Helper()
	url := "https://images.example.com/" + uniqueName("image") + ".bfb"
	p.revise(func() { p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.BFB.URL = url }) })
	return url
}

func (p *profile) waitRollout(request string, state v1alpha1.RolloutState) *v1alpha1.RolloutStatus {
	p.T.Helper()
	return p.waitFor(fmt.Sprintf("rollout %s to be %s", request, state), func(now *v1alpha1.DPUProfile) bool {
		return now.Status.Rollout != nil && now.Status.Rollout.Request == request && now.Status.Rollout.State == state
	}).Status.Rollout
}

func (p *profile) waitHosts(want v1alpha1.HostCounts) {
	p.T.Helper()
	p.waitFor(fmt.Sprintf("%+v", want), func(now *v1alpha1.DPUProfile) bool { return now.Status.Hosts != nil && *now.Status.Hosts == want })
}

type host struct {
	resource[*v1alpha1.DPUHost]
	server *datacenter.Server
}

// newHost is not created yet. When the test ends it is deleted, and the test
// fails if the server is off, or if DPF saw anything that would harm it.
func (p *profile) newHost(dpus int) *host {
	p.T.Helper()
	server, err := dc.AddServer(dpus)
	require.NoError(p.T, err)
	h := p.hostOf(server, server.NewHost(p.object, uniqueName("host")))
	p.T.Cleanup(h.cleanUp)
	return h
}

func (s site) hostOf(server *datacenter.Server, object *v1alpha1.DPUHost) *host {
	return &host{server: server, resource: resource[*v1alpha1.DPUHost]{
		site: s, object: object, progress: func(h *v1alpha1.DPUHost) v1alpha1.Progress { return h.Status.Progress },
	}}
}

// newHost is a host of the common profile, for a test that runs beside others.
func newHost(t *testing.T, dpus int) *host {
	t.Helper()
	t.Parallel()
	return commonProfile(t).newHost(dpus)
}

func (h *host) cleanUp() {
	h.behave(func(b *provisioner.Behavior) { *b = provisioner.Behavior{} })
	h.server.Set(func(b *redfish.Behavior) { b.Before, b.After, b.Unreachable = nil, nil, false })
	// Under Manual, the deletion would ask first.
	automatic := client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"maintenance":"Automatic"}}`))
	require.NoError(h.T, client.IgnoreNotFound(theLab.Client.Patch(h.Ctx, h.object.DeepCopy(), automatic)))
	h.finish(client.MatchingLabels{v1alpha1.LabelHostNamespace: h.Namespace, v1alpha1.LabelHostName: h.object.Name})
	stats := h.server.Stats()
	assert.True(h.T, stats.Powered, "%s was left off", h.key())
	assert.Zero(h.T, stats.EarlyOns, "Ons that came too soon")
	assert.Zero(h.T, stats.OpenSessions)
	assert.Empty(h.T, dc.DPF.TakeViolations(append([]string{""}, h.server.Serials...)...))
}

func (h *host) apply() *host {
	h.T.Helper()
	h.Create(h.object)
	return h
}

func (h *host) up() *host {
	h.T.Helper()
	h.apply().waitReady()
	return h
}

// behave changes how DPF treats the DPUs with these indexes, or all of the host's.
func (h *host) behave(change func(*provisioner.Behavior), indexes ...int) *host {
	for i, serial := range h.server.Serials {
		if len(indexes) == 0 || slices.Contains(indexes, i) {
			dc.DPF.Set(serial, change)
		}
	}
	return h
}

// withoutReboots saves time in a test that is not about power.
func (h *host) withoutReboots() *host {
	return h.behave(func(b *provisioner.Behavior) { b.NoReboot = true })
}

// stopAt keeps DPUs in a phase, or lets them go on if it is empty.
func (h *host) stopAt(phase string, indexes ...int) *host {
	return h.behave(func(b *provisioner.Behavior) { b.StopAt = phase }, indexes...)
}

// dpf gives DPF's objects for one of the host's DPUs.
func (h *host) dpf(index int) provisioner.Objects { return dc.DPF.Objects(h.server.Serials[index]) }

// flashes counts the installations on each DPU.
func (h *host) flashes() (counts []int) {
	for _, serial := range h.server.Serials {
		counts = append(counts, len(dc.DPF.Flashes(serial)))
	}
	return counts
}

// installed is the first DPU's newest installation.
func (h *host) installed() provisioner.Flash {
	h.T.Helper()
	flashes := dc.DPF.Flashes(h.server.Serials[0])
	require.NotEmpty(h.T, flashes)
	return flashes[len(flashes)-1]
}

// waitPhases waits until the status shows these phases, one for each DPU.
func (h *host) waitPhases(phases ...string) *v1alpha1.DPUHost {
	h.T.Helper()
	return h.waitFor(fmt.Sprintf("the phases %q", phases), func(now *v1alpha1.DPUHost) bool {
		return slices.EqualFunc(now.Status.DPUs, phases, func(dpu v1alpha1.HostDPUStatus, phase string) bool { return dpu.Phase == phase })
	})
}

// waitFlashed waits until the host is Ready with so many installations on each DPU, and checks that DPF agrees.
func (h *host) waitFlashed(counts ...int) *v1alpha1.DPUHost {
	h.T.Helper()
	h.waitFor(fmt.Sprint("the installations ", counts), func(*v1alpha1.DPUHost) bool { return slices.Equal(h.flashes(), counts) })
	ready := h.waitReady()
	h.requireJoined(ready)
	require.Equal(h.T, counts, h.flashes())
	return ready
}

func (h *host) requireJoined(now *v1alpha1.DPUHost) {
	h.T.Helper()
	require.Len(h.T, now.Status.DPUs, len(h.server.Serials))
	for _, dpu := range now.Status.DPUs {
		require.True(h.T, dpu.Ready, describe(now))
		require.NoError(h.T, h.Hosted().Client.Get(h.Ctx, client.ObjectKey{Name: dpu.Name}, &corev1.Node{}))
	}
}

func (h *host) waitOutdated() {
	h.T.Helper()
	h.waitCondition(v1alpha1.ConditionUpToDate, metav1.ConditionFalse, v1alpha1.ReasonOutdated)
}

// requireCycles checks how often the server lost power and came up again.
func (h *host) requireCycles(want int) {
	h.T.Helper()
	stats := h.server.Stats()
	require.Equal(h.T, [2]int{want, want}, [2]int{stats.Cuts, stats.Boots}, "power cuts and boots of %s", h.key())
}

func (h *host) waitPowerOn() {
	h.T.Helper()
	h.Eventually(func() error {
		if _, up := h.server.Boots(); !up {
			return fmt.Errorf("%s is off:\n%s", h.key(), describe(h.get()))
		}
		return nil
	})
}

// during runs an action after the BMC has carried out a command, and before it answers anything more.
func (h *host) during(command string, start, action func()) {
	h.T.Helper()
	var reached atomic.Bool
	done := make(chan struct{})
	defer close(done)
	h.server.Set(func(b *redfish.Behavior) {
		b.After = func(_ context.Context, call string) bool {
			if call == command {
				reached.Store(true)
			}
			if reached.Load() {
				<-done
			}
			return false
		}
	})
	start()
	h.waitFor("the command "+command, func(*v1alpha1.DPUHost) bool { return reached.Load() })
	action()
}

// duringFirst is during for a host that is not created yet.
func (h *host) duringFirst(command string, action func()) {
	h.T.Helper()
	h.during(command, func() { h.apply() }, action)
}
