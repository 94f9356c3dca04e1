package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

// Plan is what a snapshot calls for.
type Plan struct {
	*Snapshot
	// Operation is empty if there is nothing to do. Recorded says that the workflow is at a wave already.
	Operation v1alpha1.OperationType
	Recorded  bool
	// Next is the state as it is to be saved. A turn in it counts only then.
	Next waves.State
	// Given tells of each turn that Next adds.
	Given []string
	// Waves is how each stands once Next is saved, and Current the first with something to do, or nil.
	Waves   []v1alpha1.WaveStatus
	Current *v1alpha1.WaveStatus
	// Stop says why no bridge gets a turn until a person acts, or is nil.
	Stop *resource.Problem
	// RecheckAfter is when the plan changes with time alone, or zero.
	RecheckAfter time.Duration

	// failing have their turn, and are Stalled.
	failing   []*member
	obstacles map[request]obstacle
}

// obstacle is what holds a change in an earlier wave. It is empty if nothing does.
type obstacle struct{ wave, message string }

// Plan decides what is to be done.
func (s *Snapshot) Plan() *Plan {
	p := &Plan{Snapshot: s, Next: s.State, obstacles: map[request]obstacle{}}
	if resource.Terminating(s.Policy) {
		p.Operation = v1alpha1.OperationDelete
		return p
	}
	// What is remembered of a bridge that has left the policy is not carried over.
	p.Next.Turns, p.Next.Soaking, p.Next.Failures = map[string]waves.Turn{}, map[string]int64{}, slices.Clone(s.State.Failures)
	var all []*member
	for wave := range s.members {
		all = append(all, s.governed(wave)...)
	}
	for _, m := range all {
		p.followSoak(m)
		p.followTurn(m)
	}
	p.forgetAbandoned(all)
	p.Stop = cmp.Or(s.invalid, p.stop())

	if len(p.Next.Turns)+len(p.Next.Soaking)+len(p.Next.Failures) == 0 && !slices.ContainsFunc(all, (*member).due) {
		p.Next.Rollout = ""
	} else if p.Next.Rollout == "" {
		p.Next.Rollout = p.newID()
	}
	for wave := range s.members {
		p.giveTurns(wave)
	}
	p.summarize()
	if p.Recorded = s.State.Wave != ""; p.Recorded || p.Current != nil || p.Changes() {
		p.Operation = v1alpha1.OperationRollout
	}
	return p
}

// Changes says that Next has yet to be saved.
func (p *Plan) Changes() bool { return !equality.Semantic.DeepEqual(p.State, p.Next) }

func (p *Plan) newID() string {
	p.Next.Serial++
	return resource.Digest(string(p.Policy.UID), strconv.FormatInt(p.Next.Serial, 10))
}

// pending says whether a time is still to come, and has the plan made again then.
func (p *Plan) pending(then time.Time) bool {
	left := then.Sub(p.now)
	if left > 0 {
		p.RecheckAfter = resource.Sooner(p.RecheckAfter, left)
	}
	return left > 0
}

func (p *Plan) soak(m *member) time.Duration { return p.Policy.Spec.Waves[m.wave].Soak.Duration }

// soakEnds is zero for a wave without a soak.
func (p *Plan) soakEnds(m *member) time.Time {
	if p.soak(m) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(max(p.Next.Soaking[m.name], m.steadySince().UnixMilli())).Add(p.soak(m))
}

// followSoak starts a soak afresh after any harm, for as long as the rollout is open.
func (p *Plan) followSoak(m *member) {
	since, soaking := p.State.Soaking[m.name]
	switch move := m.state.Move; {
	case p.soak(m) == 0 || move.Returned || m.state.Upgrading:
	case m.harm() != "":
		if soaking || move.Rollout != "" && move.Rollout == p.State.Rollout {
			p.Next.Soaking[m.name] = 0
		}
	case soaking:
		if p.Next.Soaking[m.name] = cmp.Or(since, p.now.UnixMilli()); !p.pending(p.soakEnds(m)) {
			delete(p.Next.Soaking, m.name)
		}
	}
}

// followTurn brings a bridge's turn up to date with what the bridge has done.
func (p *Plan) followTurn(m *member) {
	turn, has := p.State.Turns[m.name]
	switch has = has && turn.UID == m.object.UID; {
	case has && !turn.Begun && (m.state.Move.Turn == turn.ID || m.target() == turn.Target):
		turn.Begun, turn.Withdrawn, turn.Failed = true, 0, false
	case has && (turn.Withdrawn == 0 || p.pending(time.UnixMilli(turn.Withdrawn).Add(p.lateness))):
	case m.state.Upgrading:
		// It began before the policy, or needed no turn. It takes up a place all the same.
		turn = waves.Turn{UID: m.object.UID, Target: m.target(), Begun: true, Failed: has && turn.Failed}
	default:
		return
	}

	if turn.Begun && turn.Target != m.target() {
		if m.state.Move.Returned {
			// Otherwise its place would go to a bridge that the same revert has yet to reach.
			p.fail(m, &turn, "was taken back to its last good release")
		}
		turn.Target, turn.Failed = m.target(), false
	}
	if turn.Begun && m.arrived() {
		if p.soak(m) > 0 && !m.state.Move.Returned {
			p.Next.Soaking[m.name] = p.now.UnixMilli()
			p.pending(p.soakEnds(m))
		}
		return
	}
	if (turn.Begun || m.state.Upgrading) && m.stalled() {
		if p.failing = append(p.failing, m); !m.state.Move.Returned {
			p.fail(m, &turn, fmt.Sprintf("stalled on its way to %s (%s)", m.state.Release.Version, m.condition(v1alpha1.ConditionStalled).Reason))
		}
	}
	p.Next.Turns[m.name] = turn
}

