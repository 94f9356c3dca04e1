// Package prefix holds the steps of a DynamicPrefix. They write to pools, and to nothing of a bridge's: that follows the status by itself.
package prefix

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
	ObservePrefix = "ObservePrefix"
	WaitForPrefix = "WaitForPrefix"
	RecordPrefix  = "RecordPrefix"
	AddBlocks     = "AddBlocks"
	MoveBridges   = "MoveBridges"
	DrainPrefix   = "DrainPrefix"
	RemoveBlocks  = "RemoveBlocks"
	SyncPools     = "SyncPools"

	WaitForBridges        = "WaitForBridges"
	WaitForLatePoolWrites = "WaitForLatePoolWrites"
	UnbindPools           = "UnbindPools"
	ReleasePrefix         = "ReleasePrefix"
	RemovePrefixFinalizer = "RemovePrefixFinalizer"
)

type (
	run         = step.Run[*prefixv1.DynamicPrefix]
	observation = step.Observation[*prefixv1.DynamicPrefix]
)

// Kind gives the activities of a DynamicPrefix.
func Kind() step.Kind[*prefixv1.DynamicPrefix] {
	return step.Kind[*prefixv1.DynamicPrefix]{
		Noun: prefix.Noun, Rules: prefix.Rules,
		Observe: func(ctx context.Context, env *step.Env, reader client.Reader, object *prefixv1.DynamicPrefix) (observation, error) {
			snapshot, err := prefix.Load(ctx, reader, env.Namespaces, object)
			if err != nil {
				return observation{}, err
			}
			return observed(snapshot.Plan()), nil
		},
		Steps: map[string]step.Func[*prefixv1.DynamicPrefix]{
			WaitForPrefix: waitForPrefix, RecordPrefix: recordPrefix, AddBlocks: addBlocks, MoveBridges: moveBridges,
			DrainPrefix: drainPrefix, RemoveBlocks: removeBlocks, SyncPools: syncPools,

			WaitForBridges:        step.Destructive(waitForBridges),
			WaitForLatePoolWrites: step.AwaitLateWrites[*prefixv1.DynamicPrefix],
			UnbindPools:           step.Destructive(unbindPools),
			ReleasePrefix:         step.Destructive(releasePrefix),
			RemovePrefixFinalizer: step.RemoveFinalizer[*prefixv1.DynamicPrefix],
		},
	}
}

func observed(plan *prefix.Plan) observation {
	return observation{Plan: step.Plan{Operation: plan.Operation, Recorded: plan.Recorded, RecheckAfter: plan.RecheckAfter}, Report: plan.Report}
}

func load(ctx context.Context, r *run, reader client.Reader) (*prefix.Snapshot, error) {
	// A write refreshes the resource, and the snapshot must stay that of the generation that was read.
	return prefix.Load(ctx, reader, r.Namespaces, r.Resource.DeepCopy())
}

// quick may read the cache, since every write to a pool names the version that was seen.
func quick(r *run) client.Reader {
	if r.CacheServes() {
		return r.Cache
	}
	return r.Client
}

// look plans for a step that belongs to the operation that is due. It reads live, since a bridge that has yet to move keeps a block in the pools.
func look(ctx context.Context, r *run) (*prefix.Plan, error) {
	snapshot, err := load(ctx, r, r.Client)
	if err != nil {
		return nil, err
	}
	plan := snapshot.Plan()
	if plan.Operation != r.Call.Operation || plan.Recorded != r.Call.Recorded {
		return nil, step.ErrSuperseded
	}
	return plan, nil
}

func waitForPrefix(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	return waiting(ctx, r, plan, cmp.Or(plan.CheckAgent(), plan.CheckAcquired()))
}

