package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestDeleteWaitsForTheClusterAndThenRemovesTheRest(t *testing.T) {
	f := newFixture(t).Up()
	f.AddDPU(f.Namespace+"-leftover", dpf.PhaseReady)
	pool, kubeconfig := f.Pool(), f.Kubeconfig()
	f.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion, b.HoldNodePoolDeletion = true, true })
	deleted := time.Now()
	f.Delete()

	bridge := f.WaitFalse(v1alpha1.ConditionReady, "", "HostedCluster "+f.ClusterKey().String(), hypershift.Finalizer)
	assert.Equal(t, v1alpha1.PhaseDeleting, bridge.Status.Phase)
	assert.True(t, meta.IsStatusConditionTrue(bridge.Status.Conditions, v1alpha1.ConditionReconciling), "a slow deletion is not a failure")
	requireUntouched(f, pool, kubeconfig)
	f.WaitEvent(corev1.EventTypeWarning, "", f.Namespace+"-leftover")

	f.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = false })
	f.WaitFalse(v1alpha1.ConditionReady, "", "NodePool "+f.Namespace+"/", hypershift.Finalizer)

	f.HyperShift(func(b *hypershift.Behavior) { b.HoldNodePoolDeletion = false })
	f.WaitGone()
	f.WaitNothingLeft()
	requireWriteOrder(f, deleted, "delete hostedclusters", "delete ipaddresspools", "patch dpuclusters", "delete configmaps", "delete leases")
	f.Eventually(func() error {
		if writes := f.Writes(); writes[len(writes)-1].Resource != "dpfhcpbridges" {
			return fmt.Errorf("the last write should drop the finalizer, but is %s", writes[len(writes)-1])
		}
		return nil
	})
	f.WaitWorkflow(f.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)

	cluster := f.GetDPUCluster()
	assert.Equal(t, f.DPUCluster.Object["spec"], cluster.Object["spec"])
	assert.Empty(t, cluster.GetAnnotations())
	assert.Equal(t, f.PullSecret, f.Secret(f.PullSecret.Name))
	assert.Equal(t, f.SSHKey, f.Secret(f.SSHKey.Name))
	f.Eventually(func() error {
		if open := theLab.Proxy.Stats(f.Endpoint()).Open; open > 0 {
			return fmt.Errorf("%d connections to the hosted API are still open", open)
		}
		return nil
	})
}

func TestDeleteNeverStripsAnothersFinalizer(t *testing.T) {
	f := newFixture(t).Up()
	pool := f.Pool()
	f.Patch(pool, `{"metadata":{"finalizers":["example.com/audit"]}}`)
	f.Delete()

	f.WaitFalse(v1alpha1.ConditionReady, "", "IPAddressPool "+client.ObjectKeyFromObject(pool).String(), "example.com/audit")
	assert.Equal(t, []string{"example.com/audit"}, f.Pool().Finalizers)
	f.Patch(pool, `{"metadata":{"finalizers":null}}`)
	f.WaitGone()
}

func TestDeleteWorksFromAnyState(t *testing.T) {
	for name, reach := range map[string]func(f *labtest.Fixture){
		"just applied": func(f *labtest.Fixture) { f.Apply() },
		"never valid": func(f *labtest.Fixture) {
			f.Create(f.Bridge)
			f.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterNotFound)
		},
		"HyperShift never saw the cluster": func(f *labtest.Fixture) {
			f.HyperShift(func(b *hypershift.Behavior) { b.Frozen = true })
			f.Apply().WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHostedClusterUnavailable)
		},
		"every input gone": func(f *labtest.Fixture) { f.Up().Remove(f.PullSecret, f.SSHKey, f.DPUCluster) },
		"the HostedCluster gone": func(f *labtest.Fixture) {
			hc := f.Up().HostedCluster()
			f.Remove(hc)
			f.WaitDeleted(hc)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			reach(f)
			f.Delete()
			f.WaitGone()
			f.WaitNothingLeft()
		})
	}
}

func TestRefusedWritesAreShownAndRetriedOnDelete(t *testing.T) {
	f := newFixture(t).Up()
	f.RefuseWrites("hosted-cluster", "dpuclusters")
	f.Delete()

	f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonStepFailed, labtest.Refusal, "HostedCluster "+f.ClusterKey().String())
	assert.Nil(t, f.Pool().DeletionTimestamp)
	f.RefuseWrites("dpuclusters")
	f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonStepFailed, labtest.Refusal, "DPUCluster "+f.DPUClusterKey().String())
	f.RefuseWrites()
	f.WaitGone()
}

func TestADPUClusterCanServeASecondBridgeAfterTheFirstIsGone(t *testing.T) {
	first := newFixture(t).Up()
	second := labtest.New(t, theLab)
	second.Bridge.Spec.DPUClusterRef = first.Bridge.Spec.DPUClusterRef
	second.Create(second.PullSecret, second.SSHKey, second.Bridge)
	second.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse, first.Key().String())
	requireInjected(first, "https://"+first.Endpoint())

	first.Delete()
	second.WaitReady()
	requireInjected(second, "https://"+second.Endpoint())
}
