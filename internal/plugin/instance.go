package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Target names a resource.
type Target struct {
	Kind *Kind
	Key  resource.Key
}

func (t Target) String() string { return resource.Describe(t.Kind.ref(t.Key)) }

// path is the name, after the namespace if the kind has one.
func (t Target) path() string { return strings.TrimPrefix(t.Key.String(), "/") }

// word is how the target is written in a command that takes any kind.
func (t Target) word() string {
	if t.Kind.Handler == Bridge {
		return t.Key.Name
	}
	return t.Kind.noun() + "/" + t.Key.Name
}

// Target reads NAME or KIND/NAME. A bare name is of the first of the kinds allowed, which are all if none is given.
func (s *Session) Target(text string, handlers ...Handler) (Target, error) {
	allowed := s.handledBy(handlers...)
	target := Target{Kind: allowed[0], Key: resource.Key{Namespace: s.Namespace, Name: text}}
	if word, name, found := strings.Cut(text, "/"); found {
		at := slices.IndexFunc(allowed, func(kind *Kind) bool {
			plural, singular := resource.PluralOf(kind.Object), strings.ToLower(resource.KindOf(kind.Object).Kind)
			short := cmp.Or(kind.Handler.traits().shortName, kind.noun())
			return slices.Contains([]string{kind.noun(), kind.plural(), singular, plural.Resource, short, short + "s"},
				strings.TrimSuffix(strings.ToLower(word), "."+plural.Group))
		})
		if at < 0 {
			forms := "NAME"
			for _, kind := range allowed {
				forms += ", " + kind.noun() + "/NAME"
			}
			return Target{}, fmt.Errorf("%.80q is none of %s; a namespace goes after -n", text, forms)
		}
		target.Kind, target.Key.Name = allowed[at], name
	}
	if !resource.Namespaced(target.Kind.Object) {
		target.Key.Namespace = ""
	}
	if len(validation.IsDNS1123Subdomain(target.Key.Name)) > 0 {
		return Target{}, fmt.Errorf("no %s can be called %.80q: a name has lower-case letters, digits, - and . only", target.Kind.noun(), target.Key.Name)
	}
	return target, nil
}

// instance is a resource of any of our kinds.
type instance struct {
	Target
	object   v1alpha1.Resource
	progress *v1alpha1.Progress
}

func (k *Kind) instance(object client.Object) *instance {
	typed := object.(v1alpha1.Resource)
	return &instance{Target: Target{k, resource.KeyOf(object)}, object: typed, progress: typed.GetProgress()}
}

// condition gives an empty condition for one that is not set.
func (r *instance) condition(name string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(r.progress.Conditions, name), &metav1.Condition{})
}

func (r *instance) holds(name string) bool { return r.condition(name).Status == metav1.ConditionTrue }

// current says that the status describes the newest spec.
func (r *instance) current() bool { return r.progress.ObservedGeneration >= r.object.GetGeneration() }

func (r *instance) deleting() bool { return r.object.GetDeletionTimestamp() != nil }

func (r *instance) ready() bool {
	return r.current() && !r.deleting() && r.holds(v1alpha1.ConditionReady)
}

func (r *instance) stalled() bool { return r.current() && r.holds(v1alpha1.ConditionStalled) }

// unattended says that Temporal is not running the resource's workflow.
func (r *instance) unattended() bool {
	return r.condition(v1alpha1.ConditionOrchestratorHealthy).Status == metav1.ConditionFalse
}

// reason is why the resource is not Ready.
func (r *instance) reason() string { return r.condition(v1alpha1.ConditionReady).Reason }

func (r *instance) state() view.State {
	switch {
	case r.ready() && r.shortfall() != "":
		return view.Warning
	case r.ready():
		return view.OK
	case r.stalled() && r.awaitsPerson(r.reason()):
		return view.Warning
	case r.stalled():
		return view.Failed
	}
	return view.Working
}

// awaitsPerson says that something stands still by design.
func (r *instance) awaitsPerson(reason string) bool {
	return reason == v1alpha1.ReasonAborted || slices.Contains(r.Kind.Handler.traits().awaitsPerson, reason)
}

// find gives nil for a target that does not exist.
func (s *Session) find(ctx context.Context, target Target) (*instance, error) {
	object, err := resource.Read(ctx, s.client, target.Kind.ref(target.Key))
	if errors.Is(err, resource.ErrNotInstalled) {
		return nil, fmt.Errorf("this cluster does not know the kind %s; check kubectl's context, or install the chart", target.Kind.name())
	}
	if object == nil {
		return nil, err
	}
	return target.Kind.instance(object), nil
}

// get is find for a target that has to exist.
func (s *Session) get(ctx context.Context, target Target) (*instance, error) {
	found, err := s.find(ctx, target)
	if found != nil || err != nil {
		return found, err
	}
	// The hints are a courtesy, so a list that is refused is no error.
	var neighbours []string
	for _, kind := range append([]*Kind{target.Kind}, s.Kinds...) {
		listed, err := s.list(ctx, kind, "")
		if err != nil {
			listed, _ = s.list(ctx, kind, target.Key.Namespace)
		}
		for _, other := range listed {
			switch {
			case other.Kind == target.Kind && other.Key.Name == target.Key.Name:
				return nil, fmt.Errorf("%s does not exist; for the one in namespace %s, add -n %[2]s", target, other.Key.Namespace)
			case other.Key == target.Key || other.Key == resource.Key{Name: target.Key.Name}:
				return nil, fmt.Errorf("%s does not exist; that is the name of a %s, which is written %[2]s/%s", target, kind.noun(), other.Key.Name)
			case other.Kind == target.Kind && !slices.Contains(neighbours, other.path()):
				neighbours = append(neighbours, other.path())
			}
		}
	}
	if len(neighbours) > 0 {
		return nil, fmt.Errorf("%s does not exist; these do: %s", target, resource.Few(neighbours))
	}
	return nil, fmt.Errorf("%s does not exist", target)
}

// list gives the resources of a kind in a namespace, or in all for "".
func (s *Session) list(ctx context.Context, kind *Kind, namespace string, options ...client.ListOption) ([]*instance, error) {
	listed, err := resource.ListLike[client.Object](ctx, s.client, kind.Object, append(options, client.InNamespace(namespace))...)
	resources := make([]*instance, len(listed))
	for i, object := range listed {
		resources[i] = kind.instance(object)
	}
	return resources, err
}

// dependents gives the resources of one kind that have a parent.
func (s *Session) dependents(ctx context.Context, parent *instance, kind *Kind) ([]*instance, error) {
	listed, err := s.list(ctx, kind, parent.Key.Namespace)
	return slices.DeleteFunc(listed, func(r *instance) bool { return kind.Parent(r.object).GetName() != parent.Key.Name }), err
}

// Names lists what could be typed for a target, for completion. Names of the first kind are bare.
func (s *Session) Names(ctx context.Context, handlers ...Handler) []string {
	var names []string
	for i, kind := range s.handledBy(handlers...) {
		listed, _ := s.list(ctx, kind, s.Namespace)
		for _, one := range listed {
			if i == 0 {
				names = append(names, one.Key.Name)
			} else {
				names = append(names, kind.noun()+"/"+one.Key.Name)
			}
		}
	}
	return names
}

// Namespaces lists those that have a bridge, for completion.
func (s *Session) Namespaces(ctx context.Context) []string {
	bridges, _ := s.list(ctx, s.kind(Bridge), "")
	names := make([]string, len(bridges))
	for i, bridge := range bridges {
		names[i] = bridge.Key.Namespace
	}
	return slices.Compact(names)
}
