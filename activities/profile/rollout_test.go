package profile

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "site", Name: name} }

func holding(objects ...client.Object) client.WithWatch {
	builder := fake.NewClientBuilder().WithScheme(resource.Scheme).WithRESTMapper(resource.Mapper).WithStatusSubresource(&v1alpha1.DPUProfile{})
	for _, object := range objects {
		builder.WithObjects(object.DeepCopyObject().(client.Object))
	}
	return builder.Build()
}

// rollingOut gives a published profile in the rollout "turn", and all its objects but the hosts.
func rollingOut(t *testing.T) (*v1alpha1.DPUProfile, []client.Object) {
	encode := func(value any) string {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return string(text)
	}
	parent := &v1alpha1.DPFHCPBridge{ObjectMeta: named("x")}
	parent.Spec.ClusterName, parent.Spec.DPUClusterRef.Namespace, parent.Spec.DPUClusterRef.Name = "x", "site", "x"
	parent.Status.Applied = encode(bridge.State{
		Format: 1, Lineage: bridge.Lineage(parent), NodePool: "x", Kubeconfig: "x", PullSecret: bridge.Secret{Name: "x"}, Release: bridge.Release{Image: "x"},
	})
	resource.SetCondition(&parent.Status.Progress, 0, v1alpha1.ConditionReady, true, v1alpha1.ReasonAsExpected, "")
	pool := &hypershift.NodePool{ObjectMeta: named("x")}
	pool.Annotations = map[string]string{boottemplate.AnnotationConfigVersion: "hash"}
	objects := []client.Object{
		parent, pool, &hypershift.HostedCluster{ObjectMeta: named("x"), Status: hypershift.Status{IgnitionEndpoint: "ignition.example.com"}},
		&corev1.ConfigMap{ObjectMeta: named("x"), Data: map[string]string{"bf.cfg": "@IGNITION_BASE64@"}},
	}
	for _, key := range []resource.Key{{Namespace: "site", Name: "x"}, {Namespace: "site-x", Name: "token-x-hash"}, {Namespace: "site-x", Name: boottemplate.CASecret}} {
		objects = append(objects, &corev1.Secret{ObjectMeta: resource.Meta(key, nil), Data: map[string][]byte{"password": {'x'}, "token": {'x'}, "tls.crt": {'x'}}})
	}

	x := v1alpha1.LocalObjectReference{Name: "x"}
	p := &v1alpha1.DPUProfile{ObjectMeta: named("x"), Spec: v1alpha1.DPUProfileSpec{BridgeRef: x, BootTemplateRef: x, DPUBMCSecretRef: x}}
	p.UID, p.Finalizers, p.Spec.Rollout.MaxUnavailable = "uid", []string{v1alpha1.Finalizer}, 1
	inputs := holding(objects...)
	s, err := profile.Load(t.Context(), profile.Sources{Reader: inputs, Hosts: inputs, DryRun: inputs, DPFNamespace: "dpf"}, p)
	require.NoError(t, err)
	s.BFB.Want.Object.(*dpf.BFB).Status.Phase = dpf.PhaseReady
	for _, item := range slices.Concat(s.Access(), s.Items, []resource.Item{s.BFB, {Want: s.Build.BootTemplate("", []byte("x"))}}) {
		objects = append(objects, item.Want.Object)
	}
	p.Status.Published = &v1alpha1.PublishedProfile{Revision: s.Build.Revision}
	p.Status.Applied = encode(map[string]any{"format": 1, "of": "site/x", "record": profile.State{Rollout: profile.Rollout{
		ID: "turn", RolloutStatus: v1alpha1.RolloutStatus{Request: "now", Revision: s.Build.Revision, State: v1alpha1.RolloutRunning},
	}}})
	return p, append(objects, p)
}

