package provisioning

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// waitStateBack waits until the product has written again what a replace dropped.
func (r *resource[T]) waitStateBack() {
	r.T.Helper()
	r.waitFor("the finalizer and the state to be back", func(now T) bool {
		return len(now.GetFinalizers()) > 0 && now.GetAnnotations()[v1alpha1.AnnotationApplied] != ""
	})
}

// restore puts a backup in the resource's place, as Velero would. The test must run alone.
func (r *resource[T]) restore(backup client.Object) {
	r.T.Helper()
	r.WhileStopped(product, func() {
		r.RemoveByForce(r.object)
		r.Create(r.Backup(backup))
	})
}

// waitAtRest waits until the product has seen an edit that changes nothing, and has done all that it is going to.
func (h *host) waitAtRest() *v1alpha1.DPUHost {
	h.T.Helper()
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.Timing.ErrorRetrySeconds++ })
	return h.waitFor("the host to be Ready or stalled", func(now *v1alpha1.DPUHost) bool {
		return now.Status.ObservedGeneration == now.Generation && (meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionReady) ||
			meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionStalled))
	})
}

// requireLeftAlone checks that the host comes to rest Ready, with no further installation.
func (h *host) requireLeftAlone(flashes int) {
	h.T.Helper()
	h.waitAtRest()
	now := h.waitAtRest()
	require.Equal(h.T, []int{flashes}, h.flashes())
	require.True(h.T, meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionReady), describe(now))
}

// requireNoRollout checks that a profile with a new revision comes to rest, and leaves its host as it was.
func (p *profile) requireNoRollout(h *host, flashes int) {
	p.T.Helper()
	p.waitReady()
	p.retry()
	p.waitReady()
	h.requireLeftAlone(flashes)
	h.waitOutdated()
}

func (p *profile) rollOutNewImage() {
	p.T.Helper()
	p.newImage()
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
}

func TestAnExportedProfileReflashesNoHost(t *testing.T) {
	p := newProfile(t)
	h := p.fleet(1)[0]
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	file := p.Export(p.object).Annotate(v1alpha1.AnnotationRollout, "second")
	file.Apply()
	p.waitRollout("second", v1alpha1.RolloutCompleted)

	file.Set("spec.bfb.url", p.object.Spec.BFB.URL+"-2").Apply()
	p.requireNoRollout(h, 1)
}

func TestAnOldRequestForARolloutDoesNotCountAgain(t *testing.T) {
	p := newProfile(t)
	h := p.fleet(1)[0]
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	file := p.Export(p.object)
	p.rollOutNewImage()

	file.Apply()
	p.requireNoRollout(h, 2)
}

// inMidRollout takes something of a profile in a rollout, which then ends and is followed by another.
func (p *profile) inMidRollout(take func()) *host {
	p.T.Helper()
	hosts := p.fleet(1)
	request, started := p.rollOutUntilInstalling(hosts)
	p.waitBegun(started, 1)
	take()
	hosts[0].stopAt("")
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	p.rollOutNewImage()
	hosts[0].waitFlashed(3)
	return hosts[0]
}

func TestAProfileExportedInARolloutDoesNotRepeatIt(t *testing.T) {
	p := newProfile(t)
	var file labtest.Manifest
	h := p.inMidRollout(func() { file = p.Export(p.object) })
	file.Apply()
	p.requireNoRollout(h, 3)
}

func TestAProfileBackedUpInARolloutDoesNotRepeatIt(t *testing.T) {
	p := sharedSite(t).newProfile()
	var backup *v1alpha1.DPUProfile
	h := p.inMidRollout(func() { backup = p.get() })
	p.restore(backup)
	p.requireNoRollout(h, 3)
}

func TestAReplaceKeepsAStoppedRollout(t *testing.T) {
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

	p.Plain(p.get()).Annotate(v1alpha1.AnnotationRollout, request).Set("spec.bfb.retrySeconds", int64(2)).Replace()
	p.waitStalled(v1alpha1.ReasonRolloutStopped, started()[0].key().String())
	require.Len(t, started(), 1)

	failAt("")
	p.retry()
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2})
}

func TestAReplaceKeepsTheAbortOfARollout(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	first := p.waitBegun(started, 1)[0]
	p.abort()

	p.Plain(p.get()).Annotate(v1alpha1.AnnotationRollout, request).Replace()
	p.waitStateBack()
	for _, h := range hosts {
		h.stopAt("")
	}
	first.waitFlashed(2)
	p.waitHosts(v1alpha1.HostCounts{Total: 2, Ready: 2, Outdated: 1})
	require.Equal(t, v1alpha1.PhaseAborted, p.get().Status.Phase)

	p.retry()
	p.waitRollout(request, v1alpha1.RolloutCompleted)
}

