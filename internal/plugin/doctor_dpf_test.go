package plugin

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
)

func TestDoctorJudgesDPFByWhatIsAskedOfIt(t *testing.T) {
	const (
		config, operator = "DPFOperatorConfig dpfoperatorconfig", "Deployment dpf-hcp-bridge"
		off              = "spec: {template: {spec: {containers: [{name: controller, args: [run, --metallb-namespace=lb]}]}}}"
		trusted          = "spec: {overrides: null, provisioningController: {installInterface: null}}"
		noTemplates      = "spec: {overrides: null, provisioningController: null}"
		noVIP            = "spec: {overrides: null}"
		publishing       = "spec: {dpuDeploymentRef: {name: mine, namespace: dpf-operator-system}}"
	)
	for name, test := range map[string]struct {
		patches       map[string]string
		subject, says string
		state         view.State
	}{
		"trusted host, provisioning off": {map[string]string{operator: off, config: noTemplates}, "DPF", "in trusted-host mode", view.OK},
		"and a bridge that publishes":    {map[string]string{operator: off, config: trusted, "DPFHCPBridge sample": publishing}, "DPF", "in trusted-host mode", view.OK},
		"what DPF would ignore": {
			map[string]string{operator: off, config: noTemplates, "DPFHCPBridge sample": publishing}, "DPF", "enableDynamicBFCFGTemplates", view.Failed,
		},
		"no VIP, provisioning off":      {map[string]string{operator: off, config: noVIP}, "DPF", "kubernetesAPIServerVIP", view.Warning},
		"no VIP, provisioning on":       {map[string]string{config: noVIP}, "Provisioning", "kubernetesAPIServerVIP", view.Failed},
		"trusted host, provisioning on": {map[string]string{config: trusted}, "Provisioning", "choose zero-trust", view.Failed},
		"no policy": {
			map[string]string{"ValidatingAdmissionPolicy " + profile.Guard: "metadata: {name: other}"}, "Provisioning", "delete all its DPUs", view.Failed,
		},
		"a gone profile's label": {
			map[string]string{"DPUCluster sample": "metadata: {labels: {profile.dpfhcp.io/0123456789ab: 'true'}}"},
			"DPUCluster dpu-clusters/sample", "--overwrite profile.dpfhcp.io/0123456789ab=released", view.Warning,
		},
		"that its set still needs": {
			map[string]string{"DPUProfile sample": "metadata: {name: other}"}, "DPUCluster dpu-clusters/sample", "Leave it for as long as DPUSet", view.Warning,
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, "installed", "hosts")
			cluster.objects = append(cluster.objects, parse(t, `{apiVersion: provisioning.dpu.nvidia.com/v1alpha1, kind: DPUSet,
  metadata: {name: set, namespace: dpf-operator-system}, spec: {dpuTemplate: {spec: {cluster: {selector: {matchLabels: {profile.dpfhcp.io/bef65fb42603: "true"}}}}}}}`))
			for object, patch := range test.patches {
				cluster.patch(t, object, patch)
			}
			report, err := cluster.session(t).Doctor(t.Context())
			require.NoError(t, err)
			lines := report.Items
			for i := 0; i < len(lines); i++ {
				lines = append(lines, lines[i].Items...)
			}
			at := slices.IndexFunc(lines, func(line view.Line) bool {
				return line.Subject == test.subject && strings.Contains(line.Message, test.says)
			})
			require.GreaterOrEqual(t, at, 0, "%v", lines)
			assert.Equal(t, test.state, lines[at].State)
		})
	}
}
