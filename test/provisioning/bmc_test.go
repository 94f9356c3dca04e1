package provisioning

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

func (h *host) useOwnSecret(password string) *corev1.Secret {
	h.T.Helper()
	secret := dc.NewHostSecret(h.Namespace, uniqueName("login"), password)
	h.Create(secret)
	h.object.Spec.BMC.CredentialsSecretRef.Name = secret.Name
	return secret
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	h := newHost(t, 1)
	secret := h.useOwnSecret(wrongPassword)
	h.apply().waitStalled(v1alpha1.ReasonBMCLoginRejected, client.ObjectKeyFromObject(secret).String())
	// Each edit wakes the workflow.
	for seconds := range int32(redfish.LockAfter) {
		h.edit(func(now *v1alpha1.DPUHost) { now.Spec.Timing.ErrorRetrySeconds = 100 + seconds })
		h.waitStalled(v1alpha1.ReasonBMCLoginRejected)
	}
	assert.Equal(t, 1, h.server.Stats().FailedLogins)
	assert.Nil(t, h.dpf(0).Device, "nothing is flashed on a host that cannot be rebooted")

	require.NoError(t, theLab.Client.Update(h.Ctx, dc.NewHostSecret(h.Namespace, secret.Name, datacenter.HostPassword)))
	h.waitFlashed(1)
}

func TestHostsOfOneChassisTryAWrongPasswordOnceBetweenThem(t *testing.T) {
	first := newHost(t, 1)
	first.useOwnSecret(wrongPassword)
	hosts := []*host{first}
	for range redfish.LockAfter {
		blade := commonProfile(t).newHost(1)
		blade.object.Spec.BMC = first.object.Spec.BMC.DeepCopy()
		blade.object.Spec.BMC.SystemID = uniqueName("blade")
		hosts = append(hosts, blade)
	}
	for _, h := range hosts {
		h.apply()
	}
	for _, h := range hosts {
		h.waitStalled(v1alpha1.ReasonBMCLoginRejected)
	}
	assert.Equal(t, 1, first.server.Stats().FailedLogins)

	first.retry()
	first.waitStalled(v1alpha1.ReasonBMCLoginRejected, "is tried again at")
	assert.Equal(t, 1, first.server.Stats().FailedLogins)
}

func TestPasswordThatChangesWhileTheHostIsOffLocksNothing(t *testing.T) {
	h := newHost(t, 1)
	secret := h.useOwnSecret(datacenter.HostPassword)
	const changed = datacenter.HostPassword + "-2"
	h.duringFirst(redfish.ForceOff, func() { h.server.Set(func(b *redfish.Behavior) { b.Password = changed }) })
	h.waitStalled(v1alpha1.ReasonBMCLoginRejected)

	require.NoError(t, theLab.Client.Update(h.Ctx, dc.NewHostSecret(h.Namespace, secret.Name, changed)))
	h.waitFlashed(1)
	h.requireCycles(1)
	assert.Equal(t, 2, h.server.Stats().FailedLogins, "a login that has worked gets one early retry")
}

func TestUnreachableBMCIsReportedAndWaitedFor(t *testing.T) {
	h := newHost(t, 1)
	h.server.Set(func(b *redfish.Behavior) { b.Unreachable = true })
	h.apply().waitBlocked(v1alpha1.ReasonBMCUnreachable, h.server.Address)
	h.waitCondition(v1alpha1.ConditionBMCReachable, metav1.ConditionFalse, v1alpha1.ReasonBMCUnreachable)
	for _, name := range []string{h.server.Serials[0], h.object.Name} {
		h.Plugin(1, "why", name).Says("Its host's BMC cannot be used", h.server.Address).Omits("DPUSet")
	}

	h.server.Set(func(b *redfish.Behavior) { b.Unreachable = false })
	h.waitFlashed(1)
}

func TestUntrustedBMCNeverSeesThePassword(t *testing.T) {
	h := newHost(t, 1)
	other, err := lab.NewAuthority("other")
	require.NoError(t, err)
	h.object.Spec.BMC.CABundle = string(other.PEM())
	h.apply().waitStalled(v1alpha1.ReasonBMCUntrusted, h.server.Address)
	assert.Zero(t, h.server.Stats().Requests)

	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC.CABundle, now.Spec.BMC.SystemID = "", "absent" })
	h.waitStalled(v1alpha1.ReasonBMCUnsuitable, "absent")
	h.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC.SystemID = redfish.SystemID })
	h.waitFlashed(1)
}

func TestSecondClaimOfASerialNumberOrBMCLoses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		copy   func(from, to *v1alpha1.DPUHostSpec)
		reason string
	}{
		"serial number in another case": {func(from, to *v1alpha1.DPUHostSpec) {
			to.DPUs[0].SerialNumber = strings.ToLower(from.DPUs[0].SerialNumber)
		}, v1alpha1.ReasonSerialNumberInUse},
		"BMC in another spelling": {func(from, to *v1alpha1.DPUHostSpec) {
			to.BMC.Address, to.BMC.SystemID = from.BMC.Address+"/", redfish.SystemID
		}, v1alpha1.ReasonBMCInUse},
	} {
		t.Run(name, func(t *testing.T) {
			owner := newHost(t, 1).up()
			rival := commonProfile(t).newHost(1)
			c.copy(&owner.object.Spec, &rival.object.Spec)
			dpu := owner.dpf(0).DPU.GetUID()
			assert.Nil(t, rival.apply().waitStalled(c.reason, owner.key().String()).Status.DPUNodeRef)

			rival.Remove(rival.object)
			rival.waitGone()
			owner.waitFlashed(1)
			owner.requireCycles(1)
			assert.Equal(t, dpu, owner.dpf(0).DPU.GetUID())
		})
	}
}

func TestOfTwoHostsMadeAtOnceForOneServerOneWinsAndTheOtherFollows(t *testing.T) {
	first := newHost(t, 2)
	second := first.hostOf(first.server, first.server.NewHost(sharedProfile, uniqueName("host")))
	slices.Reverse(second.object.Spec.DPUs)
	t.Cleanup(second.cleanUp)
	first.Create(first.object, second.object)

	isReady := func(h *host) bool {
		return meta.IsStatusConditionTrue(h.get().Status.Conditions, v1alpha1.ConditionReady)
	}
	first.waitFor("a winner", func(*v1alpha1.DPUHost) bool { return isReady(first) || isReady(second) })
	winner, loser := first, second
	if isReady(second) {
		winner, loser = second, first
	}
	loser.waitStalled("", winner.key().String())
	winner.requireCycles(1)

	winner.Remove(winner.object)
	loser.waitFlashed(2, 2)
	loser.requireCycles(2)
}

func TestBadBMCSettingsAreRefusedByName(t *testing.T) {
	h := newHost(t, 1)
	for says, spoil := range map[string]func(*v1alpha1.HostBMC){
		"must be 64 hex digits": func(b *v1alpha1.HostBMC) { b.CertificateSHA256 = "sha256 Fingerprint=" + h.server.Fingerprint },
		"give one of the two":   func(b *v1alpha1.HostBMC) { b.CertificateSHA256, b.CABundle = h.server.Fingerprint, string(dc.CA.PEM()) },
		"timeoutSeconds":        func(b *v1alpha1.HostBMC) { b.TimeoutSeconds = 61 },
		`"WhenNeeded"`:          func(b *v1alpha1.HostBMC) { b.FullPowerCycle = "Always" },
	} {
		object := h.object.DeepCopy()
		spoil(object.Spec.BMC)
		assert.ErrorContains(t, theLab.Client.Create(h.Ctx, object, client.DryRunAll), says)
	}
}
