package watcher

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

const (
	probeInterval = 2 * time.Second
	callTimeout   = 10 * time.Second
	probeTimeout  = 4 * time.Second
	// A fault is told once it has lasted this long, so that one slow answer or a worker that is starting does not count.
	unreachableGrace = 8 * time.Second
	noWorkerGrace    = 15 * time.Second
	// pollerLife is a little more than one long poll. Temporal lists a poller for minutes after its last.
	pollerLife = 75 * time.Second
)

// health is the condition OrchestratorHealthy. It is True when reason is empty.
type health struct{ reason, message string }

// Temporal is the watcher's side of the Temporal service: it tracks whether workflows can run at all.
type Temporal struct {
	Client             client.Client
	Address, Namespace string
	TaskQueue          string
	// UI is the address of the Temporal UI, or empty.
	UI  string
	Log logr.Logger
	// CheckInterval is how often the workflows are checked for having closed or got stuck.
	CheckInterval time.Duration

	interrupted atomic.Bool

	lock      sync.Mutex
	health    health
	listeners []func()
	checks    []func(listing)
}

// Intercept belongs in the client's interceptors. It notices a restart, after which the database may be another one,
// however quickly the SDK's retries get past it.
func (t *Temporal) Intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if grpcstatus.Code(err) == codes.Unavailable {
		t.interrupted.Store(true)
		if cause, wanted := ctx.Value(causeKey{}).(*atomic.Pointer[string]); wanted {
			cause.Store(new(grpcstatus.Convert(err).Message()))
		}
	}
	return err
}

// causeKey lets a probe learn why its attempts failed, such as a certificate that is not trusted.
// The SDK retries them, and reports only that time ran out.
type causeKey struct{}

// Start probes Temporal once, and then in the background until ctx ends.
func (t *Temporal) Start(ctx context.Context) {
	if found := t.probe(ctx); found.reason == v1alpha1.ReasonTemporalUnreachable {
		t.set(found)
	} else {
		t.interrupted.Store(false)
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) { t.check(ctx, false) }, t.CheckInterval)
	go func() {
		lastGood := time.Now()
		for ticks := time.Tick(probeInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			switch found := t.probe(ctx); {
			case ctx.Err() != nil:
			case found.reason == "":
				lastGood = time.Now()
				t.set(found)
				if t.interrupted.Swap(false) {
					go t.check(ctx, true)
				}
			case found.reason == v1alpha1.ReasonNoWorker && time.Since(lastGood) < noWorkerGrace:
			case time.Since(lastGood) >= unreachableGrace:
				t.set(found)
			}
			if t.current().reason == v1alpha1.ReasonTemporalUnreachable {
				// The workers get their grace from the end of the outage.
				lastGood = time.Now()
			}
		}
	}()
}

func (t *Temporal) probe(ctx context.Context) health {
	var cause atomic.Pointer[string]
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, causeKey{}, &cause), probeTimeout)
	defer cancel()
	queue, err := t.Client.DescribeTaskQueue(ctx, t.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		if last := cause.Load(); last != nil {
			err = errors.New(*last)
		}
		return t.unreachable(err)
	}
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerLife {
			return health{}
		}
	}
	return health{v1alpha1.ReasonNoWorker, fmt.Sprintf(
		"No worker polls the task queue %s in the Temporal namespace %s, so nothing is being done. Check that the dpf-hcp-bridge pods run and may poll it.", t.TaskQueue, t.Namespace)}
}

func (t *Temporal) unreachable(err error) health {
	return health{v1alpha1.ReasonTemporalUnreachable, fmt.Sprintf(
		"The Temporal namespace %s at %s cannot be used: %v. Running clusters are unaffected, but changes and CSR approval wait. Check Temporal and its address and credentials.",
		t.Namespace, t.Address, err)}
}

// set keeps the first message of a fault, so that an outage costs one write for each resource.
func (t *Temporal) set(next health) {
	t.lock.Lock()
	changed, listeners := next.reason != t.health.reason, t.listeners
	if changed {
		t.health = next
	}
	t.lock.Unlock()
	switch {
	case changed && next.reason != "":
		t.Log.Info(next.message, "reason", next.reason)
	case changed:
		t.Log.Info("Temporal is back; checking every workflow")
	default:
		return
	}
	for _, listener := range listeners {
		listener()
	}
}

func (t *Temporal) current() health {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.health
}

// OnChange adds a callback for the start and end of an outage.
func (t *Temporal) OnChange(listener func()) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.listeners = append(t.listeners, listener)
}

func (t *Temporal) reference(id string) *v1alpha1.WorkflowReference {
	reference := &v1alpha1.WorkflowReference{ID: id}
	if t.UI != "" {
		reference.URL = fmt.Sprintf("%s/namespaces/%s/workflows/%s", strings.TrimRight(t.UI, "/"), url.PathEscape(t.Namespace), url.PathEscape(id))
	}
	return reference
}
