package watcher

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// absentPause is how often a missing CRD, or an API server that is down, is asked again.
const absentPause = 2 * time.Second

// listWatch lets a reflector follow a kind whose CRD may come and go, and knows whether it is keeping up.
type listWatch struct {
	inner toolscache.ListerWatcherWithContext
	like  client.Object
	log   logr.Logger
	// stateless says that a new list cannot make up for missed changes.
	stateless bool
	// onGap is called when changes may have been missed, or the CRD has come or gone.
	onGap func()

	// tried is closed after the first list that failed, or else the first attempt to watch.
	tried            chan struct{}
	triedOnce        sync.Once
	listed, watching atomic.Bool

	// These belong to the reflector.
	absent, gap, down bool
}

func (l *listWatch) markTried() { l.triedOnce.Do(func() { close(l.tried) }) }

// ListWithContext takes a missing CRD for an empty list.
func (l *listWatch) ListWithContext(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	l.watching.Store(false)
	l.untilAnswered(ctx, func() error {
		list, err = l.inner.ListWithContext(ctx, options)
		return err
	})
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		l.gap = true
		l.markTried()
		return nil, err
	}
	l.gap = l.listed.Swap(true) && (l.stateless || absent != l.absent) || l.gap
	l.absent = absent
	if absent {
		l.log.Info("A CRD is not installed; it is picked up when it arrives")
		return resource.NewList(l.like), nil
	}
	return list, nil
}

// WatchWithContext tells of a gap only once a watch has begun, so that one which is refused does not do so at every try.
func (l *listWatch) WatchWithContext(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
	if l.absent {
		l.closeGap()
		_ = wait.PollUntilContextCancel(ctx, absentPause, false, func(ctx context.Context) (bool, error) {
			_, err := l.inner.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
			return !apierrors.IsNotFound(err), nil
		})
		return nil, apierrors.NewResourceExpired("the CRD has arrived")
	}
	l.untilAnswered(ctx, func() error {
		events, err = l.inner.WatchWithContext(ctx, options)
		return err
	})
	if err != nil {
		l.markTried()
		return nil, err
	}
	l.watching.Store(true)
	l.closeGap()
	return runningWatch{events, &l.watching}, nil
}

// untilAnswered outlasts a restart of the API server. The reflector's own back-off would go on for a minute after it.
func (l *listWatch) untilAnswered(ctx context.Context, ask func() error) {
	_ = wait.PollUntilContextCancel(ctx, absentPause, true, func(context.Context) (bool, error) {
		down := utilnet.IsConnectionRefused(ask())
		if down && !l.down {
			l.log.Info("The API server is down; the watch resumes when it is back")
		}
		l.down = down
		return !down, nil
	})
}

// runningWatch lowers a flag when the reflector has done with it, however it ended.
type runningWatch struct {
	watch.Interface
	running *atomic.Bool
}

func (w runningWatch) Stop() {
	w.running.Store(false)
	w.Interface.Stop()
}

func (l *listWatch) closeGap() {
	if l.markTried(); l.gap {
		l.gap = false
		l.onGap()
	}
}

// IsWatchListSemanticsUnSupported makes the reflector begin with a list.
func (*listWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (l *listWatch) List(options metav1.ListOptions) (runtime.Object, error) {
	return l.ListWithContext(context.Background(), options)
}

func (l *listWatch) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return l.WatchWithContext(context.Background(), options)
}