func recordPrefix(ctx context.Context, r *run) (step.Result, error) {
	snapshot, err := load(ctx, r, quick(r))
	if err != nil {
		return step.Result{}, err
	}
	plan := snapshot.Plan()
	if plan.Operation != r.Call.Operation || plan.Recorded {
		return step.Superseded(), nil
	}
	if left, lapse := plan.Doubt(); left > 0 {
		noted := plan.State
		noted.Lapse = lapse
		return step.Waiting(v1alpha1.ReasonProgressing, "%s has expired, unless the agent has renewed it and has yet to say so.", plan.State.Current.Prefix).After(left),
			resource.SaveState(ctx, r.Store, r.Resource, noted)
	}
	if err := resource.SaveState(ctx, r.Store, r.Resource, plan.Adopt()); err != nil {
		return step.Result{}, err
	}
	announce(r, plan.State, plan.Chosen)
	return step.Done("Recorded the prefix to follow."), nil
}

func announce(r *run, before prefix.State, chosen prefix.Entry) {
	if chosen.Exists() {
		changed := before.Last.IsValid() && before.Last != chosen.Prefix
		metrics.PrefixReceived(r.Resource.Name, string(chosen.Source), changed)
		r.Event(corev1.EventTypeNormal, "PrefixReceived", "Received %s by %s.", chosen.Prefix, chosen.Source)
		if changed {
			r.Event(corev1.EventTypeNormal, "PrefixChanged", "The prefix has changed from %s to %s.", before.Last, chosen.Prefix)
		}
	}
	if old := before.Current; old.Exists() {
		to := "no prefix"
		if chosen.Exists() {
			to = chosen.String()
		}
		r.Event(corev1.EventTypeNormal, "TransitionStarted", "Moving from %s to %s.", old, to)
	}
}

func addBlocks(ctx context.Context, r *run) (step.Result, error) {
	snapshot, err := load(ctx, r, quick(r))
	if err != nil {
		return step.Result{}, err
	}
	// A pool that refuses must not keep an expired prefix in all the others. A later step tells of it.
	wrote, _, err := apply(ctx, r, snapshot.PlanPools(true))
	r.Report(func(object *prefixv1.DynamicPrefix) { _ = snapshot.ReportPrefixes(object) })
	return step.Done("Pools updated: %d.", wrote), err
}

func moveBridges(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	for _, former := range plan.Draining() {
		if behind := plan.Behind(former.Prefix); len(behind) > 0 {
			return waiting(ctx, r, plan, resource.Transient(prefixv1.ReasonWaitingForBridges,
				"%s stays in the pools until it expires, or until the API of %s has moved. The bridge's status says what that waits for.", former.Prefix, resource.DescribeAll(behind)))
		}
	}
	return step.Done("No bridge is left in a former prefix that is still valid."), nil
}

func drainPrefix(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	var draining []string
	for _, shown := range plan.Prefixes() {
		if shown.State == prefixv1.PrefixDraining {
			draining = append(draining, fmt.Sprintf("%s until %s", shown.Prefix, shown.DrainUntil.UTC().Format(time.RFC3339)))
		}
	}
	if len(draining) == 0 {
		return step.Done("No former prefix is left to drain."), nil
	}
	return waiting(ctx, r, plan, resource.Transient(prefixv1.ReasonDraining, "The pools keep %s.", strings.Join(draining, ", and ")))
}

func removeBlocks(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil || len(plan.Draining()) > 0 {
		return step.Superseded(), err
	}
	// What a pool refuses is left to a repair, which shows it.
	wrote, _, err := apply(ctx, r, plan.Pools)
	if err != nil {
		return step.Result{}, err
	}
	next := plan.Tidied()
	next.Renumbering = false
	if err := resource.SaveState(ctx, r.Store, r.Resource, next); err != nil {
		return step.Result{}, err
	}
	r.Event(corev1.EventTypeNormal, "TransitionCompleted", "Every former prefix has been drained.")
	return step.Done("Pools updated: %d.", wrote), nil
}

func syncPools(ctx context.Context, r *run) (step.Result, error) {
	plan, err := look(ctx, r)
	if err != nil {
		return step.Result{}, err
	}
	wrote, refusal, err := settle(ctx, r, plan)
	if refusal != nil {
		return step.Held(refusal).After(resource.Sooner(plan.RecheckAfter, step.PollAfter(r.Began()))), err
	}
	return step.Done("Pools updated: %d.", wrote), err
}
