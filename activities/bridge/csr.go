package bridge

import (
	"context"
	"errors"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ChildSuffix is added to a bridge's workflow ID for the child that approves its CSRs.
const ChildSuffix = "/csr"

// Pass is the record of one pass over the CSRs. It is stored in histories: fields may only be added.
type Pass struct {
	Approved []approval.Approval `json:"approved,omitempty"`
	Held     int                 `json:"held,omitempty"`
	// More asks for another pass at once.
	More bool `json:"more,omitempty"`
	// Problem asks for another pass after a back-off.
	Problem string `json:"trouble,omitempty"`
	// Gone says that the bridge is.
	Gone bool `json:"gone,omitempty"`
}

type approver struct {
	*step.Runner[*v1alpha1.DPFHCPBridge]
}

func (a approver) approveCSRs(ctx context.Context, ref step.Ref) (Pass, error) {
	run, err := a.Begin(ctx, step.Call{Ref: ref})
	if run == nil {
		return Pass{Gone: err == nil}, err
	}

	result, problem := passOnce(ctx, run)
	for _, approved := range result.Approved {
		run.Log.Info("Approved a CSR", "csr", approved.CSR, "node", approved.Node, "kind", approved.Kind)
		metrics.CSRApproved(approved.Kind, approved.Waited)
	}
	pass := Pass{Approved: result.Approved, Held: result.Held, More: result.More}
	if problem != nil {
		pass.Problem = problem.Message
		if resource.Leaving(run.Resource) {
			// The hosted API dies in the middle of a deletion, which is to be expected.
			return pass, nil
		}
	}
	if err := reportPass(ctx, run, result, problem); err != nil {
		// An error would drop the approvals from the history.
		pass.Problem = err.Error()
	}
	return pass, nil
}

// connect takes the way to the hosted API from the cache, if that has one.
func connect(ctx context.Context, run *bridgeRun) (bridge.Connection, error) {
	if run.CacheServes() {
		if connection, err := loader(run.Env, run.Cache).Connect(ctx, run.Resource); err == nil {
			return connection, nil
		}
	}
	return loader(run.Env, run.Client).Connect(ctx, run.Resource)
}

func passOnce(ctx context.Context, run *bridgeRun) (approval.Result, *resource.Problem) {
	failed := func(detail any) *resource.Problem {
		return resource.Transient(v1alpha1.ReasonApprovalFailed, "CSR approval met an error, and tries again with back-off: %v", detail)
	}
	connection, err := connect(ctx, run)
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return approval.Result{}, resource.Transient(v1alpha1.ReasonHostedAPIUnreachable, "%s", problem.Message)
	} else if err != nil {
		return approval.Result{}, failed(err)
	}
	pass, err := loader(run.Env, run.Client).ApprovalPass(ctx, run.Client, run.Resource, connection)
	if err != nil {
		return approval.Result{}, failed(err)
	}
	result, err := approval.Run(ctx, pass)
	if err != nil {
		return result, unreachable(run.Resource, err)
	}
	if len(result.Failed) > 0 {
		return result, failed(strings.Join(result.Failed, "; "))
	}
	return result, nil
}

func unreachable(object *v1alpha1.DPFHCPBridge, err error) *resource.Problem {
	return resource.Transient(v1alpha1.ReasonHostedAPIUnreachable,
		"The API of %s cannot be reached, so no CSR is approved: %v. Check its control plane and the route to it; approval resumes by itself.",
		resource.Name[hypershift.HostedCluster](bridge.HostedClusterKey(object)), err)
}

func reportPass(ctx context.Context, run *bridgeRun, result approval.Result, problem *resource.Problem) error {
	const condition = v1alpha1.ConditionCSRApprovalActive
	before := run.Resource.Status.CSRs.DeepCopy()
	if was := meta.FindStatusCondition(run.Resource.Status.Conditions, condition); problem != nil && (was == nil || was.Reason != problem.Reason) {
		run.Log.Info("CSR approval is interrupted", "reason", problem.Reason, "detail", problem.Message)
	}

	err := resource.WriteStatus(ctx, run.Store, run.Resource, func(object *v1alpha1.DPFHCPBridge) {
		problem.Report(object.GetProgress(), object.Generation, condition, "The DPUs' CSRs are approved as they arrive.")
		if problem == nil || len(result.Failed) > 0 {
			object.Status.DPUs = &v1alpha1.DPUsStatus{Expected: int32(result.Expected), Joined: int32(result.Joined), NotJoined: result.NotJoined, KubeletVersions: result.NodeVersions}
			object.Status.CSRs = &v1alpha1.CSRsStatus{Held: int32(result.Held), Newest: result.HeldNewest}
		}
	})
	if !equality.Semantic.DeepEqual(before, run.Resource.Status.CSRs) {
		for _, warning := range result.Warnings {
			run.Event(corev1.EventTypeWarning, "SecondKey", "%s", warning)
		}
	}
	return err
}

// childRuns asks Temporal about the child workflow.
func childRuns(ctx context.Context) (id string, running bool, err error) {
	id = activity.GetInfo(ctx).WorkflowExecution.ID + ChildSuffix
	child, err := activity.GetClient(ctx).DescribeWorkflow(ctx, id, "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return id, false, nil
	} else if err != nil {
		return id, false, err
	}
	return id, child.Status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, nil
}

// startCSRApproval sees the child run, which the workflow has started. The child reports on its passes itself.
func (s *scope) startCSRApproval(ctx context.Context) (step.Result, error) {
	id, running, err := childRuns(ctx)
	if !running {
		return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for Temporal to start the workflow %s.", id).After(step.PollAfter(s.Began())), err
	}
	return step.Done("The child workflow is running, and approves the DPUs' CSRs."), nil
}

// stopCSRApproval terminates a child that has not answered the workflow's cancellation.
func stopCSRApproval(ctx context.Context, run *bridgeRun) (step.Result, error) {
	id, running, err := childRuns(ctx)
	if running {
		err = activity.GetClient(ctx).TerminateWorkflow(ctx, id, "", "its bridge is being deleted")
	}
	withdraw(run, v1alpha1.ConditionCSRApprovalActive)
	return step.Done("The child workflow has stopped."), err
}

// reachHostedAPI ends a VIP move or a takeover, by using the kubeconfig as CSR approval will.
func (s *scope) reachHostedAPI(ctx context.Context) (step.Result, error) {
	connection, err := s.loader().Connect(ctx, s.bridge)
	if err != nil {
		return step.Result{}, err
	}
	if _, err := connection.Nodes(ctx); err != nil {
		return step.Held(unreachable(s.bridge, err)), nil
	}

	if s.Call.Operation == s.state.Opening && s.state.Injected {
		if s.state.Adopting {
			s.announce(corev1.EventTypeNormal, "Adopted", "%s is now this bridge's, and follows its deletionPolicy.",
				resource.Name[hypershift.HostedCluster](bridge.HostedClusterKey(s.bridge)))
		}
		s.state.Opening, s.state.Adopting = "", false
	}
	return step.Done("The hosted API answers at %s.", connection.Admin.Server), nil
}