func TestAReplaceDoesNotReviveAProfilesLapsedAbort(t *testing.T) {
	p := newProfile(t).up()
	p.abort()
	now := p.get()
	p.Plain(now).Annotate(v1alpha1.AnnotationAbort, now.Status.LastHandledAbort).Set("spec.bfb.url", now.Spec.BFB.URL+"-2").Replace()
	assert.NotEqual(t, now.Status.Published.Revision, p.waitReady().Status.Published.Revision)
}

func TestAnExportedHostIsNotReflashed(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{provisioner.Installing, provisioner.Ready} {
		t.Run("exported in phase "+phase, func(t *testing.T) {
			h := newHost(t, 1).withoutReboots().stopAt(phase)
			if h.apply().waitPhases(phase); phase == provisioner.Ready {
				h.waitReady()
			}
			file := h.Export(h.object)
			h.stopAt("").waitFlashed(1)
			h.annotate(v1alpha1.AnnotationReprovision, "once")
			h.waitFlashed(2)

			file.Annotate(v1alpha1.AnnotationReprovision, "once").Set("spec.timing.errorRetrySeconds", int64(900)).Apply()
			h.requireLeftAlone(2)
		})
	}
}

func TestAnOldRequestToReprovisionDoesNotCountAgain(t *testing.T) {
	h := newHost(t, 1).withoutReboots().up()
	h.request(v1alpha1.AnnotationReprovision)
	h.waitFlashed(2)
	file := h.Export(h.object)
	h.request(v1alpha1.AnnotationReprovision)
	h.waitFlashed(3)

	file.Apply()
	h.requireLeftAlone(3)
}

func TestAHostBackedUpBeforeItsRequestWasServedIsNotReflashedAgain(t *testing.T) {
	h := commonProfile(t).newHost(1).withoutReboots().up()
	backup := h.get()
	backup.Annotations[v1alpha1.AnnotationReprovision] = h.request(v1alpha1.AnnotationReprovision)
	h.waitFlashed(2)

	h.restore(backup)
	h.requireLeftAlone(2)
}

func TestAHostExportedInAPowerCycleGetsNoSecondOne(t *testing.T) {
	h := newHost(t, 1)
	var file labtest.Manifest
	h.duringFirst(redfish.ForceOff, func() { file = h.Export(h.object) })
	h.waitFlashed(1)

	file.Apply()
	h.waitAtRest()
	h.requireCycles(1)
	h.waitFlashed(1)
}

func TestAHostBackedUpInAPowerCycleGetsNoSecondOne(t *testing.T) {
	h := commonProfile(t).newHost(1)
	var backup *v1alpha1.DPUHost
	h.duringFirst(redfish.ForceOff, func() { backup = h.get() })
	h.waitFlashed(1)

	h.restore(backup)
	h.waitAtRest()
	h.requireCycles(1)
	h.waitFlashed(1)
}

func TestAReplaceServesANewRequestToReprovisionOnce(t *testing.T) {
	h := newHost(t, 1).withoutReboots().up()
	file := h.Plain(h.get()).Annotate(v1alpha1.AnnotationReprovision, "once")
	for range 2 {
		file.Replace()
		h.waitAtRest()
		require.Equal(t, []int{2}, h.flashes())
	}
}

func TestAReplaceKeepsAHostsAbort(t *testing.T) {
	h := newHost(t, 1).stopAt(provisioner.Installing)
	h.apply().waitPhases(provisioner.Installing)
	h.abort()
	h.waitStalled(v1alpha1.ReasonAborted)

	h.Plain(h.get()).Replace()
	h.waitStateBack()
	h.stopAt("").waitFor("the install to end", func(now *v1alpha1.DPUHost) bool {
		return h.flashes()[0] == 1 && dc.DPF.RebootRequests(h.server.Serials[0]) == 1
	})
	require.Equal(t, v1alpha1.PhaseAborted, h.get().Status.Phase)
	h.requireCycles(0)

	h.retry()
	h.waitFlashed(1)
}

func TestAReplaceDoesNotReviveAHostsLapsedAbort(t *testing.T) {
	h := newHost(t, 1).withoutReboots().up()
	h.abort()
	now := h.get()
	now.Spec.DPUs[0].BMCAddress = "203.0.113.99"
	h.Plain(now).Annotate(v1alpha1.AnnotationAbort, now.Status.LastHandledAbort).Replace()
	h.waitReady()
}

// A replica remembers a rejection for a while, so this test restarts the product, and runs alone.
func TestAReplaceDoesNotTryARejectedLoginAgain(t *testing.T) {
	h := commonProfile(t).newHost(1)
	h.useOwnSecret(wrongPassword)
	h.apply().waitStalled(v1alpha1.ReasonBMCLoginRejected)

	h.WhileStopped(product, h.Plain(h.get()).Replace)
	h.waitStateBack()
	h.waitAtRest()
	h.waitStalled(v1alpha1.ReasonBMCLoginRejected)
	assert.Equal(t, 1, h.server.Stats().FailedLogins)
}

