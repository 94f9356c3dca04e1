package survey

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
)

// change is one way in which the wish differs from the record.
type change struct {
	what  string
	apply func(*applied.Record)
	// upgrade marks the change of release, which is an operation of its own.
	upgrade bool
	// repair marks a change that an unhealthy cluster does not hold.
	repair bool
	// urgent marks the one change that nothing holds: without a pull secret that works, nothing else can.
	urgent bool
}

// planRecorded plans for a bridge that has a record.
func (l *look) planRecorded(record *applied.Record) {
	made := record.HostedClusterUID != ""
	switch {
	case l.cluster == nil && made && l.checkLost(record) != nil:
		l.fault(l.checkLost(record))
	case l.cluster == nil:
		l.planCreate(record)
	case !l.ownsCluster() && !made:
		l.planOpening()
	case !l.ownsCluster():
		l.fault(NameTaken(kube.HostedCluster, l.cluster.Object))
	case l.cluster.Object.GetDeletionTimestamp() != nil:
		l.fault(beingDeleted(l.cluster))
	case record.Applying == v1alpha1.OperationAdopt || record.Applying == v1alpha1.OperationRestore:
		l.resume(record.Applying)
	default:
		l.planRunning(record)
	}
}

// ownsCluster also accepts the cluster that an adoption has yet to label.
func (l *look) ownsCluster() bool {
	record := l.out.Record
	if l.cluster == nil || record == nil {
		return l.cluster != nil && l.me.Owns(kube.HostedCluster, l.cluster.Object)
	}
	return l.me.Inherits(kube.HostedCluster, l.cluster.Object) ||
		record.Applying == v1alpha1.OperationAdopt && record.HostedClusterUID == l.cluster.Object.GetUID()
}

// planRunning chooses, in this order: a change that can start, unfinished work, and a change that is held.
func (l *look) planRunning(record *applied.Record) {
	l.checkClaims(record, l.fault)
	l.inspect(record)
	l.checkKubeconfigFree()
	l.checkChanges(record)
	changes := l.changes(record)
	if l.startChange(record, changes) {
		return
	}
	switch {
	case record.Applying != "":
		l.resume(record.Applying)
	case len(l.out.Drift) > 0:
		l.resume(v1alpha1.OperationRepair)
	case record.Opening != "" && !record.WasAvailable:
		l.resume(record.Opening)
	case record.Updating:
		l.resume(v1alpha1.OperationUpdate)
	case record.Upgrading:
		l.resume(v1alpha1.OperationUpgrade)
	case record.Opening != "":
		l.resume(record.Opening)
	case l.bridge.Spec.OCPReleaseImage != record.Release.Image:
		l.out.Operation = v1alpha1.OperationUpgrade
	case l.out.Hold != nil:
		l.out.Operation = v1alpha1.OperationUpdate
	}
}

// checkChanges validates the new node selector, VIP and release, if there are any.
func (l *look) checkChanges(record *applied.Record) {
	if l.bridge.Spec.ControlPlaneAvailabilityPolicy == v1alpha1.HighlyAvailable && !maps.Equal(l.wish.NodeSelector, record.NodeSelector) &&
		l.wish.Placement() != record.FormerPlacement && checkPlacement(l.bridge.Spec) == nil {
		l.refuse(checkNodeCount(l.managementNodes(), l.wish.NodeSelector))
	}
	if l.wish.VIP != "" && l.wish.VIP != record.VIP {
		moved := record.Copy()
		moveVIP(moved, l.wish.VIP)
		l.checkVIP(moved)
		l.refuse(checkNotANode(l.managementNodes(), moved.VIP))
		l.checkNetworks(moved.VIP, v1alpha1.ConditionMetalLBConfigured)
		l.checkClaims(moved, l.refuse)
	}
	l.out.MovesVIP = l.wish.VIP != record.VIP || record.LastGoodVIP != ""

	target := l.wish.Release
	if target.Image == "" || target.Image == record.Release.Image || target.Image == l.cluster.Spec.Release.Image {
		return
	}
	err := release.CheckMove(l.runningVersion(), target.Version)
	if accepted := release.CheckMove(l.cluster.Accepted(), target.Version); errors.Is(accepted, release.ErrDowngrade) {
		err = accepted
	}
	if err != nil {
		reason := v1alpha1.ReasonMinorSkipped
		if errors.Is(err, release.ErrDowngrade) {
			reason = v1alpha1.ReasonDowngradeRefused
		}
		l.refuse(problem(v1alpha1.ConditionBlueFieldImageResolved, reason, "%s: %s", l.cluster, err))
	}
}

