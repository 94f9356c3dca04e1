package activities

import (
	"context"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// gate looks again, and goes on to then only if the operation can start. tolerated says which holds belong to a later step.
func (b *Bridge) gate(ctx context.Context, run *bridgeRun, tolerated string, then func(*task, *survey.Survey) (step.Result, error)) (step.Result, error) {
	found, err := b.Surveyor.Survey(ctx, run.Resource)
	if err != nil {
		return step.Result{}, err
	}
	if !run.Found(b.findings(run.Resource, found)) {
		return step.Superseded(), nil
	}
	t := b.task(run)
	if found.Intent != nil || found.Hold.Reason == tolerated {
		return then(t, found)
	}
	if t.record == nil && found.Operation != v1alpha1.OperationRestore && slices.ContainsFunc(found.Claims, func(c survey.ClaimState) bool { return c.Held }) {
		// A loser gives back what it took. A running cluster whose record was lost keeps its claims.
		if err := t.releaseClaims(ctx); err != nil {
			return step.Result{}, err
		}
	}
	return resultOf(found.Hold), nil
}

func (b *Bridge) validate(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return b.gate(ctx, run, v1alpha1.ReasonUpdateHeld, func(_ *task, found *survey.Survey) (step.Result, error) {
		if len(found.Changes) > 0 {
			return step.Done("Asked to %s.", strings.Join(found.Changes, ", and to ")), nil
		}
		return step.Done("Every check passed."), nil
	})
}

func (b *Bridge) waitUntilHealthy(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return b.gate(ctx, run, "", func(*task, *survey.Survey) (step.Result, error) {
		return step.Done("Nothing holds the change."), nil
	})
}

// claim takes the claims, in order, and then records the intent from which all later steps work.
// Losing a race for a claim repeats the step, which then finds the rival.
func (b *Bridge) claim(ctx context.Context, run *bridgeRun) (step.Result, error) {
	return b.gate(ctx, run, "", func(t *task, found *survey.Survey) (step.Result, error) {
		ledger := t.ledger()
		for _, state := range found.Claims {
			if err := ledger.Take(ctx, ledger.Bridge(t.bridge), state.Claim, state.State); err != nil {
				return step.Result{}, err
			}
		}
		interrupted := t.record == nil && found.Claims[0].Held
		t.record = found.Intent
		if interrupted {
			// The earlier try may have claimed a VIP that is no longer wanted.
			if err := t.releaseClaims(ctx, t.claims()...); err != nil {
				return step.Result{}, err
			}
		}
		return step.Done("Holds its claims, and has recorded what it will apply."), t.save(ctx)
	})
}

func (t *task) renewClaims(ctx context.Context) (step.Result, error) {
	ledger := t.ledger()
	holder := ledger.Bridge(t.bridge)
	for _, wanted := range t.claims() {
		state, err := ledger.Check(ctx, holder, wanted)
		if err == nil && !state.Held && state.Rival == "" {
			if err = ledger.Take(ctx, holder, wanted, state); err == nil {
				t.wrote(kube.Lease, "Created", "Claimed %s again.", wanted.Thing)
			}
		}
		if err != nil {
			return step.Result{}, err
		}
	}
	return t.done(), t.releaseClaims(ctx, t.claims()...)
}

func (t *task) ledger() claim.Ledger {
	return claim.Ledger{Client: t.Client, Namespace: t.Namespaces.Own}
}

func (t *task) claims() []claim.Claim {
	return claim.ForBridge(t.bridge, t.record.VIP, t.record.LastGoodVIP)
}

func (t *task) releaseClaims(ctx context.Context, keep ...claim.Claim) error {
	return t.ledger().Release(ctx, t.me.Selector(), func(lease *kube.Object) bool { return t.mine(kube.Lease, lease) }, keep...)
}
