package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// gitOpsBlock gives the block of docs/operating.md that holds a text.
func gitOpsBlock(t testing.TB, part string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(theLab.Root, "docs", "operating.md"))
	require.NoError(t, err)
	blocks := codeBlock.FindAllStringSubmatch(string(page), -1)
	at := slices.IndexFunc(blocks, func(block []string) bool { return strings.Contains(block[1], part) })
	require.GreaterOrEqual(t, at, 0, "the page has no block with %q", part)
	return blocks[at][1]
}

// followGitOpsPage runs one of the page's blocks for this site's bridge.
func (s site) followGitOpsPage(dir, part string, env ...string) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.Ctx, labtest.Timeout)
	defer cancel()
	script := strings.NewReplacer("dpu-clusters", s.Namespace, "sample", s.Bridge.Name).Replace(gitOpsBlock(s.T, part))
	shell := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	shell.Dir, shell.Env = dir, append(env, "PATH="+theLab.ToolDir()+":"+os.Getenv("PATH"), "HOME="+theLab.Dir, "KUBECONFIG="+theLab.Management.Kubeconfig)
	out, err := shell.CombinedOutput()
	require.NoError(s.T, err, "%s\n%s", script, out)
}

func TestTheRunbookOfTheGitOpsPageWorks(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	s.Bridge.Spec.DeletionProtection = true
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bridge.yaml"), []byte(manifestOf(s.Fixture, s.Bridge)), 0o600))
	s.Up()
	cluster, key, kubeconfig := s.HostedCluster(), s.etcdKey(), s.Kubeconfig()
	s.followGitOpsPage(dir, ">etcd-key.json")

	s.Remove(s.Bridge)
	s.waitDeletionHeld()
	s.followGitOpsPage(dir, "finalizers")
	s.Bridge = s.waitSettled()
	assert.Equal(t, []any{cluster.UID, cluster.Generation, kubeconfig.Data}, []any{s.HostedCluster().UID, s.HostedCluster().Generation, s.Kubeconfig().Data})

	// A confirmed deletion stands in for the disaster.
	s.Remove(s.Bridge)
	s.waitDeletionHeld()
	s.followGitOpsPage(dir, "confirm-delete")
	s.WaitGone()
	s.WaitNothingLeft()
	s.WaitDeleted(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ControlPlaneNamespace()}})

	// The manifest comes back with a confirmation that was left in Git.
	began, left := time.Now(), map[string]string{v1alpha1.AnnotationConfirmRecreate: string(s.Bridge.UID)}
	s.followGitOpsPage(dir, "create -f etcd-key.json")
	s.reapply(func(b *v1alpha1.DPFHCPBridge) { b.Annotations = left })
	s.waitClusterLost(string(s.Bridge.UID))
	s.requireNoEffect(began)
	s.followGitOpsPage(dir, "confirm-recreate", "UID_IN_THE_MESSAGE="+string(s.Bridge.UID))
	s.waitSettled()
	assert.NotEqual(t, cluster.UID, s.HostedCluster().UID)
	assert.Equal(t, key.Data, s.etcdKey().Data, "a snapshot can be read only with the old key")
}

func TestAPlainManifestWaitsForTheRestoreThatFollowsIt(t *testing.T) {
	s := runningSite(t)
	key, backup := s.etcdKey(), s.backUpAndLoseAll()
	began := time.Now()
	s.veleroRestore(append(backup.first, backup.dpuCluster)...)
	s.reapply()
	s.waitClusterLost(string(s.Bridge.UID))

	for _, next := range []client.Object{backup.hostedCluster, backup.pool, backup.advertisement} {
		s.veleroRestore(next)
		s.waitRestoring(backup.nodePool)
	}
	s.requireNoEffect(began)
	s.veleroRestore(backup.nodePool)
	s.waitSettled()
	s.requireUsersSettings()
	assert.Equal(t, key.Data, s.etcdKey().Data)
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LNil
	}
	return table
}

// argoHealth runs a check as Argo CD does: with the object in obj, and without the string library.
func (s site) argoHealth(script string, object client.Object) string {
	s.T.Helper()
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	lua.OpenTable(state)
	state.SetGlobal("obj", toLua(state, s.Unstructured(object).Object))
	require.NoError(s.T, state.DoString(script))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String() + " " + result.RawGetString("message").String()
}

func TestArgoCDsHealthCheckFollowsABridge(t *testing.T) {
	s := newSite(t)
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "argocd-cm"}}
	s.Create(settings)
	patch := filepath.Join(t.TempDir(), "health.yaml")
	require.NoError(t, os.WriteFile(patch, []byte(gitOpsBlock(t, "resource.customizations")), 0o600))
	_, err := theLab.Run(s.Ctx, nil, "kubectl", "-n", s.Namespace, "patch", "configmap", settings.Name, "--patch-file", patch)
	require.NoError(t, err)
	checks := labtest.Read(s.Fixture, client.ObjectKeyFromObject(settings), settings).Data
	const prefix = "resource.customizations.health."
	script := checks[prefix+"dpfhcp.io_DPFHCPBridge"]
	for _, kind := range kinds.All {
		gvk := s.Unstructured(kind.Object).GroupVersionKind()
		assert.Equal(t, script, checks[prefix+gvk.Group+"_"+gvk.Kind], gvk.Kind)
	}
	is := func(want string, bridge *v1alpha1.DPFHCPBridge) {
		t.Helper()
		assert.Regexp(t, "^"+want, s.argoHealth(script, bridge))
	}

	is("Progressing", s.Bridge)
	s.behave(hypershift.Behavior{Unavailable: true})
	s.Create(s.PullSecret, s.DPUCluster, s.Bridge)
	is("Progressing", s.Bridge)
	is("Degraded SecretNotFound: Secret "+s.Namespace+"/ssh-key", s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonSecretNotFound))
	s.Create(s.SSHKey)
	is("Progressing HostedClusterUnavailable", s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterUnavailable))
	s.recover()
	ready := s.WaitReady()
	is("Healthy", ready)

	s.behave(hypershift.Behavior{Unavailable: true})
	is("Degraded HostedClusterUnavailable", s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterUnavailable))
	s.recover()
	s.WaitReady()

	// The answer to an edit still has the Ready of the spec before it.
	is("Progressing", s.Edit(func(b *v1alpha1.DPFHCPBridge) { toRelease("4.19.1")(b); b.Spec.Paused = true }))
	is("Suspended Paused", s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPaused))
	s.change(func(b *v1alpha1.DPFHCPBridge) {
		tomorrow := time.Now().UTC().Add(36 * time.Hour)
		b.Spec.Paused, b.Spec.MaintenanceWindows = false, []v1alpha1.MaintenanceWindow{{Schedule: tomorrow.Format("4 15 2 1 *"), Duration: metav1.Duration{Duration: time.Hour}}}
	})
	is("Suspended OutsideMaintenanceWindow", s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonOutsideMaintenanceWindow))

	// An outage would disturb the other tests, and changes only this condition.
	meta.SetStatusCondition(&ready.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionOrchestratorHealthy, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonTemporalUnreachable,
	})
	is("Degraded TemporalUnreachable", ready)
}