// runningVersion makes up for a HyperShift that reports the target as soon as it has accepted it.
func (l *look) runningVersion() string {
	record := l.out.Record
	if record != nil && record.NodePoolRelease.Version != "" && !l.cluster.TracksControlPlane() && !l.cluster.RolledOut(l.cluster.Accepted()) {
		return record.NodePoolRelease.Version
	}
	return l.cluster.Running()
}

func moveVIP(record *applied.Record, vip string) {
	if record.LastGoodVIP == "" {
		record.LastGoodVIP = record.VIP
	}
	record.VIP = vip
}

// changes lists the valid differences between the wish and a record.
func (l *look) changes(record *applied.Record) []change {
	wish := l.wish
	var changes []change
	for _, credential := range desired.Credentials {
		if wanted := *credential.In(wish); wanted.Digest != "" && wanted.Digest != credential.In(record).Digest {
			changes = append(changes, change{
				what:   fmt.Sprintf("rotate to the new content of %s", kube.Secret.Describe(l.local(credential.Source(l.bridge)))),
				apply:  func(r *applied.Record) { *credential.In(r) = wanted },
				urgent: credential.Component == owner.PullSecret,
				// The old content is gone for good, so only the new can mend a broken copy.
				repair: !l.copyIntact(credential, record),
			})
		}
	}
	if wish.InfrastructurePolicy != record.InfrastructurePolicy {
		changes = append(changes, change{
			what:  fmt.Sprintf("set infrastructureAvailabilityPolicy to %s", wish.InfrastructurePolicy),
			apply: func(r *applied.Record) { r.InfrastructurePolicy = wish.InfrastructurePolicy },
		})
	}
	if wish.Placement() != record.Placement() {
		changes = append(changes, change{
			what: "set nodeSelector and tolerations",
			apply: func(r *applied.Record) {
				r.FormerPlacement, r.NodeSelector, r.Tolerations = record.Placement(), wish.NodeSelector, wish.Tolerations
			},
			// The last change may have left the control plane with nowhere to run, which can show after it has ended.
			repair: wish.Placement() == record.FormerPlacement,
		})
	}
	if wish.VIP != "" && wish.VIP != record.VIP {
		changes = append(changes, change{
			what:   fmt.Sprintf("move the VIP from %s to %s", record.VIP, wish.VIP),
			apply:  func(r *applied.Record) { moveVIP(r, wish.VIP) },
			repair: wish.VIP == record.LastGoodVIP,
		})
	}
	if wish.Release.Image != "" && wish.Release != record.Release {
		changes = append(changes, l.releaseChange(record))
	}
	l.out.Changes = nil
	for _, c := range changes {
		l.out.Changes = append(l.out.Changes, c.what)
	}
	return changes
}

func (l *look) releaseChange(record *applied.Record) change {
	target := l.wish.Release
	if target.Image == record.Release.Image {
		return change{
			what:  "use the BlueField image " + target.BlueFieldImage,
			apply: func(r *applied.Record) { r.Release = target },
		}
	}
	var live string
	if l.cluster != nil {
		live = l.cluster.Spec.Release.Image
	}
	served := record.ServedRelease(desired.ReleaseImage(l.get(kube.NodePool, l.local(record.NodePool))))
	// A rollout that hangs keeps the cluster Degraded, and after a minor upgrade only a newer release can cure it.
	forward := record.Upgrading && l.cluster != nil && l.cluster.Available() && !l.cluster.RolledOut(record.Release.Version)
	return change{
		what:    fmt.Sprintf("change the release from %s to %s", record.Release.Version, target.Version),
		upgrade: true,
		repair:  target.Image == served.Image || target.Image == live || forward,
		apply: func(r *applied.Record) {
			r.Release, r.NodePoolRelease, r.Replaces = target, served, ""
			if live != target.Image {
				r.Replaces = live
			}
		},
	}
}

