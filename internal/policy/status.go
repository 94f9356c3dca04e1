package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

// Rules say how a policy's Ready and phase follow from the rest of its status.
var Rules = resource.Rules{
	Parts:        []string{v1alpha1.ConditionWavesValid},
	ReadyMessage: "No bridge of any wave waits, changes or soaks.",
	Phase: func(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
		switch {
		case operation == v1alpha1.OperationDelete:
			return v1alpha1.PhaseDeleting
		case operation == v1alpha1.OperationObserve || step.State == v1alpha1.StepBlocked:
			return v1alpha1.PhaseDegraded
		}
		return v1alpha1.PhaseUpgrading
	},
}

func (p *Plan) summarize() {
	for wave := range p.members {
		p.Waves = append(p.Waves, p.waveStatus(wave))
	}
	at := slices.IndexFunc(p.Waves, func(wave v1alpha1.WaveStatus) bool { return wave.State == v1alpha1.WaveFailed })
	if at < 0 {
		at = slices.IndexFunc(p.Waves, func(wave v1alpha1.WaveStatus) bool { return wave.State != v1alpha1.WaveIdle })
	}
	if at >= 0 || p.Next.Rollout != "" {
		// A failure can outlast the name of its wave.
		p.Current = &p.Waves[max(at, 0)]
	}
}

func (p *Plan) waveStatus(wave int) v1alpha1.WaveStatus {
	members := p.governed(wave)
	status := v1alpha1.WaveStatus{Name: p.Policy.Spec.Waves[wave].Name, State: v1alpha1.WaveIdle, Bridges: int32(len(members))}
	var failed, upgrading, waiting, soaking []*member
	for _, m := range members {
		switch _, soaks := p.Next.Soaking[m.name]; {
		case p.failed(m) || slices.Contains(p.failing, m):
			failed = append(failed, m)
		case p.hasTurn(m) && p.Next.Turns[m.name].Withdrawn == 0:
			upgrading = append(upgrading, m)
		case p.hasTurn(m) || m.due():
			waiting = append(waiting, m)
		case soaks:
			soaking = append(soaking, m)
		default:
			status.UpToDate++
		}
	}
	status.Failed, status.Upgrading, status.Waiting, status.Soaking = int32(len(failed)), int32(len(upgrading)), int32(len(waiting)), int32(len(soaking))

	// From the least to the most pressing.
	var sentences []string
	say := func(state v1alpha1.WaveState, sentence string) {
		status.State, sentences = state, slices.Insert(sentences, 0, sentence)
	}
	if len(soaking) > 0 {
		say(v1alpha1.WaveSoaking, p.whySoaking(soaking))
	}
	if len(waiting) > 0 {
		var why string
		status.WaitingFor, why = p.whyWaiting(waiting)
		say(v1alpha1.WaveWaiting, why)
	}
	if len(upgrading) > 0 {
		say(v1alpha1.WaveUpgrading, whyUpgrading(upgrading))
	}
	if len(failed) > 0 {
		say(v1alpha1.WaveFailed, "Failed: "+describe(failed)+".")
	} else if slices.ContainsFunc(p.Next.Failures, func(failure waves.Failure) bool { return failure.Wave == status.Name }) {
		say(v1alpha1.WaveFailed, "The bridge that failed has left the wave.")
	}
	status.Message = resource.Trim(strings.Join(sentences, " "))
	return status
}

func whyUpgrading(members []*member) string {
	why := "Changing: " + describe(members) + "."
	if at := slices.IndexFunc(members, func(m *member) bool { return m.harm() != "" }); at >= 0 {
		why += fmt.Sprintf(" %s keeps its place while it %s.", members[at], members[at].harm())
	}
	return why
}

func (p *Plan) whyWaiting(members []*member) (earlierWave, why string) {
	count := fmt.Sprintf("Still to go: %d.", len(members))
	for _, m := range members {
		if m.wants.Image == "" {
			continue
		}
		if found := p.obstacle(m); found.wave != "" {
			return found.wave, fmt.Sprintf("%s Waiting for wave %s, where %s.", count, found.wave, found.message)
		}
	}
	for _, m := range members {
		if ready := m.condition(v1alpha1.ConditionReady); !m.eligible() && !resource.Ready(m.object) && ready.Reason != v1alpha1.ReasonProgressing && ready.Reason != v1alpha1.ReasonAsExpected {
			return "", fmt.Sprintf("%s %s cannot begin (%s).", count, m, cmp.Or(ready.Reason, v1alpha1.ReasonPending))
		}
	}
	return "", count
}

func (p *Plan) whySoaking(members []*member) string {
	var ends time.Time
	for _, m := range members {
		if harm := m.harm(); harm != "" {
			return fmt.Sprintf("%s %s. Its soak starts afresh once that is over.", m, harm)
		}
		if p.soakEnds(m).After(ends) {
			ends = p.soakEnds(m)
		}
	}
	return "Soaking until " + ends.UTC().Format(time.RFC3339) + "."
}

// Warnings tell of waves that hold less than they seem to.
func (s *Snapshot) Warnings() (warnings []v1alpha1.Warning) {
	all, name := slices.Concat(s.members...), resource.Describe(s.Policy)
	for i, wave := range s.Policy.Spec.Waves {
		if len(s.members[i]) == 0 && len(slices.Concat(s.members[i:]...)) > 0 {
			warnings = append(warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonWaveEmpty, Message: fmt.Sprintf(
				"Wave %s of %s has no bridge, so the later waves do not wait for it. Check its selector and the bridges' labels.", wave.Name, name)})
		}
	}
	if others := slices.DeleteFunc(all, func(m *member) bool { return m.governor == "" }); len(others) > 0 {
		warnings = append(warnings, v1alpha1.Warning{Reason: v1alpha1.ReasonPoliciesOverlap, Message: fmt.Sprintf(
			"%s gives no turns to %s: a policy that comes before it by name does, such as %s. Its later waves still wait for them. Narrow one of the selectors.",
			name, describe(others), others[0].governor)})
	}
	return warnings
}

// Report writes the plan's findings into a policy's status.
func (p *Plan) Report(policy *v1alpha1.UpgradePolicy) {
	if p.Operation == v1alpha1.OperationDelete {
		return
	}
	into := &policy.Status
	p.invalid.Report(&into.Progress, p.Policy.Generation, v1alpha1.ConditionWavesValid, "Every wave's selector can be read.")
	into.Waves, into.CurrentWave, into.Warnings = p.Waves, cmp.Or(p.Current, &v1alpha1.WaveStatus{}).Name, p.Warnings()
}
