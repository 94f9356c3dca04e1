package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

// midway takes a new site into the middle of an operation, and gives the way to let that go on.
var midway = map[v1alpha1.OperationType]func(site) (release func()){
	v1alpha1.OperationCreate: func(s site) func() {
		s.behave(hypershift.Behavior{Unavailable: true})
		s.Apply()
		s.waitStep(v1alpha1.OperationCreate, "WaitForControlPlane", v1alpha1.StepWaiting)
		return s.recover
	},
	v1alpha1.OperationAdopt: func(s site) func() {
		s.buildByHand()
		release := func() { s.Lab.Proxy.SetFault(s.Endpoint(), proxy.None) }
		s.T.Cleanup(release)
		s.Lab.Proxy.SetFault(s.Endpoint(), proxy.Refuse)
		s.Create(s.Bridge)
		s.waitStep(v1alpha1.OperationAdopt, "ReachHostedAPI", v1alpha1.StepWaiting)
		return release
	},
	v1alpha1.OperationRestore: func(s site) func() {
		s.Up()
		release := func() { s.Lab.Proxy.SetFault(s.Endpoint(), proxy.None) }
		s.T.Cleanup(release)
		s.Lab.Proxy.SetFault(s.Endpoint(), proxy.Refuse)
		// A status write that is under way would bring the state back.
		s.OverwriteState(s.WaitCondition(v1alpha1.ConditionCSRApprovalActive, metav1.ConditionFalse, ""), "")
		s.waitStep(v1alpha1.OperationRestore, "ReachHostedAPI", v1alpha1.StepWaiting)
		return release
	},
	v1alpha1.OperationUpdate: func(s site) func() {
		s.Up()
		s.Lab.MetalLB.Hold(s.ControlPlaneNamespace(), true)
		s.change(toConfirmedVIP(labtest.NewVIP()))
		s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting)
		return func() { s.Lab.MetalLB.Hold(s.ControlPlaneNamespace(), false) }
	},
	v1alpha1.OperationUpgrade: func(s site) func() {
		s.Up()
		s.startRollout("4.19.1")
		return s.recover
	},
	v1alpha1.OperationRepair: func(s site) func() {
		override := s.Up().Override()
		s.Patch(override, `{"metadata":{"finalizers":["example.com/audit"]}}`)
		s.Remove(override)
		s.waitStep(v1alpha1.OperationRepair, "WriteOverride", v1alpha1.StepWaiting)
		return func() { s.Patch(override, `{"metadata":{"finalizers":null}}`) }
	},
	v1alpha1.OperationDelete: func(s site) func() {
		s.Up()
		s.behave(hypershift.Behavior{HoldDeletion: true})
		s.Delete()
		s.waitStep(v1alpha1.OperationDelete, "WaitUntilGone", v1alpha1.StepWaiting)
		return s.recover
	},
}

func (s site) signal(name string) {
	s.T.Helper()
	require.NoError(s.T, s.Lab.Temporal.Client.SignalWorkflow(s.Ctx, s.WorkflowID(), "", name, nil))
}

func (s site) signalWithCLI(name string) {
	s.T.Helper()
	_, err := s.Lab.Run(s.Ctx, nil, "temporal", "workflow", "signal", "--workflow-id", s.Get().Status.Workflow.ID, "--name", name)
	require.NoError(s.T, err)
}

func (s site) annotateRequest(name string) { s.Annotate("dpfhcp.io/"+name, rand.String(8)) }

func (s site) waitAborted() *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	return s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAborted)
}

// requireStillAborted returns once the product has taken a new look, and has held on.
func (s site) requireStillAborted(since time.Time) {
	s.T.Helper()
	request := rand.String(8)
	s.Annotate(v1alpha1.AnnotationAbort, request)
	bridge := s.WaitFor("the abort to be echoed", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledAbort == request })
	require.Equal(s.T, v1alpha1.PhaseAborted, bridge.Status.Phase)
	s.requireNoEffect(since)
}

func TestAbortHoldsAndRetryResumesEveryOperation(t *testing.T) {
	for operation, reach := range midway {
		t.Run(string(operation), func(t *testing.T) {
			s := newSite(t)
			release := reach(s)
			began := time.Now()
			for _, ask := range []func(string){s.signalWithCLI, s.annotateRequest} {
				ask(v1alpha1.SignalAbort)
				assert.Equal(t, operation, s.waitAborted().Status.Operation.Type)
				ask(v1alpha1.SignalRetry)
				s.WaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, "")
			}
			s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonAborted)
			s.WaitEvent(corev1.EventTypeNormal, "Resumed")

			s.signal(v1alpha1.SignalAbort)
			s.waitAborted()
			for _, write := range s.effects(began) {
				assert.Equal(t, "services", write.Resource, "resuming repeats no write; only the Service may have appeared meanwhile")
			}
			began = time.Now()
			release()
			if operation != v1alpha1.OperationCreate && operation != v1alpha1.OperationDelete {
				s.JoinDPU()
			}
			s.requireStillAborted(began)
			s.signal(v1alpha1.SignalRetry)
			if operation == v1alpha1.OperationDelete {
				s.WaitGone()
			} else {
				s.waitSettled()
			}
		})
	}
}

