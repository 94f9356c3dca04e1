// Package survey looks at a bridge's surroundings and decides what is to be done. It never writes,
// so the plugin's dry run and the workflow's steps come to the same answer.
package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Surveyor reads live state.
type Surveyor struct {
	Client     *kube.Client
	Namespaces owner.Namespaces
	Lists      Lists
	Hosted     *hosted.Clients
}

// Problem is something that keeps a bridge from its goal.
type Problem struct {
	// Condition is the one that it makes False, if any.
	Condition string `json:"condition,omitempty"`
	Reason    string `json:"reason"`
	// Message names the object, the fault and the next move.
	Message string `json:"message"`
	// Passing says that it may clear without a person.
	Passing bool `json:"passing,omitempty"`
}

func problem(condition, reason, format string, args ...any) *Problem {
	return &Problem{Condition: condition, Reason: reason, Message: strings.TrimRight(fmt.Sprintf(format, args...), ".") + "."}
}

func passing(condition, reason, format string, args ...any) *Problem {
	found := problem(condition, reason, format, args...)
	found.Passing = true
	return found
}

// join makes one problem of many, with the first one's reason.
func join(problems []Problem) *Problem {
	if len(problems) == 0 {
		return nil
	}
	joined := problems[0]
	for _, next := range problems[1:] {
		joined.Message += " " + next.Message
	}
	return &joined
}

// Drift is one of our objects that is not as it was applied.
type Drift struct {
	Component owner.Component `json:"component"`
	Message   string          `json:"message"`
	// Renewal marks a routine change of a source, which is no cause for a warning.
	Renewal bool `json:"renewal,omitempty"`
}

// Survey is what was found, and what follows from it.
type Survey struct {
	// Operation is what to do next. It is empty when there is nothing.
	Operation v1alpha1.OperationType
	// Recorded says that the operation's intent is in Record already.
	Recorded bool
	// Record is what was last applied, or nil.
	Record *applied.Record
	// Intent is the record that starts the operation. It is nil while that is held, and once it is Recorded.
	Intent *applied.Record
	// Hold is why something that the spec asks for cannot start.
	Hold *Problem
	// Changes tells how the wish differs from Record.
	Changes []string
	// Problems are faults in the inputs. They hold every change but a repair.
	Problems []Problem
	// Faults are in what exists. They are reported, and hold nothing.
	Faults []Problem
	Drift  []Drift
	// Claims are those that Intent needs, or else Record, in order.
	Claims []ClaimState
	// Orphan says that a deletion leaves everything in place.
	Orphan bool
	// MovesVIP says that a move is wanted or under way.
	MovesVIP bool

	facts facts
}

// ClaimState is a claim and how it stands.
type ClaimState struct {
	claim.Claim
	claim.State
}

// look is one survey in the making. A read that fails is remembered and reads as "absent";
// Survey then throws everything away, so no decision rests on it.
type look struct {
	*Surveyor
	out    Survey
	ctx    context.Context
	bridge *v1alpha1.DPFHCPBridge
	me     owner.Owner
	err    error
	seen   map[objectID]*kube.Object
	absent map[kube.Kind]bool

	// wish is the record that the spec and its inputs ask for. An invalid input leaves its field empty.
	wish *applied.Record
	// cluster is the HostedCluster of the wanted name, whoever it belongs to.
	cluster *hypershift.Cluster
}

type objectID struct {
	kind kube.Kind
	key  kube.Key
}

