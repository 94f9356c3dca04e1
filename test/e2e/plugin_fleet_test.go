package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestPluginSteersAFleetByLabelAndByNames(t *testing.T) {
	f := newFixture(t)
	f.Bridge.Labels = map[string]string{"fleet": f.Namespace}
	stuck, bystander := lab.NewBridge(f.Namespace, "stuck", labtest.NewVIP()), lab.NewBridge(f.Namespace, "bystander", labtest.NewVIP())
	stuck.Labels = f.Bridge.Labels
	name, selector := f.Up().Bridge.Name, "-lfleet="+f.Namespace
	f.Create(stuck, bystander)
	t.Cleanup(func() { f.Remove(stuck, bystander) })

	f.Plugin(1, "wait", "-A", selector, "--stalled-timeout=0", pluginTimeout).Says("✓ "+f.Key().String(), "DPUClusterNotFound", "1 of 2 Ready").Omits("bystander")
	f.Plugin(1, "status", "-A", selector).Says(f.Namespace+" "+name+" Ready 4.19.0 4.19.0", "DPUClusterNotFound", "1 of 2 Ready").Omits("bystander", f.Endpoint())
	f.Plugin(1, "status", name, "stuck", "-o", "wide").Says(f.Endpoint()).Omits("NAMESPACE")
	var report struct {
		Rows []struct{ Name, HeldBy string }
	}
	require.NoError(t, json.Unmarshal([]byte(f.Plugin(1, "status", selector, "-o", "json").Stdout), &report))
	// Another test's CSR may hold the first, since hosted API servers are shared.
	require.Len(t, report.Rows, 2)
	assert.Equal(t, []string{name, "stuck", "DPUClusterNotFound"}, []string{report.Rows[0].Name, report.Rows[1].Name, report.Rows[1].HeldBy})
	f.Plugin(1, "status", "-lfleet=none").Says(`has no bridge that matches "fleet=none"`)

	f.Plugin(2, "pause", "bridge/"+name, "bridge/absent").Says("does not exist")
	assert.False(t, f.Get().Spec.Paused, "a wrong name stops the whole command")
	f.Plugin(0, "pause", "--kind=bridge", selector, pluginTimeout).Says("2 of 2 acknowledged")
	paused := f.Get()
	assert.True(t, paused.Spec.Paused)
	require.NoError(t, theLab.Client.Get(f.Ctx, client.ObjectKeyFromObject(bystander), bystander))
	assert.False(t, bystander.Spec.Paused)
	var managers []string
	for _, entry := range paused.ManagedFields {
		if strings.Contains(entry.FieldsV1.String(), `"f:paused"`) {
			managers = append(managers, entry.Manager)
		}
	}
	assert.Equal(t, []string{"dpfhcp-plugin"}, managers, "Flux undoes what a manager named kubectl* wrote")

	f.Plugin(2, "resume", "-A", "--kind=bridge").Says("every bridge of the cluster", "--yes")
	f.Plugin(2, "resume", "-A", "--kind=bridge", "-l", " ").Says("-l is empty")
	f.Plugin(0, "resume", "bridge/"+name, "bridge/stuck", pluginTimeout)
	f.Plugin(0, "retry", "-A", selector, pluginTimeout).Says("2 of 2 acknowledged")
	assert.NotEmpty(t, f.Get().Status.LastHandledRetry)
}

func TestPluginTellsANearMissAnIdleApprovalAndANodeThatIsNotReady(t *testing.T) {
	f := csrFixture{newFixture(t).ReserveHosted().Up()}
	node, _ := f.joining()
	qualified := f.NewKubelet()
	qualified.Name = node.Name + ".corp.example.com"
	miss := f.send(qualified.BootstrapRequest())
	f.waitHeld(miss, "UnknownDPU")
	for _, name := range []string{node.Name, qualified.Name, "bridge/" + f.Bridge.Name} {
		f.Plugin(1, "why", name).Says(`asks as "`+qualified.Name+`"`, "hostname exactly "+node.Name).Omits("No request", "✓ DPU ")
	}
	f.Plugin(0, "status", "-l", "!none").Says("0/1", "CSR UnknownDPU").Omits("✓")
	f.withdraw(miss)

	require.NoError(t, node.Bootstrap(f.bounded()))
	f.Plugin(1, "why", node.Name).Says("Its CSR was approved", "no Node has registered", "journalctl -u kubelet").Omits("No request")

	require.NoError(t, node.Register(f.bounded()))
	assert.Empty(t, f.waitCounts(1, 1, 0).Status.DPUs.NotJoined)
	require.NoError(t, node.UpdateStatus(f.bounded(), func(status *corev1.NodeStatus) {
		status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}}
	}))
	assert.Equal(t, []string{node.Name}, f.waitCounts(1, 0, 0).Status.DPUs.NotJoined)
	f.Plugin(0, "status", f.Bridge.Name).Says("1 of 1 DPU not joined", "kubectl dpfhcp why "+f.Bridge.Name+" "+node.Name).Omits("✓ " + node.Name)
	f.Plugin(1, "why", "node/"+node.Name).Says("not Ready", "KubeletNotReady")
}

