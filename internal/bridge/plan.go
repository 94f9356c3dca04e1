package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const clusterCondition = v1alpha1.ConditionHostedClusterAvailable

// Plan is what a snapshot shows, and what follows from it.
type Plan struct {
	// Operation is what to do next. It is empty when there is nothing.
	Operation v1alpha1.OperationType
	// Recorded says that the operation's intent is in State already.
	Recorded bool
	// State is what was last applied, or nil.
	State *State
	// Intent is the state that starts the operation. It is nil while that is held, and once it is Recorded.
	Intent *State
	// Hold is why something that the spec asks for cannot start, and HoldEnds how soon that ends by itself, if it does.
	Hold     *resource.Problem
	HoldEnds time.Duration
	// Changes tells how the spec differs from State.
	Changes []string
	// Disruptive are those of them that restart the control plane or change what DPUs reach. NewIgnition says that one outdates the DPUs.
	Disruptive  []string
	NewIgnition bool

	// Problems are in the inputs. They hold every change but a repair.
	Problems []*resource.Problem
	// Reported are problems in what exists. They hold nothing.
	Reported []*resource.Problem
	Warnings []v1alpha1.Warning
	Drift    []Drift

	// Claims are those that Intent needs, or else State, in order.
	Claims []resource.ClaimState
	// Orphan says that a deletion leaves everything in place.
	Orphan bool
	// MovesVIP says that a move is wanted or under way.
	MovesVIP bool
	// Boot is nil for a bridge that has nothing to do with boot templates.
	Boot *BootPlan
	// LookUp is set if a registry has to be asked before the operation can start.
	LookUp *LookUp

	generation int64
	status     v1alpha1.DPFHCPBridgeStatus
}

// planner is a plan in the making.
type planner struct {
	*Snapshot
	out Plan
	// desired is the state that the spec and its inputs ask for. An invalid input leaves its field empty.
	desired *State
}

