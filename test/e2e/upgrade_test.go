package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// startRollout begins an upgrade that the control plane accepts and does not finish.
func (s site) startRollout(version string) {
	s.T.Helper()
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = true })
	s.change(toRelease(version))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonProgressing, "HyperShift aims at "+version)
}

func TestUpgradeMovesTheControlPlaneAndThenTheNodePool(t *testing.T) {
	s := newSite(t)
	s.behave(hypershift.Behavior{WorkersRun: lab.Version})
	s.Up()
	began := time.Now()
	s.startRollout("4.20.0")

	status := s.waitStep(v1alpha1.OperationUpgrade, "WaitForUpgrade", v1alpha1.StepWaiting).Status
	assert.Equal(t, v1alpha1.PhaseUpgrading, status.Phase)
	assert.Equal(t, v1alpha1.VersionStatus{Wanted: "4.20.0", ControlPlane: lab.Version, DPUs: lab.Version}, status.Version)
	assert.Equal(t, lab.ReleaseImage(lab.Version), s.NodePool().Spec.Release.Image)
	assert.Equal(t, lab.BlueFieldImage(lab.Version), overrideImage(s.Fixture))
	s.JoinDPU()

	// Status follows the cluster during the wait.
	s.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = true })
	s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHostedClusterUnavailable)
	s.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = false })
	s.WaitCondition(v1alpha1.ConditionHostedClusterAvailable, metav1.ConditionTrue, "")

	s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = false })
	assert.Equal(t, v1alpha1.VersionStatus{Wanted: "4.20.0", ControlPlane: "4.20.0", DPUs: lab.Version}, s.WaitReady().Status.Version)
	s.WaitEvent(corev1.EventTypeNormal, "Upgraded", "4.20.0")

	s.HyperShift(func(b *hypershift.Behavior) { b.WorkersRun = "4.20.0" })
	s.WaitFor("the DPUs' version", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Version.DPUs == "4.20.0" })
	s.waitSettled()
	requireWriteOrder(s.Fixture, began, "patch dpfhcpbridges", "create configmaps", "patch hostedclusters", "patch nodepools", "delete configmaps")
	patches := slices.DeleteFunc(s.effects(began), func(w lab.Request) bool { return w.Resource != "nodepools" })
	require.Len(t, patches, 1, "the release and the override change together")
}

func TestUpgradeToABadTargetChangesNothing(t *testing.T) {
	s := runningSite(t)
	mapImage(s.Fixture, "4.19.71", "")
	began := time.Now()
	for version, want := range map[string]struct{ reason, says string }{
		"4.18.0":  {v1alpha1.ReasonDowngradeRefused, "minor downgrade"},
		"4.21.0":  {v1alpha1.ReasonMinorSkipped, "upgrade to a release of 4.20 first"},
		"4.19.70": {v1alpha1.ReasonReleaseUnknown, "4.19.70"},
		"4.19.71": {v1alpha1.ReasonImageMapMalformed, "4.19.71"},
	} {
		// The valid half of an invalid edit waits too.
		s.change(toRelease(version), toPolicy(v1alpha1.HighlyAvailable))
		status := s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, want.reason, want.says).Status
		assert.Equal(t, lab.Version, status.Version.ControlPlane)
		s.WaitEvent(corev1.EventTypeWarning, want.reason)
	}
	s.JoinDPU()
	s.change(toRelease(lab.Version), toPolicy(v1alpha1.SingleReplica))
	s.waitSettled()
	s.requireNoEffect(began)

	// Mending the cause is enough.
	s.change(toRelease("4.19.70"))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonReleaseUnknown)
	mapImage(s.Fixture, "4.19.70", lab.BlueFieldImage("4.19.70"))
	s.waitSettled()
	s.change(toRelease("4.19.1"))
	s.waitSettled()
}

func TestUpgradeShowsHyperShiftsBlockerAndCanBeTakenBack(t *testing.T) {
	s := runningSite(t)
	for _, blocker := range []hypershift.Behavior{
		{Blocked: "cluster version is not upgradeable: AdminAckRequired"},
		{InvalidRelease: "the latest version supported is 4.19"},
		{ReconcileError: "failed to get release image: unauthorized"},
	} {
		s.behave(hypershift.Behavior{Frozen: true})
		s.change(toRelease("4.20.0"))
		s.waitStep(v1alpha1.OperationUpgrade, "WaitForUpgrade", v1alpha1.StepWaiting)
		s.behave(blocker)
		s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterBlocked, blocker.Blocked+blocker.InvalidRelease+blocker.ReconcileError)

		// HyperShift never accepted 4.20, so this is no downgrade, and the blocker does not hold it.
		s.change(toRelease(lab.Version))
		s.waitRelease(lab.Version)
		s.recover()
		s.waitSettled()
	}
}

