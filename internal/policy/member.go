package policy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// member is a bridge as its policy sees it.
type member struct {
	object *v1alpha1.DPFHCPBridge
	// name has the namespace too.
	name string
	wave int
	// governor names another policy that gives it its turns, if one does.
	governor string
	// state is empty for a bridge that has none yet.
	state *bridge.State
	// wants is the change for which it needs a turn, or empty.
	wants bridge.Release
}

func newMember(object *v1alpha1.DPFHCPBridge, wave int) *member {
	// A bridge whose state cannot be read says so itself, and is not Ready.
	state, _ := bridge.ReadState(object)
	m := &member{object: object, name: resource.KeyOf(object).String(), wave: wave, state: cmp.Or(state, &bridge.State{})}
	if pending := object.Status.PendingRelease; pending != nil && pending.Image == object.Spec.OCPReleaseImage {
		// Status is a step behind the state when the change begins.
		if wants := (bridge.Release{Image: pending.Image, Version: pending.Version, BlueFieldImage: pending.BlueFieldImage}); wants.ID() != m.target() {
			m.wants = wants
		}
	}
	return m
}

func (m *member) String() string { return resource.Describe(m.object) }

func (m *member) condition(name string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(m.object.Status.Conditions, name), &metav1.Condition{})
}

// target identifies the release that it runs, or is on its way to.
func (m *member) target() string { return m.state.Release.ID() }

// due says that it has a change to make, whatever holds that.
func (m *member) due() bool {
	return m.wants.Image != "" || m.state.WasAvailable && m.object.Spec.OCPReleaseImage != m.state.Release.Image
}

// eligible says that it would begin if it had a turn.
func (m *member) eligible() bool {
	object := m.object
	return m.wants.Image != "" && object.Status.PendingRelease.Eligible && object.Status.ObservedGeneration == object.Generation && !resource.ReadRequests(object).Aborts(object)
}

// stalled says that it needs a person, and not because one has paused it.
func (m *member) stalled() bool {
	stalled := m.condition(v1alpha1.ConditionStalled)
	return stalled.Status == metav1.ConditionTrue && stalled.Reason != v1alpha1.ReasonPaused
}

// arrived says that its change is over, and has done no harm.
func (m *member) arrived() bool {
	return !m.state.Upgrading && !m.state.Updating && bridge.Settled(m.object) && m.harm() == ""
}

// harm says what keeps it from soaking, or gives "". A DPU that has been taken from the cluster is not lost.
func (m *member) harm() string {
	if m.condition(v1alpha1.ConditionHostedClusterAvailable).Status != metav1.ConditionTrue {
		return "is not available"
	}
	if dpus := m.object.Status.DPUs; dpus != nil && dpus.Joined < min(m.state.Move.DPUs, dpus.Expected) {
		return fmt.Sprintf("has lost a DPU: %d had joined before its change, and %d have now", m.state.Move.DPUs, dpus.Joined)
	}
	return ""
}

// steadySince is the last outage or upgrade that status knows of. It covers those that the policy has not seen.
func (m *member) steadySince() time.Time {
	// A condition's time is cut to the second.
	since := m.condition(v1alpha1.ConditionHostedClusterAvailable).LastTransitionTime.Add(time.Second)
	if last := m.object.Status.Operation; last != nil && last.Type == v1alpha1.OperationUpgrade && last.FinishedAt != nil && last.FinishedAt.After(since) &&
		last.Steps[len(last.Steps)-1].State == v1alpha1.StepSucceeded {
		return last.FinishedAt.Time
	}
	return since
}

// lacks says how it falls short of having tried what a bridge of a later wave wants, or gives "".
func (m *member) lacks(wanted request) string {
	runs, image := m.object.Status.Version.ControlPlane, m.state.Release.BlueFieldImage
	switch order, known := release.Compare(runs, wanted.version); {
	case !known || order < 0:
		return fmt.Sprintf("runs %s, and not yet %s or later", cmp.Or(runs, "nothing"), wanted.version)
	case order > 0 || sameImage(image, wanted.image):
	case wanted.imageOnly || m.object.Spec.BlueFieldImage == "" && !wanted.ownImage:
		// In an upgrade, an image of one bridge's own is no reason to hold the other.
		return fmt.Sprintf("has the BlueField image %s, and not yet %s", image, wanted.image)
	}
	if !resource.Ready(m.object) {
		return fmt.Sprintf("is not Ready (%s)", cmp.Or(m.condition(v1alpha1.ConditionReady).Reason, v1alpha1.ReasonPending))
	}
	return m.harm()
}

// request is all of a bridge's change that decides whether the earlier waves have tried it.
type request struct {
	wave           int
	version, image string
	// imageOnly says that the version stays, and ownImage that the bridge's spec names the image.
	imageOnly, ownImage bool
}

func (m *member) request() request {
	from, to := m.state.Release, m.wants
	return request{
		wave: m.wave, version: to.Version, image: to.BlueFieldImage,
		imageOnly: from.Version == to.Version && !sameImage(from.BlueFieldImage, to.BlueFieldImage), ownImage: m.object.Spec.BlueFieldImage != "",
	}
}

// sameImage goes by the digest where there is one, which holds through any mirror.
func sameImage(a, b string) bool {
	_, first, pinned := strings.Cut(a, "@")
	_, second, _ := strings.Cut(b, "@")
	return a == b || pinned && first == second
}
