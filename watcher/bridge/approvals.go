package watcher

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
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
	bridges *Bridges
	queue   workqueue.TypedRateLimitingInterface[kube.Key]

	lock    sync.Mutex
	watches map[kube.Key]*hostedWatch
}

type hostedWatch struct {
	uid     types.UID
	cluster *hosted.Cluster
	stop    context.CancelFunc
	// news holds one token however many changes there were.
	news    chan struct{}
	changes atomic.Int32
}

func newApprovals(bridges *Bridges) *approvals {
	a := &approvals{
		bridges: bridges,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[kube.Key](100*time.Millisecond, 10*time.Second)),
		watches: map[kube.Key]*hostedWatch{},
	}
	bridges.cache.DPUTable.Subscribe(a.dpuChanged)
	bridges.cache.DPUTable.OnGap(a.notifyAll)
	bridges.Temporal.onChange(a.notifyAll)
	return a
}

func (a *approvals) run(ctx context.Context) {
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

func (a *approvals) log(key kube.Key) logr.Logger {
	log := a.bridges.Temporal.Log.WithValues("bridge", key.String())
	if bridge, exists := a.bridges.Table.Get(key); exists && bridge.Status.Workflow != nil {
		log = log.WithValues("workflowID", bridge.Status.Workflow.ID)
	}
	return log
}

// reconnect starts, replaces or ends a bridge's watch, as its kubeconfig calls for.
func (a *approvals) reconnect(key kube.Key) { a.queue.Add(key) }

func (a *approvals) reconnectAll() {
	for key := range a.bridges.Table.All() {
		a.reconnect(key)
	}
}

func (a *approvals) connect(ctx context.Context, key kube.Key) error {
	bridge, exists := a.bridges.Table.Get(key)
	wanted := exists && applied.Injected(bridge)
	var cluster *hosted.Cluster
	if wanted {
		connection, _, err := a.bridges.surveyor.Connect(ctx, bridge)
		if err != nil {
			return err
		}
		cluster = connection.Cluster
	}

	a.lock.Lock()
	defer a.lock.Unlock()
	if old := a.watches[key]; old != nil {
		if wanted && old.uid == bridge.UID && old.cluster == cluster {
			return nil
		}
		old.stop()
		delete(a.watches, key)
		if !wanted || old.uid != bridge.UID {
			a.bridges.surveyor.Hosted.Forget(old.uid)
		}
	}
	if !wanted {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	watch := &hostedWatch{uid: bridge.UID, cluster: cluster, stop: stop, news: make(chan struct{}, 1)}
	a.watches[key] = watch
	go a.relay(ctx, key, a.bridges.Definition.ID(refOf(bridge))+a.bridges.Definition.Child.IDSuffix, watch)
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
	case w.news <- struct{}{}:
	default:
	}
}

// relay turns changes into signals. A child that is not running needs none: it begins with a full pass.
func (a *approvals) relay(ctx context.Context, key kube.Key, child string, watch *hostedWatch) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-watch.news:
		}
		gap := signalGap
		if watch.changes.Swap(0) >= floodChanges {
			gap = floodGap
		}
		if a.bridges.Temporal.signal(ctx, child, engine.SignalChanged) != nil {
			time.AfterFunc(signalRetry, watch.notify)
		}
		if a.parentWaits(key) {
			a.bridges.Notify(key)
		}
		time.Sleep(gap)
	}
}

// parentWaits says whether an operation waits on the hosted cluster or the DPUs.
func (a *approvals) parentWaits(key kube.Key) bool {
	bridge, ok := a.bridges.Table.Get(key)
	if !ok || bridge.Status.Operation == nil || bridge.Status.Operation.FinishedAt != nil {
		return false
	}
	return a.bridges.waitsFor(key, v1alpha1.ReasonVIPMoveUnconfirmed, v1alpha1.ReasonHostedAPIUnreachable)
}

func (a *approvals) notify(key kube.Key) {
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

func (a *approvals) dpuChanged(_ kube.Key, before, after *dpf.DPU) {
	for _, dpu := range []*dpf.DPU{before, after} {
		if dpu != nil {
			for _, key := range a.bridges.Interested(Interest{Kind: kube.DPUCluster.Name, Key: dpu.Cluster}) {
				a.notify(key)
			}
		}
	}
}
