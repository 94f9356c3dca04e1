// Package profile holds the steps of profiles. Each reads afresh and is safe to repeat.
package profile

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
	ObserveProfile           = "ObserveProfile"
	ValidateProfile          = "ValidateProfile"
	PrepareDPF               = "PrepareDPF"
	DownloadBFB              = "DownloadBFB"
	PublishBootTemplate      = "PublishBootTemplate"
	ApplyDPUSet              = "ApplyDPUSet"
	BeginRollout             = "BeginRollout"
	RollOutHosts             = "RollOutHosts"
	PruneRevisions           = "PruneRevisions"
	WaitForHosts             = "WaitForHosts"
	WaitForLateProfileWrites = "WaitForLateProfileWrites"
	RemoveDPUSet             = "RemoveDPUSet"
	SweepProfile             = "SweepProfile"
	RemoveProfileFinalizer   = "RemoveProfileFinalizer"
)

type (
	run         = step.Run[*v1alpha1.DPUProfile]
	stepFunc    = step.Func[*v1alpha1.DPUProfile]
	observation = step.Observation[*v1alpha1.DPUProfile]
)

// scope is one attempt at a step.
type scope struct {
	*run
	*profile.Plan
}

type action func(scope, context.Context) (step.Result, error)

// Kind gives the activities of profiles.
func Kind() step.Kind[*v1alpha1.DPUProfile] {
	return step.Kind[*v1alpha1.DPUProfile]{
		Noun: profile.Noun, Rules: profile.Rules, OnRetry: retry,
		Observe: func(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.DPUProfile) (observation, error) {
			_, seen, err := observe(ctx, env, reader, hostCounter(env), object)
			return seen, err
		},
		Steps: map[string]stepFunc{
			ValidateProfile:     publishing(profile.StageInputs, scope.validate, "The inputs are valid."),
			PrepareDPF:          publishing(profile.StageAccess, scope.prepareDPF, "DPF has the password, and the DPUCluster its label."),
			DownloadBFB:         publishing(profile.StageBFB, scope.downloadBFB, "DPF has the image."),
			PublishBootTemplate: publishing(profile.StageBootTemplate, scope.publishBootTemplate, "The boot template is current."),
			ApplyDPUSet:         publishing(profile.StageSet, scope.applyDPUSet, "DPF gives this revision to every DPU that it makes."),

			BeginRollout:   planned(scope.beginRollout),
			RollOutHosts:   rollOutHosts,
			PruneRevisions: planned(scope.prune),

			WaitForHosts:             waitForHosts,
			WaitForLateProfileWrites: step.AwaitLateWrites[*v1alpha1.DPUProfile],
			RemoveDPUSet:             step.Destructive(planned(scope.removeDPUSet)),
			SweepProfile:             step.Destructive(planned(scope.sweep)),
			RemoveProfileFinalizer:   step.RemoveFinalizer[*v1alpha1.DPUProfile],
		},
	}
}

// hostCounter reads the hosts for a pass that bases no write on them.
func hostCounter(env *step.Env) client.Reader {
	if env.Leads() {
		return env.Cache
	}
	return env.Client
}

func observe(ctx context.Context, env *step.Env, reader, hosts client.Reader, object *v1alpha1.DPUProfile) (*profile.Plan, observation, error) {
	// A status write may refresh the resource, and the snapshot must stay that of the generation that was read.
	snapshot, err := profile.Load(ctx, profile.Sources{Reader: reader, Hosts: hosts, DryRun: env.Client, DPFNamespace: env.Namespaces.DPF}, object.DeepCopy())
	if err != nil {
		return nil, observation{}, err
	}
	plan := snapshot.Plan()
	return plan, observation{Plan: step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, RecheckAfter: plan.RecheckAfter}, Report: plan.Report}, nil
}

// begin reads live, but for the hosts. It gives ErrSuperseded unless the step's operation is still the one to do.
func begin(ctx context.Context, r *run, hosts client.Reader) (scope, error) {
	plan, seen, err := observe(ctx, r.Env, r.Client, hosts, r.Resource)
	if err == nil && !r.Observed(seen) {
		err = step.ErrSuperseded
	}
	return scope{r, plan}, err
}

// planned runs a step, provided that its operation is still the one to do.
func planned(do action) stepFunc {
	return func(ctx context.Context, r *run) (step.Result, error) {
		s, err := begin(ctx, r, hostCounter(r.Env))
		if err != nil {
			return step.Result{}, err
		}
		return do(s, ctx)
	}
}

// publishing runs a step when its stage is the first that is not done.
func publishing(stage profile.Stage, do action, done string) stepFunc {
	return func(ctx context.Context, r *run) (step.Result, error) {
		switch s, err := begin(ctx, r, hostCounter(r.Env)); {
		case s.Plan == nil:
			return step.Result{}, err
		case s.Profile.Generation != r.Call.Generation || s.Stage < stage:
			return step.Superseded(), nil
		case s.Stage > stage:
			return step.Done("%s", done), nil
		default:
			return do(s, ctx)
		}
	}
}

func (s scope) save(ctx context.Context) error {
	return resource.SaveState(ctx, s.Store, s.Resource, s.State)
}

// retry forgets the failures that wait for a person.
func retry(ctx context.Context, r *run) error {
	state, err := profile.ReadState(r.Resource)
	if err != nil {
		return err
	}
	before := state
	state.Download.Failures, state.Download.RetryAt = 0, time.Time{}
	if err := resumeRollout(ctx, r, &state.Rollout); err != nil || state.Download == before.Download && state.Rollout == before.Rollout {
		return err
	}
	return resource.SaveState(ctx, r.Store, r.Resource, state)
}