func TestAnEditInTheMiddleOfAnOperationWins(t *testing.T) {
	for operation, reach := range midway {
		if operation == v1alpha1.OperationDelete {
			continue
		}
		t.Run(string(operation), func(t *testing.T) {
			s := newSite(t)
			release := reach(s)
			uid, selectors := s.HostedCluster().UID, []map[string]string{{"example.com/rack": "7"}, {"example.com/row": "2"}}
			for i, version := range []string{"4.19.3", "4.19.2"} {
				s.rotatePullSecret()
				s.change(toRelease(version), toNodes(selectors[i]), toConfirmedVIP(labtest.NewVIP()))
				s.WaitFor("the edit to be seen", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.ObservedGeneration == b.Generation })
			}
			s.rotateSSHKey()
			release()
			s.waitSettled()
			assert.Equal(t, uid, s.HostedCluster().UID)
		})
	}
}

func TestDeletionPreemptsEveryOperation(t *testing.T) {
	for operation, reach := range midway {
		// An unfinished adoption leaves its cluster, and is tested with the others.
		if operation == v1alpha1.OperationDelete || operation == v1alpha1.OperationAdopt {
			continue
		}
		t.Run(string(operation), func(t *testing.T) {
			s := newSite(t)
			release := reach(s)
			hc := s.HostedCluster()
			s.Delete()
			s.WaitDeleted(hc)
			if operation == v1alpha1.OperationRepair {
				s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDeleting, "example.com/audit")
				release()
			}
			s.WaitGone()
		})
	}
}

func TestAnEditDuringADeletionMakesNothing(t *testing.T) {
	s := newSite(t)
	release := midway[v1alpha1.OperationDelete](s)
	began := time.Now()
	s.change(toRelease("4.19.1"), toConfirmedVIP(labtest.NewVIP()))
	s.rotatePullSecret()
	s.lookAgain()
	s.requireNoEffect(began)

	// Orphan cannot save a cluster that is going, but it does save the key that a backup of its etcd needs.
	key, pool := s.etcdKey(), s.Pool()
	s.T.Cleanup(func() { s.Remove(pool) })
	s.change(toOrphan)
	s.WaitGone()
	release()
	s.requireAlive(key)
}

func TestAnAbortHoldsOneGeneration(t *testing.T) {
	s := newSite(t)
	midway[v1alpha1.OperationUpgrade](s)
	s.annotateRequest(v1alpha1.SignalAbort)
	s.waitAborted()

	// It is kept on the bridge, so it outlives the workflow. Repairs wait with it.
	began := time.Now()
	s.Remove(s.Advertisement())
	require.NoError(t, theLab.Temporal.Client.TerminateWorkflow(s.Ctx, s.WorkflowID(), "", "lost"))
	s.WaitWorkflow(s.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
	s.WaitFor("the new run to meet the abort", func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.Phase == v1alpha1.PhaseAborted && slices.ContainsFunc(s.History(s.WorkflowID()), func(event *historypb.HistoryEvent) bool {
			return event.GetEventType() == enums.EVENT_TYPE_TIMER_STARTED
		})
	})
	s.requireNoEffect(began)

	s.change(toPolicy(v1alpha1.HighlyAvailable))
	s.waitStep(v1alpha1.OperationUpgrade, "WaitForUpgrade", v1alpha1.StepWaiting)
	s.annotateRequest(v1alpha1.SignalAbort)
	s.waitAborted()
	s.Delete()
	s.WaitGone()
}

func TestOnlyAPersonsRequestAborts(t *testing.T) {
	s := runningSite(t)
	// With nothing to hold, a request lapses.
	s.Annotate(v1alpha1.AnnotationAbort, "too early")
	s.WaitFor("the abort to be echoed", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledAbort == "too early" })
	s.startRollout("4.19.1")

	temporal := theLab.Temporal.Client
	require.NoError(t, temporal.SignalWorkflow(s.Ctx, s.WorkflowID(), "", "changed", map[string]bool{"abort": true}))
	require.NoError(t, temporal.CancelWorkflow(s.Ctx, s.WorkflowID(), ""))
	s.Patch(s.Get(), `{"metadata":{"annotations":{"dpfhcp.io/abort":null}}}`)
	s.recover()
	s.waitSettled()
	for _, event := range s.Events() {
		assert.NotEqual(t, v1alpha1.ReasonAborted, event.Reason)
	}
}

func TestRetrySkipsTheBackOff(t *testing.T) {
	s := runningSite(t)
	s.RefuseWrites("hosted-cluster")
	s.change(toRelease("4.19.1"))
	s.waitStep(v1alpha1.OperationUpgrade, "UpgradeControlPlane", v1alpha1.StepFailing)
	// A back-off may end just before the request arrives, so it is repeated.
	for _, ask := range []func(string){s.signal, s.annotateRequest} {
		before := s.backOffsCutShort()
		s.Eventually(func() error {
			if s.backOffsCutShort() > before {
				return nil
			}
			if history := s.History(s.WorkflowID()); history[len(history)-1].GetEventType() == enums.EVENT_TYPE_TIMER_STARTED {
				ask(v1alpha1.SignalRetry)
			}
			return errors.New("no back-off was cut short")
		})
	}
	assert.Regexp(t, `dpfhcp_step_failures_total\{operation="Upgrade",step="UpgradeControlPlane"\} [1-9]`, s.Metrics(product))
	s.RefuseWrites()
	s.signal(v1alpha1.SignalRetry)
	s.waitSettled()
}

// backOffsCutShort counts the back-off timers that were cancelled before they fired.
func (s site) backOffsCutShort() (count int) {
	backOffs := map[int64]bool{}
	for _, event := range s.History(s.WorkflowID()) {
		backOffs[event.GetEventId()] = strings.Contains(string(event.GetUserMetadata().GetSummary().GetData()), "Back off")
		if backOffs[event.GetTimerCanceledEventAttributes().GetStartedEventId()] {
			count++
		}
	}
	return count
}
