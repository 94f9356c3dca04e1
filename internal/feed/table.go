package feed

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// pageSize bounds the memory that a list takes.
const pageSize = 200

// Table keeps a view of every object of a kind. An object whose view stays the same has not changed.
type Table[V any] struct {
	follower
	view func(*kube.Object) V

	lock        sync.RWMutex
	rows        map[string]map[string]V // by namespace, then name
	subscribers []func(key kube.Key, before, after *V)
}

// NewTable follows a kind in one namespace, or in all if that is empty.
func NewTable[V any](source *Source, kind kube.Kind, namespace string, view func(*kube.Object) V) *Table[V] {
	resource := source.dynamic.Resource(kind.Resource).Namespace(namespace)
	table := &Table[V]{view: view, rows: map[string]map[string]V{}}
	table.follower = follower{kind: kind, log: source.log, started: make(chan struct{}), watch: resource.Watch, handle: table.apply}
	table.list = func(ctx context.Context) (string, error) {
		listed := map[kube.Key]bool{}
		for options := (metav1.ListOptions{Limit: pageSize}); ; {
			page, err := resource.List(ctx, options)
			if err != nil {
				if apierrors.IsNotFound(err) {
					table.keepOnly(nil)
				}
				return "", err
			}
			for i := range page.Items {
				listed[kube.KeyOf(&page.Items[i])] = true
				table.apply(watch.Event{Type: watch.Modified, Object: &page.Items[i]})
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				table.keepOnly(listed)
				return page.GetResourceVersion(), nil
			}
		}
	}
	return table
}

// Subscribe adds a callback for every change, which must not block. before is nil for a new object, after for a deleted one.
func (t *Table[V]) Subscribe(callback func(key kube.Key, before, after *V)) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.subscribers = append(t.subscribers, callback)
}

// Get gives one object's view, which must not be changed.
func (t *Table[V]) Get(key kube.Key) (V, bool) {
	t.lock.RLock()
	defer t.lock.RUnlock()
	row, ok := t.rows[key.Namespace][key.Name]
	return row, ok
}

// In gives the views of one namespace's objects, in no order.
func (t *Table[V]) In(namespace string) []V {
	t.lock.RLock()
	defer t.lock.RUnlock()
	return slices.AppendSeq(make([]V, 0, len(t.rows[namespace])), maps.Values(t.rows[namespace]))
}

// All gives every view by its object's key.
func (t *Table[V]) All() map[kube.Key]V {
	t.lock.RLock()
	defer t.lock.RUnlock()
	all := map[kube.Key]V{}
	for namespace, rows := range t.rows {
		for name, row := range rows {
			all[kube.Key{Namespace: namespace, Name: name}] = row
		}
	}
	return all
}

func (t *Table[V]) apply(event watch.Event) {
	object, ok := event.Object.(*kube.Object)
	if !ok {
		return
	}
	if event.Type == watch.Deleted {
		t.set(kube.KeyOf(object), nil)
		return
	}
	row := t.view(object)
	t.set(kube.KeyOf(object), &row)
}

func (t *Table[V]) keepOnly(listed map[kube.Key]bool) {
	for key := range t.All() {
		if !listed[key] {
			t.set(key, nil)
		}
	}
}

func (t *Table[V]) set(key kube.Key, after *V) {
	t.lock.Lock()
	var before *V
	if row, ok := t.rows[key.Namespace][key.Name]; ok {
		before = &row
	}
	if after == nil {
		if delete(t.rows[key.Namespace], key.Name); len(t.rows[key.Namespace]) == 0 {
			delete(t.rows, key.Namespace)
		}
	} else {
		if t.rows[key.Namespace] == nil {
			t.rows[key.Namespace] = map[string]V{}
		}
		t.rows[key.Namespace][key.Name] = *after
	}
	subscribers := t.subscribers
	t.lock.Unlock()
	if !reflect.DeepEqual(before, after) {
		for _, callback := range subscribers {
			callback(key, before, after)
		}
	}
}
