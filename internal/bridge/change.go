package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// change is one way in which the desired state differs from the state.
type change struct {
	what  string
	apply func(*State)
	// upgrade marks the change of release, which is an operation of its own.
	upgrade bool
	// repair marks a change that an unhealthy cluster does not hold.
	repair bool
	// urgent marks the one change that nothing but a pause holds: without a pull secret that works, nothing else can.
	urgent bool
}

// checkChanges validates the new placement, VIP and release, if there are any.
func (p *planner) checkChanges(state *State) {
	if placement := p.desired.Placement(); placement != state.Placement() && placement != state.FormerPlacement && checkPlacement(p.bridge.Spec) == nil {
		p.refuse(checkNodeCount(p.bridge, p.nodes))
	}
	if p.desired.VIP != "" && p.desired.VIP != state.VIP {
		moved := state.Copy()
		moveVIP(moved, p.desired.VIP)
		p.checkVIP(moved)
		p.refuse(checkNotANode(p.nodes, moved.VIP))
		p.checkNetworks(moved.VIP, v1alpha1.ConditionMetalLBConfigured)
		p.checkClaims(moved, p.refuse)
	}

	target := p.desired.Release
	if target.Image == "" || target.Image == state.Release.Image || target.Image == p.cluster.Spec.Release.Image {
		return
	}
	if target.Image != state.NodePoolRelease.Image {
		p.refuse(checkArchitecture(target.Image, release.Architecture(target.Image)))
	}
	err := release.CheckMove(p.runningVersion(), target.Version)
	if accepted := release.CheckMove(p.cluster.Accepted(), target.Version); errors.Is(accepted, release.ErrDowngrade) {
		err = accepted
	}
	if err != nil {
		reason := v1alpha1.ReasonMinorSkipped
		if errors.Is(err, release.ErrDowngrade) {
			reason = v1alpha1.ReasonDowngradeRefused
		}
		p.refuse(blocked(v1alpha1.ConditionBlueFieldImageResolved, reason, "%s: %s", p.cluster, err))
	}
}

// runningVersion makes up for a HyperShift that reports the target as soon as it has accepted it.
func (p *planner) runningVersion() string {
	state := p.state
	if state != nil && state.Upgrading && state.NodePoolRelease.Version != "" && !p.cluster.TracksControlPlane() && !p.cluster.RolledOut(p.cluster.Accepted()) {
		return state.NodePoolRelease.Version
	}
	return p.cluster.Running()
}

func moveVIP(state *State, vip string) {
	if state.LastGoodVIP == "" {
		state.LastGoodVIP = state.VIP
	}
	state.VIP = vip
}

// changes lists the valid differences between the desired state and another.
func (p *planner) changes(state *State) []change {
	desired := p.desired
	var changes []change
	for _, credential := range Credentials {
		if wanted := *credential.In(desired); wanted.Digest != "" && wanted.Digest != credential.In(state).Digest {
			changes = append(changes, change{
				what:   fmt.Sprintf("rotate to the new content of %s", resource.Name[corev1.Secret](p.local(credential.Source(p.bridge)))),
				apply:  func(r *State) { *credential.In(r) = wanted },
				urgent: credential.Component == PullSecret,
				// The old content is gone for good, so only the new can fix a broken copy.
				repair: !p.copyIntact(credential, state),
			})
		}
	}
	if desired.InfrastructurePolicy != state.InfrastructurePolicy {
		changes = append(changes, change{
			what:  fmt.Sprintf("set infrastructureAvailabilityPolicy to %s", desired.InfrastructurePolicy),
			apply: func(r *State) { r.InfrastructurePolicy = desired.InfrastructurePolicy },
		})
	}
	if disable := p.bridge.Spec.DisableDefaultCatalogSources; disable != ptr.Deref(state.DisableCatalogs, false) {
		changes = append(changes, change{
			what:  fmt.Sprintf("set disableDefaultCatalogSources to %t", disable),
			apply: func(r *State) { r.DisableCatalogs = &disable },
			// Catalogs that cannot be pulled are what keeps such a cluster unhealthy.
			repair: disable,
		})
	}
	if desired.Placement() != state.Placement() {
		changes = append(changes, change{
			what: "set nodeSelector and tolerations",
			apply: func(r *State) {
				r.FormerPlacement, r.NodeSelector, r.Tolerations = state.Placement(), desired.NodeSelector, desired.Tolerations
			},
			// The last change may have left the control plane with nowhere to run, which can show after it has ended.
			repair: desired.Placement() == state.FormerPlacement,
		})
	}
	if desired.VIP != "" && desired.VIP != state.VIP {
		changes = append(changes, change{
			what: fmt.Sprintf("move the VIP from %s to %s", state.VIP, desired.VIP),
			apply: func(r *State) {
				if moveVIP(r, desired.VIP); p.confirms(desired.VIP) {
					kept := r.Confirmations[max(0, len(r.Confirmations)-keptConfirmations+1):]
					r.Confirmations = append(slices.Clone(kept), p.bridge.Annotations[v1alpha1.AnnotationConfirmVIP])
				}
			},
			// A cluster whose address has gone to someone else cannot recover where it is.
			repair: desired.VIP == state.LastGoodVIP || p.checkVIPKept(state) != nil && len(p.hostedNodes)+len(p.dpus) == 0,
		})
	}
	if desired.Release.Image != "" && desired.Release != state.Release {
		changes = append(changes, p.releaseChange(state))
	}
	p.out.Changes = nil
	for _, c := range changes {
		p.out.Changes = append(p.out.Changes, c.what)
	}
	return changes
}

