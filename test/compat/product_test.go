package compat

// This is the only file that names the product's packages. When code moves, point it at the
// new place; the other files and testdata stay as they are.

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

// payloads gives a new value of each payload's type.
func payloads() map[string]any {
	return map[string]any{
		"ref": &step.Ref{}, "input": &engine.Input{}, "call": &step.Call{}, "plan": &step.Plan{}, "result": &step.Result{}, "pass": &activities.Pass{},
	}
}

// The next three read a resource's applied state, and give its value and what saving it would store.

func storeOf(object v1alpha1.Resource) resource.Store {
	return resource.Store{Client: fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(object).WithStatusSubresource(object).Build()}
}

// blank gives a resource without its state, so that what is saved on it comes from the value alone.
func blank[T v1alpha1.Resource](object T) T {
	object = object.DeepCopyObject().(T)
	object.SetAnnotations(nil)
	return object
}

func reopenBridge(t *testing.T, object *v1alpha1.DPFHCPBridge) (state any, saved string) {
	stored, err := bridge.ReadState(object)
	require.NoError(t, err)
	require.NotNil(t, stored)
	object = blank(object)
	require.NoError(t, resource.Save(t.Context(), storeOf(object), object, resource.Applied, stored))
	return stored, object.Annotations[v1alpha1.AnnotationApplied]
}

func reopen[S any](t *testing.T, object v1alpha1.Resource) (state any, saved string) {
	stored, err := resource.ReadState[S](object)
	require.NoError(t, err)
	object = blank(object)
	require.NoError(t, resource.SaveState(t.Context(), storeOf(object), object, stored))
	return stored, object.GetAnnotations()[v1alpha1.AnnotationApplied]
}

func reopenProfile(t *testing.T, object *v1alpha1.DPUProfile) (state any, saved string) {
	return reopen[profile.State](t, object)
}

func reopenHost(t *testing.T, object *v1alpha1.DPUHost) (state any, saved string) {
	return reopen[host.State](t, object)
}

// idleStep gives an activity that runs a step without effect on a bridge, and a way to read that bridge.
func idleStep(t *testing.T, object *v1alpha1.DPFHCPBridge) (function any, read func() *v1alpha1.DPFHCPBridge) {
	type observation = step.Observation[*v1alpha1.DPFHCPBridge]
	store, kind := storeOf(object), activities.Kind()
	kind.Observe = func(context.Context, *step.Env, client.Reader, *v1alpha1.DPFHCPBridge) (observation, error) {
		return observation{Plan: step.Plan{Operation: v1alpha1.OperationUpgrade}, Report: func(*v1alpha1.DPFHCPBridge) {}}, nil
	}
	kind.Steps["Idle"] = func(context.Context, *step.Run[*v1alpha1.DPFHCPBridge]) (step.Result, error) {
		return step.Done("Done."), nil
	}
	runner := step.Runner[*v1alpha1.DPFHCPBridge]{Kind: kind, Env: &step.Env{Client: store.Client, Events: &record.FakeRecorder{}, Leads: func() bool { return false }}}
	return runner.Activities(activities.Observe)["Idle"], func() *v1alpha1.DPFHCPBridge {
		_, err := store.Refresh(t.Context(), object)
		require.NoError(t, err)
		return object
	}
}

func registerWorkflows(registry workflowRegistry) {
	for _, kind := range kinds.All {
		kind.Workflow.Register(registry)
	}
}

func registerActivities(registry worker.ActivityRegistry) {
	process := &kinds.Process{Cache: &watcher.Cache{}, Temporal: &watcher.Temporal{}, Kinds: kinds.All}
	for _, kind := range kinds.All {
		for name, function := range kind.Setup(process).Activities {
			registry.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
		}
	}
}

func constants() facts {
	var ids []string
	for _, kind := range kinds.All[:3] {
		ids = append(ids, kind.Workflow.ID(step.Ref{Namespace: "site", Name: "example", UID: "uid"}))
	}
	return facts{
		"workflow IDs": ids,
		"signals":      []string{engine.SignalChanged, engine.SignalChildLost, v1alpha1.SignalRetry, v1alpha1.SignalAbort},
		"outcomes":     []step.Outcome{step.OutcomeDone, step.OutcomeWaiting, step.OutcomeBlocked, step.OutcomeAborted, step.OutcomeSuperseded},
		"components": []bridge.Component{
			bridge.Claim, bridge.Override, bridge.Pool, bridge.Advertisement, bridge.PullSecret, bridge.SSHKey, bridge.EtcdKey,
			bridge.HostedCluster, bridge.NodePool, bridge.Kubeconfig,
		},
		"field manager": resource.FieldManager,
	}
}

