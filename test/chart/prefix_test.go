package chart

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

func TestPrefixesAreOptInAndTheirAgentHasTwoCapabilities(t *testing.T) {
	const on, agent, crd = "--set=prefixes.enabled=true", network.AgentAccount, "CustomResourceDefinition/dynamicprefixes.dynamic-prefix.io"
	off, plain, openShift := render(t), render(t, on), render(t, on, "--api-versions=security.openshift.io/v1")
	for _, name := range []string{crd, "DaemonSet/" + agent, "ServiceAccount/" + agent, "ClusterRole/" + release + "-prefixes"} {
		assert.NotContains(t, off, name)
		assert.Contains(t, plain, name)
	}
	assert.NotContains(t, plain, "SecurityContextConstraints/"+agent)

	// As an upgrade with --reuse-values has it.
	require.NoError(t, theLab.Client.Create(t.Context(), render(t, on, "--set=prefixes.agent=null")["DaemonSet/"+agent], client.DryRunAll, client.FieldValidation("Strict")))
	var agents appsv1.DaemonSet
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(openShift["DaemonSet/"+agent].Object, &agents, true))
	pod, constraints := agents.Spec.Template.Spec, openShift["SecurityContextConstraints/"+agent].Object
	assert.Equal(t, []any{true, agent}, []any{pod.HostNetwork, pod.ServiceAccountName})
	assert.Equal(t, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_RAW", "NET_BIND_SERVICE"}}, pod.Containers[0].SecurityContext.Capabilities)
	assert.Equal(t, []any{true, false, []any{"NET_RAW", "NET_BIND_SERVICE"}}, []any{constraints["allowHostNetwork"], constraints["allowPrivilegedContainer"], constraints["allowedCapabilities"]})

	binary, err := theLab.ProductBinary(t.Context())
	require.NoError(t, err)
	// With nothing but the pod's arguments it gets as far as looking for its cluster.
	process := theLab.NewProcess("agent", binary, pod.Containers[0].Args, []string{"NODE_NAME=worker-1"})
	require.NoError(t, process.Launch())
	require.ErrorContains(t, process.Await(t.Context(), func(context.Context) error { return errors.ErrUnsupported }), "finding the management cluster")
}