func (s site) waitRelease(version string) {
	s.T.Helper()
	s.WaitFor("the HostedCluster to be given "+version, func(*v1alpha1.DPFHCPBridge) bool {
		return s.HostedCluster().Spec.Release.Image == lab.ReleaseImage(version)
	})
}

func TestAReturnToTheLastGoodReleaseIsNeverHeld(t *testing.T) {
	s := newSite(t)
	mapImage(s.Fixture, "4.19.72", lab.BlueFieldImage("4.19.72"))
	toRelease("4.19.72")(s.Bridge)
	s.Up()
	s.startRollout("4.19.1")
	s.sicken(hypershift.Behavior{HoldRollout: true, Unavailable: true})
	// Not even by the loss of its entry in the image map.
	s.Patch(lab.NewImageMap(), `{"data":{"4.19.72":null}}`)
	s.change(toRelease("4.19.72"))
	s.waitRelease("4.19.72")

	mapImage(s.Fixture, "4.19.72", lab.BlueFieldImage("4.19.72"))
	s.recover()
	s.waitSettled()
}

func TestAFaultInAnotherInputDoesNotBarTheWayBack(t *testing.T) {
	s := runningSite(t)
	s.startRollout("4.19.1")
	s.breakSecret(s.SSHKey)
	s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretInvalid)
	s.change(toRelease(lab.Version))
	s.WaitFor("the return", func(*v1alpha1.DPFHCPBridge) bool {
		return s.HostedCluster().Spec.Release.Image == lab.ReleaseImage(lab.Version)
	})
	s.writeSecret(s.SSHKey)
	s.recover()
	s.waitSettled()
}

func TestAMinorUpgradeThatHangsCanOnlyGoForward(t *testing.T) {
	s := runningSite(t)
	s.addWorkers()
	s.startRollout("4.20.0")
	for version, reason := range map[string]string{lab.Version: v1alpha1.ReasonDowngradeRefused, "4.21.0": v1alpha1.ReasonMinorSkipped} {
		s.change(toRelease(version))
		s.WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, reason)
		assert.Equal(t, lab.ReleaseImage("4.20.0"), s.HostedCluster().Spec.Release.Image)
	}
	// The rollout that hangs keeps the cluster Degraded, which must not hold its only cure.
	s.change(toRelease("4.20.1"))
	s.waitRelease("4.20.1")
	s.recover()
	s.waitSettled()
}

func TestAReleaseChangedOutsideIsReportedAndNeverReverted(t *testing.T) {
	s := runningSite(t)
	s.addWorkers()
	setRelease := func(version string) {
		s.Patch(s.HostedCluster(), `{"spec":{"release":{"image":"`+lab.ReleaseImage(version)+`"}}}`)
	}
	began := time.Now()
	setRelease("4.19.2")
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonReleaseChangedOutside, lab.ReleaseImage("4.19.2"))
	s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonReleaseChangedOutside)
	s.lookAgain()
	setRelease(lab.Version)
	s.waitSettled()
	s.requireNoEffect(began)

	// Neither a repair nor an update takes it back, and the spec may follow it.
	setRelease("4.20.0")
	s.Patch(s.HostedCluster(), `{"spec":{"nodeSelector":{"by":"hand"}}}`)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", "nodeSelector")
	s.change(toPolicy(v1alpha1.HighlyAvailable))
	s.WaitEvent(corev1.EventTypeNormal, "Updated")
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonReleaseChangedOutside)
	s.change(toRelease("4.20.0"))
	s.waitSettled()
	for _, write := range s.effects(began) {
		assert.False(t, write.Resource == "hostedclusters" && strings.Contains(write.Body, "release"), write.Body)
	}
}

// This test changes a CRD, so it runs alone.
func TestAnOlderHyperShiftPrunesAFieldAndStillUpgrades(t *testing.T) {
	useHyperShift(t, lab.OldestHyperShift)
	s := site{labtest.New(t, theLab)}
	s.addWorkers()
	s.Up()
	s.WaitEvent(corev1.EventTypeWarning, "FieldPruned", "spec.networking.allocateNodeCIDRs")
	began := time.Now()
	s.lookAgain()
	s.requireNoEffect(began)

	s.startRollout("4.20.0")
	assert.Equal(t, lab.Version, s.Get().Status.Version.ControlPlane, "the target is not running yet")
	assert.Equal(t, lab.ReleaseImage(lab.Version), s.NodePool().Spec.Release.Image)
	s.change(toRelease("4.21.0"))
	s.WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonMinorSkipped)
	s.change(toRelease("4.20.0"))
	s.recover()
	s.waitSettled()

	var warnings int32
	for _, event := range s.Events() {
		assert.NotEqual(t, "DriftRepaired", event.Reason, event.Message)
		if event.Reason == "FieldPruned" {
			warnings += event.Count
		}
	}
	assert.EqualValues(t, 1, warnings)
}
