// Package activities holds a bridge's steps: short effects that read live state and are safe to repeat.
package activities

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// The activity types. They are stored in histories and shown in status, so they never change.
const (
	Observe     = "Observe"
	ApproveCSRs = "ApproveCSRs"

	Validate               = "Validate"
	WaitUntilHealthy       = "WaitUntilHealthy"
	Claim                  = "Claim"
	RenewClaims            = "RenewClaims"
	TakeOver               = "TakeOver"
	WriteOverride          = "WriteOverride"
	ConfigureMetalLB       = "ConfigureMetalLB"
	CopySecrets            = "CopySecrets"
	ConfigureHostedCluster = "ConfigureHostedCluster"
	WaitForControlPlane    = "WaitForControlPlane"
	InjectKubeconfig       = "InjectKubeconfig"
	StartCSRApproval       = "StartCSRApproval"
	ReachHostedAPI         = "ReachHostedAPI"
	UpgradeControlPlane    = "UpgradeControlPlane"
	WaitForUpgrade         = "WaitForUpgrade"
	UpgradeNodePool        = "UpgradeNodePool"
	Tidy                   = "Tidy"

	WaitForDependents   = "WaitForDependents"
	WaitForLateWrites   = "WaitForLateWrites"
	DeleteHostedCluster = "DeleteHostedCluster"
	WaitUntilGone       = "WaitUntilGone"
	RemoveMetalLB       = "RemoveMetalLB"
	StopCSRApproval     = "StopCSRApproval"
	RemoveKubeconfig    = "RemoveKubeconfig"
	Sweep               = "Sweep"
	Disown              = "Disown"
	RemoveFinalizer     = "RemoveFinalizer"
)

type bridgeRun = step.Run[*v1alpha1.DPFHCPBridge]

// Bridge holds what a bridge's steps need.
type Bridge struct {
	Surveyor       *survey.Surveyor
	Store          *status.Store[*v1alpha1.DPFHCPBridge]
	Log            logr.Logger
	RequestTimeout time.Duration
	// Dependents, if set, names the resources that must be gone before a bridge is taken apart.
	Dependents func(context.Context, *v1alpha1.DPFHCPBridge) ([]string, error)
}

