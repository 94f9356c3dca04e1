package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func reported(changes ...change) v1alpha1.DPUHostStatus {
	s := changed(changes...)
	s.Report(s.Host)
	return s.Host.Status
}

func TestTheConditionsOfAHost(t *testing.T) {
	const registered, dpusReady, upToDate = v1alpha1.ConditionRegistered, v1alpha1.ConditionDPUsReady, v1alpha1.ConditionUpToDate
	for _, test := range []struct {
		name                    string
		changes                 []change
		condition, reason, says string
	}{
		{"registered", nil, registered, v1alpha1.ReasonAsExpected, "DPUNode dpf/worker-"},
		{"a new address", []change{func(s *Snapshot) { s.Host.Spec.BMC.Address += ":8443" }}, registered, v1alpha1.ReasonPending, "not registered"},
		{"deleted", []change{deleted}, dpusReady, v1alpha1.ReasonDeleting, "taken out of DPF"},
		{"an edited device", []change{func(s *Snapshot) { s.Devices[0].Spec.BMCIP = "192.0.2.9" }}, registered, v1alpha1.ReasonDriftDetected, "DPUDevice dpf/a was changed in spec.bmcIp"},
		{"another reboot method", []change{func(s *Snapshot) { s.Node.Spec.NodeRebootMethod = dpf.NodeRebootMethod{HostAgent: &dpf.RebootMethod{}} }},
			registered, v1alpha1.ReasonDriftDetected, "spec.nodeRebootMethod"},
		{"a restore under way", []change{restored(time.Minute), noNode}, registered, v1alpha1.ReasonRestoring, "until 2026-01-01T00:09:00Z for the restore to bring back DPUNode"},
		{"a restore long ago", []change{restored(time.Hour), noNode}, registered, v1alpha1.ReasonDriftDetected, "was deleted"},
		{"ready", nil, dpusReady, v1alpha1.ReasonAsExpected, "Every DPU"},
		{"installing", []change{fresh("OS Installing")}, dpusReady, v1alpha1.ReasonProgressing, "is in phase OS Installing"},
		{"failed beside one that installs", []change{fresh("OS Installing", dpf.PhaseError)}, dpusReady, v1alpha1.ReasonDPUFailed, "-b is in phase Error"},
		{"a silent Node", []change{func(s *Snapshot) {
			s.DPUs[0].Status.Conditions[0] = metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "NodeNotReady", Message: "no heartbeat"}
		}}, dpusReady, v1alpha1.ReasonDPUNotReady, "(NodeNotReady: no heartbeat)"},
		{"current", nil, upToDate, v1alpha1.ReasonAsExpected, "than 1"},
		{"outdated", []change{newer}, upToDate, v1alpha1.ReasonOutdated, "revision 2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			condition := meta.FindStatusCondition(reported(test.changes...).Conditions, test.condition)
			require.NotNil(t, condition)
			require.Equal(t, test.reason, condition.Reason)
			require.Contains(t, condition.Message, test.says)
		})
	}
}

func TestTheRebootInStatus(t *testing.T) {
	rebooting := fresh(dpf.PhaseRebooting)
	require.Nil(t, reported(rebooting).Reboot)
	for want, reboot := range map[v1alpha1.RebootStage]change{
		v1alpha1.RebootRequested: reached(v1alpha1.RebootDone, "a2@dawn"),
		v1alpha1.RebootOff:       reached(v1alpha1.RebootOff, "a2@"+noon),
		v1alpha1.RebootDone:      reached(v1alpha1.RebootDone, "a2@"+noon),
	} {
		require.Equal(t, &v1alpha1.RebootStatus{Request: resource.Digest("a2@" + noon), Stage: want}, reported(rebooting, asked, reboot).Reboot)
	}
}

func TestTheWarningsOfAHost(t *testing.T) {
	lowerCase := func(s *Snapshot) { s.Devices[0].Spec.SerialNumber = "a" }
	for _, test := range []struct {
		name    string
		changes []change
		says    string
	}{
		{"the last request", []change{served("1", "2"), reprovision("2")}, ""},
		{"an earlier request", []change{served("1", "2"), reprovision("1")}, "acted on before"},
		{"a serial number that DPF cannot match", []change{lowerCase, fresh("Initializing")}, "DPUDevice dpf/a has its serial number in lower case"},
		{"one that it has matched", []change{lowerCase}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			warnings := reported(test.changes...).Warnings
			if test.says == "" {
				require.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			require.Contains(t, warnings[0].Message, test.says)
		})
	}
}
