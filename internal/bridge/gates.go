package bridge

import (
	"cmp"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/window"
)

// gateInputs say when a change may begin.
type gateInputs struct {
	windows window.Standing

	// The rest is read only while the release or its BlueField image is to change.

	// order is nil if no policy selects the bridge, or if unread says why that is not known.
	order  *waves.Order
	turns  waves.State
	unread error
}

// GateState is what is remembered of that.
type GateState struct {
	// Move is empty unless a window or a policy had a say in the last change of release or BlueField image.
	Move Move `json:"move,omitzero"`
}

// Move is a change of release or BlueField image that has begun.
type Move struct {
	// Rollout and Turn are the policy's IDs.
	Rollout string `json:"rollout,omitempty"`
	Turn    string `json:"turn,omitempty"`
	// From is the ID of the last good release. Returned says that the bridge has gone back to it.
	From     string `json:"from,omitempty"`
	Returned bool   `json:"returned,omitempty"`
	// Ended says that the bridge's own part is over.
	Ended bool `json:"ended,omitempty"`
	// DPUs is how many had joined before.
	DPUs int32 `json:"dpus,omitempty"`
}

// EndMove notes that no change is under way any more, if that is so.
func (s *State) EndMove() {
	s.Move.Ended = s.Move.Ended || s.Move != Move{} && !s.Upgrading && !s.Updating
}

// ID is the same for releases that give the control plane and the DPUs the same.
func (r Release) ID() string { return resource.Digest(r.Image, r.Version, r.BlueFieldImage) }

func (l loading) loadGates(desired *State) {
	l.gates.windows = window.At(l.bridge, l.bridge.Spec.MaintenanceWindows, l.now)
	if l.state == nil || desired.Release.Image == "" || desired.Release.ID() == l.state.Release.ID() {
		return
	}
	// An error holds only the change, and no repair.
	policies, err := resource.List[v1alpha1.UpgradePolicy](l.ctx, l.Reader)
	if l.gates.order, l.gates.unread = waves.InForce(policies).Governing(l.bridge), err; l.gates.order != nil {
		// The policy reports a state that cannot be read. Its bridges just have no turn.
		l.gates.turns, _ = waves.ReadState(l.gates.order.Policy)
	}
}

// passGates takes out the changes that have to wait for a window or a turn, and says why.
func (p *planner) passGates(state *State, changes []change) (passed []change, hold *resource.Problem) {
	var outside []string
	for _, c := range changes {
		if c.disruptive && (!c.repair || c.unhurried) && !c.urgent && p.gates.windows.Closed() {
			outside = append(outside, c.what)
		} else {
			passed = append(passed, c)
		}
	}
	if len(outside) > 0 {
		hold = p.gates.windows.Hold("The request to " + resource.Few(outside))
	}
	if !p.needsTurn(state) {
		return passed, hold
	}

	at := slices.IndexFunc(passed, func(c change) bool { return c.release })
	if order, target := p.gates.order, p.desired.Release; order != nil {
		p.out.status.PendingRelease = &v1alpha1.PendingRelease{
			Image: target.Image, Version: target.Version, BlueFieldImage: target.BlueFieldImage,
			Policy: order.Policy.Name, Wave: order.Policy.Spec.Waves[order.Wave(p.bridge)].Name,
			// An upgrade comes after updates, and would keep a place all the while.
			Eligible: at >= 0 && !p.bridge.Spec.Paused && (!passed[at].upgrade || len(passed) == 1 && mayUpgrade(state, passed[at])),
		}
	}
	if at < 0 || p.turn(state) != "" {
		return passed, hold
	}
	hold = cmp.Or(hold, p.waitForWave(passed[at].what))
	return slices.Delete(passed, at, at+1), hold
}

func (p *planner) needsTurn(state *State) bool {
	return (p.gates.order != nil || p.gates.unread != nil) && !p.returns(state) && !p.mustFollow(state)
}

// turn gives the ID of the turn that the bridge has for its change and has not used, or "".
func (p *planner) turn(state *State) string {
	if id := p.gates.turns.Offer(p.bridge, p.desired.Release.ID()); id != "" && id != state.Move.Turn {
		if policy := p.gates.order.Policy; !resource.ReadRequests(policy).Aborts(policy) {
			return id
		}
	}
	return ""
}

