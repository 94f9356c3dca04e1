package host

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// AnnotationCheckpoint, on a DPUNode, holds a Checkpoint.
const AnnotationCheckpoint = "dpfhcp.io/checkpoint"

// Checkpoint is a copy of a host's applied state on its DPUNode. A host that is restored or made anew
// has no status, and perhaps an old annotation; this tells it what has happened to the server since.
type Checkpoint struct {
	// Host is the incarnation that saved it.
	Host  types.UID `json:"host"`
	State State     `json:"state"`
}

// ReadCheckpoint gives an empty one for a DPUNode that has none, or a damaged one.
func ReadCheckpoint(node *dpf.DPUNode) (checkpoint Checkpoint) {
	if json.Unmarshal([]byte(node.Annotations[AnnotationCheckpoint]), &checkpoint) != nil {
		return Checkpoint{}
	}
	return checkpoint
}

// recoverCheckpoint takes up an earlier incarnation's state, if that is newer than what the host came with, and its own if that is lost.
func (s *Snapshot) recoverCheckpoint(lost bool) {
	if !s.Owner.Owns(s.Node) {
		return
	}
	checkpoint := ReadCheckpoint(s.Node)
	switch {
	case checkpoint.State.Sequence <= s.State.Sequence:
	case checkpoint.Host == s.Host.UID && !lost:
		// Release 0.1.0 drops the sequence when it saves.
		s.State.Sequence = checkpoint.State.Sequence
	default:
		if s.State.Registered == "" {
			// Its claims may have gone to others.
			checkpoint.State.Registered = unverified
		}
		s.State, s.Recovered = checkpoint.State, true
	}
}

// statusIsAhead says that status tells of work that the checkpoint has missed, as it does after a return to release 0.1.0.
func (s *Snapshot) statusIsAhead() bool {
	last := &s.Host.Status
	handled := last.LastHandledReprovision
	return last.PowerCycles > s.State.PowerCycles ||
		handled != "" && handled != s.State.Reprovision && !s.State.HasServed(v1alpha1.AnnotationReprovision, handled) ||
		last.PowerCycles == s.State.PowerCycles && last.Reboot != nil && last.Reboot.Stage != v1alpha1.RebootRequested &&
			last.Reboot.Stage != v1alpha1.RebootDone && last.Reboot.Request != s.State.Reboot.ID()
}

// Unregister has the host go through registration again.
func (s *State) Unregister() { s.Registered = unverified }

const (
	// unverified stands for the hardware of a host that has been registered, but has to go through that again.
	unverified = "unverified"
	// uncounted is beyond any true count of disruptions, so that no earlier approval fits it.
	uncounted = 1 << 20
)

// recall fills a state that kubectl replace has dropped from a status of release 0.1.0, which has no copy of it,
// so that a cycle goes on and is not repeated. The Secret is the BMC's.
func (s *Snapshot) recall(secret *corev1.Secret) {
	last := &s.Host.Status
	reachable := meta.FindStatusCondition(last.Conditions, v1alpha1.ConditionBMCReachable)
	if reachable != nil && reachable.Reason == v1alpha1.ReasonBMCLoginRejected && secret != nil {
		login, _ := ReadLogin(*s.Host.Spec.BMC, SecretKey(s.Host), secret)
		s.State.Rejected, s.Recovered = login.Version, true
	}
	if !meta.IsStatusConditionTrue(last.Conditions, v1alpha1.ConditionRegistered) && last.DisruptedSince == nil && last.Reboot == nil {
		return
	}
	s.Recovered = true
	s.State.Registered, s.State.Disruptions = unverified, uncounted
	s.State.PowerCycles = last.PowerCycles
	s.State.ServeReprovision(last.LastHandledReprovision)
	s.State.serveTurn(last.LastHandledRollout)
	if last.DisruptedSince != nil {
		s.State.Disruption.Since = last.DisruptedSince.Time
	}
	if last.Reboot == nil {
		return
	}
	// Even a request that DPF has dropped gets an ID of its own, which no earlier confirmation fits.
	reboot := Reboot{Stage: last.Reboot.Stage, Request: Request{Marks: []string{"dropped@" + last.Reboot.Request}}}
	if request, asked := s.Asked(); asked && request.ID() == last.Reboot.Request {
		reboot.Request = request
	}
	switch {
	case reboot.Stage == v1alpha1.RebootRequested:
		return
	case reboot.Stage == v1alpha1.RebootOn || reboot.Stage == v1alpha1.RebootDone:
	case s.Host.Spec.BMC == nil:
		return
	default:
		reboot.BMC = *s.Host.Spec.BMC
		reboot.BMC.CABundle = ""
		// The step's start is the last time that is known, and a command may have followed it.
		if step := resource.CurrentStep(&last.Progress); step != nil && step.StartedAt != nil {
			if reboot.Stage == v1alpha1.RebootOff {
				reboot.OnAt = step.StartedAt.Add(Seconds(s.Host.Spec.Timing.PowerOffSeconds))
			} else {
				reboot.Commands, reboot.CommandAt = 1, step.StartedAt.Time
			}
		}
	}
	s.State.Reboot = reboot
}
