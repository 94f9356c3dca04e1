package bridge

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

const (
	connectWorkers = 4
	// A change that comes alone is signalled at once. A signal for floodChanges or more is followed
	// by floodGap, which keeps a flood to the five signals a second that Temporal advises.
	floodChanges = 3
	floodGap     = 200 * time.Millisecond
	signalGap    = 10 * time.Millisecond
	signalRetry  = time.Second
)

// approvals keeps a watch on each hosted cluster, and signals the child workflow that approves its CSRs.
type approvals struct {
	bridges *controller
	queue   workqueue.TypedRateLimitingInterface[resource.Key]

	leading atomic.Bool

	lock    sync.Mutex
	watches map[resource.Key]*hostedWatch
}

type hostedWatch struct {
	uid     types.UID
	cluster *hosted.Cluster
	stop    context.CancelFunc
	// pending holds one token however many changes there were.
	pending chan struct{}
	changes atomic.Int32
}

func newApprovals(bridges *controller) *approvals {
	a := &approvals{
		bridges: bridges,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[resource.Key](100*time.Millisecond, 10*time.Second)),
		watches: map[resource.Key]*hostedWatch{},
	}
	cache := bridges.Cache
	cache.Subscribe(watcher.Source{Object: &v1alpha1.DPFHCPBridge{}}, a.bridgeChanged)
	cache.Subscribe(watcher.Source{Object: &dpf.DPU{}, Predicate: watcher.Differs(func(dpu *dpf.DPU) any { return dpu.View() })}, a.dpuChanged)
	cache.Subscribe(watcher.Source{Object: &corev1.Secret{}}, a.wayChanged)
	cache.Subscribe(watcher.Source{Object: &hypershift.HostedCluster{}, Predicate: watcher.Differs(func(cluster *hypershift.HostedCluster) any {
		return []any{cluster.UID, cluster.Labels, cluster.Status.Kubeconfig}
	})}, a.wayChanged)
	cache.OnGap(func() {
		a.reconnect(watcher.Everyone)
		a.notifyAll()
	})
	bridges.Temporal.OnChange(a.notifyAll)
	return a
}

func (a *approvals) run(ctx context.Context) {
	a.leading.Store(true)
	a.reconnect(watcher.Everyone)
	for range connectWorkers {
		go func() {
			for key, closed := a.queue.Get(); !closed; key, closed = a.queue.Get() {
				if err := a.connect(ctx, key); err != nil && ctx.Err() == nil {
					a.log(key).Error(err, "Cannot watch the hosted cluster; will retry")
					a.queue.AddRateLimited(key)
				} else {
					a.queue.Forget(key)
				}
				a.queue.Done(key)
			}
		}()
	}
	<-ctx.Done()
	a.queue.ShutDown()
}

func (a *approvals) log(key resource.Key) logr.Logger {
	log := a.bridges.Temporal.Log.WithValues("bridge", key.String())
	if object, exists := a.bridges.Get(key); exists && object.Status.Workflow != nil {
		log = log.WithValues("workflowID", object.Status.Workflow.ID)
	}
	return log
}

// reconnect starts, replaces or ends the watches of the bridges that have a reference, as their kubeconfig calls for.
func (a *approvals) reconnect(reference string) {
	if a.leading.Load() {
		for _, object := range a.bridges.Referring(reference) {
			a.queue.Add(resource.KeyOf(object))
		}
	}
}

func (a *approvals) wayChanged(before, after client.Object) {
	changed := cmp.Or(after, before)
	if resource.KindOf(changed).Kind != "Secret" || strings.HasSuffix(changed.GetName(), "-admin-kubeconfig") {
		a.reconnect(resource.Describe(changed))
	}
}

func (a *approvals) bridgeChanged(old, current client.Object) {
	before, _ := old.(*v1alpha1.DPFHCPBridge)
	after, _ := current.(*v1alpha1.DPFHCPBridge)
	switch key := resource.KeyOf(cmp.Or(current, old)); {
	case !a.leading.Load():
	case before == nil || after == nil || before.UID != after.UID || resource.Applied.Text(before) != resource.Applied.Text(after):
		a.queue.Add(key)
	case before.Generation != after.Generation:
		// The allowed networks may have changed.
		a.notify(key)
	}
}

func (a *approvals) connect(ctx context.Context, key resource.Key) error {
	object, exists := a.bridges.Get(key)
	wanted := exists && bridge.Injected(object)
	var cluster *hosted.Cluster
	if wanted {
		env := a.bridges.Runner.Env
		connection, err := bridge.Loader{Reader: env.Cache, Hosted: env.Hosted}.Connect(ctx, object)
		if _, noWay := errors.AsType[*resource.Problem](err); err != nil && !noWay {
			return err
		}
		cluster = connection.Cluster
	}

	a.lock.Lock()
	defer a.lock.Unlock()
	if old := a.watches[key]; old != nil {
		if wanted && old.uid == object.UID && old.cluster == cluster {
			return nil
		}
		old.stop()
		delete(a.watches, key)
	}
	if !wanted {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	watch := &hostedWatch{uid: object.UID, cluster: cluster, stop: stop, pending: make(chan struct{}, 1)}
	a.watches[key] = watch
	go a.relay(ctx, key, watch)
	if cluster == nil {
		// The child tells in status that there is no way to the cluster.
		watch.notify()
	} else {
		go cluster.Watch(ctx, watch.notify)
	}
	return nil
}

func (w *hostedWatch) notify() {
	w.changes.Add(1)
	select {
	case w.pending <- struct{}{}:
	default:
	}
}

// relay turns changes into signals. A child that is not running needs none: it begins with a full pass.
func (a *approvals) relay(ctx context.Context, key resource.Key, watch *hostedWatch) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-watch.pending:
		}
		gap := signalGap
		if watch.changes.Swap(0) >= floodChanges {
			gap = floodGap
		}
		if a.bridges.SignalChild(ctx, step.Ref{Namespace: key.Namespace, Name: key.Name, UID: watch.uid}) != nil {
			time.AfterFunc(signalRetry, watch.notify)
		}
		if object, ok := a.bridges.Get(key); ok && parentWaits(object) {
			a.bridges.Notify(0, resource.Describe(object))
		}
		time.Sleep(gap)
	}
}

// parentWaits says whether an operation waits on the hosted cluster or the DPUs.
func parentWaits(object *v1alpha1.DPFHCPBridge) bool {
	return resource.CurrentStep(object.GetProgress()) != nil && waitsFor(object, v1alpha1.ReasonVIPMoveUnconfirmed, v1alpha1.ReasonHostedAPIUnreachable, v1alpha1.ReasonDeletionProtected)
}

func (a *approvals) notify(key resource.Key) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if watch := a.watches[key]; watch != nil {
		watch.notify()
	}
}

func (a *approvals) notifyAll() {
	a.lock.Lock()
	defer a.lock.Unlock()
	for _, watch := range a.watches {
		watch.notify()
	}
}

func (a *approvals) dpuChanged(before, after client.Object) {
	for _, changed := range []client.Object{before, after} {
		if dpu, ok := changed.(*dpf.DPU); ok && a.leading.Load() {
			for _, object := range a.bridges.Referring(resource.Name[dpf.DPUCluster](dpu.View().Cluster)) {
				a.notify(resource.KeyOf(object))
			}
		}
	}
}