func (p *planner) releaseChange(state *State) change {
	target := p.desired.Release
	if target.Image == state.Release.Image {
		return change{
			what:  "use the BlueField image " + target.BlueFieldImage,
			apply: func(r *State) { r.Release = target },
		}
	}
	var live string
	if p.cluster != nil {
		live = p.cluster.Spec.Release.Image
	}
	served := state.ServedRelease(hypershift.ReleaseOf(p.nodePool(state.NodePool)))
	// A rollout that hangs keeps the cluster Degraded, and after a minor upgrade only a newer release can cure it.
	forward := state.Upgrading && p.cluster != nil && p.cluster.Available() && !p.cluster.RolledOut(state.Release.Version)
	return change{
		what:    fmt.Sprintf("change the release from %s to %s", state.Release.Version, target.Version),
		upgrade: true,
		repair:  target.Image == served.Image || target.Image == state.LastGoodImage || target.Image == live || forward || p.cluster != nil && state.checkPayload(p.cluster) != nil,
		apply: func(r *State) {
			r.LastGoodImage = cmp.Or(r.LastGoodImage, r.Release.Image)
			r.Release, r.NodePoolRelease, r.Replaces = target, served, ""
			if live != target.Image {
				r.Replaces = live
			}
		},
	}
}

// startChange plans the changes that nothing holds, and names what holds the others.
func (p *planner) startChange(state *State, changes []change) bool {
	wasAvailable := state.WasAvailable || p.cluster.Available()
	if len(changes) == 0 && !p.specDiffers(state) {
		return false
	}
	hold := resource.Join(p.out.Problems...)
	if hold == nil && wasAvailable {
		hold = p.holdChange(state)
	}
	paused := p.cluster.Paused()
	if hold == nil && paused {
		hold = p.held(pausedClause)
	}
	allowed := slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return paused || hold != nil && !c.urgent && (!c.repair || p.editInvalid(state))
	})
	updates := slices.DeleteFunc(slices.Clone(allowed), func(c change) bool { return c.upgrade })

	intent := state.Copy()
	intent.WasAvailable = wasAvailable
	operation := v1alpha1.OperationUpdate
	switch {
	case len(allowed) > 0 && !wasAvailable && state.Opening != "":
		// Before it was first available there is nothing to protect: the opening operation starts over.
		operation, updates = state.Opening, allowed
		intent.Updating, intent.Applying = true, operation
	case len(updates) > 0:
		intent.Updating, intent.Applying = true, operation
	case len(allowed) > 0 && state.Applying == "" && (allowed[0].repair || !state.Updating):
		operation, updates = v1alpha1.OperationUpgrade, allowed
		intent.Upgrading = true
	default:
		p.out.Hold = hold
		return false
	}
	for _, c := range updates {
		c.apply(intent)
	}
	if operation == state.Opening {
		if intent.LastGoodImage = ""; !intent.NodePoolMustWait(p.cluster) {
			intent.NodePoolRelease = Release{}
		}
	}
	if len(updates) < len(changes) {
		p.out.Hold = hold
	}
	p.out.Claims = slices.DeleteFunc(p.out.Claims, func(c resource.ClaimState) bool {
		return c.Holder != "" || c.Key == p.desired.VIP && intent.VIP != p.desired.VIP
	})
	p.out.Operation, p.out.Intent, p.out.MovesVIP = operation, intent, intent.LastGoodVIP != ""
	return true
}

