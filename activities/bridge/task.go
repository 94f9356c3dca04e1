package activities

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// task is one attempt at a step that has effects.
type task struct {
	*bridgeRun
	*survey.Surveyor
	bridge *v1alpha1.DPFHCPBridge
	me     owner.Owner
	// record is nil only in a deletion.
	record *applied.Record
	build  desired.Builder
	// did lists the writes, for the step's message.
	did []string
}

// taskFunc ends early with a *halt for an error.
type taskFunc func(*task, context.Context) (step.Result, error)

// halt carries a result that is not Done up through the helpers of a step.
type halt struct{ step.Result }

func (h *halt) Error() string { return h.Message }

func halted(found *survey.Problem) error { return &halt{resultOf(found)} }

var errSuperseded error = &halt{step.Superseded()}

func resultOf(found *survey.Problem) step.Result {
	if found.Passing {
		return step.Waiting(found.Reason, "%s", found.Message)
	}
	return step.Blocked(found.Reason, "%s", found.Message)
}

func (b *Bridge) task(run *bridgeRun) *task {
	record, _ := applied.Read(run.Resource)
	return &task{
		bridgeRun: run, Surveyor: b.Surveyor, bridge: run.Resource, me: owner.Of(run.Resource), record: record,
		build: desired.Builder{Bridge: run.Resource, Record: record, Namespaces: b.Surveyor.Namespaces},
	}
}

func (t *task) run(ctx context.Context, fn taskFunc) (step.Result, error) {
	result, err := fn(t, ctx)
	if stop, ok := err.(*halt); ok { //nolint:errorlint // A halt is never wrapped.
		return stop.Result, nil
	}
	return result, err
}

// recorded makes a step that works from the record alone, so that not even a workflow
// restored from an old copy of Temporal's database can apply an old wish.
func (b *Bridge) recorded(fn taskFunc) step.Func[*v1alpha1.DPFHCPBridge] {
	return func(ctx context.Context, run *bridgeRun) (step.Result, error) {
		t := b.task(run)
		if t.record == nil {
			return step.Superseded(), nil
		}
		return t.run(ctx, fn)
	}
}

// save stores the record, if it has changed.
func (t *task) save(ctx context.Context) error {
	return t.Annotate(ctx, v1alpha1.AnnotationApplied, t.record.String())
}

// mine counts a predecessor's objects only once this bridge has passed validation.
func (t *task) mine(kind kube.Kind, object *kube.Object) bool {
	return t.me.Owns(kind, object) || t.record != nil && t.me.Inherits(kind, object)
}

// cluster reads our HostedCluster. If it is missing, going or not ours, the plan has to be made anew.
func (t *task) cluster(ctx context.Context) (*hypershift.Cluster, error) {
	object, err := t.Client.Find(ctx, kube.HostedCluster, owner.HostedClusterKey(t.bridge))
	if err != nil {
		return nil, err
	}
	if !t.mine(kube.HostedCluster, object) || object.GetDeletionTimestamp() != nil {
		return nil, errSuperseded
	}
	return hypershift.View(object)
}

// ensure creates an object, or brings the fields that we own in line.
func (t *task) ensure(ctx context.Context, want desired.Object) error {
	live, err := t.Client.Get(ctx, want.Kind, want.Key())
	if err != nil {
		return err
	}
	_, err = t.apply(ctx, want, live)
	return err
}

// apply is ensure for a caller that has read the live object, which may be nil.
func (t *task) apply(ctx context.Context, want desired.Object, live *kube.Object) (*kube.Object, error) {
	switch {
	case live == nil:
		created, err := t.Client.Create(ctx, want.Kind, want.Body)
		if err != nil {
			return nil, err
		}
		t.wrote(want.Kind, "Created", "Created %s.", want)
		return created, t.notePruned(ctx, want, created)
	case !t.mine(want.Kind, live):
		return nil, halted(survey.NameTaken(want.Kind, live))
	case live.GetDeletionTimestamp() != nil:
		return nil, &halt{step.Waiting(v1alpha1.ReasonDriftDetected, "%s is being deleted, and is made again once it is gone.", kube.HeldBy(want.Kind, live))}
	}
	if differences := want.Differences(live); len(differences) > 0 {
		patched, err := t.Client.Patch(ctx, want.Kind, live, want.Patch(live, differences))
		if err != nil {
			return nil, err
		}
		if patched.GetResourceVersion() != live.GetResourceVersion() {
			t.wrote(want.Kind, "Updated", "Set %s in %s.", desired.Names(differences), want)
		}
		if err := stuck(want, patched); err != nil {
			return nil, err
		}
		live = patched
	}
	return live, t.notePruned(ctx, want, live)
}