// waitForWave says only what seldom changes, since each change wakes every bridge that waits. The policy's status has the rest.
func (p *planner) waitForWave(what string) *resource.Problem {
	if p.gates.order == nil {
		return transient("", v1alpha1.ReasonWaitingForWave, "The request to %s waits, because it is not known whether an UpgradePolicy holds it: %s", what, p.gates.unread)
	}
	policy, pending := p.gates.order.Policy, p.out.status.PendingRelease
	why := "it waits for its turn"
	if stalled, earlier := waves.Holding(policy, pending.Wave); stalled != "" {
		why = "that policy needs a person (" + stalled + ")"
	} else if earlier != "" {
		why = "the bridges of wave " + earlier + " must first run it, be Ready, have lost no DPU and have soaked"
	}
	return resource.Transient(v1alpha1.ReasonWaitingForWave, "The request to %s is in wave %s of %s, and %s. For more, run: kubectl dpfhcp status policy/%s",
		what, pending.Wave, resource.Describe(policy), why, policy.Name)
}

// move is what is remembered of the change of release that begins now.
func (p *planner) move(state *State) Move {
	if p.gates.order == nil && len(p.bridge.Spec.MaintenanceWindows) == 0 {
		return Move{}
	}
	last := state.Move
	if p.returns(state) {
		return Move{Rollout: last.Rollout, Turn: last.Turn, Returned: true, DPUs: last.DPUs}
	}
	move := Move{Rollout: p.gates.turns.Rollout, Turn: p.turn(state), From: state.Release.ID()}
	if state.Upgrading {
		// A release that was never reached is not a good one.
		move.From = cmp.Or(last.From, move.From)
	}
	if dpus := p.bridge.Status.DPUs; dpus != nil {
		move.DPUs = dpus.Joined
	}
	if move.Rollout != "" && move.Rollout == last.Rollout {
		// A second try does not make up for a DPU that the first has lost, nor does it make the first a good one.
		move.DPUs, move.From = max(move.DPUs, last.DPUs), cmp.Or(last.From, move.From)
	}
	return move
}

// applyGates holds the chosen operation, if it may not run now.
func (p *planner) applyGates() {
	out, windows := &p.out, p.gates.windows
	out.status.NextWindow, out.HoldEnds = windows.Next, resource.Sooner(out.HoldEnds, windows.Lasts)
	if earlier := cmp.Or(p.state, p.inherited); out.Operation == v1alpha1.OperationRestore && out.Intent != nil && earlier != nil {
		out.Intent.GateState = earlier.GateState
	}
	if windows.Invalid != nil {
		p.refuseWindows(windows.Invalid)
	}
	if p.bridge.Spec.Paused {
		p.pause()
	}
}

// refuseWindows shows the fault at once, and not only when a change needs a window. What needs none goes on.
func (p *planner) refuseWindows(invalid *resource.Problem) {
	switch p.refuse(invalid); {
	case p.state == nil && p.out.Operation != "":
		p.out.Intent, p.out.Hold = nil, resource.Join(p.out.Problems...)
	case p.out.Operation == "" && len(p.out.Reported) == 0:
		p.out.Operation, p.out.Hold = v1alpha1.OperationUpdate, invalid
	}
}

// pause leaves only the repair of the kubeconfig, without which DPF would lose the cluster.
func (p *planner) pause() {
	out, state := &p.out, p.state
	out.Warnings = append(out.Warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonPaused,
		Message: resource.Describe(p.bridge) + " is paused, so no edit is applied and no drift repaired. Unset spec.paused to go on."})
	if out.Operation == "" {
		return
	}
	if state != nil && state.Applying != "" && state.Injected && p.ownsCluster() && !resource.Terminating(p.cluster) {
		// Unfinished work would have seen to it.
		p.inspectKubeconfig(state)
	}
	out.Hold = blocked("", v1alpha1.ReasonPaused, "The operation %s is held, because %s is paused. Unset spec.paused to go on.", out.Operation, resource.Describe(p.bridge))
	out.Operation, out.Recorded, out.Intent, out.LookUp = v1alpha1.OperationPause, false, nil, nil
	if out.Drift = slices.DeleteFunc(out.Drift, func(drift Drift) bool { return drift.Component != Kubeconfig }); len(out.Drift) > 0 {
		p.resume(v1alpha1.OperationRepair)
	}
}
