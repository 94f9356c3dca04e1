package hosted

import (
	"context"
	"errors"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// shortestWatch tells a watch that the server timed out from one that never
	// opened: client-go reports both as a stream that ended without an error.
	shortestWatch = time.Second
)

var errWatchRefused = errors.New("the watch ended as soon as it began")

// Watch calls changed, from the calling goroutine, whenever another pass over the
// CSRs could end differently: when a CSR or Node changes in a way that the policy
// or status reads, and when the API is found to be reachable or not. It keeps
// fingerprints, not objects, and returns when ctx ends.
func (c *Cluster) Watch(ctx context.Context, changed func()) {
	c.watches.Add(1)
	defer c.watches.Add(-1)
	backoff, knownDown := firstBackoff, false
	for {
		var connectedAt time.Time
		err := c.follow(ctx, changed, func() {
			connectedAt, knownDown = time.Now(), false
			changed()
		})
		if ctx.Err() != nil {
			return
		}
		// A pass that got through between two tries has reported the API as up.
		if c.listed.Swap(false) {
			knownDown = false
		}
		// An expired resource version is no outage, and the next list reports it.
		if !knownDown && !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			knownDown = true
			changed()
		}
		if !connectedAt.IsZero() && time.Since(connectedAt) > maxBackoff {
			backoff = firstBackoff
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(backoff/2, 1)):
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// follow lists, then watches until either watch fails.
func (c *Cluster) follow(ctx context.Context, changed, connected func()) error {
	prints := newFingerprints()
	csrs, nodes := stream{open: c.csrs.Watch, seen: &c.csrsSeen}, stream{open: c.nodes.Watch, seen: &c.nodesSeen}
	defer csrs.stop()
	defer nodes.stop()
	csrs.seen.forget()
	nodes.seen.forget()

	var err error
	if csrs.version, err = c.eachCSR(ctx, metav1.ListOptions{}, func(csr *certificatesv1.CertificateSigningRequest) {
		csrs.seen.saw(csr)
		prints.note(watch.Added, csr)
	}); err != nil {
		return err
	}
	if nodes.version, err = c.eachNode(ctx, metav1.ListOptions{}, func(node *corev1.Node) {
		nodes.seen.saw(node)
		prints.note(watch.Added, node)
	}); err != nil {
		return err
	}
	if err := errors.Join(csrs.resume(ctx), nodes.resume(ctx)); err != nil {
		return err
	}
	defer csrs.seen.watching()()
	defer nodes.seen.watching()()
	connected()

	for {
		var from *stream
		var event watch.Event
		var open bool
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event, open = <-csrs.ResultChan():
			from = &csrs
		case event, open = <-nodes.ResultChan():
			from = &nodes
		}
		if err := from.advance(ctx, event, open); err != nil {
			return err
		}
		if prints.note(event.Type, event.Object) {
			changed()
		}
	}
}

// stream is a watch that outlives the server's timeouts.
type stream struct {
	watch.Interface
	open     func(context.Context, metav1.ListOptions) (watch.Interface, error)
	seen     *freshness
	version  string
	openedAt time.Time
}

func (s *stream) resume(ctx context.Context) error {
	s.stop()
	opened, err := s.open(ctx, metav1.ListOptions{ResourceVersion: s.version, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	s.Interface, s.openedAt = opened, time.Now()
	return nil
}

func (s *stream) stop() {
	if s.Interface != nil {
		s.Stop()
	}
}

// advance takes what was received from the stream, and fails if it cannot go on.
func (s *stream) advance(ctx context.Context, event watch.Event, open bool) error {
	switch {
	case !open && time.Since(s.openedAt) < shortestWatch:
		return errWatchRefused
	case !open:
		return s.resume(ctx)
	case event.Type == watch.Error:
		return apierrors.FromObject(event.Object)
	}
	if object, ok := event.Object.(metav1.Object); ok {
		s.version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			s.seen.saw(object)
		}
	}
	return nil
}