// Register makes the steps known to a worker.
func (b *Bridge) Register(registry worker.ActivityRegistry) {
	runner := b.runner()
	register := func(name string, fn any) {
		registry.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
	register(Observe, runner.Observe)
	register(ApproveCSRs, b.approveCSRs)
	for name, fn := range map[string]step.Func[*v1alpha1.DPFHCPBridge]{
		Validate:               b.validate,
		WaitUntilHealthy:       b.waitUntilHealthy,
		Claim:                  b.claim,
		RenewClaims:            b.recorded((*task).renewClaims),
		TakeOver:               b.recorded((*task).takeOver),
		WriteOverride:          b.recorded((*task).writeOverride),
		ConfigureMetalLB:       b.recorded((*task).configureMetalLB),
		CopySecrets:            b.recorded((*task).copySecrets),
		ConfigureHostedCluster: b.recorded((*task).configureHostedCluster),
		WaitForControlPlane:    b.recorded((*task).waitForControlPlane),
		InjectKubeconfig:       b.recorded((*task).injectKubeconfig),
		StartCSRApproval:       b.recorded((*task).startCSRApproval),
		ReachHostedAPI:         b.recorded((*task).reachHostedAPI),
		UpgradeControlPlane:    b.recorded((*task).upgradeControlPlane),
		WaitForUpgrade:         b.recorded((*task).waitForUpgrade),
		UpgradeNodePool:        b.recorded((*task).upgradeNodePool),
		Tidy:                   b.recorded((*task).tidy),
		WaitForDependents:      b.waitForDependents,
		WaitForLateWrites:      step.AwaitLateWrites[*v1alpha1.DPFHCPBridge],
		DeleteHostedCluster:    b.deleting((*task).deleteHostedCluster),
		WaitUntilGone:          b.deleting((*task).waitUntilGone),
		RemoveMetalLB:          b.deleting((*task).removeMetalLB),
		StopCSRApproval:        step.Destructive(b.stopCSRApproval),
		RemoveKubeconfig:       b.deleting((*task).removeKubeconfig),
		Sweep:                  b.deleting((*task).sweep),
		Disown:                 step.Destructive(b.disown),
		RemoveFinalizer:        step.RemoveFinalizer[*v1alpha1.DPFHCPBridge],
	} {
		register(name, runner.Activity(fn))
	}
}

func (b *Bridge) runner() *step.Runner[*v1alpha1.DPFHCPBridge] {
	return &step.Runner[*v1alpha1.DPFHCPBridge]{
		Store:          b.Store,
		Log:            b.Log,
		RequestTimeout: b.RequestTimeout,
		Child:          applied.Injected,
		Opening: func(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (step.Plan, error) {
			if fresh, err := b.Surveyor.IsNew(ctx, bridge); !fresh {
				return step.Plan{}, err
			}
			return b.findings(bridge, &survey.Survey{Operation: v1alpha1.OperationCreate}).Plan, nil
		},
		Survey: func(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (step.Findings[*v1alpha1.DPFHCPBridge], error) {
			found, err := b.Surveyor.Survey(ctx, bridge)
			if err != nil {
				return step.Findings[*v1alpha1.DPFHCPBridge]{}, err
			}
			return b.findings(bridge, found), nil
		},
	}
}

func (b *Bridge) findings(bridge *v1alpha1.DPFHCPBridge, found *survey.Survey) step.Findings[*v1alpha1.DPFHCPBridge] {
	findings := step.Findings[*v1alpha1.DPFHCPBridge]{
		Plan:   step.Plan{Operation: found.Operation, Recorded: found.Recorded, Skip: Skipped(bridge, found)},
		Report: found.Report,
	}
	if found.Operation == v1alpha1.OperationDelete && b.Dependents == nil {
		findings.Plan.Skip = append(findings.Plan.Skip, WaitForDependents)
	}
	if found.Recorded && found.Hold != nil {
		findings.Note = "Also waiting: " + found.Hold.Message
	}
	return findings
}

// Skipped names the steps of a survey's operation that have nothing to do.
func Skipped(bridge *v1alpha1.DPFHCPBridge, found *survey.Survey) []string {
	switch {
	case found.Operation == "":
		return nil
	case found.Orphan:
		return []string{DeleteHostedCluster, WaitUntilGone, RemoveMetalLB, RemoveKubeconfig, Sweep}
	case found.Operation == v1alpha1.OperationRepair:
		skip := []string{RenewClaims, WriteOverride, ConfigureMetalLB, CopySecrets, ConfigureHostedCluster, InjectKubeconfig}
		return slices.DeleteFunc(skip, func(name string) bool {
			return slices.ContainsFunc(found.Drift, func(drift survey.Drift) bool { return repairedBy[drift.Component] == name })
		})
	}
	var skip []string
	if found.Operation == v1alpha1.OperationDelete {
		skip = append(skip, Disown)
	}
	if found.Operation == v1alpha1.OperationUpdate && !found.MovesVIP {
		skip = append(skip, ConfigureMetalLB, InjectKubeconfig, ReachHostedAPI)
	} else if !bridge.Spec.ExposeThroughLoadBalancer {
		skip = append(skip, ConfigureMetalLB, RemoveMetalLB)
	}
	return skip
}

var repairedBy = map[owner.Component]string{
	owner.Claim:         RenewClaims,
	owner.Override:      WriteOverride,
	owner.Pool:          ConfigureMetalLB,
	owner.Advertisement: ConfigureMetalLB,
	owner.PullSecret:    CopySecrets,
	owner.SSHKey:        CopySecrets,
	owner.HostedCluster: ConfigureHostedCluster,
	owner.NodePool:      ConfigureHostedCluster,
	owner.Kubeconfig:    InjectKubeconfig,
}
