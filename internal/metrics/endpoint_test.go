package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
)

// scrape returns the samples that contain the text.
func scrape(t *testing.T, text string) []string {
	response := httptest.NewRecorder()
	promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	var samples []string
	for line := range strings.Lines(response.Body.String()) {
		if strings.Contains(line, text) && !strings.HasPrefix(line, "#") {
			samples = append(samples, strings.TrimSpace(line))
		}
	}
	return samples
}

// unique is a label value of this run alone, since the registry outlives a test.
func unique() string { return time.Now().Format("150405.000000000") }

func TestBridgeSeriesFollowStatusAndGoWithTheBridge(t *testing.T) {
	bridge := &v1alpha1.DPFHCPBridge{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}}
	list := []*v1alpha1.DPFHCPBridge{bridge}
	metrics.Collect(func() []*v1alpha1.DPFHCPBridge { return list }, metrics.Bridge)
	assert.Equal(t, []string{`dpfhcp_bridge_phase{bridge="a",bridge_namespace="ns",phase="Pending"} 1`}, scrape(t, "dpfhcp_bridge_"))

	bridge.Status.Phase = v1alpha1.PhaseReady
	bridge.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: "True", Reason: "AsExpected", Message: "no label"}}
	bridge.Status.DPUs = &v1alpha1.DPUsStatus{Expected: 3, Joined: 2}
	bridge.Status.CSRs = &v1alpha1.CSRsStatus{Held: 7}
	bridge.Status.KubeconfigExpires = &metav1.Time{Time: time.Unix(1000, 0)}
	assert.ElementsMatch(t, []string{
		`dpfhcp_bridge_phase{bridge="a",bridge_namespace="ns",phase="Ready"} 1`,
		`dpfhcp_bridge_condition{bridge="a",bridge_namespace="ns",reason="AsExpected",status="True",type="Ready"} 1`,
		`dpfhcp_bridge_dpus_expected{bridge="a",bridge_namespace="ns"} 3`,
		`dpfhcp_bridge_dpus_joined{bridge="a",bridge_namespace="ns"} 2`,
		`dpfhcp_bridge_csrs_held{bridge="a",bridge_namespace="ns"} 7`,
		`dpfhcp_bridge_kubeconfig_expiry_timestamp_seconds{bridge="a",bridge_namespace="ns"} 1000`,
	}, scrape(t, "dpfhcp_bridge_"))

	list = nil
	assert.Empty(t, scrape(t, "dpfhcp_bridge_"))
}

func TestStepsAreTimedAndTheirFailuresStartAtZero(t *testing.T) {
	step := unique()
	labels := `{operation="Create",step="` + step + `"}`
	metrics.StepFinished("Create", step, 1500*time.Millisecond)
	assert.Subset(t, scrape(t, step), []string{"dpfhcp_step_duration_seconds_sum" + labels + " 1.5", "dpfhcp_step_failures_total" + labels + " 0"})
	metrics.StepFailed("Create", step)
	assert.Contains(t, scrape(t, step), "dpfhcp_step_failures_total"+labels+" 1")
}

func TestAClockThatRunsAheadGivesNoNegativeLatency(t *testing.T) {
	kind := unique()
	metrics.CSRApproved(kind, -time.Minute)
	labels := `{kind="` + kind + `"}`
	assert.Subset(t, scrape(t, kind), []string{"dpfhcp_csrs_approved_total" + labels + " 1", "dpfhcp_csr_approval_latency_seconds_sum" + labels + " 0"})
}

func TestTemporalsMetricsShareTheEndpoint(t *testing.T) {
	queue := unique()
	for range 2 {
		handler, err := metrics.TemporalHandler()
		require.NoError(t, err)
		handler = handler.WithTags(map[string]string{"task_queue": queue})
		handler.Counter("temporal_request").Inc(1)
		handler.Timer("temporal_request_latency").Record(30 * time.Millisecond)
		assert.NotPanics(t, func() { handler.Counter("").Inc(1) })
	}
	assert.Subset(t, scrape(t, queue), []string{
		`temporal_request_total{task_queue="` + queue + `"} 2`,
		`temporal_request_latency_seconds_bucket{task_queue="` + queue + `",le="0.01"} 0`,
		`temporal_request_latency_seconds_bucket{task_queue="` + queue + `",le="0.05"} 2`,
	})
}

func TestAHostHasSeriesOfItsOwnOnlyWhileItIsOffOrStalled(t *testing.T) {
	host := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: unique()}}
	list := []*v1alpha1.DPUHost{host}
	metrics.Collect(func() []*v1alpha1.DPUHost { return list }, metrics.Host)
	t.Cleanup(func() { list = nil })
	labels := `{host="` + host.Name + `",host_namespace="ns"`
	off := []string{"dpfhcp_host_off" + labels + "} 1"}
	for _, test := range []struct {
		stage     v1alpha1.RebootStage
		condition metav1.Condition
		want      []string
	}{
		{v1alpha1.RebootPoweringOff, metav1.Condition{Type: "BMCReachable", Status: "True"}, off},
		{v1alpha1.RebootOff, metav1.Condition{}, off},
		{v1alpha1.RebootPoweringOn, metav1.Condition{Type: "Stalled", Status: "False"}, off},
		{v1alpha1.RebootDone, metav1.Condition{Type: "BMCReachable", Status: "False"}, nil},
		{v1alpha1.RebootRequested, metav1.Condition{Type: "Stalled", Status: "True", Reason: "X"}, []string{"dpfhcp_host_stalled" + labels + `,reason="X"} 1`}},
	} {
		host.Status.Reboot, host.Status.Conditions = &v1alpha1.RebootStatus{Stage: test.stage}, []metav1.Condition{test.condition}
		assert.Equal(t, test.want, scrape(t, host.Name), test)
	}
}

func TestOnlyAStoppedRolloutCounts(t *testing.T) {
	profile := &v1alpha1.DPUProfile{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: unique()}}
	metrics.Collect(func() []*v1alpha1.DPUProfile { return []*v1alpha1.DPUProfile{profile} }, metrics.Profile)
	for rollout, value := range map[*v1alpha1.RolloutStatus]string{nil: "0", {State: v1alpha1.RolloutRunning}: "0", {State: v1alpha1.RolloutStopped}: "1"} {
		profile.Status.Rollout = rollout
		assert.Equal(t, []string{`dpfhcp_profile_rollout_stopped{profile="` + profile.Name + `",profile_namespace="ns"} ` + value}, scrape(t, profile.Name))
	}
}
