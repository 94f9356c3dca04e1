package e2e

import (
	"fmt"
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

func TestAPausedBridgeOnlyApprovesRenewsReportsAndGoes(t *testing.T) {
	s := runningSite(t)
	s.startRollout("4.19.1")
	s.Plugin(0, "pause", "bridge/dpus")
	assert.Equal(t, v1alpha1.PhasePaused, s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPaused, "Upgrade is held").Status.Phase)

	began := time.Now()
	s.recover()
	s.rotatePullSecret()
	s.Patch(s.HostedCluster(), `{"spec":{"nodeSelector":{"by":"hand"}}}`)
	s.WaitFor("status to follow", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Version.ControlPlane == "4.19.1" })
	s.JoinDPU()
	theLab.HyperShift.RenewKubeconfig(s.ClusterKey())
	s.WaitEvent(corev1.EventTypeNormal, "KubeconfigRenewed")
	s.lookAgain()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	assert.Equal(t, s.Secret(hypershift.KubeconfigSecret("dpus")).Data["kubeconfig"], s.Kubeconfig().Data["admin.conf"])
	for _, write := range s.effects(began) {
		assert.Equal(t, s.KubeconfigName(), write.Name, "%s", write)
	}
	s.Plugin(1, "status", "dpus").Says("kubectl dpfhcp resume bridge/dpus")

	s.Plugin(0, "resume", "bridge/dpus")
	s.waitSettled()
	// The test ends with its deletion.
	s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec.Paused = true })
	s.readyWithWarning(v1alpha1.ReasonPaused)
}

func toWindow(schedule, zone string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.MaintenanceWindows = []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: time.Hour}, TimeZone: zone}}
	}
}

func TestAnUpgradeBeginsWhenItsWindowOpens(t *testing.T) {
	s := newSite(t)
	const zone = "Asia/Kathmandu"
	daily := func(opens time.Time) specEdit {
		there := opens.In(time.FixedZone("", (5*60+45)*60))
		return toWindow(fmt.Sprintf("%d %d * * *", there.Minute(), there.Hour()), zone)
	}
	opens := time.Now().Add(12 * time.Hour).Truncate(time.Minute)
	daily(opens)(s.Bridge)
	assert.True(t, opens.Equal(s.Up().Get().Status.NextWindow.Time))

	s.change(toWindow("0 22 * * sat", "Europe/Atlantis"))
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonMaintenanceWindowInvalid, "Europe/Atlantis")
	s.change(daily(opens), toRelease("4.19.1"))
	s.WaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonOutsideMaintenanceWindow, opens.UTC().Format(time.RFC3339))
	s.Plugin(1, "status", "dpus").Says("The next opens at " + opens.UTC().Format(time.RFC3339))

	// Repairs go on.
	s.Patch(s.HostedCluster(), `{"spec":{"nodeSelector":{"by":"hand"}}}`)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", "nodeSelector")
	s.rotatePullSecret()
	s.WaitEvent(corev1.EventTypeNormal, "Updated")
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonOutsideMaintenanceWindow)
	require.Equal(t, lab.ReleaseImage(lab.Version), s.HostedCluster().Spec.Release.Image)

	// Nothing but the clock wakes it.
	opens = time.Now().Add(time.Minute + 3*time.Second).Truncate(time.Minute)
	s.change(daily(opens))
	s.Timeout = labtest.Timeout + time.Until(opens)
	s.waitRelease("4.19.1")
	assert.False(t, time.Now().Before(opens))
	assert.Nil(t, s.waitSettled().Status.NextWindow)
}
