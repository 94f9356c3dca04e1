package provisioning

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestAHostsTurnWaitsForAWindowAndItsFirstInstallDoesNot(t *testing.T) {
	p := newProfile(t)
	window := func(schedule string) []v1alpha1.MaintenanceWindow {
		return []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: time.Hour}}}
	}
	waitReason := func(reason string) *v1alpha1.DPUProfile {
		return p.waitFor(reason, func(now *v1alpha1.DPUProfile) bool {
			ready := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionReady)
			return ready != nil && ready.Reason == reason
		})
	}
	opens := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Hour)
	p.object.Spec.MaintenanceWindows = window(fmt.Sprintf("0 %d * * *", opens.Hour()))
	hosts := p.fleet(1)
	started := begun(hosts)
	p.newImage()
	request := p.request(v1alpha1.AnnotationRollout)
	status := waitReason(v1alpha1.ReasonOutsideMaintenanceWindow).Status
	assert.Equal(t, v1alpha1.PhaseWaiting, status.Phase)
	assert.True(t, opens.Equal(status.NextWindow.Time))

	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.MaintenanceWindows = window("0 25 * * *") })
	waitReason(v1alpha1.ReasonMaintenanceWindowInvalid)
	require.Empty(t, started())

	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.MaintenanceWindows = window("* * * * *") })
	p.waitRollout(request, v1alpha1.RolloutCompleted)
	hosts[0].waitFlashed(2)
}
