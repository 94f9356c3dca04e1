package profile

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Stage is the first part of publishing that is not done.
type Stage int

// The stages, in order.
const (
	StageInputs Stage = iota
	StageAccess
	StageBFB
	StageBootTemplate
	StageSet
	StagePublished
)

// Plan is what a snapshot calls for.
type Plan struct {
	*Snapshot
	// Operation is empty if there is nothing to do. Recorded says that its intent is stored already.
	Operation v1alpha1.OperationType
	Recorded  bool
	Stage     Stage
	// Inputs tells what is wrong with them.
	Inputs *resource.Problem
	// Unused are objects of earlier revisions that nothing needs any more.
	Unused []client.Object
	// RecheckAfter is when the plan changes with time alone, or zero.
	RecheckAfter time.Duration
}

// Plan decides what is to be done.
func (s *Snapshot) Plan() *Plan {
	p := &Plan{Snapshot: s}
	if resource.Terminating(s.Profile) {
		p.Operation = v1alpha1.OperationDelete
		return p
	}
	// Velero brings back the DPUs, which say what is in use, after the profile.
	if p.RecheckAfter = s.restoreTimeLeft(); p.RecheckAfter == 0 {
		p.Unused = s.unused()
	}
	if p.Inputs = s.validate(); p.Inputs == nil && p.RecheckAfter > 0 {
		p.Inputs = s.awaitRestore()
	}
	if p.Inputs == nil {
		p.Stage = s.stage()
	}
	p.RecheckAfter = resource.Sooner(p.RecheckAfter, s.Windows.Lasts)
	switch asks, served := s.State.request(s.Profile); {
	case p.Stage != StagePublished:
		p.Operation = v1alpha1.OperationPublish
	case asks && !served:
		p.Operation = v1alpha1.OperationRollout
	case s.State.Rollout.Open():
		p.Operation, p.Recorded = v1alpha1.OperationRollout, true
	case len(p.Unused) > 0:
		p.Operation = v1alpha1.OperationPrune
	}
	return p
}

// AsksForRollout says that a rollout begins once the spec is published.
func (s *Snapshot) AsksForRollout() bool {
	asks, served := s.State.request(s.Profile)
	return asks && !served
}

// restoreTimeLeft is how much longer Velero is given to bring back the profile's objects. An edit or a retry ends that.
func (s *Snapshot) restoreTimeLeft() time.Duration {
	if !resource.Restored(s.Profile) || s.Profile.Generation > 1 {
		return 0
	}
	return resource.RestoreTimeLeft(s.Profile, s.now)
}

// awaitRestore names what Velero has yet to bring back: it would leave alone whatever we made first.
func (s *Snapshot) awaitRestore() *resource.Problem {
	// The flavor's and the template's names hold the revision.
	items := slices.Concat(s.Access(), []resource.Item{s.BFB}, s.Items[1:])
	if s.NoIgnition == nil {
		items = append(items, s.Items[0], s.BootTemplate)
	}
	var missing []client.Object
	for _, item := range items {
		if resource.Absent(item.Live) {
			missing = append(missing, item.Want.Object)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return resource.Transient(v1alpha1.ReasonRestoring,
		"Waiting until %s for Velero to restore %s. If the backup has none, retry this profile to go on now.",
		s.now.Add(s.restoreTimeLeft()).UTC().Format(time.RFC3339), resource.DescribeAll(missing))
}

// stage takes the inputs to be valid.
func (s *Snapshot) stage() Stage {
	switch _, fresh := s.BootTemplateState(); {
	case !inPlace(s.Access()):
		return StageAccess
	case !s.bfbReady():
		return StageBFB
	case !fresh:
		return StageBootTemplate
	case !s.setApplied():
		return StageSet
	}
	return StagePublished
}

func inPlace(items []resource.Item) bool {
	return !slices.ContainsFunc(items, func(item resource.Item) bool { return !item.InPlace() })
}

func (s *Snapshot) bfbReady() bool {
	live, exists := s.BFB.Live.(*dpf.BFB)
	return exists && live.Status.Phase == dpf.PhaseReady && (s.BFB.InPlace() || s.BFBHeld())
}

// BFBHeld says that the image cannot go, even if it is deleted, because a DPUSet names it.
func (s *Snapshot) BFBHeld() bool {
	return slices.ContainsFunc(s.sets, func(set *dpf.DPUSet) bool { return set.Spec.DPUTemplate.Spec.BFB.Name == s.BFB.Want.Key().Name })
}

// BootTemplateState says whether the boot template is as it was published, and whether its ignition came with the present token.
func (s *Snapshot) BootTemplateState() (whole, fresh bool) {
	live, _ := s.BootTemplate.Live.(*corev1.ConfigMap)
	if s.NoIgnition != nil || resource.Terminating(live) {
		return false, false
	}
	return s.Build.target().Inspect(live, s.Ignition.Token)
}

// setApplied says that a DPU which DPF makes now gets this revision. Behind a DPUDeployment, that takes DPF a moment.
func (s *Snapshot) setApplied() bool {
	return s.NoIgnition == nil && inPlace(s.Items) && s.accepted() && slices.ContainsFunc(s.sets, func(set *dpf.DPUSet) bool {
		template := set.Spec.DPUTemplate.Spec
		return Selects(set) == s.Set().Key().Name && template.BFB.Name == s.Build.bfbName() && template.DPUFlavor == s.Build.flavorName()
	})
}
