package prefix

import (
	"fmt"
	"slices"
	"time"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/acquire"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// lapseGrace is how long an agent gets to say that it has renewed a prefix which looks expired. It cannot while the API server is down.
const lapseGrace = 10 * time.Second

// Plan is what a snapshot shows, and what follows from it.
type Plan struct {
	*Snapshot
	// Operation is empty when there is nothing to do. Recorded says that its prefix is the state's already.
	Operation v1alpha1.OperationType
	Recorded  bool
	// Chosen is the prefix to follow, or none.
	Chosen Entry
	// Pools brings the pools in line with the state.
	Pools pools.Plan
	// RecheckAfter is how soon time alone could change the plan, or 0.
	RecheckAfter time.Duration
}

// Plan decides what is to be done. It reads nothing.
func (s *Snapshot) Plan() *Plan {
	p := &Plan{Snapshot: s, Chosen: s.choose(), Pools: s.PlanPools(false), RecheckAfter: s.nextDeadline()}
	switch state := s.State; {
	case resource.Terminating(s.Prefix):
		p.Operation = v1alpha1.OperationDelete
	case p.Chosen != state.Current && !state.Current.Exists() && !state.Renumbering:
		p.Operation = v1alpha1.OperationCreate
	case p.Chosen != state.Current:
		p.Operation = prefixv1.OperationRenumber
	case state.Renumbering:
		p.Operation, p.Recorded = prefixv1.OperationRenumber, true
	case !state.Current.Exists():
		p.Operation = prefixv1.OperationAcquire
	case len(p.Pools.Changes) > 0 || len(p.Pools.Unread) > 0 || p.Outdated():
		p.Operation = v1alpha1.OperationRepair
	}
	return p
}

// Outdated says that the state has yet to take in a new report, or a shorter history.
func (s *Snapshot) Outdated() bool {
	report := s.Prefix.Status.Agent
	return report != nil && len(report.Prefixes) > 0 && !s.State.reportedSince(report) || len(s.State.Former) > maxHistory(s.Prefix.Spec)
}

// Doubt says how much longer the agent has to renew a current prefix that has expired by the clock alone, and gives the note to remember.
func (s *Snapshot) Doubt() (time.Duration, Lapse) {
	lapse, end := s.State.Lapse, lifetimes(s.Prefix, s.State.Current).ValidUntil
	if end.IsZero() || s.Now.Before(end) {
		return 0, Lapse{}
	}
	if !lapse.ValidUntil.Equal(end) {
		lapse = Lapse{ValidUntil: end, SeenAt: s.Now}
	}
	return max(0, lapse.SeenAt.Add(lapseGrace).Sub(s.Now)), lapse
}

// Adopt gives the state in which the chosen prefix is the current one.
func (p *Plan) Adopt() State {
	next, old := p.Tidied(), p.State.Current
	next.Current, next.Lapse = p.Chosen, Lapse{}
	// A prefix that comes back, or only changes its source, is no former one.
	next.Former = slices.DeleteFunc(next.Former, func(former Former) bool { return former.Prefix == p.Chosen.Prefix })
	if old.Exists() && old.Prefix != p.Chosen.Prefix {
		next.Former = slices.Insert(next.Former, 0, Former{Entry: old, RetiredAt: p.Now})
	}
	if next.Renumbering = next.Renumbering || old.Exists(); p.Chosen.Exists() {
		next.Last, next.Global = p.Chosen.Prefix, next.Global || !acquire.IsULA(p.Chosen.Prefix)
	}
	return next
}

// Tidied gives the state with the drains that are over marked, the history cut to its length, and the agent's identity.
func (s *Snapshot) Tidied() State {
	next := s.State
	next.Former = nil
	for i, former := range s.State.Former {
		if former.Removed = !s.Drains(i); !former.Removed || i < maxHistory(s.Prefix.Spec) {
			next.Former = append(next.Former, former)
		}
	}
	if report := s.Prefix.Status.Agent; report != nil && len(report.Prefixes) > 0 {
		next.Report, next.DUID, next.IAID = report.Since.Time, report.DUID, report.IAID
	}
	return next
}

// validUntil gives the end of a former prefix. That of one which was withdrawn is past.
func (s *Snapshot) validUntil(former Former) time.Time {
	if unheard := s.unheard(); unheard > 0 {
		return s.Now.Add(unheard)
	}
	return lifetimes(s.Prefix, former.Entry).ValidUntil
}

// drainUntil is when the drain period of the state's former prefix at an index ends.
func (s *Snapshot) drainUntil(i int) time.Time {
	if i >= maxHistory(s.Prefix.Spec) {
		return s.State.Former[i].RetiredAt
	}
	return s.State.Former[i].RetiredAt.Add(drainPeriod(s.Prefix.Spec))
}

// Drains says that the pools keep the state's former prefix at an index: while it is valid, and its period runs or a bridge has yet to move.
func (s *Snapshot) Drains(i int) bool {
	former := s.State.Former[i]
	return !former.Removed && s.Now.Before(s.validUntil(former)) && (s.Now.Before(s.drainUntil(i)) || len(s.Behind(former.Prefix)) > 0)
}

// Draining gives the former prefixes that the pools keep, the newest first.
func (s *Snapshot) Draining() (entries []Entry) {
	for i, former := range s.State.Former {
		if s.Drains(i) {
			entries = append(entries, former.Entry)
		}
	}
	return entries
}

// nextDeadline leaves renewals out: each only moves an end that is looked at again when it has come.
func (s *Snapshot) nextDeadline() time.Duration {
	current := lifetimes(s.Prefix, s.State.Current)
	times := []time.Time{current.ValidUntil, s.Now.Add(s.unheard())}
	if len(candidates(s.Prefix)) > 1 {
		times = append(times, current.PreferredUntil)
	}
	for i, former := range s.State.Former {
		if s.Drains(i) {
			times = append(times, s.validUntil(former), s.drainUntil(i))
		}
	}
	var soonest time.Duration
	for _, at := range times {
		soonest = resource.Sooner(soonest, max(0, at.Sub(s.Now)))
	}
	return soonest
}

// PlanPools works out the changes by which the pools come to have the state's prefixes, or none in a deletion.
func (s *Snapshot) PlanPools(onlyAdd bool) pools.Plan {
	goal, current := pools.Goal{Name: s.Prefix.Name, OnlyAdd: onlyAdd}, s.State.Current
	var entries []Entry
	if !resource.Terminating(s.Prefix) {
		entries = slices.DeleteFunc(append([]Entry{current}, s.Draining()...), func(entry Entry) bool { return !entry.Exists() })
	}
	for _, entry := range entries {
		goal.Prefixes = append(goal.Prefixes, entry.Prefix)
	}
	goal.Blocks = func(binding pools.Binding) (blocks []pools.Block, fault error) {
		for _, entry := range entries {
			if span, err := block(s.Prefix.Spec, entry, binding); err == nil {
				blocks = append(blocks, pools.Block{IPRange: span, Draining: entry != current})
			} else if entry == current {
				fault = err
			}
		}
		return blocks, fault
	}
	return s.pools.Plan(goal)
}

func (e Entry) String() string { return fmt.Sprintf("%s (%s)", e.Prefix, e.Source) }
