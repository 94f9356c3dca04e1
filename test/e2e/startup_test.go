package e2e

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

func TestItStartsWithoutTemporalOrCRDsAndPicksThemUp(t *testing.T) {
	f, doomed := labtest.New(t, theLab), labtest.New(t, theLab)
	ctx, cancel := context.WithTimeout(f.Ctx, 3*labtest.Timeout)
	defer cancel()
	groups := []lab.CRDGroup{lab.DPFCRDs, lab.MetalLBCRDs, lab.HyperShiftCRDs}
	t.Cleanup(func() {
		if t.Failed() {
			require.NoError(t, errors.Join(theLab.InstallCRDs(f.Ctx, groups...), theLab.Temporal.Start(f.Ctx), product.Start(f.Ctx)))
		}
	})
	require.NoError(t, product.Terminate(ctx))
	theLab.Temporal.Stop()
	for _, group := range groups {
		require.NoError(t, theLab.RemoveCRDs(ctx, group))
	}
	require.NoError(t, product.Start(ctx))
	pid := product.PID()

	f.Create(f.PullSecret, f.SSHKey, f.Bridge, doomed.Bridge)
	f.WaitFalse(v1alpha1.ConditionOrchestratorHealthy, v1alpha1.ReasonTemporalUnreachable, theLab.Temporal.Address)

	require.NoError(t, theLab.Temporal.Start(ctx))
	f.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPFNotInstalled)
	f.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonMetalLBNotInstalled)
	f.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHyperShiftNotInstalled)

	// A kind that is not installed has no objects, so it cannot hold a deletion up.
	require.Contains(t, doomed.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonMetalLBNotInstalled).Finalizers, v1alpha1.Finalizer)
	doomed.Delete()
	doomed.WaitGone()

	require.NoError(t, theLab.InstallCRDs(ctx, groups...))
	f.Create(f.DPUCluster)
	f.WaitReady()
	f.WaitCondition(v1alpha1.ConditionOrchestratorHealthy, metav1.ConditionTrue, "")
	assert.True(t, product.Running())
	assert.Equal(t, pid, product.PID())
}

func TestSIGTERMStopsItCleanlyAndTheNextRunCarriesOn(t *testing.T) {
	f := labtest.New(t, theLab)
	ctx, cancel := context.WithTimeout(f.Ctx, labtest.Timeout)
	defer cancel()
	t.Cleanup(func() { require.NoError(t, product.Start(f.Ctx)) })
	f.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = true })
	f.Apply().WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHostedClusterUnavailable)
	uid := f.HostedCluster().UID

	require.NoError(t, product.Terminate(ctx))
	f.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = false })
	require.NoError(t, product.Start(ctx))

	f.WaitReady()
	assert.Equal(t, uid, f.HostedCluster().UID)
	f.JoinDPU()
}

func TestAHostedAPIIsReachedThroughItsServiceInAPod(t *testing.T) {
	f := labtest.New(t, theLab)
	ctx, cancel := context.WithTimeout(f.Ctx, labtest.Timeout)
	defer cancel()
	require.NoError(t, product.Terminate(ctx))
	t.Cleanup(func() { require.NoError(t, product.Start(f.Ctx)) })
	inPod, err := theLab.StartProduct(ctx, lab.ProductOptions{Args: []string{"--hosted-api=service", "--request-timeout=5s"}})
	require.NoError(t, err)
	defer func() { require.NoError(t, inPod.Terminate(ctx)) }()

	service := "kube-apiserver." + f.ControlPlaneNamespace() + ".svc.cluster.local:6443"
	theLab.Proxy.Route(service, strings.TrimPrefix(f.Hosted().Config.Host, "https://"))
	theLab.Proxy.SetFault(f.Endpoint(), proxy.Refuse)
	defer theLab.Proxy.SetFault(f.Endpoint(), proxy.None)
	f.Up().JoinDPU()

	lines := regexp.MustCompile(`(?m)^.*"bridge":"`+f.Key().String()+`".*$`).FindAllString(inPod.Log(), -1)
	require.NotEmpty(t, lines)
	for _, line := range lines {
		assert.Contains(t, line, `"workflowID":"`+f.WorkflowID())
	}
	f.Delete()
	f.WaitGone()
}

func TestAReadyBridgeCanBeDeletedAfterMetalLBWasUninstalled(t *testing.T) {
	f := labtest.New(t, theLab).Up()
	require.NoError(t, theLab.RemoveCRDs(f.Ctx, lab.MetalLBCRDs))
	defer func() { require.NoError(t, theLab.InstallCRDs(f.Ctx, lab.MetalLBCRDs)) }()
	f.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonMetalLBNotInstalled)
	f.Delete()
	f.WaitGone()
}