// Plan loads a snapshot, and plans from it.
func (l Loader) Plan(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (*Plan, error) {
	snapshot, err := l.Load(ctx, bridge)
	if err != nil {
		return nil, err
	}
	return snapshot.Plan()
}

// Plan decides what is to be done. It reads nothing, and fails only if it needs what Load has left out.
func (s *Snapshot) Plan() (*Plan, error) {
	p := &planner{Snapshot: s, out: Plan{State: s.state, generation: s.bridge.Generation}}
	if resource.Terminating(s.bridge) {
		p.planDeletion()
	} else {
		p.desired, p.out.Problems = s.desiredState()
		p.checkTenancy()
		p.out.Boot = p.planBoot()
		p.choose()
		p.planLookUp()
		p.applyGates()
		p.warn()
	}
	p.summarize()
	return &p.out, s.objects.Err()
}

// choose picks the operation by whose the cluster is, and how far it has come.
func (p *planner) choose() {
	state := p.state
	switch {
	case p.unreadable != nil:
		p.report(blocked(clusterCondition, v1alpha1.ReasonRecordUnreadable,
			"Nothing is changed, because the annotation %s on %s cannot be read: %s", v1alpha1.AnnotationApplied, resource.Describe(p.bridge), p.unreadable))
	case state == nil:
		p.planOpening()
	case p.cluster == nil && p.checkLost(state) != nil:
		p.report(p.checkLost(state))
	case p.cluster == nil:
		p.planCreate(state)
	case !p.ownsCluster() && state.HostedClusterUID == "":
		p.planOpening()
	case !p.ownsCluster():
		p.report(NameTaken(p.cluster))
	case resource.Terminating(p.cluster):
		p.report(beingDeleted(p.cluster))
	case p.awaitClustersRestore(state):
	case p.stale():
		p.planRestore(state)
	case p.trespasses(state):
	case state.Applying == v1alpha1.OperationAdopt || state.Applying == v1alpha1.OperationRestore:
		p.resume(state.Applying)
	default:
		p.planRunning(state)
	}
}

// planOpening chooses how a bridge without a cluster of its own gets one.
func (p *planner) planOpening() {
	switch {
	case p.awaitRestore():
	case p.me.Inherits(p.cluster) && p.isPlain() && p.awaitClustersRestore(p.desired):
		// With no operation, Ready would tell of a part whose turn has not come.
		p.out.Problems, p.out.Reported = p.out.Reported, nil
		p.start(v1alpha1.OperationRestore, p.desired)
	case p.me.Inherits(p.cluster):
		p.planRestore(p.inherited)
	case p.cluster != nil && wantsAdoption(p.bridge):
		p.planAdoption()
	case p.cluster == nil && p.checkPredecessorLost() != nil:
		// What else stands in the way of a new cluster may be the remains of the old one.
		p.refuse(p.checkPredecessorLost())
		p.start(v1alpha1.OperationCreate, p.desired)
	default:
		if p.state == nil && p.inherited == nil && p.cluster == nil && wantsAdoption(p.bridge) {
			p.refuse(blocked(clusterCondition, v1alpha1.ReasonAdoptionRefused,
				"%s does not exist, so there is nothing to adopt. Check spec.clusterName, or remove the annotation %s to create a new cluster.",
				p.clusterName(), v1alpha1.AnnotationAdopt))
		}
		p.planCreate(cmp.Or(p.state, p.inherited))
	}
}

// planRunning chooses, in this order: a change that can start, unfinished work, the boot templates, and a change that is held.
func (p *planner) planRunning(state *State) {
	p.checkClaims(state, p.report)
	p.inspect(state)
	p.checkKubeconfigFree()
	p.checkChanges(state)
	if p.startChange(state, p.changes(state)) {
		return
	}

	// An update that goes on while a move is held must leave the pool alone.
	p.out.MovesVIP = state.LastGoodVIP != "" || !state.Updating && p.desired.VIP != state.VIP

	switch {
	case state.Applying != "":
		p.resume(state.Applying)
	case len(p.out.Drift) > 0:
		p.resume(v1alpha1.OperationRepair)
	case state.Opening != "" && !state.WasAvailable:
		p.resume(state.Opening)
	case state.Updating:
		p.resume(v1alpha1.OperationUpdate)
	case state.Upgrading, state.NodePoolRelease.Image != "" && !state.NodePoolMustWait(p.cluster) && state.CheckRelease(p.cluster) == nil:
		p.resume(v1alpha1.OperationUpgrade)
	case state.Opening != "":
		p.resume(state.Opening)
	case p.bootOperation() != "":
		p.out.Operation = p.bootOperation()
	case p.bridge.Spec.OCPReleaseImage != state.Release.Image:
		p.out.Operation = v1alpha1.OperationUpgrade
	case p.out.Hold != nil:
		p.out.Operation = v1alpha1.OperationUpdate
	}
}

// isPlain says that the bridge came as a manifest, with no state and from no backup.
func (s *Snapshot) isPlain() bool {
	return s.state == nil && s.inherited == nil && !resource.Restored(s.bridge)
}

// ownsCluster also accepts the cluster that an adoption has yet to label.
func (s *Snapshot) ownsCluster() bool {
	return s.me.Mine(s.cluster) || s.cluster != nil && s.state != nil && s.state.Applying == v1alpha1.OperationAdopt && s.state.HostedClusterUID == s.cluster.UID
}

// Orphans says whether deleting a bridge must leave its objects in place. The cluster and the bridge's namespace may be nil.
func Orphans(bridge *v1alpha1.DPFHCPBridge, cluster *hypershift.HostedCluster, namespace *corev1.Namespace) bool {
	switch state, _ := ReadState(bridge); {
	case state != nil && state.Adopting, state == nil && wantsAdoption(bridge):
		return true
	case state != nil && cluster != nil && cluster.UID == state.HostedClusterUID && !OwnerOf(bridge, state).Inherits(cluster):
		// Someone has taken the cluster from us, and it still needs its key and its address.
		return true
	}
	// A namespace that goes takes the cluster with it, and what lies elsewhere would be left for nothing.
	return bridge.Spec.DeletionPolicy == v1alpha1.DeletionPolicyOrphan && namespace != nil && !resource.Terminating(namespace)
}

// Orphans reads what the function of that name needs.
func (l Loader) Orphans(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (bool, error) {
	cluster, err := resource.Get[hypershift.HostedCluster](ctx, l.Reader, HostedClusterKey(bridge))
	var namespace *corev1.Namespace
	if err == nil && bridge.Spec.DeletionPolicy == v1alpha1.DeletionPolicyOrphan {
		namespace, err = resource.Get[corev1.Namespace](ctx, l.Reader, resource.Key{Name: bridge.Namespace})
	}
	return Orphans(bridge, cluster, namespace), err
}

func wantsAdoption(bridge *v1alpha1.DPFHCPBridge) bool {
	return bridge.Annotations[v1alpha1.AnnotationAdopt] == "true"
}

func (s *Snapshot) clusterName() string {
	return resource.Name[hypershift.HostedCluster](HostedClusterKey(s.bridge))
}

func blocked(condition, reason, format string, args ...any) *resource.Problem {
	return resource.Blocked(reason, "%s.", strings.TrimRight(fmt.Sprintf(format, args...), ".")).On(condition)
}

func transient(condition, reason, format string, args ...any) *resource.Problem {
	problem := blocked(condition, reason, format, args...)
	problem.Transient = true
	return problem
}

func (p *planner) refuse(problem *resource.Problem) {
	if problem != nil {
		p.out.Problems = append(p.out.Problems, problem)
	}
}

func (p *planner) report(problem *resource.Problem) {
	if problem != nil {
		p.out.Reported = append(p.out.Reported, problem)
	}
}

// start plans an operation whose intent is not recorded yet. Any problem holds it.
func (p *planner) start(operation v1alpha1.OperationType, intent *State) {
	p.out.Operation = operation
	if p.out.Hold = resource.Join(p.out.Problems...); p.out.Hold == nil {
		intent.Revision = p.liveRevision(intent)
		p.out.Intent = intent
	}
}

func (p *planner) resume(operation v1alpha1.OperationType) {
	p.out.Operation, p.out.Recorded = operation, true
}