// oldManifests are the ways in which a consent that was given through a file comes back.
var oldManifests = map[string]func(h *host, annotation, consent string) (send func()){
	"exported": func(h *host, annotation, consent string) func() {
		return h.Export(h.object).Annotate(annotation, consent).Apply
	},
	"replaced": func(h *host, annotation, consent string) func() {
		return h.Plain(h.get()).Annotate(annotation, consent).Replace
	},
}

func TestAnOldApprovalAllowsNoSecondMaintenance(t *testing.T) {
	t.Parallel()
	for name, write := range oldManifests {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1).withoutReboots()
			h.object.Spec.Maintenance = v1alpha1.MaintenanceManual
			request := h.apply().waitStalled(v1alpha1.ReasonMaintenanceApprovalNeeded).Status.MaintenanceRequest
			send := write(h, v1alpha1.AnnotationAllowMaintenance, request)
			h.annotate(v1alpha1.AnnotationAllowMaintenance, request)
			h.waitFlashed(1)

			send()
			h.waitAtRest()
			h.request(v1alpha1.AnnotationReprovision)
			h.waitAtRest()
			require.Equal(t, []int{1}, h.flashes())
			h.allow(func() { assert.NotEqual(t, request, h.get().Status.MaintenanceRequest) })
			h.waitFlashed(2)
		})
	}
}

func TestAnOldConfirmationServesNoLaterReboot(t *testing.T) {
	t.Parallel()
	for name, write := range oldManifests {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 1 })
			h.object.Spec.Reboot, h.object.Spec.BMC = v1alpha1.RebootManual, nil
			reboot := func(request string) {
				h.server.Switch(false)
				h.server.Switch(true)
				h.annotate(v1alpha1.AnnotationRebooted, request)
			}
			first := h.apply().waitStalled(v1alpha1.ReasonManualRebootNeeded).Status.Reboot.Request
			send := write(h, v1alpha1.AnnotationRebooted, first)
			reboot(first)
			second := h.waitFor("a second request", func(now *v1alpha1.DPUHost) bool {
				return now.Status.Reboot != nil && now.Status.Reboot.Request != first
			}).Status.Reboot.Request

			send()
			h.waitAtRest()
			h.waitStalled(v1alpha1.ReasonManualRebootNeeded, second)
			reboot(second)
			h.waitFlashed(1)
		})
	}
}

// requireDoctorFinds checks that doctor names all that has these labels and is not on its way out.
func (s site) requireDoctorFinds(labels client.MatchingLabels, kinds ...string) {
	s.T.Helper()
	report, found := s.Doctor(), []string(nil)
	for _, kind := range madeKinds {
		for _, object := range s.list(kind, labels) {
			if object.GetDeletionTimestamp() == nil {
				found = append(found, kind.Kind)
				report.Says(kind.Kind + " " + client.ObjectKeyFromObject(&object).String())
			}
		}
	}
	require.Subset(s.T, slices.Compact(found), kinds)
}

func TestDoctorFindsWhatAReplaceLeftOfAProfile(t *testing.T) {
	p := newProfile(t)
	h := p.fleet(1)[0]
	file := p.Plain(p.get())
	p.Remove(p.object)
	p.waitBlocked(v1alpha1.ReasonDeletionBlocked)
	file.Replace()
	p.waitGone()
	p.requireDoctorFinds(p.labels(), "BFB", "DPUFlavor", "DPUSet", "ConfigMap")

	// Doctor's advice works.
	file.Apply()
	p.waitReady()
	h.waitFlashed(1)
}

func TestDoctorFindsWhatAReplaceLeftOfAHost(t *testing.T) {
	h := newHost(t, 1)
	var file labtest.Manifest
	// In a power cycle, the host has a copy of its BMC's login too.
	h.duringFirst(redfish.On, func() {
		file = h.Plain(h.get())
		h.Remove(h.object)
		file.Replace()
		h.waitGone()
	})
	h.requireDoctorFinds(client.MatchingLabels{v1alpha1.LabelHostNamespace: h.Namespace, v1alpha1.LabelHostName: h.object.Name},
		"DPUNode", "DPUDevice", "Lease", "Secret")

	// Doctor's advice works.
	h.waitPowerOn()
	file.Apply()
	h.waitFlashed(1)
}

func TestAHostThatIsDeletedInItsTurnKeepsItsPlaceUntilItIsGone(t *testing.T) {
	p := newProfile(t)
	hosts := p.fleet(2)
	request, started := p.rollOutUntilInstalling(hosts)
	first := p.waitBegun(started, 1)[0]
	second := hosts[1-slices.Index(hosts, first)]
	first.waitPhases(provisioner.Installing)

	// DPF lets the install end before the DPU goes.
	p.Remove(first.object)
	first.waitBlocked(v1alpha1.ReasonDeleting)
	p.retry()
	p.retry()
	require.Empty(t, second.get().Annotations[v1alpha1.AnnotationRolloutTurn], "the next host's turn")
	p.waitBlocked(v1alpha1.ReasonRollingOut, first.key().String())

	second.stopAt("")
	first.stopAt("").waitGone()
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	second.waitFlashed(2)
}
