package provisioning

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// allow waits for a new request for maintenance, checks that nothing has happened yet, and allows it.
func (h *host) allow(untouched func()) {
	h.T.Helper()
	allowed := h.get().Annotations[v1alpha1.AnnotationAllowMaintenance]
	request := h.waitFor("a new request for maintenance", func(now *v1alpha1.DPUHost) bool {
		return now.Status.MaintenanceRequest != "" && now.Status.MaintenanceRequest != allowed
	}).Status.MaintenanceRequest
	h.waitStalled(v1alpha1.ReasonMaintenanceApprovalNeeded, v1alpha1.AnnotationAllowMaintenance, request)
	untouched()
	h.annotate(v1alpha1.AnnotationAllowMaintenance, request)
}

func TestManualMaintenanceIsAllowedOneDisruptionAtATime(t *testing.T) {
	// DPF lets a DPU pass a hold that its sibling has made.
	h := newHost(t, 2).behave(func(b *provisioner.Behavior) { b.IgnoreHold = true }, 1)
	h.object.Spec.Maintenance = v1alpha1.MaintenanceManual
	h.apply().allow(func() {
		assert.Nil(t, h.dpf(1).DPU)
		assert.Nil(t, h.get().Status.DisruptedSince)
	})
	h.waitFlashed(1, 1)

	// DPF may let a reprovisioned DPU past the hold, so the host must be safe before the DPU is deleted.
	h.behave(func(b *provisioner.Behavior) { b.IgnoreHold = true })
	dpu := h.dpf(0).DPU.GetUID()
	h.request(v1alpha1.AnnotationReprovision)
	h.allow(func() { assert.Equal(t, dpu, h.dpf(0).DPU.GetUID()) })
	// A DPU that passes the hold may ask for its reboot before its sibling has begun, so the count varies.
	h.requireCycles(int(h.waitFlashed(2, 2).Status.PowerCycles))
}

func TestDPUThatSlipsPastTheHoldGetsNoCycleWithoutApproval(t *testing.T) {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.IgnoreHold = true })
	h.object.Spec.Maintenance = v1alpha1.MaintenanceManual
	h.apply().waitPhases(provisioner.Rebooting)
	h.allow(func() { h.requireCycles(0) })
	h.waitFlashed(1)
}

func TestPausedHostIsLeftAlone(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	h.object.Spec.Paused = true
	h.apply().waitPaused()
	assert.Nil(t, h.dpf(0).Device)

	h.pause(false)
	h.waitFlashed(1)
}

func TestReprovisionIsNotFooledByTheOldDPUsPhase(t *testing.T) {
	h := newHost(t, 1).up().behave(func(b *provisioner.Behavior) { b.Linger = true })
	request := h.request(v1alpha1.AnnotationReprovision)
	h.waitPhases(provisioner.Deleting)
	h.waitBlocked("")
	assert.Equal(t, provisioner.Ready, standin.Text(h.dpf(0).DPU, "status", "phase"))

	ready := h.behave(func(b *provisioner.Behavior) { b.Linger = false }).waitFlashed(2)
	assert.Equal(t, request, ready.Status.LastHandledReprovision)
	h.requireCycles(2)
}

func TestOneDPUIsReprovisionedBesideAReadySibling(t *testing.T) {
	h := newHost(t, 2).up()
	h.annotate(v1alpha1.AnnotationReprovision, "MT404/1")
	h.waitStalled(v1alpha1.ReasonRequestInvalid, "MT404")

	h.annotate(v1alpha1.AnnotationReprovision, h.server.Serials[1]+"/1")
	h.waitFlashed(1, 2)
	h.requireCycles(2)
}

func TestFailedInstallIsReportedAndNotRetriedAtOnce(t *testing.T) {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.FailAt = provisioner.Installing })
	h.apply().waitStalled(v1alpha1.ReasonDPUFailed, provisioner.InstallFailure)
	failed := h.dpf(0).DPU.GetUID()
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.Timing.ErrorRetrySeconds = 900 })
	h.waitStalled(v1alpha1.ReasonDPUFailed)
	assert.Equal(t, failed, h.dpf(0).DPU.GetUID())

	// The deleted DPU lingers in Error, which is not a second failure.
	h.behave(func(b *provisioner.Behavior) { b.FailAt, b.Linger = "", true }).retry()
	h.waitPhases(provisioner.Deleting)
	h.waitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, "")
	h.behave(func(b *provisioner.Behavior) { b.Linger = false }).waitFlashed(1)
}

func TestFailedInstallIsRetriedTwiceByDeletingTheDPU(t *testing.T) {
	h := newHost(t, 1).behave(func(b *provisioner.Behavior) { b.FailAt = provisioner.Installing })
	h.object.Spec.Timing.ErrorRetrySeconds = 1
	name := h.apply().waitStalled(v1alpha1.ReasonDPUFailed).Status.DPUs[0].Name
	h.waitFor("two deletions", func(*v1alpha1.DPUHost) bool { return len(h.writesTo("dpus", name)) >= 2 })
	h.waitStalled(v1alpha1.ReasonDPUFailed, "2 more installs")
	planOf(h.Fixture, &v1alpha1.DPUHost{ObjectMeta: withRetry(h.object), Spec: h.get().Spec}).Says("! Disruption Reprovision", "the install failed")

	writes := h.writesTo("dpus", name)
	require.Len(t, writes, 2)
	for _, write := range writes {
		assert.Equal(t, "delete", write.Verb, "a DPU is only ever deleted")
	}
}