func TestARolloutWaitsOnTheCacheAndActsOnlyOnLiveHosts(t *testing.T) {
	p, objects := rollingOut(t)
	with := func(fleet string) client.WithWatch {
		all := slices.Clone(objects)
		for i, words := range strings.Split(fleet, ",") {
			host := &v1alpha1.DPUHost{ObjectMeta: named(string(rune('a' + i)))}
			host.Spec.ProfileRef.Name = p.Name
			resource.SetCondition(&host.Status.Progress, 0, v1alpha1.ConditionReady, !strings.Contains(words, "down"), v1alpha1.ReasonAsExpected, "")
			if strings.Contains(words, "old") {
				host.Status.DPUs = []v1alpha1.HostDPUStatus{{Revision: "old"}}
			}
			if strings.Contains(words, "down") {
				host.Status.DisruptedSince = new(metav1.Now())
			}
			if strings.Contains(words, "turn") {
				host.Annotations = map[string]string{v1alpha1.AnnotationRolloutTurn: "turn"}
			}
			all = append(all, host)
		}
		return holding(all...)
	}
	for name, test := range map[string]struct {
		cached, live, turns string
		follower, listsLive bool
	}{
		"only waiting":                   {cached: "old turn, old", live: "old turn, old", turns: "a"},
		"a turn that the cache lacks":    {cached: "old, old", live: "old, old turn", turns: "b", listsLive: true},
		"an outage that the cache lacks": {cached: "old, new", live: "old, down", listsLive: true},
		"a host that the cache lacks":    {cached: "new", live: "new, old", turns: "b", listsLive: true},
		"a follower that is behind":      {cached: "old turn, old", live: "turn, old", turns: "ab", follower: true, listsLive: true},
	} {
		t.Run(name, func(t *testing.T) {
			live, listed := with(test.live), false
			runner := &step.Runner[*v1alpha1.DPUProfile]{Kind: Kind(), Env: &step.Env{
				Cache: with(test.cached), Leads: func() bool { return !test.follower }, Events: &record.FakeRecorder{}, Namespaces: resource.Namespaces{DPF: "dpf"},
				Client: interceptor.NewClient(live, interceptor.Funcs{List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
					if _, hosts := list.(*v1alpha1.DPUHostList); hosts {
						listed = true
					}
					return live.List(ctx, list, options...)
				}}),
			}}
			env := (&testsuite.WorkflowTestSuite{}).NewTestActivityEnvironment()
			env.RegisterActivityWithOptions(runner.Activities(ObserveProfile)[RollOutHosts], activity.RegisterOptions{Name: RollOutHosts})
			value, err := env.ExecuteActivity(RollOutHosts, step.Call{
				Ref: step.Ref{Namespace: p.Namespace, Name: p.Name, UID: p.UID}, Operation: v1alpha1.OperationRollout, Recorded: true, Steps: []string{RollOutHosts}, Step: RollOutHosts,
			})
			require.NoError(t, err)
			var result step.Result
			require.NoError(t, value.Get(&result))
			assert.Equal(t, v1alpha1.ReasonRollingOut, result.Reason)
			assert.Equal(t, test.listsLive, listed)

			hosts, err := profile.Hosts(t.Context(), live, p)
			require.NoError(t, err)
			turns := ""
			for _, host := range hosts {
				if host.Annotations[v1alpha1.AnnotationRolloutTurn] != "" {
					turns += host.Name
				}
			}
			assert.Equal(t, test.turns, turns)
		})
	}
}

func TestARequestOutlastsARefusedWriteOfItsRollout(t *testing.T) {
	p, objects := rollingOut(t)
	p.Annotations = map[string]string{v1alpha1.AnnotationRollout: "next"}
	live := holding(objects...)
	refusing := interceptor.NewClient(live, interceptor.Funcs{Patch: func(ctx context.Context, _ client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
		if data, _ := patch.Data(object); strings.Contains(string(data), v1alpha1.AnnotationApplied) && strings.Contains(string(data), "next") {
			return apierrors.NewBadRequest("refused")
		}
		return live.Patch(ctx, object, patch, options...)
	}})
	runner := &step.Runner[*v1alpha1.DPUProfile]{Kind: Kind(), Env: &step.Env{
		Cache: live, Client: refusing, Leads: func() bool { return true }, Events: &record.FakeRecorder{}, Namespaces: resource.Namespaces{DPF: "dpf"},
	}}
	env := (&testsuite.WorkflowTestSuite{}).NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(runner.Activities(ObserveProfile)[BeginRollout], activity.RegisterOptions{Name: BeginRollout})
	_, _ = env.ExecuteActivity(BeginRollout, step.Call{
		Ref: step.Ref{Namespace: p.Namespace, Name: p.Name, UID: p.UID}, Operation: v1alpha1.OperationRollout, Steps: []string{BeginRollout}, Step: BeginRollout,
	})
	require.NoError(t, live.Get(t.Context(), resource.KeyOf(p), p))
	require.Contains(t, p.Status.Operation.Steps[0].Message, "refused")
	state, err := profile.ReadState(p)
	require.NoError(t, err)
	assert.Equal(t, "now", state.Rollout.Request, "a rollout that was never saved must not count as served")
}

func TestARequestIsRememberedBeyondTheAppliedState(t *testing.T) {
	p, objects := rollingOut(t)
	p.Annotations = map[string]string{v1alpha1.AnnotationRollout: "next"}
	live := holding(objects...)
	runner := &step.Runner[*v1alpha1.DPUProfile]{Kind: Kind(), Env: &step.Env{
		Cache: live, Client: live, Leads: func() bool { return true }, Events: &record.FakeRecorder{}, Namespaces: resource.Namespaces{DPF: "dpf"},
	}}
	env := (&testsuite.WorkflowTestSuite{}).NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(runner.Activities(ObserveProfile)[BeginRollout], activity.RegisterOptions{Name: BeginRollout})
	_, err := env.ExecuteActivity(BeginRollout, step.Call{
		Ref: step.Ref{Namespace: p.Namespace, Name: p.Name, UID: p.UID}, Operation: v1alpha1.OperationRollout, Steps: []string{BeginRollout}, Step: BeginRollout,
	})
	require.NoError(t, err)

	for request, want := range map[string]v1alpha1.OperationType{"now": "", "next": "", "new": v1alpha1.OperationRollout} {
		after, err := resource.Get[v1alpha1.DPUProfile](t.Context(), live, resource.KeyOf(p))
		require.NoError(t, err)
		delete(after.Annotations, v1alpha1.AnnotationApplied)
		after.Status.Applied, after.Annotations[v1alpha1.AnnotationRollout] = "", request
		snapshot, err := profile.Load(t.Context(), profile.Sources{Reader: live, Hosts: live, DryRun: live, DPFNamespace: "dpf"}, after)
		require.NoError(t, err)
		assert.Equal(t, want, snapshot.Plan().Operation, request)
	}
}
