package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const withMonitoring = "--set=monitoring.serviceMonitor.enabled=true,monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true"

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, "promtool", "test", "rules", "test/chart/testdata/alerts_test.yaml")
}

func TestEveryAlertIsTestedAndDocumented(t *testing.T) {
	for _, path := range []string{"test/chart/testdata/alerts_test.yaml", "docs/operating.md"} {
		text := readFile(t, path)
		for _, rule := range alerts(t, render(t, withMonitoring)) {
			assert.Contains(t, text, rule.Alert, path)
		}
	}
}

func TestTheServiceMonitorFindsTheControllerAlone(t *testing.T) {
	objects := render(t, withMonitoring)
	selector, _, err := unstructured.NestedStringMap(objects["ServiceMonitor/"+release].Object, "spec", "selector", "matchLabels")
	require.NoError(t, err)
	// The Service's name becomes the label "job", which the queries use.
	assert.Subset(t, objects["Service/"+release].GetLabels(), selector)
	assert.NotSubset(t, objects["Service/"+release+"-temporal"].GetLabels(), selector)
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.Join(theLab.Root, path))
	require.NoError(t, err)
	return string(data)
}

type query struct{ Alert, Expr string }

func alerts(t *testing.T, objects rendered) []query {
	data, err := objects["PrometheusRule/"+release].MarshalJSON()
	require.NoError(t, err)
	var rule struct {
		Spec struct{ Groups []struct{ Rules []query } }
	}
	require.NoError(t, json.Unmarshal(data, &rule))
	require.Len(t, rule.Spec.Groups, 1)
	return rule.Spec.Groups[0].Rules
}

func panels(t *testing.T, objects rendered) []query {
	data, _, err := unstructured.NestedString(objects["ConfigMap/"+release+"-dashboard"].Object, "data", release+".json")
	require.NoError(t, err)
	var dashboard struct{ Panels []struct{ Targets []query } }
	require.NoError(t, json.Unmarshal([]byte(strings.NewReplacer("$namespace", ".*", "$__rate_interval", "5m").Replace(data)), &dashboard))
	var queries []query
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	require.NotEmpty(t, queries)
	return queries
}

var (
	selectorPattern = regexp.MustCompile(`\b[a-z]+_[a-z_]+(\{[^}]*\}|\b)\(?`)
	groupingPattern = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	// These matchers ask for trouble, which a healthy bridge does not have.
	troublePattern = regexp.MustCompile(`\b(status|phase)!?="[^"]*"`)
	metricPattern  = regexp.MustCompile(`(?m)^# TYPE (dpfhcp_\w+)`)
)

// checkQueries has Prometheus's own engine run the rendered queries on a scrape of the replicas.
// Every selector in them must match something, and every label that they group by must exist.
func checkQueries(t *testing.T, f *labtest.Fixture, temporal *pod, replicas []*pod) {
	scrapes := []string{failedWorkflowTasks(t, f, temporal), provisioningTrouble()}
	for _, replica := range replicas {
		scrape, err := get(t.Context(), replica.behind(t, release)[release+"."+lab.Namespace+".svc:8080"]+"/metrics")
		require.NoError(t, err)
		scrapes = append(scrapes, scrape)
	}
	all := strings.Join(scrapes, "")
	manual := readFile(t, "docs/operating.md")
	pages, err := os.ReadDir(filepath.Join(theLab.Root, "docs", "kinds"))
	require.NoError(t, err)
	for _, page := range pages {
		manual += readFile(t, "docs/kinds/"+page.Name())
	}
	for _, metric := range metricPattern.FindAllStringSubmatch(all, -1) {
		assert.True(t, strings.Contains(manual, "`"+metric[1]+"`"), "neither docs/operating.md nor docs/kinds has %s", metric[1])
	}

	var checks []any
	expectNothing := func(expr string) { checks = append(checks, map[string]any{"expr": expr, "eval_time": "2m"}) }
	objects := render(t, withMonitoring)
	for _, q := range append(alerts(t, objects), panels(t, objects)...) {
		expectNothing(fmt.Sprintf("(%s) unless on () vector(1)", q.Expr))
		var selectors []string
		for _, selector := range selectorPattern.FindAllString(groupingPattern.ReplaceAllString(q.Expr, ""), -1) {
			if !strings.HasSuffix(selector, "(") {
				selectors = append(selectors, troublePattern.ReplaceAllString(selector, `$1=~".+"`))
				expectNothing("absent(" + selectors[len(selectors)-1] + ")")
			}
		}
		require.NotEmpty(t, selectors, q.Expr)
		for _, matcher := range troublePattern.FindAllString(q.Expr, -1) {
			_, value, _ := strings.Cut(matcher, "=")
			assert.Contains(t, `"True" "False" `+readFile(t, "api/v1alpha1/progress.go"), value, "no such phase or status in %s", q.Expr)
		}
		for _, grouping := range groupingPattern.FindAllStringSubmatch(q.Expr, -1) {
			for label := range strings.SplitSeq(grouping[1], ", ") {
				expectNothing(fmt.Sprintf(`count by (%s) (%s) and on (%[1]s) vector(1)`, label, selectors[0]))
			}
		}
	}
	test, err := yaml.Marshal(map[string]any{"tests": []any{map[string]any{"interval": "1m", "input_series": asSeries(scrapes), "promql_expr_test": checks}}})
	require.NoError(t, err)
	run(t, "promtool", "test", "rules", tempFile(t, test))
}

