package bridge

import (
	"context"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// gate observes again, and goes on to then only if the operation can start. tolerant leaves a hold that is no fault of the inputs to a later step.
func gate(ctx context.Context, run *bridgeRun, tolerant bool, then func(*scope, *bridge.Plan) (step.Result, error)) (step.Result, error) {
	s := newScope(run)
	var plan *bridge.Plan
	var err error
	run.Observing()
	if s.state == nil && run.Call.Operation == v1alpha1.OperationCreate && run.CacheServes() {
		// A new bridge only creates, which fails if the cache has missed something. A refusal is worth a second look.
		if plan, _ = loader(run.Env, run.Cache).Plan(ctx, s.bridge); plan != nil && (plan.Intent == nil || plan.Operation != v1alpha1.OperationCreate) {
			plan = nil
		}
	}
	if plan == nil {
		if plan, err = planner(run.Env, run.Client, s.bridge).Plan(ctx, s.bridge); err != nil {
			return step.Result{}, err
		}
	}
	if !run.Observed(observation(run.Env, s.bridge, plan)) || plan.LookUp != nil {
		return step.Superseded(), nil
	}
	if plan.Intent != nil || tolerant && (plan.Hold.Reason == v1alpha1.ReasonUpdateHeld || resource.Queues(plan.Hold.Reason)) {
		return then(s, plan)
	}
	mayRun := plan.Operation == v1alpha1.OperationRestore || plan.Operation == v1alpha1.OperationPause
	if s.state == nil && !mayRun && slices.ContainsFunc(plan.Claims, func(claim resource.ClaimState) bool { return claim.Held }) {
		// A loser gives back what it took. A running cluster whose state was lost keeps its claims, paused or not.
		err = s.claims().Release(ctx, s.Client)
	}
	return step.Held(plan.Hold).After(plan.HoldEnds), err
}

func validate(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return gate(ctx, run, true, func(_ *scope, plan *bridge.Plan) (step.Result, error) {
		if len(plan.Changes) > 0 {
			return step.Done("Asked to %s.", strings.Join(plan.Changes, ", and to ")), nil
		}
		return step.Done("Every check passed."), nil
	})
}

func waitUntilHealthy(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return gate(ctx, run, false, func(*scope, *bridge.Plan) (step.Result, error) {
		return step.Done("Nothing holds the change."), nil
	})
}

// claim takes the claims, in order, and then records the intent from which all later steps work.
// Losing a race for a claim repeats the step, which then finds the holder.
func claim(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return gate(ctx, run, false, func(s *scope, plan *bridge.Plan) (step.Result, error) {
		if err := s.takeClaims(ctx, plan.Claims...); err != nil {
			return step.Result{}, err
		}
		interrupted := s.state == nil && plan.Claims[0].Held
		if s.state = plan.Intent; interrupted {
			// The earlier try may have claimed a VIP that is no longer wanted.
			if err := s.releaseSpareClaims(ctx); err != nil {
				return step.Result{}, err
			}
		}
		return step.Done("Holds its claims, and has recorded what it will apply."), s.save(ctx)
	})
}

func (s *scope) renewClaims(ctx context.Context) (step.Result, error) {
	claims, err := s.claims().Check(ctx, s.Client, s.neededClaims()...)
	if err != nil {
		return step.Result{}, err
	}
	for _, claim := range claims {
		if !claim.Held && claim.Holder == "" {
			if err := s.takeClaims(ctx, claim); err != nil {
				return step.Result{}, err
			}
			s.wrote(s.claims().Ref(claim.Claim), "Created", "Claimed "+claim.Key+" again.")
		}
	}
	return s.done(), s.releaseSpareClaims(ctx)
}

func (s *scope) claims() resource.Claims { return s.me.Claims(s.Namespaces.Own) }

func (s *scope) neededClaims() []resource.Claim {
	return bridge.ClaimsOf(s.bridge, s.state.VIP, s.state.LastGoodVIP)
}

func (s *scope) releaseSpareClaims(ctx context.Context) error {
	return s.claims().Release(ctx, s.Client, s.neededClaims()...)
}