// editInvalid tells a fault in what was edited from one in another input, which must not bar the way back.
func (p *planner) editInvalid(state *State) bool {
	elsewhere := []string{v1alpha1.ConditionSecretsValid, v1alpha1.ConditionDPUClusterValid}
	if p.bridge.Spec.OCPReleaseImage == state.Release.Image {
		elsewhere = append(elsewhere, v1alpha1.ConditionBlueFieldImageResolved)
	}
	return slices.ContainsFunc(p.out.Problems, func(problem *resource.Problem) bool { return !slices.Contains(elsewhere, problem.Condition) })
}

// specDiffers catches the edits that are too invalid to count as changes.
func (p *planner) specDiffers(state *State) bool {
	return p.bridge.Spec.OCPReleaseImage != state.Release.Image || p.desired.VIP != state.VIP
}

const keptConfirmations = 32

const pausedClause = "is paused by its spec.pausedUntil, as it is during a backup"

// holdChange says why a valid change has to wait.
func (p *planner) holdChange(state *State) *resource.Problem {
	switch blocker, _ := p.cluster.Blocker(); {
	case len(p.hostedNodes) > 0:
		return p.unconfirmed("the joined Nodes", p.hostedNodes)
	case len(p.dpus) > 0:
		return p.unconfirmed("the DPUs", p.dpus)
	case p.cluster.Paused():
		return p.held(pausedClause)
	case !p.cluster.Available():
		return p.held("is not available: " + p.cluster.WhyUnavailable() + catalogAdvice(p.cluster))
	case p.cluster.Degraded() != "":
		return p.held("reports " + p.cluster.Degraded() + catalogAdvice(p.cluster))
	case blocker != "" && !state.Upgrading:
		// During an upgrade the blocker is about the target, and another target may be the cure.
		return p.held("reports " + blocker)
	}
	return nil
}

func (p *planner) held(why string) *resource.Problem {
	return transient("", v1alpha1.ReasonUpdateHeld, "The request to %s is held, because %s %s. It is applied once that is over.", resource.Few(p.out.Changes), p.cluster, why)
}

// strandsNodes says that the VIP is to move, and that nobody has confirmed what that does to joined DPUs.
func (s *Snapshot) strandsNodes(desired *State) bool {
	return desired.VIP != "" && desired.VIP != s.state.VIP && desired.VIP != s.state.LastGoodVIP && !s.confirms(desired.VIP)
}

// confirms reads the annotation, which is the VIP, or else the VIP, @ and anything.
func (s *Snapshot) confirms(vip string) bool {
	value := s.bridge.Annotations[v1alpha1.AnnotationConfirmVIP]
	confirmed, _, _ := strings.Cut(value, "@")
	return canonicalVIP(confirmed) == vip && (s.state == nil || !slices.Contains(s.state.Confirmations, value))
}

func (p *planner) unconfirmed(what string, stranded []string) *resource.Problem {
	value := p.desired.VIP
	if slices.Contains(p.state.Confirmations, value) {
		value = fmt.Sprintf("%s@%d", value, p.bridge.Generation)
	}
	return blocked("", v1alpha1.ReasonVIPMoveUnconfirmed,
		"Moving the VIP to %s cuts off %s %s until they are reprovisioned. To go on, annotate the bridge with %s=%s.",
		p.desired.VIP, what, resource.Few(stranded), v1alpha1.AnnotationConfirmVIP, value)
}