func (s site) writesTo(resource, name string) []lab.Request {
	s.T.Helper()
	writes, err := theLab.Management.Audit.Writes()
	require.NoError(s.T, err)
	return slices.DeleteFunc(writes, func(w lab.Request) bool { return w.Resource != resource || w.Name != name || !w.Succeeded() })
}

func TestReadyPhaseWithASilentNodeIsNotReady(t *testing.T) {
	h := newHost(t, 1).up().behave(func(b *provisioner.Behavior) { b.NodeDown = true })
	h.waitBlocked(v1alpha1.ReasonDPUNotReady, h.dpf(0).DPU.GetName())
	h.behave(func(b *provisioner.Behavior) { b.NodeDown = false }).waitFlashed(1)
	h.requireCycles(1)
}

// The stand-in, like DPF, reads the kubeconfig only under super-admin.conf.
func TestServingCertificateIsIssuedBeforeTheDPUIsReady(t *testing.T) {
	h := newHost(t, 1).withoutReboots().stopAt(provisioner.NodeEffectRemoval).apply()
	name := h.waitPhases(provisioner.NodeEffectRemoval).Status.DPUs[0].Name
	csr, err := kubelet.New(h.Hosted().Config, name).ServingRequest().Send(h.Ctx, h.Hosted().Config)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(h.Ctx, labtest.Timeout)
	defer cancel()
	_, err = kubelet.AwaitCertificate(ctx, h.Hosted().Config, csr)
	require.NoError(t, err)
}

func TestDeletionWaitsForTheDPUsAndTakesTheirNodes(t *testing.T) {
	h := newHost(t, 2).up().behave(func(b *provisioner.Behavior) { b.Linger = true }, 1)
	name := h.dpf(1).DPU.GetName()
	h.Remove(h.object)
	h.waitBlocked("", name)
	assert.Nil(t, h.dpf(1).Node.GetDeletionTimestamp())
	assert.Nil(t, h.dpf(1).Device.GetDeletionTimestamp())

	h.behave(func(b *provisioner.Behavior) { b.Linger = false }).waitGone()
	assert.True(t, apierrors.IsNotFound(h.Hosted().Client.Get(h.Ctx, client.ObjectKey{Name: name}, &corev1.Node{})))
	h.requireCycles(1)
}

func TestOutsideEditsAreDriftUntilRetry(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		object func(provisioner.Objects) *unstructured.Unstructured
		patch  string
	}{
		"DPUDevice": {func(o provisioner.Objects) *unstructured.Unstructured { return o.Device }, `{"spec":{"bmcIp":"203.0.113.99"}}`},
		"DPUNode":   {func(o provisioner.Objects) *unstructured.Unstructured { return o.Node }, `{"spec":{"nodeRebootMethod":{"external":null,"hostAgent":{}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1).withoutReboots().up()
			before := c.object(h.dpf(0))
			h.Patch(before.DeepCopy(), c.patch)
			h.waitCondition(v1alpha1.ConditionRegistered, metav1.ConditionFalse, v1alpha1.ReasonDriftDetected, name, before.GetName())
			h.waitBlocked(v1alpha1.ReasonDriftDetected)

			h.retry()
			h.waitFlashed(1)
			assert.Equal(t, before.Object["spec"], h.dpfObject(before.GroupVersionKind(), before.GetName()).Object["spec"])
		})
	}
}

func TestADeletedDPUNodeThatItsDPUHoldsIsNamedWithTheWayOut(t *testing.T) {
	h := newHost(t, 1).withoutReboots().up()
	before := h.dpf(0)
	h.Remove(before.Node.DeepCopy())
	h.waitStalled(v1alpha1.ReasonDriftDetected, before.Node.GetName()+" was deleted")

	h.retry()
	h.waitStalled(v1alpha1.ReasonDriftDetected, "kubectl delete -n "+lab.DPFNamespace+" dpu "+before.DPU.GetName())
	assert.Equal(t, []int{1}, h.flashes())

	h.Remove(before.DPU.DeepCopy())
	h.waitFlashed(2)
	assert.NotEmpty(t, dc.DPF.TakeViolations(h.server.Serials...), "the test's own deletion is one")
}

func TestOutsideDeletionsReflashNothingUntilRetry(t *testing.T) {
	t.Parallel()
	for name, object := range map[string]func(*profile, *host) client.Object{
		"DPU":    func(_ *profile, h *host) client.Object { return h.dpf(0).DPU },
		"DPUSet": func(p *profile, _ *host) client.Object { return &p.made(setKind)[0] },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			h := p.fleet(1)[0]
			dpu := h.dpf(0).DPU
			h.Remove(object(p, h).DeepCopyObject().(client.Object))
			h.waitFor("the old DPU to go", func(*v1alpha1.DPUHost) bool {
				now := h.dpf(0).DPU
				return now == nil || now.GetUID() != dpu.GetUID()
			})
			h.waitStalled(v1alpha1.ReasonDriftDetected, dpu.GetName()+" was deleted")
			assert.Equal(t, []int{1}, h.flashes())

			h.retry()
			h.waitFlashed(2)
		})
	}
}

func TestSomeoneElsesDPUDeviceIsLeftAlone(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	foreign := dpf.Object("DPUDevice", lab.DPFNamespace, uniqueName("foreign"))
	foreign.Object["spec"] = standin.Fields{"serialNumber": h.server.Serials[0]}
	h.Create(foreign)
	h.apply().waitStalled(v1alpha1.ReasonSerialNumberInUse, foreign.GetName())
	assert.Empty(t, h.writesTo("dpudevices", foreign.GetName()))

	h.Remove(foreign)
	h.waitFlashed(1)
}