// startChange plans the changes that nothing holds, and names what holds the others.
func (l *look) startChange(record *applied.Record, changes []change) bool {
	wasAvailable := record.WasAvailable || l.cluster.Available()
	if len(changes) == 0 && !l.specDiffers(record) {
		return false
	}
	hold := join(l.out.Problems)
	if hold == nil && wasAvailable {
		hold = l.holdChange(record)
	}
	allowed := slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return hold != nil && !c.urgent && (!c.repair || l.editInvalid(record))
	})
	updates := slices.DeleteFunc(slices.Clone(allowed), func(c change) bool { return c.upgrade })

	intent := record.Copy()
	intent.WasAvailable = wasAvailable
	operation := v1alpha1.OperationUpdate
	switch {
	case len(allowed) > 0 && !wasAvailable && record.Opening != "":
		// Before it was first available there is nothing to protect: the opening operation starts over.
		operation, updates = record.Opening, allowed
		intent.Updating, intent.Applying = true, operation
	case len(updates) > 0:
		intent.Updating, intent.Applying = true, operation
	case len(allowed) > 0 && record.Applying == "" && (allowed[0].repair || !record.Updating):
		operation, updates = v1alpha1.OperationUpgrade, allowed
		intent.Upgrading = true
	default:
		l.out.Hold = hold
		return false
	}
	for _, c := range updates {
		c.apply(intent)
	}
	if operation == record.Opening {
		intent.NodePoolRelease = applied.Release{}
	}
	if len(updates) < len(changes) {
		l.out.Hold = hold
	}
	l.out.Claims = slices.DeleteFunc(l.out.Claims, func(c ClaimState) bool {
		return c.Rival != "" || c.Thing == l.wish.VIP && intent.VIP != l.wish.VIP
	})
	l.out.Operation, l.out.Intent = operation, intent
	return true
}

// editInvalid tells a fault in what was edited from one in another input, which must not bar the way back.
func (l *look) editInvalid(record *applied.Record) bool {
	elsewhere := []string{v1alpha1.ConditionSecretsValid, v1alpha1.ConditionDPUClusterValid}
	if l.bridge.Spec.OCPReleaseImage == record.Release.Image {
		elsewhere = append(elsewhere, v1alpha1.ConditionBlueFieldImageResolved)
	}
	return slices.ContainsFunc(l.out.Problems, func(p Problem) bool { return !slices.Contains(elsewhere, p.Condition) })
}

// specDiffers catches the edits that are too invalid to count as changes.
func (l *look) specDiffers(record *applied.Record) bool {
	return l.bridge.Spec.OCPReleaseImage != record.Release.Image || l.wish.VIP != record.VIP
}

// holdChange says why a valid change has to wait.
func (l *look) holdChange(record *applied.Record) *Problem {
	if l.wish.VIP != record.VIP && l.wish.VIP != record.LastGoodVIP {
		if unconfirmed := l.checkVIPMove(); unconfirmed != nil {
			return unconfirmed
		}
	}
	var why string
	blocker, _ := l.cluster.Blocker()
	switch {
	case !l.cluster.Available():
		why = "is not available: " + l.cluster.WhyUnavailable()
	case l.cluster.Degraded() != "":
		why = "reports " + l.cluster.Degraded()
	case blocker != "" && !record.Upgrading:
		// During an upgrade the blocker is about the target, and another target may be the cure.
		why = "reports " + blocker
	default:
		return nil
	}
	return passing("", v1alpha1.ReasonUpdateHeld, "The wish to %s is held, because %s %s. It is applied when the cluster recovers.",
		kube.Few(l.out.Changes), l.cluster, why)
}

// checkVIPMove asks for confirmation while the move would strand anyone.
func (l *look) checkVIPMove() *Problem {
	if canonicalVIP(l.bridge.Annotations[v1alpha1.AnnotationConfirmVIP]) == l.wish.VIP || l.err != nil {
		return nil
	}
	what := "the joined Nodes"
	stranded, err := l.hostedNodes()
	if err != nil {
		what = "the DPUs"
		stranded, err = l.AssignedDPUs(l.ctx, l.bridge)
		l.fail(err)
	}
	if len(stranded) == 0 {
		return nil
	}
	return problem("", v1alpha1.ReasonVIPMoveUnconfirmed,
		"Moving the VIP to %s cuts off %s %s until they are reprovisioned. To go on, annotate the bridge with %s=%s.",
		l.wish.VIP, what, kube.Few(stranded), v1alpha1.AnnotationConfirmVIP, l.wish.VIP)
}
