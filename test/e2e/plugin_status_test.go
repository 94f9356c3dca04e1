package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const pluginTimeout = "--timeout=2m"

func TestPluginFollowsABridgeFromStuckToGone(t *testing.T) {
	f := newFixture(t)
	name := f.Bridge.Name
	f.Create(f.SSHKey, f.DPUCluster, f.Bridge)
	f.Plugin(1, "wait", name, "--stalled-timeout=0", pluginTimeout).Says("✗ Validate SecretNotFound", "is stalled: SecretNotFound")
	f.Plugin(3, "wait", name, "--timeout=10ms").Says("is not Ready after 10ms")
	f.Plugin(1, "status", name).Says("✗ Secrets SecretNotFound: Secret "+f.Namespace+"/pull-secret does not exist", "✓ DPUCluster", "○ HostedCluster").Omits("\x1b")
	f.Plugin(2, "kubeconfig", name).Says("has no hosted cluster")

	f.Plugin(0, "abort", name, pluginTimeout).Says("held at step Validate")
	aborted := f.Get()
	assert.Equal(t, v1alpha1.PhaseAborted, aborted.Status.Phase, "abort returns only once it has been acted on")
	assert.Equal(t, aborted.Annotations[v1alpha1.AnnotationAbort], aborted.Status.LastHandledAbort)
	f.Create(f.PullSecret)
	f.Plugin(1, "status", name).Says("kubectl dpfhcp retry " + name + " -n " + f.Namespace)
	f.Plugin(0, "retry", name, pluginTimeout)
	retried := f.Get()
	assert.Equal(t, retried.Annotations[v1alpha1.AnnotationRetry], retried.Status.LastHandledRetry)

	assert.Equal(t, "DPFHCPBridge "+f.Key().String()+" is Ready.\n", f.Plugin(0, "wait", name, pluginTimeout).Stdout)
	f.Plugin(0, "status").Says("✓ InjectKubeconfig", "runs 4.19.0 at https://"+f.Endpoint(), "Workflow: "+theLab.Temporal.UIURL)
	var report struct {
		Result string
		Items  []struct{ State, Subject string }
	}
	require.NoError(t, json.Unmarshal([]byte(f.Plugin(0, "status", "dpfbridge/"+name, "-o", "json").Stdout), &report))
	assert.Equal(t, "Yes", report.Result)
	assert.Equal(t, []struct{ State, Subject string }{{"OK", "DPFHCPBridge " + f.Key().String()}}, report.Items)
	assert.Equal(t, string(f.Kubeconfig().Data["admin.conf"]), f.Plugin(0, "kubeconfig", name).Stdout)
	_, err := clientcmd.Load([]byte(f.Plugin(0, "kubeconfig", name, "-o", "json").Stdout))
	require.NoError(t, err)
	f.Plugin(0, "abort", name, pluginTimeout).Says("the abort has lapsed")

	f.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = true })
	f.Delete()
	f.WaitFalse(v1alpha1.ConditionReady, "", "hypershift.openshift.io/finalizer")
	f.Plugin(1, "status", name).Says("● WaitUntilGone", "Still there", "held by finalizer hypershift.openshift.io/finalizer", "○ IPAddressPool")
	f.Plugin(1, "wait", name).Says("is being deleted", "--for=delete")
	f.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = false })
	f.Plugin(0, "wait", name, "--for=delete", pluginTimeout)
	f.Plugin(2, "status", name).Says("does not exist")
}

func TestPluginSaysWhyADPUHasNotJoined(t *testing.T) {
	f := csrFixture{newFixture(t).Up()}
	name, node := f.Bridge.Name, f.NewKubelet()
	f.Plugin(1, "why", name, node.Name).Says("No DPU has this name")

	dpu := f.AddDPU(node.Name, "OS Installing")
	request := node.BootstrapRequest()
	request.Name = node.Name + "\x1b[2J\u009b"
	csr := f.send(request)
	f.Plugin(1, "why", name, node.Name).Says(`phase "OS Installing"`, "DPUNotJoining: Held for", "DPF is still provisioning it").Omits("\x1b", "\u009b")
	f.Plugin(1, "why", name, node.Name, "-o", "json").Omits("\x1b", "\u009b")
	f.withdraw(csr)

	f.setPhase(dpu, dpf.PhaseClusterConfig)
	f.Plugin(1, "why", name, node.Name).Says("No request from its kubelet is pending", "https://"+f.Endpoint())
	f.join(node)
	f.Plugin(0, "why", name, node.Name).Says("✓ Node Ready", "It has joined.")

	// The lab's proxy is the only way to a hosted API, so a closed port in its place cuts that off.
	ports, err := theLab.ReservePorts(1)
	require.NoError(t, err)
	other := f.NewKubelet()
	f.AddDPU(other.Name, "Rebooting")
	held := f.send(other.BootstrapRequest())
	f.waitHeld(held, "DPUNotJoining")
	cutOff := f.PluginCommand("why", name, other.Name)
	cutOff.Env = append(cutOff.Env, fmt.Sprint("HTTPS_PROXY=http://127.0.0.1:", ports[0]))
	f.Run(1, cutOff).Says("? Hosted API Not checked", "as the bridge last reported them", "DPUNotJoining: Held for")
	f.withdraw(held)
}

func TestPluginWorksThroughKubectlAndCompletes(t *testing.T) {
	f := newFixture(t)
	f.Create(f.Bridge)
	plugin := f.PluginCommand("version")
	for _, name := range []string{"kubectl-dpfhcp", "kubectl_complete-dpfhcp"} {
		require.NoError(t, os.Symlink(plugin.Path, filepath.Join(plugin.Dir, name)))
	}
	path, err := theLab.Tool("kubectl")
	require.NoError(t, err)
	kubectl := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), path, args...)
		command.Env = append(plugin.Env, "PATH="+plugin.Dir)
		return command
	}
	f.Run(0, kubectl("dpfhcp", "version")).Says("kubectl-dpfhcp dev")
	f.Run(0, kubectl("__complete", "dpfhcp", "sta")).Says("status")
	f.Run(0, kubectl("__complete", "dpfhcp", "retry", "-n", f.Namespace, "")).Says(f.Bridge.Name + " :4")
}

func TestPluginNamesAMistakeInItsArguments(t *testing.T) {
	f := newFixture(t)
	f.Create(f.Bridge)
	for says, args := range map[string][]string{
		"DPU is missing":                     {"why"},
		`"b" is one argument too many`:       {"abort", "a", "b"},
		"-o takes json, yaml or wide":        {"status", "-o", "name"},
		"--for takes ready or delete":        {"wait", "dpus", "--for=condition=Ready"},
		"give either -f FILE or --delete":    {"plan"},
		"a namespace goes after -n":          {"status", f.Key().String()},
		`no bridge can be called "\x1b[31m"`: {"status", "\x1b[31m"},
		"that is the name of a bridge":       {"pause", "dpus"},
		"--dpu is empty":                     {"reprovision", "h", "--dpu="},
		"give either names or -l":            {"status", "dpus", "-l", "a=b"},
		"is no label selector":               {"status", "-l", "a b"},
		"unknown flag: --nope; see":          {"doctor", "--nope"},
		"does not exist; for the one in":     {"status", "dpus", "-n", "default"},
	} {
		assert.Empty(t, f.Plugin(2, args...).Says(says).Stdout)
	}
	unconfigured := f.PluginCommand("doctor")
	unconfigured.Env = append(unconfigured.Env, "KUBECONFIG=", "KUBERNETES_MASTER="+theLab.Management.Config.Host)
	f.Run(2, unconfigured).Says("no cluster is configured")
}
