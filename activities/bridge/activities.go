// Package bridge holds a bridge's steps: short effects that read live state and are safe to repeat.
package bridge

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
)

// The activity types. They are stored in histories and shown in status, so they never change.
const (
	Observe     = "Observe"
	ApproveCSRs = "ApproveCSRs"

	Validate               = "Validate"
	WaitUntilHealthy       = "WaitUntilHealthy"
	WaitUntilResumed       = "WaitUntilResumed"
	Claim                  = "Claim"
	RenewClaims            = "RenewClaims"
	TakeOver               = "TakeOver"
	WriteOverride          = "WriteOverride"
	ConfigureMetalLB       = "ConfigureMetalLB"
	ConfigureDNS           = "ConfigureDNS"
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
	PublishBootTemplates   = "PublishBootTemplates"
	PruneBootTemplates     = "PruneBootTemplates"

	WaitForDependents   = "WaitForDependents"
	WaitForLateWrites   = "WaitForLateWrites"
	RemoveDNS           = "RemoveDNS"
	DeleteHostedCluster = "DeleteHostedCluster"
	WaitUntilGone       = "WaitUntilGone"
	RemoveMetalLB       = "RemoveMetalLB"
	StopCSRApproval     = "StopCSRApproval"
	RemoveKubeconfig    = "RemoveKubeconfig"
	Sweep               = "Sweep"
	Disown              = "Disown"
	RemoveFinalizer     = "RemoveFinalizer"
)

type (
	bridgeRun  = step.Run[*v1alpha1.DPFHCPBridge]
	bridgeStep = step.Func[*v1alpha1.DPFHCPBridge]
)

// Kind gives a bridge's activities.
func Kind() step.Kind[*v1alpha1.DPFHCPBridge] {
	return step.Kind[*v1alpha1.DPFHCPBridge]{
		Noun: bridge.Noun, Rules: bridge.Rules, Observe: observe, Child: bridge.Injected,
		Opening: func(object *v1alpha1.DPFHCPBridge) step.Plan {
			return step.Plan{Operation: v1alpha1.OperationCreate, Skip: skipped(object, &bridge.Plan{Operation: v1alpha1.OperationCreate})}
		},
		ChildActivities: func(runner *step.Runner[*v1alpha1.DPFHCPBridge]) map[string]any {
			return map[string]any{ApproveCSRs: approver{runner}.approveCSRs}
		},
		Steps: map[string]bridgeStep{
			LookUpImages:           lookUpImages,
			WaitUntilResumed:       waitUntilHealthy,
			Validate:               validate,
			WaitUntilHealthy:       waitUntilHealthy,
			Claim:                  claim,
			RenewClaims:            recorded((*scope).renewClaims),
			TakeOver:               recorded((*scope).takeOver),
			WriteOverride:          recorded((*scope).writeOverride),
			ConfigureMetalLB:       recorded((*scope).configureMetalLB),
			ConfigureDNS:           recorded((*scope).configureDNS),
			CopySecrets:            recorded((*scope).copySecrets),
			ConfigureHostedCluster: recorded((*scope).configureHostedCluster),
			WaitForControlPlane:    recorded((*scope).waitForControlPlane),
			InjectKubeconfig:       recorded((*scope).injectKubeconfig),
			StartCSRApproval:       recorded((*scope).startCSRApproval),
			ReachHostedAPI:         recorded((*scope).reachHostedAPI),
			UpgradeControlPlane:    recorded((*scope).upgradeControlPlane),
			WaitForUpgrade:         recorded((*scope).waitForUpgrade),
			UpgradeNodePool:        recorded((*scope).upgradeNodePool),
			Tidy:                   recorded((*scope).tidy),
			PublishBootTemplates:   planned((*scope).publishBootTemplates),
			PruneBootTemplates:     planned((*scope).pruneBootTemplates),
			WaitForDependents:      step.AwaitDependents[*v1alpha1.DPFHCPBridge],
			WaitForLateWrites:      step.AwaitLateWrites[*v1alpha1.DPFHCPBridge],
			RemoveDNS:              deleting(false, (*scope).removeDNS),
			DeleteHostedCluster:    deleting(false, (*scope).deleteHostedCluster),
			WaitUntilGone:          deleting(false, (*scope).waitUntilGone),
			RemoveMetalLB:          deleting(false, (*scope).removeMetalLB),
			StopCSRApproval:        step.Destructive(stopCSRApproval),
			RemoveKubeconfig:       deleting(false, (*scope).removeKubeconfig),
			Sweep:                  deleting(false, (*scope).sweep),
			Disown:                 deleting(true, (*scope).disown),
			RemoveFinalizer:        step.RemoveFinalizer[*v1alpha1.DPFHCPBridge],
		},
	}
}

