// Package feed follows changes in the management cluster. Unlike an informer it keeps only
// a small view of each object, or nothing at all, and it takes a missing CRD for an empty list.
package feed

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

const (
	retryPause = time.Second
	// absentPause is how often a missing CRD is asked for.
	absentPause = 2 * time.Second
	listTimeout = time.Minute
	watchLength = 5 * time.Minute
)

// Source makes feeds.
type Source struct {
	dynamic  dynamic.Interface
	metadata metadata.Interface
	log      logr.Logger
}

// NewSource makes clients without a request timeout, which would cut every watch short.
func NewSource(config *rest.Config, log logr.Logger) (*Source, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.WarningHandler = 0, -1, rest.NoWarnings{}
	full, err := kube.NewDynamic(config)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(config)
	return &Source{dynamic: full, metadata: partial, log: log}, err
}

// Feed is a Table or a Stream.
type Feed interface {
	// Run follows the changes until ctx ends.
	Run(ctx context.Context)
	// Started is closed after the first list, whether that worked or not.
	Started() <-chan struct{}
	// OnGap adds a callback for when changes may have been missed, or the CRD has come or gone.
	OnGap(func())
}

// follower is the list-and-watch loop.
type follower struct {
	kind   kube.Kind
	log    logr.Logger
	list   func(context.Context) (version string, err error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	handle func(watch.Event)
	// stateless says that a new list cannot make up for missed changes.
	stateless bool
	started   chan struct{}

	stateLock sync.Mutex
	state     state
	onGap     []func()
}

type state int

const (
	unknown state = iota
	following
	absent
	failing
)

func (f *follower) Started() <-chan struct{} { return f.started }

func (f *follower) OnGap(callback func()) {
	f.stateLock.Lock()
	defer f.stateLock.Unlock()
	f.onGap = append(f.onGap, callback)
}

// Current says whether the feed is keeping up with the API server.
func (f *follower) Current() bool {
	f.stateLock.Lock()
	defer f.stateLock.Unlock()
	return f.state == following
}

func (f *follower) Run(ctx context.Context) {
	for ctx.Err() == nil {
		listCtx, cancel := context.WithTimeout(ctx, listTimeout)
		version, err := f.list(listCtx)
		cancel()
		pause := retryPause
		switch {
		case ctx.Err() != nil:
		case apierrors.IsNotFound(err):
			f.enter(absent, nil)
			pause = absentPause
		case err != nil:
			f.enter(failing, err)
		default:
			f.enter(following, nil)
			f.follow(ctx, version)
			pause = retryPause / 10
		}
		sleep(ctx, pause)
	}
}

func (f *follower) enter(next state, err error) {
	f.stateLock.Lock()
	previous, callbacks := f.state, f.onGap
	f.state = next
	f.stateLock.Unlock()
	switch {
	case previous == next:
	case next == absent:
		f.log.Info("A CRD is not installed; it is picked up when it arrives", "kind", f.kind.Name)
	case next == failing:
		f.log.Error(err, "Cannot watch; will retry", "kind", f.kind.Name)
	case previous != unknown:
		f.log.Info("Watching", "kind", f.kind.Name)
	}
	if previous == unknown {
		close(f.started)
	} else if next != failing && (previous != next || f.stateless) {
		for _, callback := range callbacks {
			callback()
		}
	}
}

// follow resumes the watch for as long as the API server can, and returns when a new list is needed.
func (f *follower) follow(ctx context.Context, version string) {
	for ctx.Err() == nil {
		seconds := int64((watchLength + rand.N(watchLength)).Seconds()) //nolint:gosec // Jitter only.
		events, err := f.watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: &seconds})
		if err != nil {
			return
		}
		began := time.Now()
		for event := range events.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok || event.Type == watch.Error {
				events.Stop()
				return
			}
			if version = object.GetResourceVersion(); event.Type != watch.Bookmark {
				f.handle(event)
			}
		}
		sleep(ctx, retryPause-time.Since(began))
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

// Start runs feeds until ctx ends, and returns once each has made its first list.
func Start(ctx context.Context, feeds ...Feed) {
	for _, feed := range feeds {
		go feed.Run(ctx)
	}
	Await(ctx, feeds...)
}

// Await returns once each feed has made its first list.
func Await(ctx context.Context, feeds ...Feed) {
	for _, feed := range feeds {
		select {
		case <-feed.Started():
		case <-ctx.Done():
		}
	}
}