// stuck turns a patch that something undoes into an error, which backs off where a repair would spin.
func stuck(want desired.Object, patched *kube.Object) error {
	dropped := want.Dropped(patched)
	left := slices.DeleteFunc(want.Differences(patched), func(path desired.Path) bool {
		return slices.ContainsFunc(dropped, func(other desired.Path) bool { return slices.Equal(path, other) })
	})
	if len(left) > 0 {
		return fmt.Errorf("%s did not keep the change to %s; look for a mutating webhook", want, desired.Names(left))
	}
	return nil
}

// notePruned warns, once, of the fields that the installed CRD does not know.
func (t *task) notePruned(ctx context.Context, want desired.Object, stored *kube.Object) error {
	if t.record.Opening != v1alpha1.OperationCreate {
		// A cluster that someone else made may simply lack them.
		want.Initial = nil
	}
	var fresh []desired.Path
	for _, path := range want.Dropped(stored) {
		if !slices.Contains(t.record.Pruned, want.Name(path)) {
			fresh = append(fresh, path)
			t.record.Pruned = append(t.record.Pruned, want.Name(path))
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := t.save(ctx); err != nil {
		return err
	}
	t.Event(corev1.EventTypeWarning, "FieldPruned", "The installed CRD does not know %s, so %s does without it. A newer CRD is needed for that.", desired.Names(fresh), want)
	return nil
}

// wrote logs a write. A repair and any write to the HostedCluster are events too.
func (t *task) wrote(kind kube.Kind, verb, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	t.did = append(t.did, message)
	switch {
	case t.Call.Operation == v1alpha1.OperationRepair && t.Call.Step != InjectKubeconfig:
		t.Event(corev1.EventTypeWarning, "DriftRepaired", "Repaired an outside change. %s", message)
	case kind == kube.HostedCluster:
		t.Event(corev1.EventTypeNormal, kind.Name+verb, "%s", message)
	default:
		t.Log.Info(message, "reason", kind.Name+verb)
	}
}

func (t *task) done() step.Result {
	if len(t.did) == 0 {
		return step.Done("Nothing had to change.")
	}
	return step.Done("%s", strings.Join(t.did, " "))
}

// holds makes a condition True, for a step that has just brought it about.
func (t *task) holds(condition, message string) {
	t.Report(func(bridge *v1alpha1.DPFHCPBridge) {
		status.Set(&bridge.Status.Progress, t.Call.Generation, condition, true, v1alpha1.ReasonAsExpected, message)
	})
}

// listMine lists our objects of a kind in a namespace.
func (t *task) listMine(ctx context.Context, kind kube.Kind, namespace string) ([]*kube.Object, error) {
	objects, err := t.Client.List(ctx, kind, namespace, t.me.Selector())
	return slices.DeleteFunc(objects, func(object *kube.Object) bool { return !t.mine(kind, object) }), err
}

// remove deletes our objects of a kind that unwanted accepts, and names those that a finalizer keeps.
func (t *task) remove(ctx context.Context, kind kube.Kind, namespace string, unwanted func(*kube.Object) bool) (held []string, err error) {
	objects, err := t.listMine(ctx, kind, namespace)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if !unwanted(object) {
			continue
		}
		if object.GetDeletionTimestamp() == nil {
			if err := t.Client.Delete(ctx, kind, object); err != nil {
				return nil, err
			}
			t.wrote(kind, "Deleted", "Deleted %s.", kind.Describe(kube.KeyOf(object)))
		}
		if len(object.GetFinalizers()) > 0 {
			held = append(held, kube.HeldBy(kind, object))
		}
	}
	return held, nil
}

func all(*kube.Object) bool { return true }