func loader(env *step.Env, reader client.Reader) bridge.Loader {
	return bridge.Loader{
		Reader: reader, Lists: env.Cache, DryRuns: env.Client, Hosted: env.Hosted, Registries: env.Registries,
		Namespaces: env.Namespaces, StrictTenancy: env.StrictTenancy,
	}
}

// planner keeps a bridge that waits for a person from the lists of a cache which may not have what a signal was about.
func planner(env *step.Env, reader client.Reader, object *v1alpha1.DPFHCPBridge) bridge.Loader {
	made := loader(env, reader)
	if !env.Leads() && meta.IsStatusConditionTrue(object.Status.Conditions, v1alpha1.ConditionStalled) {
		made.Lists = env.Client
	}
	return made
}

func observe(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.DPFHCPBridge) (step.Observation[*v1alpha1.DPFHCPBridge], error) {
	plan, err := planner(env, reader, object).Plan(ctx, object)
	if err != nil {
		return step.Observation[*v1alpha1.DPFHCPBridge]{}, err
	}
	return observation(env, object, plan), nil
}

func observation(env *step.Env, object *v1alpha1.DPFHCPBridge, plan *bridge.Plan) step.Observation[*v1alpha1.DPFHCPBridge] {
	found := step.Observation[*v1alpha1.DPFHCPBridge]{
		Plan:   step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, Skip: skipped(object, plan), RecheckAfter: plan.HoldEnds},
		Report: plan.Report,
	}
	if plan.Operation == v1alpha1.OperationDelete && env.Dependents == nil {
		found.Plan.Skip = append(found.Plan.Skip, WaitForDependents)
	}
	if (plan.Recorded || plan.Operation == v1alpha1.OperationPublish) && plan.Hold != nil {
		found.Note = "Also waiting: " + plan.Hold.Message
	}
	return found
}

// skipped names the steps of a plan's operation that have nothing to do.
func skipped(object *v1alpha1.DPFHCPBridge, plan *bridge.Plan) []string {
	switch {
	case plan.Operation == "":
		return nil
	case plan.Orphan:
		return []string{RemoveDNS, DeleteHostedCluster, WaitUntilGone, RemoveMetalLB, RemoveKubeconfig, Sweep}
	case plan.Operation == v1alpha1.OperationRepair:
		skip := []string{RenewClaims, WriteOverride, ConfigureMetalLB, ConfigureDNS, CopySecrets, ConfigureHostedCluster, InjectKubeconfig}
		return slices.DeleteFunc(skip, func(name string) bool {
			return slices.ContainsFunc(plan.Drift, func(drift bridge.Drift) bool { return repairedBy[drift.Component] == name })
		})
	}
	var skip []string
	if object.Spec.DNS == nil {
		skip = append(skip, ConfigureDNS, RemoveDNS)
	}
	if plan.LookUp == nil && plan.Operation != v1alpha1.OperationDelete {
		skip = append(skip, LookUpImages)
	}
	if plan.Operation == v1alpha1.OperationDelete {
		skip = append(skip, Disown)
	}
	if plan.Operation == v1alpha1.OperationUpdate && !plan.MovesVIP {
		if !plan.State.MayReadvertise(object) {
			skip = append(skip, ConfigureMetalLB)
		}
		skip = append(skip, InjectKubeconfig, ReachHostedAPI)
	} else if !object.Spec.ExposeThroughLoadBalancer {
		skip = append(skip, ConfigureMetalLB, RemoveMetalLB)
	}
	return skip
}

var repairedBy = map[bridge.Component]string{
	bridge.Claim:         RenewClaims,
	bridge.Override:      WriteOverride,
	bridge.Pool:          ConfigureMetalLB,
	bridge.Advertisement: ConfigureMetalLB,
	bridge.DNS:           ConfigureDNS,
	bridge.PullSecret:    CopySecrets,
	bridge.SSHKey:        CopySecrets,
	bridge.TrustBundle:   CopySecrets,
	bridge.HostedCluster: ConfigureHostedCluster,
	bridge.NodePool:      ConfigureHostedCluster,
	bridge.Kubeconfig:    InjectKubeconfig,
}
