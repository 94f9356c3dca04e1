package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// change is one way in which the desired state differs from the state.
type change struct {
	what  string
	apply func(*State)
	// upgrade marks the change of release, which is an operation of its own.
	upgrade bool
	// release marks a change of the release or of its BlueField image, which an UpgradePolicy gates.
	release bool
	// disruptive marks an update that restarts the control plane or changes what DPUs reach or get. It waits for a maintenance window.
	disruptive bool
	// ignition marks a change of what DPUs are flashed with.
	ignition bool
	// repair marks a change that an unhealthy cluster does not hold.
	repair bool
	// renumbering marks such a change that no person has asked for, and that a fault in another edit therefore does not hold.
	renumbering bool
	// unhurried marks such a change that waits for a window all the same.
	unhurried bool
	// urgent marks the one change that nothing but a pause holds: without a pull secret that works, nothing else can.
	urgent bool
}

// checkChanges validates the new placement, VIP, advertisement and release, if there are any.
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

	if state.Announcement.outdatedBy(p.bridge) {
		p.checkReadvertising(state)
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
				what:       fmt.Sprintf("rotate to the new content of %s", resource.Name[corev1.Secret](p.local(credential.Source(p.bridge)))),
				apply:      func(r *State) { *credential.In(r) = wanted },
				ignition:   true,
				urgent:     credential.Component == PullSecret,
				disruptive: credential.Component == SSHKey,
				// The old content is gone for good, so only the new can fix a broken copy.
				repair: !p.copyIntact(credential, state),
			})
		}
	}
	if desired.InfrastructurePolicy != state.InfrastructurePolicy {
		changes = append(changes, change{
			what:       fmt.Sprintf("set infrastructureAvailabilityPolicy to %s", desired.InfrastructurePolicy),
			apply:      func(r *State) { r.InfrastructurePolicy = desired.InfrastructurePolicy },
			disruptive: true,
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
			what:       "set nodeSelector and tolerations",
			disruptive: true,
			apply: func(r *State) {
				r.FormerPlacement, r.NodeSelector, r.Tolerations = state.Placement(), desired.NodeSelector, desired.Tolerations
			},
			// The last change may have left the control plane with nowhere to run, which can show after it has ended.
			repair: desired.Placement() == state.FormerPlacement,
		})
	}
	if desired.VIP != "" && desired.VIP != state.VIP {
		changes = append(changes, change{
			what:       fmt.Sprintf("move the VIP from %s to %s", state.VIP, desired.VIP),
			disruptive: true, ignition: APIHostname(p.bridge) == "",
			apply: func(r *State) {
				r.VIPPrefix = desired.VIPPrefix
				if moveVIP(r, desired.VIP); p.confirms(desired.VIP) {
					kept := r.Confirmations[max(0, len(r.Confirmations)-keptConfirmations+1):]
					r.Confirmations = append(slices.Clone(kept), p.bridge.Annotations[v1alpha1.AnnotationConfirmVIP])
				}
			},
			// A cluster whose address is ending, or has gone to someone else, cannot recover where it is.
			repair:      desired.VIP == state.LastGoodVIP || p.renumbers(state, desired) || p.checkVIPKept(state) != nil && len(p.hostedNodes)+len(p.dpus) == 0,
			renumbering: p.renumbers(state, desired),
		})
	} else if desired.VIP != "" && desired.VIPPrefix != state.VIPPrefix {
		changes = append(changes, change{what: "keep the VIP, and change what it follows", repair: true, apply: func(r *State) { r.VIPPrefix = desired.VIPPrefix }})
	}
	if state.Announcement.outdatedBy(p.bridge) {
		changes = append(changes, p.advertisementChange(state))
	}
	changes = append(changes, p.siteChanges(state)...)
	changes = append(changes, p.dnsChanges(state)...)
	if desired.Release.Image != "" && desired.Release != state.Release {
		changes = append(changes, p.releaseChange(state))
	}
	p.out.Changes, p.out.Disruptive, p.out.NewIgnition = nil, nil, false
	for _, c := range changes {
		if p.out.Changes, p.out.NewIgnition = append(p.out.Changes, c.what), p.out.NewIgnition || c.ignition; c.disruptive {
			p.out.Disruptive = append(p.out.Disruptive, c.what)
		}
	}
	return changes
}

const keptConfirmations = 32

// strandsNodes says that the VIP is to move, and that nobody has confirmed what that does to joined DPUs.
func (s *Snapshot) strandsNodes(desired *State) bool {
	return desired.VIP != "" && desired.VIP != s.state.VIP && desired.VIP != s.state.LastGoodVIP && !s.confirms(desired.VIP) && !s.renumbers(s.state, desired)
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
	until := "they are reprovisioned"
	if name := p.cluster.APIHostname(); name != "" {
		until = name + " resolves to it"
	}
	return blocked("", v1alpha1.ReasonVIPMoveUnconfirmed,
		"Moving the VIP to %s cuts off %s %s until %s. To go on, annotate the bridge with %s=%s.",
		p.desired.VIP, what, resource.Few(stranded), until, v1alpha1.AnnotationConfirmVIP, value)
}
