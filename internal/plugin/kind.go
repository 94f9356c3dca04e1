package plugin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Kind is one of the kinds that the operator serves.
type Kind struct {
	// Object is an empty one.
	Object v1alpha1.Resource
	// Feature is the operator's flag that turns the kind on, or "" if it is always on.
	Feature string
	// Parent, if set, stands for the resource, in the same namespace, whose deletion waits for this one's.
	Parent  func(client.Object) client.Object
	Handler Handler
}

// Handler is all that the commands have to know of one kind. Each has a file of its own, and embeds defaults.
type Handler interface {
	traits() traits
	// status adds a resource's parts to its tree.
	status(context.Context, *tree)
	// summary is a resource's line in the tree of its parent.
	summary(context.Context, *tree, *instance) view.Line
	// nextMoves gives nil if the usual advice will do.
	nextMoves(*Session, *instance) []view.Move
	// inputs stand for the objects whose edit can change a resource's plan.
	inputs(v1alpha1.Resource, resource.Namespaces) []client.Object
	// canPlan says whether the rules can do without the fields that the API server has refused.
	canPlan(r *instance, refused []string) bool
	// plan tells what the operator would say of a resource, and do for it.
	plan(context.Context, *planner, *instance) ([]view.Line, error)
	// removals tells what deleting a resource would remove and leave.
	removals(context.Context, *planner, *instance) []view.Line
	// maker names the resource, which may be gone, that an object was made for.
	maker(client.Object) (resource.Key, bool)
	// examine adds the doctor's checks of what only this kind needs.
	examine(context.Context, *examination) []view.Line
	// collect adds a resource's objects to a support bundle.
	collect(context.Context, *bundle, *instance)
}

// traits are the facts about a kind.
type traits struct {
	noun resource.Noun
	// plural is the noun's, if that takes more than an s.
	plural string
	// shortName is the CRD's, if that is not the noun.
	shortName string
	// reads are the kinds, beyond Kubernetes' own, that count as applied in a plan. makes are those of which it has objects.
	reads, makes []client.Object
	// awaitsPerson are the reasons for which it stands still by design. After those of needsRetry it does nothing more unless asked.
	awaitsPerson, needsRetry []string
	// taken are the reasons that a new resource gets when it is an old one under another name, and renaming says what deleting that would cost.
	taken    []string
	renaming string
	// freeForm are the fields that may hold a secret, as package redact writes them.
	freeForm []string
}

// defaults has the methods of a Handler that a kind can do without.
type defaults struct{}

func (defaults) summary(_ context.Context, t *tree, r *instance) view.Line {
	return t.brief(r.word(), r)
}
func (defaults) nextMoves(*Session, *instance) []view.Move                     { return nil }
func (defaults) inputs(v1alpha1.Resource, resource.Namespaces) []client.Object { return nil }
func (defaults) canPlan(*instance, []string) bool                              { return false }
func (defaults) examine(context.Context, *examination) []view.Line             { return nil }
func (defaults) collect(context.Context, *bundle, *instance)                   {}

func (k *Kind) name() string   { return resource.KindOf(k.Object).Kind }
func (k *Kind) noun() string   { return string(k.Handler.traits().noun) }
func (k *Kind) plural() string { return cmp.Or(k.Handler.traits().plural, k.noun()+"s") }

// ref stands for the resource of this kind that has a name.
func (k *Kind) ref(key resource.Key) client.Object {
	object := k.Object.DeepCopyObject().(client.Object)
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return object
}

func (k *Kind) decode(object *document) (*instance, error) {
	typed := k.ref(resource.Key{})
	err := convert(object, typed)
	return k.instance(typed), err
}

func (s *Session) kindsWhere(match func(*Kind) bool) []*Kind {
	return slices.DeleteFunc(slices.Clone(s.Kinds), func(kind *Kind) bool { return !match(kind) })
}

// handledBy gives the kinds of some handlers, in their order, or all for none.
func (s *Session) handledBy(handlers ...Handler) []*Kind {
	kinds := s.kindsWhere(func(kind *Kind) bool { return len(handlers) == 0 || slices.Contains(handlers, kind.Handler) })
	slices.SortStableFunc(kinds, func(a, b *Kind) int { return slices.Index(handlers, a.Handler) - slices.Index(handlers, b.Handler) })
	return kinds
}

func (s *Session) kind(handler Handler) *Kind { return s.handledBy(handler)[0] }

// ours gives nil for a kind of another API.
func (s *Session) ours(gvk schema.GroupVersionKind) *Kind {
	return cmp.Or(s.kindsWhere(func(kind *Kind) bool { return resource.KindOf(kind.Object) == gvk })...)
}

func (s *Session) children(parent *Kind) []*Kind {
	return s.kindsWhere(func(kind *Kind) bool {
		return kind.Parent != nil && s.ours(resource.KindOf(kind.Parent(kind.Object))) == parent
	})
}

func (s *Session) withFeature(feature string) []*Kind {
	return s.kindsWhere(func(kind *Kind) bool { return kind.Feature == feature })
}

// enumerate writes one word for each kind, as in "a, b and c".
func enumerate(kinds []*Kind, word func(*Kind) string, conjunction string) string {
	words := make([]string, len(kinds))
	for i, kind := range kinds {
		words[i] = word(kind)
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
