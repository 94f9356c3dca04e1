package activities

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// Pass is the record of one pass over the CSRs. It is stored in histories: fields may only be added.
type Pass struct {
	Approved []approval.Approval `json:"approved,omitempty"`
	Held     int                 `json:"held,omitempty"`
	// More asks for another pass at once.
	More bool `json:"more,omitempty"`
	// Trouble asks for another pass after a back-off.
	Trouble string `json:"trouble,omitempty"`
	// Gone says that the bridge is.
	Gone bool `json:"gone,omitempty"`
}

func (b *Bridge) approveCSRs(ctx context.Context, ref step.Ref) (Pass, error) {
	run, err := b.runner().Begin(ctx, step.Call{Ref: ref})
	if run == nil {
		if err == nil {
			b.Surveyor.Hosted.Forget(ref.UID)
		}
		return Pass{Gone: err == nil}, err
	}
	result, trouble := b.passOnce(ctx, run.Resource)
	for _, approved := range result.Approved {
		run.Log.Info("Approved a CSR", "csr", approved.CSR, "node", approved.Node, "kind", approved.Kind)
		metrics.CSRApproved(approved.Kind, approved.Waited)
	}
	pass := Pass{Approved: result.Approved, Held: result.Held, More: result.More}
	if trouble != nil {
		pass.Trouble = trouble.Message
		if run.Resource.DeletionTimestamp != nil {
			// The hosted API dies in the middle of a deletion, and that is no news.
			return pass, nil
		}
	}
	if err := b.reportPass(ctx, run, result, trouble); err != nil {
		// An error would drop the approvals from the history.
		pass.Trouble = err.Error()
	}
	return pass, nil
}

func (b *Bridge) passOnce(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (approval.Result, *survey.Problem) {
	failed := func(detail any) *survey.Problem {
		return &survey.Problem{Reason: v1alpha1.ReasonApprovalFailed, Message: fmt.Sprintf("CSR approval met an error, and tries again with back-off: %v", detail)}
	}
	connection, found, err := b.Surveyor.Connect(ctx, bridge)
	if err != nil {
		return approval.Result{}, failed(err)
	}
	if found != nil {
		return approval.Result{}, &survey.Problem{Reason: v1alpha1.ReasonHostedAPIUnreachable, Message: found.Message}
	}
	pass, err := b.Surveyor.ApprovalPass(ctx, bridge, connection)
	if err != nil {
		return approval.Result{}, failed(err)
	}
	result, err := approval.Run(ctx, pass)
	if err != nil {
		return result, unreachable(bridge, err)
	}
	if len(result.Failed) > 0 {
		return result, failed(strings.Join(result.Failed, "; "))
	}
	return result, nil
}

func unreachable(bridge *v1alpha1.DPFHCPBridge, err error) *survey.Problem {
	return &survey.Problem{Reason: v1alpha1.ReasonHostedAPIUnreachable, Passing: true, Message: fmt.Sprintf(
		"The API of %s cannot be reached, so no CSR is approved: %v. Check its control plane and the route to it; approval resumes by itself.",
		kube.HostedCluster.Describe(owner.HostedClusterKey(bridge)), err)}
}

func (b *Bridge) reportPass(ctx context.Context, run *bridgeRun, result approval.Result, trouble *survey.Problem) error {
	const condition = v1alpha1.ConditionCSRApprovalActive
	before := run.Resource.Status.CSRs.DeepCopy()
	if trouble != nil {
		if was := meta.FindStatusCondition(run.Resource.Status.Conditions, condition); was == nil || was.Reason != trouble.Reason {
			run.Log.Info("CSR approval is interrupted", "reason", trouble.Reason, "detail", trouble.Message)
		}
	}
	err := b.Store.Write(ctx, run.Resource, func(bridge *v1alpha1.DPFHCPBridge) {
		progress := &bridge.Status.Progress
		if trouble != nil {
			status.Set(progress, run.Resource.Generation, condition, false, trouble.Reason, trouble.Message)
		} else {
			status.Set(progress, run.Resource.Generation, condition, true, v1alpha1.ReasonAsExpected, "The DPUs' CSRs are approved as they arrive.")
		}
		if trouble == nil || len(result.Failed) > 0 {
			bridge.Status.DPUs = &v1alpha1.DPUsStatus{Expected: int32(result.Expected), Joined: int32(result.Joined), KubeletVersions: result.NodeVersions}
			bridge.Status.CSRs = &v1alpha1.CSRsStatus{Held: int32(result.Held), Newest: result.HeldNewest}
		}
	})
	if !equality.Semantic.DeepEqual(before, run.Resource.Status.CSRs) {
		for _, warning := range result.Warnings {
			run.Event(corev1.EventTypeWarning, "SecondKey", "%s", warning)
		}
	}
	return err
}

// startCSRApproval only marks the moment: the workflow has started the child, which reports for itself.
func (t *task) startCSRApproval(context.Context) (step.Result, error) {
	return step.Done("The child workflow approves the DPUs' CSRs."), nil
}

func (b *Bridge) stopCSRApproval(_ context.Context, run *bridgeRun) (step.Result, error) {
	b.Surveyor.Hosted.Forget(run.Resource.UID)
	b.task(run).withdraws(v1alpha1.ConditionCSRApprovalActive)
	return step.Done("The child workflow has stopped."), nil
}

// reachHostedAPI ends a VIP move or a takeover, by using the kubeconfig as CSR approval will.
func (t *task) reachHostedAPI(ctx context.Context) (step.Result, error) {
	connection, found, err := t.Connect(ctx, t.bridge)
	if err != nil {
		return step.Result{}, err
	}
	if found != nil {
		return resultOf(found), nil
	}
	if _, err := connection.Nodes(ctx); err != nil {
		return resultOf(unreachable(t.bridge, err)), nil
	}
	if t.Call.Operation == t.record.Opening && t.record.Injected {
		adopted := t.record.Adopting
		t.record.Opening, t.record.Adopting = "", false
		if err := t.save(ctx); err != nil {
			return step.Result{}, err
		}
		if adopted {
			t.Event(corev1.EventTypeNormal, "Adopted", "%s is now this bridge's, and follows its deletionPolicy.", kube.HostedCluster.Describe(owner.HostedClusterKey(t.bridge)))
		}
	}
	return step.Done("The hosted API answers at %s.", connection.Admin.Server), nil
}
