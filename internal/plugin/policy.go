package plugin

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/policy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Policy handles UpgradePolicies.
var Policy Handler = policies{}

type policies struct{ defaults }

func (r *instance) policy() *v1alpha1.UpgradePolicy { return r.object.(*v1alpha1.UpgradePolicy) }

func (policies) traits() traits {
	return traits{noun: policy.Noun, plural: "policies", needsRetry: []string{v1alpha1.ReasonRolloutStopped}}
}

func (policies) maker(client.Object) (resource.Key, bool) { return resource.Key{}, false }

var waveStates = map[v1alpha1.WaveState]view.State{
	v1alpha1.WaveIdle: view.OK, v1alpha1.WaveWaiting: view.Pending, v1alpha1.WaveUpgrading: view.Working, v1alpha1.WaveSoaking: view.Working, v1alpha1.WaveFailed: view.Failed,
}

func (policies) status(ctx context.Context, t *tree) {
	object := t.policy()
	snapshot, err := policy.Load(ctx, t.client, object, 0)
	for _, wave := range object.Status.Waves {
		line := view.Say(waveStates[wave.State], "Wave "+wave.Name, "%d of %s up to date.", wave.UpToDate, view.Plural(wave.Bridges, "bridge"))
		line.Message = strings.TrimSpace(line.Message + " " + wave.Message)
		if at := slices.IndexFunc(object.Spec.Waves, func(spec v1alpha1.Wave) bool { return spec.Name == wave.Name }); at >= 0 && err == nil {
			line.Items = t.few(t.waveBridges(snapshot.Bridges(at)), "bridge")
		}
		t.root.Add(line)
	}
	if err != nil {
		t.root.Add(unreadable("Bridges", err))
	}
}

// waveBridges leaves out, unless all are asked for, those of which the wave's own line says enough.
func (t *tree) waveBridges(bridges []*v1alpha1.DPFHCPBridge) (lines []view.Line) {
	for _, object := range bridges {
		if r := t.kind(Bridge).instance(object); t.all || !r.ready() && r.reason() != v1alpha1.ReasonWaitingForWave {
			lines = append(lines, t.brief(r.Key.String(), r))
		}
	}
	return lines
}

func (policies) plan(ctx context.Context, p *planner, r *instance) (lines []view.Line, err error) {
	snapshot, err := policy.Load(ctx, p.planned, r.policy(), 0)
	if err != nil {
		return nil, err
	}
	lifted := r.retried() && len(snapshot.State.Failures) > 0
	if lifted {
		snapshot.State.Failures = nil
	}
	plan := snapshot.Plan()
	switch stop := plan.Stop; {
	case stop == nil:
	case stop.Reason == v1alpha1.ReasonSelectorInvalid:
		return []view.Line{problemLine(stop)}, nil
	default:
		lines = append(lines, view.Line{State: view.Warning, Subject: "Held", Reason: stop.Reason, Message: stop.Message})
	}
	held, err := p.heldBy(ctx, r)
	if err != nil {
		return nil, err
	}
	if lifted && len(held) > 0 {
		lines = append(lines, disruption("Rollout", "The retry lets the rollout go on to %s.", view.Plural(len(held), "bridge")))
	}
	for i, wave := range r.policy().Spec.Waves {
		held = slices.DeleteFunc(held, func(b *v1alpha1.DPFHCPBridge) bool {
			return slices.ContainsFunc(snapshot.Bridges(i), func(kept *v1alpha1.DPFHCPBridge) bool { return kept.UID == b.UID })
		})
		line := view.Say(view.Keep, "Wave "+wave.Name, "%s, %d at a time", view.Plural(len(snapshot.Bridges(i)), "bridge"), max(wave.MaxConcurrent, 1))
		if wave.Soak.Duration > 0 {
			line.Message += ", each soaking for " + view.Span(wave.Soak.Duration)
		}
		if bridges := snapshot.Bridges(i); len(bridges) > 0 {
			line.Message += ": " + resource.DescribeAll(bridges)
		}
		lines = append(lines, line)
	}
	for _, turn := range plan.Given {
		lines = append(lines, disruption("Turn", "%s", turn))
	}
	if len(held) > 0 {
		lines = append(lines, frees(held))
	}
	return append(lines, warningLines(snapshot.Warnings())...), nil
}

// heldBy lists the bridges whose change of release waits for a policy.
func (p *planner) heldBy(ctx context.Context, r *instance) ([]*v1alpha1.DPFHCPBridge, error) {
	bridges, err := resource.List[v1alpha1.DPFHCPBridge](ctx, p.planned)
	return slices.DeleteFunc(bridges, func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.PendingRelease == nil || b.Status.PendingRelease.Policy != r.Key.Name
	}), err
}

func frees(held []*v1alpha1.DPFHCPBridge) view.Line {
	return disruption("", "It holds the change of %s, which would begin all at once unless another policy or a window holds it: %s.",
		view.Plural(len(held), "bridge"), resource.DescribeAll(held))
}

func (policies) removals(ctx context.Context, p *planner, r *instance) []view.Line {
	held, err := p.heldBy(ctx, r)
	if err != nil {
		return []view.Line{unreadable("Bridges", err)}
	}
	if len(held) == 0 {
		return []view.Line{view.Say(view.Keep, "Bridges", "None waits for it, and none is touched")}
	}
	return []view.Line{frees(held)}
}
