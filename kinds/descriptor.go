package kinds

import (
	"context"
	"slices"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

// Feature is a flag that turns kinds on.
type Feature struct {
	Flag, Usage string
	// AddFlags and CheckFlags, if set, are for further flags that only those kinds read.
	AddFlags   func(*pflag.FlagSet)
	CheckFlags func() error
}

// Kind is one of our kinds, as the commands and the tests see it.
type Kind struct {
	// Object is an empty one.
	Object v1alpha1.Resource
	// Feature is nil for a kind that is always on.
	Feature  *Feature
	Workflow engine.Definition
	// Parent, if set, stands for the resource, in the same namespace, whose deletion waits for this one's.
	Parent func(client.Object) client.Object
	Plugin plugin.Handler
	// Setup belongs before the start of the cache.
	Setup func(*Process) Running
}

// Process is what the kinds share in a running product.
type Process struct {
	Env      step.Env
	Cache    *watcher.Cache
	Temporal *watcher.Temporal
	// Kinds are those that are on.
	Kinds []Kind
}

// Running is a kind that has been set up.
type Running struct {
	// Activities are by type.
	Activities map[string]any
	// Controller belongs in the leader, after the cache's start.
	Controller func(context.Context) error
}

// descriptor is all that there is to say about a kind.
type descriptor[T v1alpha1.Resource] struct {
	feature    *Feature
	workflow   engine.Definition
	activities func() step.Kind[T]
	watch      func(*watcher.Controller[T])
	gauges     func(T, metrics.Scrape)
	plugin     plugin.Handler
	parent     func(T) client.Object
}

func (d descriptor[T]) kind() Kind {
	kind := Kind{Object: resource.New[T](), Feature: d.feature, Workflow: d.workflow, Plugin: d.plugin, Setup: d.setup}
	if d.parent != nil {
		kind.Parent = func(object client.Object) client.Object { return d.parent(object.(T)) }
	}
	return kind
}

func (d descriptor[T]) setup(process *Process) Running {
	env := process.Env
	env.Runs = func(like v1alpha1.Resource) bool {
		return slices.ContainsFunc(process.Kinds, func(kind Kind) bool { return resource.KindOf(kind.Object) == resource.KindOf(like) })
	}
	runner := &step.Runner[T]{Kind: d.activities(), Env: &env, Operations: d.workflow.Operations}
	controller := &watcher.Controller[T]{Runner: runner, Definition: d.workflow, Cache: process.Cache, Temporal: process.Temporal}
	controller.Init()
	d.watch(controller)

	children := ChildrenOf(resource.New[T](), process.Kinds)
	if len(children) > 0 {
		env.Dependents = func(ctx context.Context, reader client.Reader, parent client.Object) ([]client.Object, error) {
			return Dependents(ctx, reader, parent, children)
		}
	}
	for _, child := range children {
		process.Cache.Subscribe(watcher.Source{Object: child.Object}, func(before, after client.Object) {
			if after == nil {
				controller.Notify(0, resource.Describe(child.Parent(before)))
			}
		})
	}

	metrics.Collect(func() []T {
		if d.gauges == nil || !env.Leads() {
			// Each series would otherwise stand once for every replica.
			return nil
		}
		return controller.Referring(watcher.Everyone)
	}, d.gauges)
	return Running{Activities: runner.Activities(d.workflow.Observe), Controller: controller.Run}
}

// ForPlugin gives what the kubectl plugin needs of some kinds.
func ForPlugin(kinds []Kind) []*plugin.Kind {
	given := make([]*plugin.Kind, len(kinds))
	for i, kind := range kinds {
		given[i] = &plugin.Kind{Object: kind.Object, Parent: kind.Parent, Handler: kind.Plugin}
		if kind.Feature != nil {
			given[i].Feature = kind.Feature.Flag
		}
	}
	return given
}

// ChildrenOf picks the kinds whose resources can depend on one of parent's kind.
func ChildrenOf(parent client.Object, among []Kind) []Kind {
	return slices.DeleteFunc(slices.Clone(among), func(kind Kind) bool {
		return kind.Parent == nil || resource.KindOf(kind.Parent(kind.Object)) != resource.KindOf(parent)
	})
}

// Dependents lists the resources of some kinds for which a resource's deletion waits.
func Dependents(ctx context.Context, reader client.Reader, parent client.Object, children []Kind) (dependents []client.Object, err error) {
	for _, kind := range children {
		listed, err := resource.ListLike[client.Object](ctx, reader, kind.Object, client.InNamespace(parent.GetNamespace()))
		if err != nil {
			return nil, err
		}
		dependents = append(dependents, slices.DeleteFunc(listed, func(one client.Object) bool { return kind.Parent(one).GetName() != parent.GetName() })...)
	}
	return dependents, nil
}
