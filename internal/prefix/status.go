package prefix

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/pools"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// agentSilence is several times the period in which an agent renews its Lease, since the two clocks may differ.
const agentSilence = time.Minute

// Rules say how Ready and the phase follow from the rest of the status.
var Rules = resource.Rules{
	Parts:        []string{prefixv1.ConditionAgentReady, prefixv1.ConditionPrefixAcquired, prefixv1.ConditionSubnetsValid, prefixv1.ConditionPoolsSynced},
	Transient:    []string{prefixv1.ReasonNoAgent, prefixv1.ReasonWaitingForPrefix, prefixv1.ReasonPrefixLost, prefixv1.ReasonPoolNotUpdated},
	ReadyMessage: "An agent holds the prefix, and every pool that is bound to it has its block.",
	Phase: func(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
		switch {
		case operation == prefixv1.OperationAcquire && step.Reason != prefixv1.ReasonPrefixLost:
			return v1alpha1.PhasePending
		case operation == v1alpha1.OperationCreate:
			return v1alpha1.PhaseProvisioning
		case operation == prefixv1.OperationRenumber:
			return v1alpha1.PhaseUpdating
		}
		return v1alpha1.PhaseDegraded
	},
}

// Prefixes lists the current prefix and the former ones, without their lifetimes.
func (s *Snapshot) Prefixes() (all []prefixv1.PrefixStatus) {
	if current := s.State.Current; current.Exists() {
		all = append(all, prefixv1.PrefixStatus{Prefix: current.Prefix.String(), Source: current.Source, State: prefixv1.PrefixCurrent})
	}
	for i, former := range s.State.Former {
		shown := prefixv1.PrefixStatus{Prefix: former.Prefix.String(), Source: former.Source, State: prefixv1.PrefixRemoved}
		if s.Drains(i) {
			shown.State, shown.DrainUntil = prefixv1.PrefixDraining, stamp(s.drainUntil(i))
			if end := lifetimes(s.Prefix, former.Entry).ValidUntil; !end.IsZero() && end.Before(s.drainUntil(i)) {
				shown.DrainUntil = stamp(end)
			}
		}
		all = append(all, shown)
	}
	return all
}

// ReportPrefixes writes the part of status that bridges follow, and names the subnets and ranges that do not fit.
func (s *Snapshot) ReportPrefixes(object *prefixv1.DynamicPrefix) (misfits *resource.Problem) {
	status, current := &object.Status, s.State.Current
	if status.CurrentPrefix, status.PrefixSource, status.Prefixes = "", current.Source, s.Prefixes(); current.Exists() {
		status.CurrentPrefix = current.Prefix.String()
	}
	ShowLifetimes(object)
	return s.divide(status)
}

// Report writes what the plan shows.
func (p *Plan) Report(object *prefixv1.DynamicPrefix) {
	status, current, misfits := &object.Status, p.State.Current, p.ReportPrefixes(object)
	status.Warnings = p.warnings()
	show := func(condition string, problem *resource.Problem, fine string, args ...any) {
		problem.Report(&status.Progress, p.Prefix.Generation, condition, fmt.Sprintf(fine, args...))
	}
	show(prefixv1.ConditionAgentReady, p.CheckAgent(), "The agent on node %s holds it.", p.node())
	show(prefixv1.ConditionPrefixAcquired, p.CheckAcquired(), "%s, by %s.", current.Prefix, current.Source)
	show(prefixv1.ConditionSubnetsValid, misfits, "Every subnet and address range fits.")
	show(prefixv1.ConditionPoolsSynced, p.checkPools(), "Pools that follow it: %d.", len(p.Pools.Bound))
}

// ShowLifetimes copies the deadlines from the agent's report. The agent calls it too, so that a renewal needs no workflow.
func ShowLifetimes(object *prefixv1.DynamicPrefix) {
	status := &object.Status
	status.LeaseExpiresAt = nil
	for i := range status.Prefixes {
		shown := &status.Prefixes[i]
		prefix, _ := netip.ParsePrefix(shown.Prefix)
		known := lifetimes(object, Entry{prefix, shown.Source})
		if shown.PreferredUntil, shown.ValidUntil = stamp(known.PreferredUntil), stamp(known.ValidUntil); shown.State == prefixv1.PrefixCurrent {
			status.LeaseExpiresAt = shown.ValidUntil
		}
	}
}

func stamp(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return &metav1.Time{Time: at.Truncate(time.Second)}
}

// divide shows the subnets and ranges that fit, and names the others.
func (s *Snapshot) divide(status *prefixv1.DynamicPrefixStatus) *resource.Problem {
	spec, current := s.Prefix.Spec, s.State.Current
	if status.Subnets, status.AddressRanges = nil, nil; !current.Exists() {
		return resource.Transient(v1alpha1.ReasonPending, "There is no prefix to divide.")
	}
	var problems []*resource.Problem
	var undelegated []string
	for _, subnet := range spec.Subnets {
		switch span, err := block(spec, current, pools.Binding{Subnet: subnet.Name}); {
		case errors.Is(err, errNotDelegated):
			undelegated = append(undelegated, fmt.Sprintf("%q", subnet.Name))
		case err != nil:
			problems = append(problems, resource.Blocked(prefixv1.ReasonSubnetDoesNotFit, "The subnet %q is left out: %s.", subnet.Name, err))
		default:
			cidr, _ := span.Prefix()
			status.Subnets = append(status.Subnets, prefixv1.SubnetStatus{Name: subnet.Name, CIDR: cidr.String()})
		}
	}
	if len(undelegated) > 0 {
		problems = append(problems, resource.Blocked(prefixv1.ReasonPrefixNotDelegated, "These subnets need a delegation: %s. %s is advertised, and %s.",
			resource.Few(undelegated), current.Prefix, errNotDelegated))
	}
	for _, wanted := range spec.AddressRanges {
		if span, err := block(spec, current, pools.Binding{AddressRange: wanted.Name}); err != nil {
			problems = append(problems, resource.Blocked(prefixv1.ReasonSubnetDoesNotFit, "The address range %q is left out: %s.", wanted.Name, err))
		} else {
			status.AddressRanges = append(status.AddressRanges, prefixv1.AddressRangeStatus{Name: wanted.Name, Start: span.From().String(), End: span.To().String()})
		}
	}
	return resource.Join(problems...)
}

