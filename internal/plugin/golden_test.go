package plugin

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

func requireGolden(t *testing.T, name, got string) {
	path := "testdata/golden/" + name + ".txt"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "if the change is meant, run the test with -update")
}

type question func(context.Context, *Session) (*view.Report, error)

func about(name string, ask func(context.Context, *Session, Target) (*view.Report, error)) question {
	return func(ctx context.Context, s *Session) (*view.Report, error) {
		target, err := s.Target(name)
		if err != nil {
			return nil, err
		}
		return ask(ctx, s, target)
	}
}

func statusOf(name string) question {
	return func(ctx context.Context, s *Session) (*view.Report, error) {
		return s.Overview(ctx, Selection{Names: []string{name}}, true, false)
	}
}

func whyOf(dpu string) question {
	return about("sample", func(ctx context.Context, s *Session, target Target) (*view.Report, error) {
		return s.Why(ctx, &target, dpu)
	})
}

func doctor(ctx context.Context, s *Session) (*view.Report, error) { return s.Doctor(ctx) }

func TestReportsReadAsTheyShould(t *testing.T) {
	const bridge, rebooting = "DPFHCPBridge sample", "DPU worker-2-db495ae7a8cf-mt0000x00021"
	const outage = `{status: {operation: null, conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-12-25T08:30:00Z"},
		{type: OrchestratorHealthy, status: "False", reason: TemporalUnreachable, message: Check Temporal.}]}}`
	stalled := func(reason, message string) string {
		return fmt.Sprintf(`{status: {phase: Degraded, operation: null, csrs: null, conditions: [
			{type: Ready, status: "False", reason: %s, message: %q},
			{type: Stalled, status: "True", reason: %[1]s, lastTransitionTime: "2026-12-25T08:30:00Z"}]}}`, reason, message)
	}
	for name, c := range map[string]struct {
		clusters          string
		patches           map[string]string
		forbidden, absent []string
		ask               question
		result            view.Result
	}{
		"status-stuck":    {clusters: "stuck", ask: statusOf("sample"), result: view.No},
		"status-ready":    {clusters: "hosts", ask: statusOf("sample"), result: view.Yes},
		"status-deleting": {clusters: "deleting", ask: statusOf("sample"), result: view.No},
		"status-host":     {clusters: "hosts", ask: statusOf("host/worker-2"), result: view.No},
		"status-profile":  {clusters: "hosts", ask: statusOf("dpuprofiles.dpfhcp.io/sample"), result: view.Yes},
		"status-forbidden": {
			clusters: "deleting", forbidden: []string{"secrets", "deployments"}, absent: []string{"metallb.io"}, ask: statusOf("sample"), result: view.No,
		},
		"status-operator-down": {
			clusters: "stuck installed", ask: statusOf("sample"), result: view.No,
			patches: map[string]string{"Deployment dpf-hcp-bridge": "status: null", bridge: "{status: null}"},
		},
		"status-warnings": {
			clusters: "hosts", ask: statusOf("host/worker-1"), result: view.Yes,
			patches: map[string]string{"DPUHost worker-1": "status: {warnings: [{reason: First, message: One risk.}, {reason: Second, message: Another.}]}"},
		},
		"status-edited": {clusters: "hosts", patches: map[string]string{"DPUProfile sample": "metadata: {generation: 9}"}, ask: statusOf("profile/sample"), result: view.No},
		"status-lost": {
			clusters: "hosts", absent: []string{"provisioning.dpu.nvidia.com"}, ask: statusOf("sample"), result: view.No,
			patches: map[string]string{
				bridge:              strings.Replace(stalled("HostedClusterLost", "It has \x1b[2Jvanished."), "csrs: null", "csrs: null, dpus: null, hostedClusterRef: null", 1),
				"DPUProfile sample": "spec: {bridgeRef: {name: other}}",
			},
		},
		"status-outage": {
			clusters: "hosts", ask: statusOf("profile/sample"), result: view.Yes,
			patches: map[string]string{"DPUProfile sample": outage, "DPUHost worker-1": outage},
		},
		"status-policy":  {clusters: "fleet", ask: statusOf("upgradepolicies.dpfhcp.io/fleet"), result: view.No},
		"status-waiting": {clusters: "fleet", ask: statusOf("second"), result: view.No},
		"overview": {
			clusters: "stuck hosts", patches: map[string]string{bridge: "metadata: {name: second}"}, result: view.No,
			ask: func(ctx context.Context, s *Session) (*view.Report, error) {
				return s.Overview(ctx, Selection{AllNamespaces: true}, true, false)
			},
		},
		"why-manual-reboot": {clusters: "hosts", ask: whyOf("mt0000x00021"), result: view.No},
		"why-no-profiles": {
			clusters: "hosts", forbidden: []string{"dpuprofiles"}, result: view.Incomplete,
			ask: func(ctx context.Context, s *Session) (*view.Report, error) { return s.Why(ctx, nil, "mt0000x00021") },
		},
		"retry-fleet": {
			clusters: "hosts", result: view.No,
			patches: map[string]string{"DPUHost worker-1": strings.Replace(stalled("RebootLimitReached", "It was rebooted too often."), "{status", "{metadata: {labels: {rack: a}}, status", 1)},
			ask: func(ctx context.Context, s *Session) (*view.Report, error) {
				return Request{Session: s}.SendAll(ctx, Selection{Kind: "host", Labels: "rack=a"}, Request.Retry)
			},
		},
		"why-stranger": {clusters: "hosts", ask: whyOf("stranger"), result: view.No},
		"why-other-cluster": {
			clusters: "hosts", ask: whyOf("elsewhere"), result: view.No,
			patches: map[string]string{rebooting: "{metadata: {name: elsewhere}, spec: {cluster: {name: other}}}"},
		},
		"why-other-namespace": {
			clusters: "hosts", ask: whyOf("elsewhere"), result: view.No,
			patches: map[string]string{rebooting: "metadata: {name: elsewhere, namespace: dpf}"},
		},
		"plan-delete": {
			clusters: "hosts", result: view.No,
			ask: about("sample", func(ctx context.Context, s *Session, target Target) (*view.Report, error) {
				return s.PlanDelete(ctx, target, PlanOptions{})
			}),
		},
		"status-older-operator": {clusters: "hosts", patches: map[string]string{bridge: "status: {dpus: {notJoined: null}}"}, ask: statusOf("sample"), result: view.Yes},
		"doctor-forbidden": {
			clusters: "hosts", forbidden: []string{"deployments", "dpuprofiles", "dpuhosts", "clusterdnses", "dynamicprefixes"}, ask: doctor, result: view.No,
		},
		"doctor-sound": {clusters: "installed hosts", ask: doctor, result: view.Yes},
		"doctor-bare": {
			clusters: "stuck", ask: doctor, result: view.No,
			absent: []string{"dpfhcp.io", "metallb.io", "hypershift.openshift.io", "provisioning.dpu.nvidia.com"},
		},
		"doctor-misconfigured": {
			clusters: "installed hosts", ask: doctor, result: view.No,
			patches: map[string]string{
				"DPFOperatorConfig dpfoperatorconfig": "spec: null",
				"Deployment dpf-hcp-bridge":           "status: {readyReplicas: 1}",
				"Deployment dpf-hcp-bridge-temporal":  "status: null",
				"Namespace lb":                        "metadata: {name: other}",
				"ConfigMap ocp-bluefield-images":      `data: {v4.19.1: "registry.example.com/os:1", 4.19.2: "registry.example.com/os"}`,
				bridge:                                "metadata: {name: renamed}",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, strings.Fields(c.clusters)...)
			cluster.forbidden, cluster.absent = c.forbidden, c.absent
			for object, patch := range c.patches {
				cluster.patch(t, object, strings.ReplaceAll(patch, "\t", ""))
			}
			report, err := c.ask(t.Context(), cluster.session(t))
			require.NoError(t, err)
			assert.Equal(t, c.result, report.Result)
			var text strings.Builder
			view.Printer{Out: &text, Width: 110}.Report(report)
			requireGolden(t, name, text.String())
		})
	}
}

