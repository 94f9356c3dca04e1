package histories

import (
	"fmt"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// scenarios run side by side. Each ends with the deletion of its bridge.
var scenarios = map[string]func(scene){
	"lifecycle":    lifecycle,
	"repair":       repair,
	"takeover":     takeOver,
	"provisioning": provision,
	"deployment":   deployment,
	"waves":        waves,
	"names":        names,
	"renumbering":  renumbering,
}

func lifecycle(s scene) {
	s.Create(s.PullSecret, s.SSHKey, s.Bridge)
	s.WaitFalse(v1alpha1.ConditionDPUClusterValid, "")
	s.Create(s.DPUCluster)
	s.WaitReady()
	s.JoinDPU()

	stranger, err := s.NewKubelet().BootstrapRequest().Send(s.Ctx, s.Hosted().Config)
	require.NoError(s.T, err)
	s.waitEvent(s.childID(), enums.EVENT_TYPE_TIMER_FIRED)
	require.NoError(s.T, s.Hosted().Client.Delete(s.Ctx, stranger))
	require.NoError(s.T, s.Lab.Temporal.Client.CancelWorkflow(s.Ctx, s.childID(), ""))
	s.waitEvent(s.WorkflowID(), enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_CANCELED)

	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.MetalLBVirtualIP = labtest.NewVIP()
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationConfirmVIP, b.Spec.MetalLBVirtualIP)
	})
	s.WaitReady()

	s.HyperShift(func(b *hypershift.Behavior) { b.Workers, b.HoldRollout = true, true })
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.20.0") })
	s.waitAtStep("WaitForUpgrade")
	s.signal(v1alpha1.SignalAbort)
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAborted)
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = false })
	s.signal(v1alpha1.SignalRetry)
	s.WaitReady()
}

// repair fails and backs off, and then has every step of a repair in one run.
func repair(s scene) {
	cluster := s.Up().HostedCluster()
	broken := []client.Object{s.Override(), s.Advertisement(), s.Secret(cluster.Spec.SSHKey.Name), s.Kubeconfig()}
	s.RefuseWrites("claim")
	var claims coordinationv1.LeaseList
	require.NoError(s.T, s.Lab.Client.List(s.Ctx, &claims, lab.OwnedBy(s.Key())))
	s.Remove(&claims.Items[0])
	s.waitEvent(s.WorkflowID(), enums.EVENT_TYPE_ACTIVITY_TASK_FAILED)
	s.Remove(broken...)
	s.Patch(cluster, `{"spec":{"infrastructureAvailabilityPolicy":"HighlyAvailable"}}`)

	s.terminate(s.WorkflowID())
	s.Annotate(v1alpha1.AnnotationRetry, "1")
	s.WaitFor("the retry's echo", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledRetry == "1" })
	s.waitEvent(s.WorkflowID(), enums.EVENT_TYPE_TIMER_FIRED)
	s.RefuseWrites()
	s.signal(v1alpha1.SignalRetry)
	s.WaitReady()
	s.terminate(s.WorkflowID())
}

// takeOver orphans a cluster, adopts it, and restores the record that it then loses.
func takeOver(s scene) {
	spec := s.Bridge.Spec
	s.Bridge.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan
	s.Up().Delete()
	s.WaitGone()

	s.Bridge = &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Bridge.Name, Annotations: map[string]string{v1alpha1.AnnotationAdopt: "true"}},
		Spec:       spec,
	}
	s.Create(s.Bridge)
	s.WaitReady()

	s.Patch(s.Get(), fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, v1alpha1.AnnotationAdopt))
	s.OverwriteState(s.Get(), "")
	s.WaitFor("the restore", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Operation.Type == v1alpha1.OperationRestore })
	s.WaitReady()
}

func continueAsNew(s scene) {
	s.Up()
	require.NoError(s.T, s.Lab.Temporal.Reconfigure(s.Ctx, "limit.historyCount.suggestContinueAsNew=30"))
	continued := func(id string) bool {
		return s.History(id)[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId() != ""
	}
	for joins := 0; !continued(s.childID()); joins++ {
		require.Less(s.T, joins, 20, "the child does not continue as new")
		s.JoinDPU()
	}
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.InfrastructureAvailabilityPolicy = v1alpha1.HighlyAvailable })
	s.WaitReady()
}

func (s scene) childID() string { return s.WorkflowID() + "/csr" }

func (s scene) signal(name string) {
	s.T.Helper()
	require.NoError(s.T, s.Lab.Temporal.Client.SignalWorkflow(s.Ctx, s.WorkflowID(), "", name, nil))
}

// terminate makes the next run plan afresh, and wait for late writes if it deletes.
func (s scene) terminate(id string) {
	s.T.Helper()
	require.NoError(s.T, s.Lab.Temporal.Client.TerminateWorkflow(s.Ctx, id, "", "recording"))
}

func (s scene) waitAtStep(name string) {
	s.T.Helper()
	s.WaitFor("the step "+name, func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Operation.CurrentStep == name })
}

func (s scene) waitEvent(id string, kind enums.EventType) {
	s.T.Helper()
	s.Eventually(func() error {
		for _, event := range s.History(id) {
			if event.GetEventType() == kind {
				return nil
			}
		}
		return fmt.Errorf("%s has no event %s", id, kind)
	})
}