func (s *Snapshot) node() string {
	if report := s.Prefix.Status.Agent; report != nil {
		return report.Node
	}
	return ""
}

// AgentLives says that some agent has renewed the Lease of late.
func (s *Snapshot) AgentLives() bool {
	return s.Lease != nil && s.Lease.Spec.RenewTime != nil && s.Now.Sub(s.Lease.Spec.RenewTime.Time) < agentSilence
}

// CheckAgent says why no agent can get or keep the prefix.
func (s *Snapshot) CheckAgent() *resource.Problem {
	const advice = "Check that the DaemonSet dpf-hcp-bridge-prefix-agent has a running pod on a node of spec.nodeSelector."
	report := s.Prefix.Status.Agent
	switch {
	case report == nil:
		return resource.Transient(prefixv1.ReasonNoAgent, "Waiting for an agent to take the prefix. %s", advice)
	case s.Lease != nil && !s.AgentLives():
		return resource.Transient(prefixv1.ReasonNoAgent, "The agent on node %s has gone silent, and no other has taken over. %s", report.Node, advice)
	}
	var problems []*resource.Problem
	for _, problem := range report.Problems {
		if Disables(problem) {
			problems = append(problems, resource.Blocked(problem.Reason, "%s", problem.Message))
		}
	}
	return resource.Join(problems...)
}

// Disables says that a problem of an agent's is one of its node, which another node may not have.
func Disables(problem v1alpha1.Warning) bool {
	return problem.Reason == prefixv1.ReasonInterfaceUnavailable || problem.Reason == prefixv1.ReasonPortInUse
}

// CheckAcquired says what is waited for while there is no prefix.
func (s *Snapshot) CheckAcquired() *resource.Problem {
	if s.State.Current.Exists() {
		return nil
	}
	var awaited []string
	if name := Interface(s.Prefix.Spec, prefixv1.SourceDHCPv6PD); name != "" {
		awaited = append(awaited, fmt.Sprintf("a DHCPv6 server to delegate a prefix on %q", name))
	}
	if name := Interface(s.Prefix.Spec, prefixv1.SourceRouterAdvertisement); name != "" {
		awaited = append(awaited, fmt.Sprintf("a router to advertise one on %q", name))
	}
	problem := resource.Transient(prefixv1.ReasonWaitingForPrefix, "Waiting for %s.", strings.Join(awaited, ", or for "))
	if s.State.Last.IsValid() {
		problem.Reason, problem.Message = prefixv1.ReasonPrefixLost, fmt.Sprintf("%s has expired or was withdrawn. %s", s.State.Last, problem.Message)
	}
	for _, one := range candidates(s.Prefix) {
		if s.displacesGlobal(one) {
			problem.Message += fmt.Sprintf(" The ULA %s does not replace a global prefix, unless allowedPrefixes has it.", one.Entry.Prefix)
			break
		}
	}
	return problem
}

func (p *Plan) checkPools() *resource.Problem {
	problems := slices.Concat(p.Pools.Problems, p.Pools.Unread)
	if len(p.Pools.Changes) > 0 {
		var behind []string
		for _, change := range p.Pools.Changes {
			behind = append(behind, resource.Describe(change.Pool))
		}
		problems = append(problems, resource.Transient(prefixv1.ReasonPoolNotUpdated, "Yet to be updated: %s.", resource.Few(behind)))
	}
	return resource.Join(problems...)
}

func (p *Plan) warnings() (warnings []v1alpha1.Warning) {
	if report := p.Prefix.Status.Agent; report != nil {
		warnings = slices.DeleteFunc(slices.Clone(report.Problems), Disables)
	}
	if current := p.State.Current; current.Source == prefixv1.SourceRouterAdvertisement && p.Prefix.Spec.Acquisition.DHCPv6PD != nil {
		warnings = append(warnings, v1alpha1.Warning{Reason: prefixv1.ReasonUsingFallback,
			Message: fmt.Sprintf("No usable prefix is delegated, so the advertised %s is followed until one is.", current.Prefix)})
	}
	if len(p.Pools.Stranded) > 0 {
		warnings = append(warnings, Stranded(p.Pools))
	}
	return warnings
}

// Stranded tells of the pools that keep an entry which should go.
func Stranded(plan pools.Plan) v1alpha1.Warning {
	return v1alpha1.Warning{Reason: prefixv1.ReasonPoolWouldBeEmpty, Message: fmt.Sprintf(
		"MetalLB allows no empty pool, so an entry that should go stays in %s. Give the pool another entry, or delete it.", resource.Few(plan.Stranded))}
}
