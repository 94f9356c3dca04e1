package bridge

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// keptLookups cover two releases, so that a return to the last one needs no registry.
	keptLookups = 4
	// lookUpPause is how long a look-up that failed leaves the bridge to its other work.
	lookUpPause = time.Minute
)

// LookUp is a question for a registry. A plan never asks it, but finds the answer in status.
type LookUp struct {
	// Image is a release by digest, or the tag of a version's BlueField image.
	Image   string
	version string
	// failed is when it was last asked in vain.
	failed time.Time

	registries *registry.Client
	access     registry.Access
}

// Ask asks the registry. A failure is an answer too.
func (l *LookUp) Ask(ctx context.Context) v1alpha1.ImageLookup {
	answer := v1alpha1.ImageLookup{Image: l.Image}
	var problem *resource.Problem
	if l.version != "" {
		answer.Pinned, problem = l.registries.Pin(ctx, l.access, l.version)
	} else {
		var found registry.Release
		found, problem = l.registries.ReadRelease(ctx, l.access, l.Image)
		answer.Version, answer.Architectures = found.Version, found.Architectures
	}
	if answer.Time = metav1.Now(); problem != nil {
		answer.Reason, answer.Message = problem.Reason, resource.Trim(problem.Message)
	}
	return answer
}

// Remember puts an answer first in a bridge's status. The same failure again is not worth a write, until its time is.
func Remember(bridge *v1alpha1.DPFHCPBridge, answer v1alpha1.ImageLookup) {
	kept := []v1alpha1.ImageLookup{answer}
	for _, earlier := range bridge.Status.ImageLookups {
		switch {
		case earlier.Image != answer.Image:
			kept = append(kept, earlier)
		case answer.Reason != "" && earlier.Message == answer.Message && answer.Time.Sub(earlier.Time.Time) < lookUpPause:
			return
		}
	}
	bridge.Status.ImageLookups = kept[:min(len(kept), keptLookups)]
}

// lookedUp gives the last answer about an image, which is empty if there is none.
func lookedUp(bridge *v1alpha1.DPFHCPBridge, image string) v1alpha1.ImageLookup {
	if at := slices.IndexFunc(bridge.Status.ImageLookups, func(answer v1alpha1.ImageLookup) bool { return answer.Image == image }); at >= 0 {
		return bridge.Status.ImageLookups[at]
	}
	return v1alpha1.ImageLookup{}
}

// answer gives what a registry has said to a question, or else why that has yet to be asked.
func (s *Snapshot) answer(question *LookUp) (v1alpha1.ImageLookup, unresolved) {
	answer := lookedUp(s.bridge, question.Image)
	if answer.Image != "" && answer.Reason == "" {
		return answer, unresolved{}
	}
	access, usable := s.access()
	if !usable {
		return answer, unresolved{problem: transient(imageCondition, v1alpha1.ReasonPending, "%s is looked up once the pull secret and any trust bundle are valid.", question.Image)}
	}
	question.registries, question.access, question.failed = s.images.registries, access, answer.Time.Time
	problem := transient(imageCondition, v1alpha1.ReasonPending, "%s is being looked up.", question.Image)
	if answer.Reason != "" {
		problem = blocked(imageCondition, answer.Reason, "%s", answer.Message)
		problem.Transient = answer.Reason == v1alpha1.ReasonRegistryUnreachable
	}
	return answer, unresolved{problem: problem, question: question}
}

// access follows the spec and not the state: the edit that brings a release may bring its mirror too.
func (s *Snapshot) access() (access registry.Access, usable bool) {
	credential := Credentials[slices.IndexFunc(Credentials, func(credential Credential) bool { return credential.Component == PullSecret })]
	name := credential.Source(s.bridge)
	var noLogins, noCAs *resource.Problem
	access.PullSecretName = resource.Name[corev1.Secret](s.local(name))
	access.PullSecret, noLogins = credential.Read(s.bridge, s.secret(name))
	access.CAs, noCAs = s.trustBundle()
	for _, source := range s.bridge.Spec.ImageContentSources {
		access.Mirrors = append(access.Mirrors, registry.Mirror{Source: source.Source, Mirrors: source.Mirrors})
	}
	return access, noLogins == nil && noCAs == nil
}

// planLookUp puts a look-up before an operation that lacks its answer. A change that can start goes first, and so does a repair.
// Work that only waits is interrupted, as another release may be its cure, but not again and again.
func (p *planner) planLookUp() {
	question, operation := p.question(), p.out.Operation
	refused := slices.ContainsFunc(slices.Concat(p.out.Problems, p.out.Reported), func(problem *resource.Problem) bool { return problem.Reason == v1alpha1.ReasonNotAllowed })
	if question == nil || refused || p.out.Intent != nil || operation == v1alpha1.OperationRepair {
		return
	}
	busy := p.out.Recorded || aboutTemplates(operation)
	if busy && p.now.Sub(question.failed) < lookUpPause {
		return
	}
	if busy || operation == "" {
		if p.state == nil || !p.ownsCluster() || resource.Terminating(p.cluster) {
			return
		}
		if operation = v1alpha1.OperationUpdate; p.bridge.Spec.OCPReleaseImage != p.state.Release.Image {
			operation = v1alpha1.OperationUpgrade
		}
		p.out.Operation, p.out.Recorded, p.out.Hold = cmp.Or(p.state.Opening, operation), false, resource.Join(p.out.Problems...)
	}
	p.out.LookUp = question
}

func (p *planner) question() *LookUp {
	var why unresolved
	if p.desired.Release.Image == "" {
		_, why = p.findRelease(p.bridge.Spec.OCPReleaseImage)
	} else if p.out.Operation == v1alpha1.OperationRestore && p.out.Hold != nil && !p.out.Recorded && p.cluster != nil {
		_, why = p.findRelease(p.cluster.Spec.Release.Image)
	}
	return why.question
}

// Preview is Plan for a dry run: it asks the registries itself, and stores no answer.
func (l Loader) Preview(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (*Plan, error) {
	bridge = bridge.DeepCopy()
	for asked := ""; ; {
		plan, err := l.Plan(ctx, bridge)
		if err != nil || plan.LookUp == nil || plan.LookUp.Image == asked {
			return plan, err
		}
		asked = plan.LookUp.Image
		Remember(bridge, plan.LookUp.Ask(ctx))
	}
}