// Survey takes a full look.
func (s *Surveyor) Survey(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (*Survey, error) {
	l := &look{Surveyor: s, ctx: ctx, bridge: bridge, me: owner.Of(bridge), seen: map[objectID]*kube.Object{}, absent: map[kube.Kind]bool{}}
	l.run()
	if l.err != nil {
		return nil, l.err
	}
	return &l.out, nil
}

func (l *look) run() {
	record, unreadable := applied.Read(l.bridge)
	l.out.Record = record
	cluster, err := hypershift.View(l.get(kube.HostedCluster, owner.HostedClusterKey(l.bridge)))
	l.cluster = cluster
	l.fail(err)

	if l.bridge.DeletionTimestamp != nil {
		l.out.Operation = v1alpha1.OperationDelete
		l.out.Orphan, err = l.Orphans(l.ctx, l.bridge)
		l.fail(err)
		l.gatherFacts()
		return
	}
	l.readInputs()
	switch {
	case unreadable != nil:
		l.fault(problem(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonRecordUnreadable,
			"Nothing is changed, because the annotation %s on %s cannot be read: %s",
			v1alpha1.AnnotationApplied, kube.Bridge.Describe(l.me.Bridge), unreadable))
	case record == nil:
		l.planOpening()
	default:
		l.planRecorded(record)
	}
	l.gatherFacts()
}

// Orphans says whether deleting a bridge must leave its objects in place.
func (s *Surveyor) Orphans(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) (bool, error) {
	record, _ := applied.Read(bridge)
	if record != nil && record.Adopting || record == nil && wantsAdoption(bridge) {
		return true, nil
	}
	cluster, err := s.Client.Find(ctx, kube.HostedCluster, owner.HostedClusterKey(bridge))
	if err != nil {
		return false, err
	}
	if record != nil && cluster != nil && cluster.GetUID() == record.HostedClusterUID && !owner.Of(bridge).Inherits(kube.HostedCluster, cluster) {
		// Someone has taken the cluster from us, and it still needs its key and its address.
		return true, nil
	}
	if bridge.Spec.DeletionPolicy != v1alpha1.DeletionPolicyOrphan {
		return false, nil
	}
	// The namespace takes the cluster with it, and what lies elsewhere would be left for nothing.
	namespace, err := s.Client.Get(ctx, kube.Namespace, kube.Key{Name: bridge.Namespace})
	return namespace != nil && namespace.GetDeletionTimestamp() == nil, err
}

func wantsAdoption(bridge *v1alpha1.DPFHCPBridge) bool {
	return bridge.Annotations[v1alpha1.AnnotationAdopt] == "true"
}

func (l *look) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *look) get(kind kube.Kind, key kube.Key) *kube.Object {
	id := objectID{kind, key}
	l.read(id)
	return l.seen[id]
}

// read fetches, side by side, the objects that this survey has not seen yet.
func (l *look) read(ids ...objectID) {
	ids = slices.DeleteFunc(ids, func(id objectID) bool {
		_, seen := l.seen[id]
		return seen || l.err != nil || l.absent[id.kind] || id.key.Name == ""
	})
	objects, errs := make([]*kube.Object, len(ids)), make([]error, len(ids))
	var reads sync.WaitGroup
	for i, id := range ids {
		reads.Go(func() { objects[i], errs[i] = l.Client.Get(l.ctx, id.kind, id.key) })
	}
	reads.Wait()
	for i, id := range ids {
		if l.seen[id] = objects[i]; errors.Is(errs[i], kube.ErrNotInstalled) {
			l.absent[id.kind] = true
		} else {
			l.fail(errs[i])
		}
	}
}

func (l *look) list(kind kube.Kind, namespace, selector string) []*kube.Object {
	if l.err != nil {
		return nil
	}
	objects, err := l.Client.List(l.ctx, kind, namespace, selector)
	l.fail(err)
	return objects
}

func (l *look) builder(record *applied.Record) desired.Builder {
	return desired.Builder{Bridge: l.bridge, Record: record, Namespaces: l.Namespaces}
}

func (l *look) local(name string) kube.Key {
	return kube.Key{Namespace: l.bridge.Namespace, Name: name}
}

func (l *look) refuse(found *Problem) {
	if found != nil {
		l.out.Problems = append(l.out.Problems, *found)
	}
}

func (l *look) fault(found *Problem) {
	if found != nil {
		l.out.Faults = append(l.out.Faults, *found)
	}
}

// start plans an operation whose intent is not recorded yet. Any problem holds it.
func (l *look) start(operation v1alpha1.OperationType, intent *applied.Record) {
	l.out.Operation = operation
	if l.out.Hold = join(l.out.Problems); l.out.Hold == nil {
		l.out.Intent = intent
	}
}

func (l *look) resume(operation v1alpha1.OperationType) {
	l.out.Operation, l.out.Recorded = operation, true
}
