// Package policy holds the steps of upgrade policies. They write to no object but the policy.
package policy

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/policy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
	ObservePolicy         = "ObservePolicy"
	BeginWave             = "BeginWave"
	UpgradeWave           = "UpgradeWave"
	SoakWave              = "SoakWave"
	RemovePolicyFinalizer = "RemovePolicyFinalizer"
)

type (
	run         = step.Run[*v1alpha1.UpgradePolicy]
	observation = step.Observation[*v1alpha1.UpgradePolicy]
)

// Kind gives the activities of policies.
func Kind() step.Kind[*v1alpha1.UpgradePolicy] {
	return step.Kind[*v1alpha1.UpgradePolicy]{
		Noun: policy.Noun, Rules: policy.Rules, OnRetry: retry,
		Observe: func(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.UpgradePolicy) (observation, error) {
			plan, err := load(ctx, env, reader, object)
			if err != nil {
				return observation{}, err
			}
			return observed(plan), nil
		},
		Steps: map[string]step.Func[*v1alpha1.UpgradePolicy]{
			BeginWave: beginWave, UpgradeWave: upgradeWave, SoakWave: soakWave,
			RemovePolicyFinalizer: step.RemoveFinalizer[*v1alpha1.UpgradePolicy],
		},
	}
}

func load(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.UpgradePolicy) (*policy.Plan, error) {
	// A write refreshes the resource, and the snapshot must stay that of the generation that was read.
	snapshot, err := policy.Load(ctx, reader, object.DeepCopy(), env.RequestTimeout)
	if err != nil {
		return nil, err
	}
	return snapshot.Plan(), nil
}

func observed(plan *policy.Plan) observation {
	found := observation{Plan: step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, RecheckAfter: plan.RecheckAfter}, Report: plan.Report}
	if wave := cmp.Or(plan.State.Wave, current(plan).Name); wave != "" {
		found.Plan.Subject = "wave " + wave
	}
	return found
}

// current is empty once the rollout is over.
func current(plan *policy.Plan) v1alpha1.WaveStatus {
	return *cmp.Or(plan.Current, &v1alpha1.WaveStatus{})
}

// look waits on the cache's word. Anything is saved, and a wave left, only on a live list of the bridges.
func look(ctx context.Context, r *run) (plan *policy.Plan, err error) {
	r.Observing()
	if r.CacheServes() {
		plan, _ = load(ctx, r.Env, r.Cache, r.Resource)
	}
	if plan == nil || plan.Changes() || current(plan).Name != plan.State.Wave {
		if plan, err = load(ctx, r.Env, r.Client, r.Resource); err != nil {
			return nil, err
		}
	}
	if !r.Observed(observed(plan)) {
		return nil, step.ErrSuperseded
	}
	return plan, nil
}

// save gives the plan's turns, and notes the wave that the workflow is at. Turns go to any wave that may have them, whichever that is.
func save(ctx context.Context, r *run, plan *policy.Plan, wave string) error {
	if plan.Next.Wave = wave; !plan.Changes() {
		return nil
	}
	if err := resource.SaveState(ctx, r.Store, r.Resource, plan.Next); err != nil {
		return err
	}
	for _, given := range plan.Given {
		r.Event(corev1.EventTypeNormal, "TurnGiven", "%s", given)
	}
	if plan.State.Rollout != "" && plan.Next.Rollout == "" {
		r.Event(corev1.EventTypeNormal, "RolloutCompleted", "No bridge has a change left to make.")
	}
	return nil
}

func beginWave(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	wave := current(plan)
	if err := save(ctx, r, plan, wave.Name); err != nil || wave.Name == "" {
		return step.Superseded(), err
	}
	return step.Done("Wave %s begins. %s", wave.Name, wave.Message), nil
}

func upgradeWave(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	wave := plan.State.Wave
	switch now := current(plan); {
	case now.Name == wave && (now.State != v1alpha1.WaveSoaking || plan.Stop != nil):
		return waiting(plan, v1alpha1.ReasonRollingOut), save(ctx, r, plan, wave)
	case now.Name != wave && !idle(plan, wave):
		// An earlier wave has got a change, and comes first.
		return step.Superseded(), save(ctx, r, plan, "")
	}
	return step.Done("No bridge of wave %s has a change left to make.", wave), save(ctx, r, plan, wave)
}

func soakWave(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	wave := plan.State.Wave
	switch now := current(plan); {
	case now.Name == wave && now.State == v1alpha1.WaveSoaking:
		return waiting(plan, v1alpha1.ReasonSoaking), save(ctx, r, plan, wave)
	case now.Name == wave || !idle(plan, wave):
		// This wave or an earlier one has got another change.
		return step.Superseded(), save(ctx, r, plan, "")
	}
	return step.Done("Wave %s is through.", wave), save(ctx, r, plan, "")
}

// idle is also true of a wave that the spec no longer has.
func idle(plan *policy.Plan, wave string) bool {
	return !slices.ContainsFunc(plan.Waves, func(status v1alpha1.WaveStatus) bool { return status.Name == wave && status.State != v1alpha1.WaveIdle })
}

func waiting(plan *policy.Plan, reason string) step.Result {
	if plan.Stop != nil {
		return step.Held(plan.Stop).After(plan.RecheckAfter)
	}
	return step.Waiting(reason, "Wave %s: %s", plan.Current.Name, plan.Current.Message).After(plan.RecheckAfter)
}

// retry lifts a stop.
func retry(ctx context.Context, r *run) error {
	state, err := waves.ReadState(r.Resource)
	if err != nil || len(state.Failures) == 0 {
		// The observation tells of a state that cannot be read, and a deletion does without it.
		return nil
	}
	state.Failures = nil
	return resource.SaveState(ctx, r.Store, r.Resource, state)
}
