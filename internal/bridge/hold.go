package bridge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (p *planner) releaseChange(state *State) change {
	target := p.desired.Release
	if target.ID() == state.Release.ID() {
		// Only where it came from differs.
		return change{what: "use the BlueField image " + target.BlueFieldImage, apply: func(r *State) { r.Release = target }}
	}
	if target.Image == state.Release.Image {
		return change{
			what:    "use the BlueField image " + target.BlueFieldImage,
			release: true, disruptive: true, ignition: true, repair: p.returns(state),
			apply: func(r *State) { r.Release, r.Move = target, p.move(state) },
		}
	}
	live, served := p.liveImage(), p.served(state)
	// A rollout that hangs keeps the cluster Degraded, and after a minor upgrade only a newer release can cure it.
	forward := state.Upgrading && p.cluster != nil && p.cluster.Available() && !p.cluster.RolledOut(state.Release.Version)
	needed := p.returns(state) || p.mustFollow(state)
	return change{
		what:    fmt.Sprintf("change the release from %s to %s", state.Release.Version, target.Version),
		upgrade: true, release: true, disruptive: true,
		ignition: target.Version != state.Release.Version || target.BlueFieldImage != state.Release.BlueFieldImage,
		repair:   needed || forward, unhurried: !needed && !p.ailing(),
		apply: func(r *State) {
			r.LastGoodImage = cmp.Or(r.LastGoodImage, r.Release.Image)
			r.Release, r.NodePoolRelease, r.Replaces, r.Move = target, served, "", p.move(state)
			if live != target.Image {
				r.Replaces = live
			}
		},
	}
}

func (s *Snapshot) liveImage() string {
	if s.cluster == nil {
		return ""
	}
	return s.cluster.Spec.Release.Image
}

func (s *Snapshot) served(state *State) Release {
	return state.ServedRelease(hypershift.ReleaseOf(s.nodePool(state.NodePool)))
}

// returns says that the change of release goes back to the last good one. A new one is good once the change, and any rollout that it is part of, has ended.
func (p *planner) returns(state *State) bool {
	target, move := p.desired.Release, state.Move
	if move.From == target.ID() && (!move.Ended || move.Rollout != "" && move.Rollout == p.gates.turns.Rollout) {
		return true
	}
	return target.Image != state.Release.Image && (target.Image == p.served(state).Image || target.Image == state.LastGoodImage)
}

// mustFollow says that the new release is the one that the cluster has already, or replaces one that no DPU can run.
func (p *planner) mustFollow(state *State) bool {
	image := p.desired.Release.Image
	return image != state.Release.Image && p.cluster != nil && (image == p.liveImage() || state.checkPayload(p.cluster) != nil)
}

// mayUpgrade is false while other work has to end first.
func mayUpgrade(state *State, upgrade change) bool {
	return state.Applying == "" && (upgrade.repair || !state.Updating)
}

// startChange plans the changes that nothing holds, and names what holds the others.
func (p *planner) startChange(state *State, changes []change) bool {
	wasAvailable := state.WasAvailable || p.cluster.Available()
	if len(changes) == 0 && !p.specDiffers(state) {
		return false
	}
	hold := resource.Join(p.out.Problems...)
	if hold == nil && wasAvailable {
		hold = p.holdChange(state)
	}
	paused := p.cluster.Paused()
	if hold == nil && paused {
		hold = p.held(pausedClause)
	}
	allowed := slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return paused || hold != nil && !c.urgent && (!c.repair || p.editInvalid(state, c))
	})
	if wasAvailable {
		var gate *resource.Problem
		allowed, gate = p.passGates(state, allowed)
		hold = cmp.Or(hold, gate)
	}
	updates := slices.DeleteFunc(slices.Clone(allowed), func(c change) bool { return c.upgrade })

	intent := state.Copy()
	intent.WasAvailable = wasAvailable
	operation := v1alpha1.OperationUpdate
	switch {
	case len(allowed) > 0 && !wasAvailable && state.Opening != "":
		// Before it was first available there is nothing to protect: the opening operation starts over.
		operation, updates = state.Opening, allowed
		intent.Updating, intent.Applying = true, operation
	case len(updates) > 0:
		intent.Updating, intent.Applying = true, operation
	case len(allowed) > 0 && mayUpgrade(state, allowed[0]):
		operation, updates = v1alpha1.OperationUpgrade, allowed
		intent.Upgrading = true
	default:
		p.out.Hold = hold
		return false
	}
	for _, c := range updates {
		c.apply(intent)
	}
	if operation == state.Opening {
		if intent.LastGoodImage = ""; !intent.NodePoolMustWait(p.cluster) {
			intent.NodePoolRelease = Release{}
		}
	}
	if len(updates) < len(changes) {
		p.out.Hold = hold
	}
	p.out.Claims = slices.DeleteFunc(p.out.Claims, func(c resource.ClaimState) bool {
		return c.Holder != "" || c.Key == p.desired.VIP && intent.VIP != p.desired.VIP
	})
	p.out.Operation, p.out.Intent, p.out.MovesVIP = operation, intent, intent.LastGoodVIP != ""
	return true
}

// editInvalid tells a fault in what was edited from one in another input, which must not bar the way back.
func (p *planner) editInvalid(state *State, of change) bool {
	if of.renumbering {
		return slices.ContainsFunc(p.out.Problems, func(problem *resource.Problem) bool { return problem.Condition == v1alpha1.ConditionMetalLBConfigured })
	}
	elsewhere := []string{v1alpha1.ConditionSecretsValid, v1alpha1.ConditionDPUClusterValid}
	if p.bridge.Spec.OCPReleaseImage == state.Release.Image {
		elsewhere = append(elsewhere, v1alpha1.ConditionBlueFieldImageResolved)
	}
	return slices.ContainsFunc(p.out.Problems, func(problem *resource.Problem) bool { return !slices.Contains(elsewhere, problem.Condition) })
}

// specDiffers catches the edits that are too invalid to count as changes.
func (p *planner) specDiffers(state *State) bool {
	return p.bridge.Spec.OCPReleaseImage != state.Release.Image || p.desired.VIP != state.VIP
}

const pausedClause = "is paused by its spec.pausedUntil, as it is during a backup"

// holdChange says why a valid change has to wait.
func (p *planner) holdChange(state *State) *resource.Problem {
	switch blocker, _ := p.cluster.Blocker(); {
	case len(p.hostedNodes) > 0:
		return p.unconfirmed("the joined Nodes", p.hostedNodes)
	case len(p.dpus) > 0:
		return p.unconfirmed("the DPUs", p.dpus)
	case p.cluster.Paused():
		return p.held(pausedClause)
	case !p.cluster.Available():
		return p.held("is not available: " + p.cluster.WhyUnavailable() + catalogAdvice(p.cluster))
	case p.cluster.Degraded() != "":
		return p.held("reports " + p.cluster.Degraded() + catalogAdvice(p.cluster))
	case blocker != "" && !state.Upgrading:
		// During an upgrade the blocker is about the target, and another target may be the cure.
		return p.held("reports " + blocker)
	}
	return nil
}

func (p *planner) held(why string) *resource.Problem {
	return transient("", v1alpha1.ReasonUpdateHeld, "The request to %s is held, because %s %s. It is applied once that is over.", resource.Few(p.out.Changes), p.cluster, why)
}