func (p *Plan) fail(m *member, turn *waves.Turn, why string) {
	if !turn.Failed && !p.failed(m) {
		p.Next.Failures = append(p.Next.Failures, waves.Failure{Bridge: m.name, Wave: p.Policy.Spec.Waves[m.wave].Name, Target: turn.Target, Why: why})
	}
	turn.Failed = true
}

func (p *Plan) failed(m *member) bool {
	return slices.ContainsFunc(p.Next.Failures, func(failure waves.Failure) bool { return failure.Bridge == m.name })
}

// forgetAbandoned ends a stop once the change has been taken back everywhere, so that there is no rest to stop.
func (p *Plan) forgetAbandoned(all []*member) {
	if len(p.Next.Turns) == 0 && !slices.ContainsFunc(all, func(m *member) bool {
		return m.due() || slices.ContainsFunc(p.Next.Failures, func(failure waves.Failure) bool { return failure.Target == m.target() })
	}) {
		p.Next.Failures = nil
	}
}

func (p *Plan) stop() *resource.Problem {
	var failures []string
	for _, failure := range p.Next.Failures {
		failures = append(failures, "DPFHCPBridge "+failure.Bridge+" "+failure.Why)
	}
	switch {
	case len(failures) > 0:
		return resource.Blocked(v1alpha1.ReasonRolloutStopped,
			"The rollout has stopped, because %s. Mend that or take the change back, then retry this policy.", resource.Few(failures))
	case len(p.failing) > 0:
		return resource.Blocked(v1alpha1.ReasonRolloutStopped,
			"The rollout goes on once %s is no longer Stalled. Mend it, or take its change back.", describe(p.failing))
	}
	return nil
}

// giveTurns fills a wave's free places, and withdraws the turns that could no longer be given.
func (p *Plan) giveTurns(wave int) {
	members, spec := p.governed(wave), p.Policy.Spec.Waves[wave]
	halted := p.Stop != nil || resource.ReadRequests(p.Policy).Aborts(p.Policy)
	free := int(max(spec.MaxConcurrent, 1)) - len(slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !p.hasTurn(m) }))
	for _, m := range members {
		turn, has := p.Next.Turns[m.name]
		// A stop is for the rest. For the one that has failed, another release may be the only cure.
		may := m.eligible() && (slices.Contains(p.failing, m) || p.failed(m) && m.state.Upgrading || !halted && p.obstacle(m) == obstacle{})
		switch {
		case may && p.Next.Offer(m.object, m.wants.ID()) != "":
		case may && (has || free > 0):
			if p.Next.Turns[m.name] = (waves.Turn{ID: p.newID(), UID: m.object.UID, Target: m.wants.ID(), Failed: turn.Failed}); !has {
				free--
			}
			p.Given = append(p.Given, fmt.Sprintf("%s of wave %s may change to %s, with the BlueField image %s.", m, spec.Name, m.wants.Version, m.wants.BlueFieldImage))
		case has && !turn.Begun && turn.Withdrawn == 0:
			turn.Withdrawn = p.now.UnixMilli()
			p.Next.Turns[m.name] = turn
			p.pending(p.now.Add(p.lateness))
		}
	}
	// A bridge is in one count only.
	maps.DeleteFunc(p.Next.Soaking, func(name string, _ int64) bool { return p.Next.Turns[name].Begun })
}

func (p *Plan) hasTurn(m *member) bool {
	_, has := p.Next.Turns[m.name]
	return has
}

// obstacle asks what the earlier waves run, and not what they have been asked to, so a commit's objects may arrive in any order.
func (p *Plan) obstacle(m *member) obstacle {
	wanted := m.request()
	found, known := p.obstacles[wanted]
	if known {
		return found
	}
	for _, earlier := range slices.Concat(p.members[:m.wave]...) {
		why := earlier.lacks(wanted)
		if why == "" && p.Next.Turns[earlier.name].Begun {
			why = "has not finished its change"
		} else if ends := p.soakEnds(earlier); why == "" && p.pending(ends) {
			why = "soaks until " + ends.UTC().Format(time.RFC3339)
		}
		if why != "" {
			found = obstacle{p.Policy.Spec.Waves[earlier.wave].Name, earlier.String() + " " + why}
			break
		}
	}
	p.obstacles[wanted] = found
	return found
}

func describe(members []*member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.String()
	}
	return resource.Few(names)
}