// bridgeNames takes a bridge with an applied state.
func bridgeNames(t *testing.T, object *v1alpha1.DPFHCPBridge, secret map[string][]byte, vips ...string) facts {
	state, err := bridge.ReadState(object)
	require.NoError(t, err)
	build := bridge.Builder{Bridge: object, State: state}
	names := facts{
		"labels": bridge.OwnerOf(object, state).LabelsFor(bridge.Pool), "pool": bridge.Name(object), "etcd key": bridge.Name(object, "etcd-key"),
		"leases":    leases(bridge.ClaimsOf(object, vips...)),
		"placement": state.Placement(), "no placement": (&bridge.State{}).Placement(),
		"override": describe(build.Override(state.Release).Object), "kubeconfig": describe(build.Kubeconfig(state.Kubeconfig, []byte("kind: Config")).Object),
		"kubeconfig mark": bridge.KubeconfigMark(object, state.Kubeconfig),
	}
	for i, key := range []string{".dockerconfigjson", "id_rsa.pub"} {
		content, problem := bridge.Credentials[i].Read(object, &corev1.Secret{Data: secret})
		require.Nil(t, problem)
		names["copy of "+key] = bridge.Credentials[i].Entry(object, content)
	}
	return names
}

func profileNames(_ *testing.T, object *v1alpha1.DPUProfile, template, ignitionVersion string) facts {
	build := profile.NewBuilder("dpf", object, resource.Key{Namespace: "dpf", Name: "dpus"}, template, ignitionVersion)
	var services []any
	for _, service := range build.Services() {
		services = append(services, describe(service.Object))
	}
	return facts{
		"revision": build.Revision, "cluster label": profile.ClusterLabel(resource.KeyOf(object)), "services": services,
		"bfb": describe(build.BFB().Object), "flavor": describe(build.Flavor().Object), "set": describe(build.Set().Object),
		"boot template": describe(build.BootTemplate("rendered", []byte("token")).Object),
	}
}

func hostNames(t *testing.T, object *v1alpha1.DPUHost, secret *corev1.Secret) facts {
	key, first := resource.KeyOf(object), object.Spec.DPUs[0]
	hold := &dpf.DPUNodeMaintenance{}
	reader := fake.NewClientBuilder().WithScheme(resource.Scheme).WithInterceptorFuncs(interceptor.Funcs{
		Get: func(ctx context.Context, inner client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			if _, isHold := into.(*dpf.DPUNodeMaintenance); isHold {
				hold.Name = key.Name
			}
			return inner.Get(ctx, key, into)
		},
	}).Build()
	snapshot, err := host.Load(t.Context(), reader, resource.Namespaces{DPF: "dpf"}, object)
	require.NoError(t, err)
	items := snapshot.Items()
	node := snapshot.NodeItem().Want.Object
	node.GetLabels()[v1alpha1.LabelDPUSet] = "set"

	snapshot.State, snapshot.DPUs = host.State{Disruptions: 2}, nil
	for _, uid := range []types.UID{"first", "second"} {
		snapshot.DPUs = append(snapshot.DPUs, &dpf.DPU{ObjectMeta: metav1.ObjectMeta{UID: uid}, Status: dpf.DPUStatus{Phase: "Error"}})
	}
	_, failed := snapshot.Failed()
	names := facts{
		"hardware": host.Hardware(object), "leases": leases(snapshot.HardwareClaims()), "failed DPUs": failed,
		"maintenance request": snapshot.State.MaintenanceRequest(object), "reboot request": host.Request{Marks: []string{"first@1", "second@2"}}.ID(),
		"node": describe(node), "device": describe(items[0].Want.Object),
		"dpu": host.DPUName(key, first.SerialNumber), "hold": hold.Name,
	}
	if object.Spec.BMC != nil {
		login, problem := host.ReadLogin(*object.Spec.BMC, resource.KeyOf(secret), secret)
		require.Nil(t, problem)
		names["login"] = login.Version
	}
	return names
}

func leases(claims []resource.Claim) (names []string) {
	for _, one := range claims {
		names = append(names, one.LeaseName())
	}
	return names
}
