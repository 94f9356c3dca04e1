package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/insomniacslk/dhcp/dhcpv6"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	retryPause = time.Second
	// releaseTime covers every retransmission of a Release.
	releaseTime = 20 * time.Second
)

// holder does the Kubernetes side of one DynamicPrefix: the election, and the report. Its session does the rest.
type holder struct {
	election
	log logr.Logger
	// latest is nil once the resource is gone. It must not be changed.
	latest atomic.Pointer[prefixv1.DynamicPrefix]
	wake   chan struct{}

	// session is nil while another node, or none, holds the prefix.
	session *session
	holds   bool
	roundAt time.Time
	// stored is the resource as last written, which the watch has yet to bring.
	stored    *prefixv1.DynamicPrefix
	pace      pace
	lastError string
}

func newHolder(a *Agent, object *prefixv1.DynamicPrefix) *holder {
	h := &holder{election: election{Agent: a}, log: a.Log.WithValues("prefix", object.Name), wake: make(chan struct{}, 1), pace: newPace()}
	h.latest.Store(object)
	return h
}

func (h *holder) see(object *prefixv1.DynamicPrefix) {
	h.latest.Store(object)
	h.poke()
}

func (h *holder) poke() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *holder) run(ctx context.Context) {
	defer h.stop()
	for {
		object := h.latest.Load()
		if object == nil {
			h.releaseUnasked(ctx)
			return
		}
		err := h.pass(ctx, object)
		wake, pause := h.wake, time.Until(h.roundAt.Add(electionPeriod))
		if err != nil {
			// Packets must not set the pace of retries.
			wake, pause, h.roundAt, h.stored = nil, retryPause, time.Time{}, nil
			if err.Error() != h.lastError && !resource.IsRace(err) && ctx.Err() == nil {
				h.log.Error(err, "Cannot use Kubernetes; will retry, and keep renewing what is held")
			}
		}
		h.lastError = fmt.Sprint(err)
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(pause):
		}
	}
}

func (h *holder) pass(ctx context.Context, object *prefixv1.DynamicPrefix) (err error) {
	if time.Since(h.roundAt) >= electionPeriod {
		// A holder that was cut off learns here of its successor, before it reports anything.
		own := standing{able: func() bool { return canOpen(object.Spec) }}
		own.disabled = h.session != nil && slices.ContainsFunc(h.session.report().Problems, prefix.Disables)
		if h.holds, err = h.round(ctx, object, own); err != nil {
			return err
		}
		h.roundAt = time.Now()
	}
	if !h.holds {
		h.stop()
		return nil
	}
	if h.session == nil {
		if object, err = h.take(ctx, object); object == nil {
			return err
		}
		h.session = start(object, *object.Status.Agent, h.log, h.poke)
	}
	// The watch may be behind the read that began the session.
	if object.Generation >= h.session.generation && settingsOf(object) != h.session.settings {
		h.session = start(object, h.session.stop(), h.log, h.poke)
	}
	h.session.follow(object)
	return h.report(ctx, object)
}

// take puts this node into the report, with the identity of earlier holders or a new one. No packet is sent before that is stored.
func (h *holder) take(ctx context.Context, seen *prefixv1.DynamicPrefix) (*prefixv1.DynamicPrefix, error) {
	object, err := h.read(ctx, seen)
	if object == nil {
		return nil, err
	}
	report := object.Status.Agent.DeepCopy()
	if report == nil {
		state, err := resource.ReadState[prefix.State](object)
		if err != nil {
			return nil, err
		}
		duid, iaid := &dhcpv6.DUIDUUID{}, make([]byte, 4)
		_, _ = rand.Read(duid.UUID[:]) // It never fails.
		_, _ = rand.Read(iaid)
		report = &prefixv1.AgentStatus{
			Since: metav1.Now().Rfc3339Copy(), DUID: cmp.Or(state.DUID, hex.EncodeToString(duid.ToBytes())), IAID: cmp.Or(state.IAID, int64(binary.BigEndian.Uint32(iaid))),
		}
	}
	report.Node, report.Problems = h.Node, nil
	if err := h.write(ctx, object, report); err != nil {
		return nil, err
	}
	h.log.Info("Holding the prefix", "duid", report.DUID)
	return h.stored, nil
}

// read gives nil if that incarnation is gone.
func (h *holder) read(ctx context.Context, seen *prefixv1.DynamicPrefix) (*prefixv1.DynamicPrefix, error) {
	object, err := resource.Get[prefixv1.DynamicPrefix](ctx, h.Client, resource.KeyOf(seen))
	if object == nil || object.UID != seen.UID {
		return nil, err
	}
	return object, nil
}

// report writes what the session knows, if that is due.
func (h *holder) report(ctx context.Context, object *prefixv1.DynamicPrefix) (err error) {
	wanted := h.session.report()
	if h.stored != nil && !newer(object, h.stored) {
		object = h.stored
	}
	if !h.pace.due(object.Status.Agent, &wanted, time.Now()) {
		return nil
	}
	// The operator writes the rest of the status, often in bursts.
	for tries := 1; ; tries++ {
		if err = h.write(ctx, object, &wanted); !resource.IsRace(err) || tries == 5 {
			return err
		}
		if object, err = h.read(ctx, object); object == nil {
			return err
		}
	}
}

func newer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err != nil || order > 0
}

func (h *holder) write(ctx context.Context, object *prefixv1.DynamicPrefix, report *prefixv1.AgentStatus) error {
	changed := object.DeepCopy()
	changed.Status.Agent = report
	prefix.ShowLifetimes(changed)
	if err := h.Client.Status().Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("reporting on %s: %w", resource.Describe(object), err)
	}
	h.stored = changed
	return nil
}

// releaseUnasked is for a resource that went without its workflow, as it does when its finalizer is removed.
func (h *holder) releaseUnasked(ctx context.Context) {
	if h.session == nil {
		return
	}
	h.session.release()
	for timeout := time.After(releaseTime); !h.session.report().Released; {
		select {
		case <-h.wake:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (h *holder) stop() {
	if h.session != nil {
		h.session.stop()
		h.session, h.stored = nil, nil
		h.log.Info("No longer holding the prefix")
	}
}
