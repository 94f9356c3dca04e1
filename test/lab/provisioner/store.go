package provisioner

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

type (
	object  = unstructured.Unstructured
	fields  = standin.Fields
	indexes = map[string]func(*object) []string
)

func field(path ...string) func(*object) []string {
	return func(o *object) []string { return []string{standin.Text(o, path...)} }
}

func deleting(o *object) bool { return o.GetDeletionTimestamp() != nil }

// nested is a field of any type, or nil. It must not be changed.
func nested(o fields, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

func items(o fields, path ...string) []any {
	list, _ := nested(o, path...).([]any)
	return list
}

// store is a cache of one kind that shows the stand-in its own writes at once.
// With a plain cache it would take its own request, not seen yet, for one that was answered.
type store struct {
	p         *Provisioner
	resource  schema.GroupVersionResource
	finalizer string
	objects   cache.Indexer

	mu sync.Mutex
	// gone holds the objects that must not come back, and guarded those that should have the finalizer.
	gone, guarded map[types.UID]bool
}

func (p *Provisioner) newStore(resource schema.GroupVersionResource, finalizer string, by indexes, changed func(*object)) *store {
	indexers := cache.Indexers{}
	for name, index := range by {
		indexers[name] = func(item any) ([]string, error) { return index(item.(*object)), nil }
	}
	s := &store{
		p: p, resource: resource, finalizer: finalizer, objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers),
		gone: map[types.UID]bool{}, guarded: map[types.UID]bool{},
	}
	p.loop.Watch(resource, func(o *object, gone bool) {
		s.note(o, gone)
		changed(o)
	})
	return s
}

func version(o *object) int {
	number, _ := strconv.Atoi(o.GetResourceVersion())
	return number
}

func (s *store) note(o *object, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uid, known := o.GetUID(), s.get(standin.KeyOf(o))
	switch {
	case gone:
		s.gone[uid] = true
		if known != nil && known.GetUID() == uid {
			_ = s.objects.Delete(o)
		}
	case s.gone[uid] || known != nil && version(known) >= version(o):
		return
	default:
		_ = s.objects.Update(o)
	}
	if s.guarded[uid] && (gone || !s.protects(o)) {
		delete(s.guarded, uid)
		s.p.violate(serialOf(o), "finalizer %s was stripped from %s %s", s.finalizer, o.GetKind(), o.GetName())
	}
}

func (s *store) get(key standin.Key) *object {
	item, _, _ := s.objects.GetByKey(key.String())
	o, _ := item.(*object)
	return o
}

func (s *store) list() []*object { return sorted(s.objects.List()) }

func (s *store) indexed(index, value string) []*object {
	found, _ := s.objects.ByIndex(index, value)
	return sorted(found)
}

// any reports whether some object has a value in an index.
func (s *store) any(index, value string) bool {
	keys, _ := s.objects.IndexKeys(index, value)
	return len(keys) > 0
}

func sorted(found []any) []*object {
	objects := make([]*object, len(found))
	for i, item := range found {
		objects[i] = item.(*object)
	}
	slices.SortFunc(objects, func(a, b *object) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}

func (s *store) api(o *object) dynamic.ResourceInterface {
	return s.p.loop.Client.Resource(s.resource).Namespace(o.GetNamespace())
}

// create makes an object that has the finalizer from the start.
func (s *store) create(ctx context.Context, o *object) error {
	o.SetFinalizers([]string{s.finalizer})
	created, err := s.api(o).Create(ctx, o, metav1.CreateOptions{})
	if err == nil {
		s.note(created, false)
		s.guard(created, true)
	}
	return err
}

func (s *store) merge(ctx context.Context, o *object, patch fields, subresource ...string) (*object, error) {
	patched, err := s.p.loop.Merge(ctx, s.resource, standin.KeyOf(o), patch, subresource...)
	if err == nil {
		s.note(patched, deleting(patched) && len(patched.GetFinalizers()) == 0)
	}
	return patched, err
}

func (s *store) setStatus(ctx context.Context, o *object, status fields) error {
	_, err := s.merge(ctx, o, fields{"metadata": fields{"uid": o.GetUID()}, "status": status}, "status")
	return client.IgnoreNotFound(err)
}

func (s *store) annotate(ctx context.Context, o *object, key, value string) error {
	_, err := s.merge(ctx, o, fields{"metadata": fields{"annotations": fields{key: value}}})
	return err
}

func (s *store) remove(ctx context.Context, o *object) error {
	if deleting(o) {
		return nil
	}
	return client.IgnoreNotFound(s.api(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(o.GetUID()))}))
}

func (s *store) protects(o *object) bool { return slices.Contains(o.GetFinalizers(), s.finalizer) }

func (s *store) guard(o *object, guarded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guarded[o.GetUID()] = guarded
}

// protect adds or removes the kind's finalizer, and no other.
func (s *store) protect(ctx context.Context, o *object, wanted bool) error {
	if s.protects(o) == wanted || wanted && deleting(o) {
		return nil
	}
	finalizers := slices.DeleteFunc(o.GetFinalizers(), func(f string) bool { return f == s.finalizer })
	if wanted {
		finalizers = append(finalizers, s.finalizer)
	}
	s.guard(o, false)
	_, err := s.merge(ctx, o, fields{"metadata": fields{"resourceVersion": o.GetResourceVersion(), "finalizers": finalizers}})
	if err == nil {
		s.guard(o, wanted)
	}
	return client.IgnoreNotFound(err)
}

func newObject(kind string, owner *object, name string, spec fields) *object {
	o := &object{Object: fields{"apiVersion": strings.TrimSuffix(prefix, "/") + "/v1alpha1", "kind": kind, "spec": spec}}
	o.SetNamespace(owner.GetNamespace())
	o.SetName(name)
	o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	return o
}

// condition is a list of one condition, for objects whose transition times do not matter.
func condition(o *object, kind string, status bool, reason, message string) []metav1.Condition {
	return []metav1.Condition{{
		Type: kind, Status: conditionStatus(status), Reason: reason, Message: message,
		ObservedGeneration: o.GetGeneration(), LastTransitionTime: metav1.Now(),
	}}
}

func conditionStatus(status bool) metav1.ConditionStatus {
	if status {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// report publishes an object's only condition, unless it is there already.
func (s *store) report(ctx context.Context, o *object, kind string, status bool, reason, message string) error {
	for _, item := range items(o.Object, "status", "conditions") {
		if c := item.(fields); c["reason"] == reason && c["message"] == message && c["observedGeneration"] == o.GetGeneration() {
			return nil
		}
	}
	return s.setStatus(ctx, o, fields{"conditions": condition(o, kind, status, reason, message)})
}
