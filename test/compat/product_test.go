package compat

// This is the only file that names the product's packages. When code moves, point it at the
// new place; the other files and testdata stay as they are.

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/tools/record"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities"
	provisioningsteps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
	provisioningworkflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/provisioning"
)

// payloads gives a new value of each payload's type.
func payloads() map[string]any {
	return map[string]any{
		"ref": &step.Ref{}, "input": &engine.Input{}, "call": &step.Call{}, "plan": &step.Plan{}, "result": &step.Result{}, "pass": &activities.Pass{},
	}
}

// The next three read a resource's applied state, and give its value and what saving it would store.

func reopenBridge(t *testing.T, resource *v1alpha1.DPFHCPBridge) (state any, saved string) {
	stored, err := applied.Read(resource)
	require.NoError(t, err)
	require.NotNil(t, stored)
	return stored, stored.String()
}

func reopenProfile(t *testing.T, resource *v1alpha1.DPUProfile) (state any, saved string) {
	stored, err := provisioning.ReadRecord[profile.Record](objects.ProfileKind, resource)
	require.NoError(t, err)
	return stored, provisioning.FormatRecord(resource, stored)
}

func reopenHost(t *testing.T, resource *v1alpha1.DPUHost) (state any, saved string) {
	stored, err := provisioning.ReadRecord[host.Record](objects.HostKind, resource)
	require.NoError(t, err)
	return stored, provisioning.FormatRecord(resource, stored)
}

// idleStep gives an activity that runs a step without effect on a bridge, and a way to read that bridge.
func idleStep(t *testing.T, resource *v1alpha1.DPFHCPBridge) (activity any, read func() *v1alpha1.DPFHCPBridge) {
	object, err := kube.Encode(resource)
	require.NoError(t, err)
	store := status.Bridges(kube.Wrap(dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), object)), &record.FakeRecorder{})
	runner := step.Runner[*v1alpha1.DPFHCPBridge]{
		Store: store,
		Survey: func(context.Context, *v1alpha1.DPFHCPBridge) (step.Findings[*v1alpha1.DPFHCPBridge], error) {
			return step.Findings[*v1alpha1.DPFHCPBridge]{Plan: step.Plan{Operation: v1alpha1.OperationUpgrade}, Report: func(*v1alpha1.DPFHCPBridge) {}}, nil
		},
	}
	done := func(context.Context, *step.Run[*v1alpha1.DPFHCPBridge]) (step.Result, error) {
		return step.Done("Done."), nil
	}
	return runner.Activity(done), func() *v1alpha1.DPFHCPBridge {
		stored, _, err := store.Get(t.Context(), kube.KeyOf(resource))
		require.NoError(t, err)
		return stored
	}
}

func registerWorkflows(registry workflowRegistry) {
	workflows.Register(registry)
	provisioningworkflows.Register(registry)
}

func registerActivities(registry worker.ActivityRegistry) {
	(&activities.Bridge{}).Register(registry)
	provisioningsteps.New(provisioningsteps.Options{}).Register(registry)
}

func constants() facts {
	ref := step.Ref{Namespace: "site", Name: "example", UID: "uid"}
	return facts{
		"workflow IDs": []string{workflows.Bridge.ID(ref), provisioningworkflows.Profile.ID(ref), provisioningworkflows.Host.ID(ref)},
		"signals":      []string{engine.SignalChanged, engine.SignalChildLost, v1alpha1.SignalRetry, v1alpha1.SignalAbort},
		"outcomes":     []step.Outcome{step.OutcomeDone, step.OutcomeWaiting, step.OutcomeBlocked, step.OutcomeAborted, step.OutcomeSuperseded},
		"components": []owner.Component{
			owner.Claim, owner.Override, owner.Pool, owner.Advertisement, owner.PullSecret, owner.SSHKey, owner.EtcdKey,
			owner.HostedCluster, owner.NodePool, owner.Kubeconfig,
		},
		"field manager": kube.FieldManager,
	}
}

// bridgeNames takes a bridge with an applied state.
func bridgeNames(t *testing.T, bridge *v1alpha1.DPFHCPBridge, secret map[string][]byte, vips ...string) facts {
	state, err := applied.Read(bridge)
	require.NoError(t, err)
	build := desired.Builder{Bridge: bridge, Record: state}
	names := facts{
		"labels": owner.Of(bridge).Labels(owner.Pool), "pool": owner.Name(bridge), "etcd key": owner.Name(bridge, "etcd-key"),
		"leases":    leases(claim.ForBridge(bridge, vips...)),
		"placement": state.Placement(), "no placement": applied.New(bridge).Placement(),
		"override": describe(build.Override(state.Release).Body), "kubeconfig": describe(build.Kubeconfig(state.Kubeconfig, []byte("kind: Config")).Body),
		"kubeconfig mark": desired.KubeconfigMark(bridge, state.Kubeconfig),
	}
	for _, credential := range desired.Credentials {
		content, err := credential.Clean(secret)
		require.NoError(t, err)
		names["copy of "+credential.Key] = credential.Entry(bridge, content)
	}
	return names
}

func profileNames(t *testing.T, resource *v1alpha1.DPUProfile, template, ignitionVersion string) facts {
	build, err := objects.ForProfile("dpf", resource, kube.Key{Namespace: "dpf", Name: "dpus"}, template, ignitionVersion)
	require.NoError(t, err)
	var services []any
	for _, service := range build.Services() {
		services = append(services, describe(service.Body))
	}
	return facts{
		"revision": build.Revision, "cluster label": objects.ClusterLabel(kube.KeyOf(resource)), "services": services,
		"bfb": describe(build.BFB().Body), "flavor": describe(build.Flavor().Body), "set": describe(build.Set().Body),
		"boot template": describe(build.BootTemplate("rendered", []byte("token")).Body),
	}
}

func hostNames(t *testing.T, resource *v1alpha1.DPUHost, secret *corev1.Secret) facts {
	key, first := kube.KeyOf(resource), resource.Spec.DPUs[0]
	world := host.World{Host: resource, Record: host.Record{Disruptions: 2}, DPUs: []*objects.DPU{
		{DPU: dpf.DPU{UID: "first", Phase: "Error"}}, {DPU: dpf.DPU{UID: "second", Phase: "Error"}},
	}}
	_, failed := world.Failed()
	names := facts{
		"hardware": host.Hardware(resource), "leases": leases(world.Claims()), "failed DPUs": failed,
		"maintenance request": world.Record.MaintenanceRequest(resource), "reboot request": host.Request{Marks: []string{"first@1", "second@2"}}.ID(),
		"node": describe(objects.HostNode("dpf", resource, "set").Body), "device": describe(objects.HostDevice("dpf", resource, first).Body),
		"dpu": objects.DPUName(key, first.SerialNumber), "hold": objects.HoldName(key),
	}
	if resource.Spec.BMC != nil {
		object, err := kube.Encode(secret)
		require.NoError(t, err)
		login, fault := host.ReadLogin(*resource.Spec.BMC, kube.KeyOf(secret), object)
		require.Nil(t, fault)
		names["login"] = login.Version
	}
	return names
}

func leases(claims []claim.Claim) (names []string) {
	for _, one := range claims {
		names = append(names, one.LeaseName())
	}
	return names
}