// asSeries repeats each sample for a few minutes, with the labels that Prometheus would add.
func asSeries(scrapes []string) []any {
	var series []any
	for instance, scrape := range scrapes {
		for line := range strings.Lines(scrape) {
			cut := strings.LastIndex(line, " ")
			if strings.HasPrefix(line, "#") || strings.Contains(line[cut:], "NaN") {
				continue
			}
			name, labels, _ := strings.Cut(strings.TrimSuffix(line[:cut], "}"), "{")
			series = append(series, map[string]string{
				"series": fmt.Sprintf(`%s{job=%q,instance="%d",%s}`, name, release, instance, labels),
				"values": strings.Repeat(strings.TrimSpace(line[cut:])+" ", 2) + strings.TrimSpace(line[cut:]),
			})
		}
	}
	return series
}

// failedWorkflowTasks is the one metric that the product has only when it is broken. It comes
// from a workflow that panics, in a worker with the product's metrics handler.
func failedWorkflowTasks(t *testing.T, f *labtest.Fixture, temporal *pod) (samples string) {
	handler, err := metrics.TemporalHandler()
	require.NoError(t, err)
	c, err := client.Dial(client.Options{
		HostPort: temporal.address(intstr.FromString("grpc")), MetricsHandler: handler,
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	defer c.Close()
	w := worker.New(c, "broken", worker.Options{})
	w.RegisterWorkflowWithOptions(func(workflow.Context) error { panic("broken") }, workflow.RegisterOptions{Name: "Broken"})
	require.NoError(t, w.Start())
	defer w.Stop()
	_, err = c.ExecuteWorkflow(context.Background(), client.StartWorkflowOptions{TaskQueue: "broken"}, "Broken")
	require.NoError(t, err)

	f.Eventually(func() error {
		if samples = ownSamples("temporal_workflow_task_execution_failed"); samples == "" {
			return fmt.Errorf("no failed workflow task was counted")
		}
		return nil
	})
	return samples
}

// provisioningTrouble is what the product's collectors make of a host that is off and stalled, of its profile, and of a policy and a prefix that are stuck.
var provisioningTrouble = sync.OnceValue(func() string {
	name := metav1.ObjectMeta{Namespace: "dpu-clusters", Name: "sample"}
	host, profile := &v1alpha1.DPUHost{ObjectMeta: name}, &v1alpha1.DPUProfile{ObjectMeta: name}
	host.Status.Reboot = &v1alpha1.RebootStatus{Stage: v1alpha1.RebootOff}
	host.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonBMCLoginRejected}}
	metrics.Collect(func() []*v1alpha1.DPUHost { return []*v1alpha1.DPUHost{host} }, metrics.Host)
	metrics.Collect(func() []*v1alpha1.DPUProfile { return []*v1alpha1.DPUProfile{profile} }, metrics.Profile)
	policy := &v1alpha1.UpgradePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}
	policy.Status.Conditions, policy.Status.Waves = host.Status.Conditions, []v1alpha1.WaveStatus{{Name: "canary", Failed: 1}}
	metrics.Collect(func() []*v1alpha1.UpgradePolicy { return []*v1alpha1.UpgradePolicy{policy} }, metrics.Policy)
	prefix := &prefixv1.DynamicPrefix{ObjectMeta: metav1.ObjectMeta{Name: "uplink"}}
	prefix.Status.CurrentPrefix, prefix.Status.Agent = "2001:db8::/56", &prefixv1.AgentStatus{Prefixes: []prefixv1.LearnedPrefix{{Prefix: "2001:db8::/56"}}}
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionStalled, v1alpha1.ConditionOrchestratorHealthy} {
		prefix.Status.Conditions = append(prefix.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: prefixv1.ReasonWaitingForBridges})
	}
	metrics.Collect(func() []*prefixv1.DynamicPrefix { return []*prefixv1.DynamicPrefix{prefix} }, metrics.Prefix)
	return ownSamples("(dpfhcp_(host|profile|policy|prefix)|dynamic_prefix)_")
})

// ownSamples gives those of the test's own process whose name begins with a pattern.
func ownSamples(pattern string) string {
	response := httptest.NewRecorder()
	promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	return strings.Join(regexp.MustCompile(`(?m)^`+pattern+`.*\n`).FindAllString(response.Body.String(), -1), "")
}