// Scripts depend on these field names.
func TestOutputForScriptsKeepsItsShape(t *testing.T) {
	session := load(t, "hosts").session(t)
	report, err := statusOf("host/worker-2")(t.Context(), session)
	require.NoError(t, err)
	rows, err := session.Hosts(t.Context(), Selection{AllNamespaces: true})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, view.Encode(&text, "yaml", report))
	require.NoError(t, view.Encode(&text, "json", rows))
	view.Printer{Out: &text}.Table(HostTable(rows, true))
	requireGolden(t, "scripts", text.String())
}

func TestHostsAreChosenByEitherNameAndATypoIsAnError(t *testing.T) {
	session := load(t, "hosts").session(t)
	for name, want := range map[string]int{"sample": 2, "worker-1": 1, "host/worker-2": 1} {
		rows, err := session.Hosts(t.Context(), Selection{Names: []string{name}})
		require.NoError(t, err)
		assert.Len(t, rows, want, name)
	}
	_, err := session.Hosts(t.Context(), Selection{Names: []string{"smaple"}})
	assert.ErrorContains(t, err, "smaple")
}

func TestNamespacesComeFromTheDeploymentUnlessOverridden(t *testing.T) {
	session := load(t, "installed").session(t)
	assert.Equal(t, resource.Namespaces{Own: "bridge-system", MetalLB: "lb", DPF: "dpf-operator-system"}, session.operator(t.Context()).namespaces)

	session = load(t, "installed").session(t)
	session.Overrides.DPF = "dpf"
	assert.Equal(t, resource.Namespaces{Own: "bridge-system", MetalLB: "lb", DPF: "dpf"}, session.operator(t.Context()).namespaces)

	assert.Equal(t, resource.DefaultNamespaces, load(t, "stuck").session(t).operator(t.Context()).namespaces)
}

func TestASuggestedCommandReachesTheSameClusterAndIsSafeInAShell(t *testing.T) {
	session := &Session{Options: Options{ClusterFlags: []string{"--context=my lab"}}}
	assert.Equal(t, `kubectl annotate 'a=$(b)'\''' -n site --field-manager=dpfhcp-plugin '--context=my lab'`, session.kubectl("site", "annotate", "a=$(b)'"))
}

func TestALongListShowsWhatNeedsAttention(t *testing.T) {
	cluster := load(t, "hosts")
	for i := range 500 {
		cluster.objects = append(cluster.objects, &document{Object: map[string]any{
			"apiVersion": "provisioning.dpu.nvidia.com/v1alpha1", "kind": "DPU",
			"metadata": map[string]any{"namespace": "dpu-clusters", "name": fmt.Sprint("dpu-", i)},
			"spec":     map[string]any{"cluster": map[string]any{"namespace": "dpu-clusters", "name": "sample"}},
			"status":   map[string]any{"phase": "Ready"},
		}})
	}
	cluster.patch(t, "DPU dpu-499", "status: {phase: Error}")
	report, err := statusOf("sample")(t.Context(), cluster.session(t))
	require.NoError(t, err)
	var text strings.Builder
	view.Printer{Out: &text}.Report(report)
	assert.Regexp(t, `DPUs .*\n.*✗ dpu-499 +Error\n`, text.String())
	assert.Regexp(t, `✓ 495 more DPUs +--all lists them`, text.String())
}
