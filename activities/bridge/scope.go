package bridge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// scope is one attempt at a step that has effects.
type scope struct {
	*bridgeRun
	bridge *v1alpha1.DPFHCPBridge
	// state is nil only before Claim, and in a deletion.
	state  *bridge.State
	me     bridge.Owner
	build  bridge.Builder
	writer resource.Writer
	// did lists the writes, for the step's message.
	did []string
	// onceSaved are the events that are true once the state is saved.
	onceSaved []func()
}

type scopeFunc func(*scope, context.Context) (step.Result, error)

func newScope(run *bridgeRun) *scope {
	state, _ := bridge.ReadState(run.Resource)
	me := bridge.OwnerOf(run.Resource, state)
	s := &scope{bridgeRun: run, bridge: run.Resource, state: state, me: me, build: bridge.Builder{Bridge: run.Resource, State: state, Namespaces: run.Namespaces}}
	s.writer = resource.Writer{Client: run.Client, Owns: me.Mine, NameTaken: bridge.NameTaken, Stamp: me.Stamp, Wrote: s.wrote, Pruned: s.notePruned}
	return s
}

// recorded makes a step that works from the state alone, so that not even a workflow restored from an old copy
// of Temporal's database can apply an old spec. What it changes in the state is saved, unless it fails.
func recorded(do scopeFunc) bridgeStep {
	return func(ctx context.Context, run *bridgeRun) (step.Result, error) {
		s := newScope(run)
		// A pause takes effect between any two steps. Only the kubeconfig is kept current.
		renewal := run.Call.Operation == v1alpha1.OperationRepair && run.Call.Step == InjectKubeconfig
		if s.state == nil || s.bridge.Spec.Paused && !renewal {
			return step.Superseded(), nil
		}
		result, err := do(s, ctx)
		if _, waits := errors.AsType[*resource.Problem](err); err == nil || waits {
			err = cmp.Or(s.save(ctx), err)
		}
		return result, err
	}
}

func (s *scope) save(ctx context.Context) error {
	if err := resource.Save(ctx, s.Store, s.bridge, resource.Applied, s.state); err != nil {
		return err
	}
	for _, announce := range s.onceSaved {
		announce()
	}
	s.onceSaved = nil
	return nil
}

func (s *scope) announce(kind, reason, format string, args ...any) {
	s.onceSaved = append(s.onceSaved, func() { s.Event(kind, reason, format, args...) })
}

func (s *scope) loader() bridge.Loader { return loader(s.Env, s.Client) }

// findCluster reads the HostedCluster of the wanted name, whoever's it is.
func (s *scope) findCluster(ctx context.Context) (*hypershift.HostedCluster, error) {
	cluster, err := resource.Get[hypershift.HostedCluster](ctx, s.Client, bridge.HostedClusterKey(s.bridge))
	if err == nil && s.state != nil && !resource.Terminating(s.bridge) && s.me.Revision(cluster) > s.state.Revision {
		return nil, step.ErrSuperseded
	}
	return cluster, err
}

// cluster reads our HostedCluster. If it is missing, going or not ours, the plan has to be made anew.
func (s *scope) cluster(ctx context.Context) (*hypershift.HostedCluster, error) {
	cluster, err := s.findCluster(ctx)
	if err == nil && (!s.me.Mine(cluster) || resource.Terminating(cluster)) {
		return nil, step.ErrSuperseded
	}
	return cluster, err
}

func (s *scope) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return resource.Get[corev1.Secret](ctx, s.Client, s.build.Local(name))
}

// firstTry says that none of the bridge's objects is likely to exist.
func (s *scope) firstTry() bool {
	return s.state.Opening == v1alpha1.OperationCreate && s.state.HostedClusterUID == "" && !s.state.Updating
}

// ensure creates objects, or brings the fields that we own in line.
func (s *scope) ensure(ctx context.Context, wanted ...resource.Desired) error {
	for _, want := range wanted {
		if s.firstTry() {
			if _, err := s.writer.Apply(ctx, resource.Item{Want: want}); err == nil {
				continue
			}
			// Whatever refused it, the object may be there already.
		}
		live, err := resource.Read(ctx, s.Client, want.Object)
		if err == nil {
			_, err = s.apply(ctx, want, live)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// apply is ensure for a caller that has read the live object, which may be nil.
func (s *scope) apply(ctx context.Context, want resource.Desired, live client.Object) (client.Object, error) {
	if s.me.Revision(live) > s.state.Revision {
		// The state is older than the object.
		return nil, step.ErrSuperseded
	}
	applied, err := s.writer.Apply(ctx, resource.Item{Want: want, Live: live})
	for _, object := range []client.Object{want.Object, live} {
		// An admission webhook may quote what it refuses.
		if cluster, _ := object.(*hypershift.HostedCluster); cluster != nil && err != nil && cluster.Conceal(err.Error()) != err.Error() {
			err = errors.New(cluster.Conceal(err.Error()))
		}
	}
	return applied, err
}

// notePruned warns, once, of the fields that the installed CRD does not know.
func (s *scope) notePruned(_ context.Context, want resource.Desired, paths []string) error {
	fresh := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(s.state.Pruned, bridge.FieldName(want, path)) })
	for _, path := range fresh {
		s.state.Pruned = append(s.state.Pruned, bridge.FieldName(want, path))
	}
	if len(fresh) > 0 {
		s.announce(corev1.EventTypeWarning, "FieldPruned", "The installed CRD does not know %s, so %s does without it. A newer CRD is needed for that.", resource.Few(fresh), want)
	}
	return nil
}

// wrote logs a write. A repair and any write to the HostedCluster are events too.
func (s *scope) wrote(object client.Object, verb, message string) {
	s.did = append(s.did, message)
	switch kind := resource.KindOf(object).Kind; {
	case s.Call.Operation == v1alpha1.OperationRepair && s.Call.Step != InjectKubeconfig && verb != verbPinned:
		s.Event(corev1.EventTypeWarning, "DriftRepaired", "Repaired an outside change. %s", message)
	case kind == "HostedCluster":
		s.Event(corev1.EventTypeNormal, kind+verb, "%s", message)
	default:
		s.Log.Info(message, "reason", kind+verb)
	}
}

func (s *scope) done() step.Result {
	if len(s.did) == 0 {
		return step.Done("Nothing had to change.")
	}
	return step.Done("%s", strings.Join(s.did, " "))
}

// remove deletes our objects in a place that unwanted accepts, or all if that is nil, and names those that a finalizer keeps.
func (s *scope) remove(ctx context.Context, place bridge.Place, unwanted func(client.Object) bool) (held []string, err error) {
	owned, err := s.me.Owned(ctx, s.Client, place.Like, place.Namespace)
	if err != nil {
		return nil, err
	}
	return s.writer.Delete(ctx, slices.DeleteFunc(owned, func(object client.Object) bool { return unwanted != nil && !unwanted(object) })...)
}

func (s *scope) local(like client.Object) bridge.Place {
	return bridge.Place{Like: like, Namespace: s.bridge.Namespace}
}
