// Package provisioning turns changes in Kubernetes into signals for the workflows of profiles and hosts.
package provisioning

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/provisioning"
)

// Options are what the watcher needs. Temporal and the check interval are the bridges'.
type Options struct {
	Source     *feed.Source
	Bridges    *watcher.Bridges
	Profiles   *status.Store[*v1alpha1.DPUProfile]
	Hosts      *status.Store[*v1alpha1.DPUHost]
	Namespaces owner.Namespaces
}

// Watcher watches all that profiles and hosts depend on.
type Watcher struct {
	source     *feed.Source
	namespaces owner.Namespaces
	bridges    *watcher.Bridges
	profiles   *watcher.Keeper[*v1alpha1.DPUProfile]
	hosts      *watcher.Keeper[*v1alpha1.DPUHost]
	feeds      []feed.Feed

	lock sync.Mutex
	// gathering holds the profiles that are about to be told of changes in their hosts.
	gathering map[kube.Key]bool
}

// New sets up the watches.
func New(options Options) *Watcher {
	w := &Watcher{source: options.Source, namespaces: options.Namespaces, bridges: options.Bridges, gathering: map[kube.Key]bool{}}
	temporal, interval := options.Bridges.Temporal, options.Bridges.CheckInterval
	w.profiles = &watcher.Keeper[*v1alpha1.DPUProfile]{
		Store: options.Profiles, Temporal: temporal, Definition: workflows.Profile, CheckInterval: interval,
		Interests: w.profileInterests, Changed: recordRemoved[*v1alpha1.DPUProfile],
	}
	w.hosts = &watcher.Keeper[*v1alpha1.DPUHost]{
		Store: options.Hosts, Temporal: temporal, Definition: workflows.Host, CheckInterval: interval,
		Interests: w.hostInterests, Changed: hostNews,
	}
	w.profiles.Init(w.source)
	w.hosts.Init(w.source)
	w.watchForProfiles()
	w.watchForHosts()
	return w
}

// Run signals the workflows until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	for _, each := range w.feeds {
		each.OnGap(w.profiles.NotifyAll)
		each.OnGap(w.hosts.NotifyAll)
	}
	feed.Start(ctx, w.feeds...)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.profiles.Run(ctx) })
	group.Go(func() error { return w.hosts.Run(ctx) })
	return group.Wait()
}

// All lists the profiles and the hosts, which must not be changed.
func (w *Watcher) All() ([]*v1alpha1.DPUProfile, []*v1alpha1.DPUHost) {
	return slices.Collect(maps.Values(w.profiles.Table.All())), slices.Collect(maps.Values(w.hosts.Table.All()))
}

func in(kind kube.Kind, namespace, name string) watcher.Interest {
	return watcher.Interest{Kind: kind.Name, Key: kube.Key{Namespace: namespace, Name: name}}
}

func recordRemoved[T status.Resource](before, after T) bool {
	return before.GetAnnotations()[v1alpha1.AnnotationApplied] != "" && after.GetAnnotations()[v1alpha1.AnnotationApplied] == ""
}

// trace is all that the watcher keeps of an object.
type trace struct {
	hash uint64
	// fresh says that no one but us has written the object.
	fresh  bool
	labels map[string]string
	// refers names the DPUNode or the set that the object is about, if any.
	refers string
}

// follow calls changed, for the object as it was and as it is, on a change to its spec, labels or deletion,
// or to what more picks from it. more also gives what the object refers to, and may be nil.
func (w *Watcher) follow(kind kube.Kind, namespace string, more func(*kube.Object) (any, string), changed func(kube.Key, trace)) {
	table := feed.NewTable(w.source, kind, namespace, func(object *kube.Object) trace {
		found := trace{fresh: feed.WrittenOnlyByUs(object), labels: object.GetLabels()}
		var picked any
		if more != nil {
			picked, found.refers = more(object)
		}
		found.hash = watcher.Fingerprint(object, picked)
		return found
	})
	table.Subscribe(func(key kube.Key, before, after *trace) {
		if before == nil && after.fresh || before != nil && after != nil && before.hash == after.hash {
			return
		}
		if after != nil {
			changed(key, *after)
		}
		if before != nil && (after == nil || before.refers != after.refers || !maps.Equal(before.labels, after.labels)) {
			changed(key, *before)
		}
	})
	w.feeds = append(w.feeds, table)
}

// field picks one field of an object.
func field(path ...string) func(*kube.Object) (any, string) {
	return func(object *kube.Object) (any, string) { return kube.Field(object, path...), "" }
}