func TestPluginPlanCountsDisruptions(t *testing.T) {
	f := newFixture(t).ReserveHosted().Up()
	f.JoinDPU()
	csrFixture{f}.waitCounts(1, 1, 0)
	edited := func(name, release string) string {
		bridge := lab.NewBridge(f.Namespace, name, f.Bridge.Spec.MetalLBVirtualIP)
		bridge.Spec = f.Bridge.Spec
		bridge.Spec.OCPReleaseImage = lab.ReleaseImage(release)
		return manifestOf(f, bridge)
	}
	strict := []string{"-f", "-", "--fail-on-disruption"}
	planOf(f, 0, edited(f.Bridge.Name, "4.19.0"), strict...).Says("1 unchanged", "No problem found")
	upgrade := edited(f.Bridge.Name, "4.20.0")
	planOf(f, 0, upgrade).Says("! Disruption", "1 DPU would need reflashing", "1 edited", "2 disruptions").Omits("No problem found")
	planOf(f, 1, upgrade, append(strict, "--problems-only")...).Says("! Disruption").Omits("~ HostedCluster")
	planOf(f, 1, "", "--delete", f.Bridge.Name, "--fail-on-disruption").Says("! Disruption", "1 disruption").Omits("No problem found")
	planOf(f, 1, edited("renamed", "4.19.0")).Says("set deletionPolicy to Orphan on "+f.Bridge.Name, "! Disruption Renamed", "1 problem found, and 1 disruption")
}

func TestPluginPrintsTheBridgeThatAdoptsACluster(t *testing.T) {
	s := newSite(t)
	made := s.buildByHand()
	before := s.HostedCluster()
	s.Plugin(2, "adopt", "dpus").Says("add --print")
	printed := s.Plugin(0, "adopt", "dpus", "--print")
	assert.Empty(t, printed.Stderr)
	s.Bridge = &v1alpha1.DPFHCPBridge{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(printed.Stdout), s.Bridge))
	s.Create(s.Bridge)
	s.WaitReady()
	s.WaitEvent(corev1.EventTypeNormal, "Adopted")
	s.requireAlive(made.all()...)
	assert.Equal(t, before.Spec.Release, s.HostedCluster().Spec.Release)
	assert.Equal(t, before.Spec.SecretEncryption, s.HostedCluster().Spec.SecretEncryption)
	assert.True(t, s.Get().Spec.DeletionProtection)
	s.Delete()
	s.SetAnnotation(s.Bridge, v1alpha1.AnnotationConfirmDelete, string(s.Bridge.UID))
	s.WaitGone()
}

func TestPluginImportsWhatTheAPIAcceptsWithNoCluster(t *testing.T) {
	f := newFixture(t)
	imported := func(exitCode int, args ...string) labtest.Output {
		command := f.PluginCommand(append([]string{"import"}, args...)...)
		command.Env = []string{"HOME=" + command.Dir}
		return f.Run(exitCode, command)
	}
	for path, want := range map[string]string{
		"deploy/samples/provisioning/hosts.csv":              "dpuhost.dpfhcp.io/worker-1\ndpuhost.dpfhcp.io/worker-2\n",
		"internal/plugin/importer/testdata/provisioner.yaml": "dpfhcpbridge.dpfhcp.io/east\n",
	} {
		out, err := theLab.Run(f.Ctx, []byte(imported(0, filepath.Join(theLab.Root, path)).Stdout), "kubectl", "create", "--dry-run=server", "-o", "name", "-f", "-")
		require.NoError(t, err)
		assert.Equal(t, want, out)
	}
	broken := filepath.Join(t.TempDir(), "hosts.csv")
	require.NoError(t, os.WriteFile(broken, []byte("\ufeffhost;serial;dpu bmc;reboot\r\na;S1;192.0.2.1;manual\r\nb;S2;none;manual\r\n"), 0o600))
	assert.Empty(t, imported(2, broken, "--profile=p").Says("row 3, column C").Stdout)
}
