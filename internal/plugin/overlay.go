package plugin

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// overlay shows the cluster as it would be with some objects applied. No write through it reaches the cluster.
type overlay struct {
	live    dynamic.Interface
	planned map[schema.GroupVersionResource][]*kube.Object
}

func newOverlay(live dynamic.Interface) *overlay {
	return &overlay{live: live, planned: map[schema.GroupVersionResource][]*kube.Object{}}
}

func (o *overlay) put(resource schema.GroupVersionResource, object *kube.Object) {
	others := slices.DeleteFunc(o.planned[resource], func(other *kube.Object) bool { return kube.KeyOf(other) == kube.KeyOf(object) })
	o.planned[resource] = append(others, object)
}

func (o *overlay) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return overlaid{overlay: o, resource: resource}
}

// overlaid has the methods that a kube.Client calls. The embedded interface is nil, so no other can write.
type overlaid struct {
	dynamic.ResourceInterface
	*overlay
	resource  schema.GroupVersionResource
	namespace string
}

var errReadOnly = errors.New("a plan writes nothing")

func (o overlaid) Namespace(namespace string) dynamic.ResourceInterface {
	o.namespace = namespace
	return o
}

func (o overlaid) server() dynamic.ResourceInterface {
	return o.live.Resource(o.resource).Namespace(o.namespace)
}

func (o overlaid) Get(ctx context.Context, name string, options metav1.GetOptions, _ ...string) (*kube.Object, error) {
	for _, object := range o.planned[o.resource] {
		if kube.KeyOf(object) == (kube.Key{Namespace: o.namespace, Name: name}) {
			return object.DeepCopy(), nil
		}
	}
	return o.server().Get(ctx, name, options)
}

func (o overlaid) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	selector, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return nil, err
	}
	list, err := o.server().List(ctx, options)
	if apierrors.IsNotFound(err) {
		list = &unstructured.UnstructuredList{}
	} else if err != nil {
		return nil, err
	}
	for _, object := range o.planned[o.resource] {
		list.Items = slices.DeleteFunc(list.Items, func(live kube.Object) bool { return kube.KeyOf(&live) == kube.KeyOf(object) })
		if (o.namespace == "" || o.namespace == object.GetNamespace()) && selector.Matches(labels.Set(object.GetLabels())) {
			list.Items = append(list.Items, *object.DeepCopy())
		}
	}
	return list, nil
}

// Create keeps the object in memory. That is how a claim taken for one bridge of a file is seen by the next.
func (o overlaid) Create(ctx context.Context, object *kube.Object, options metav1.CreateOptions, _ ...string) (*kube.Object, error) {
	if len(options.DryRun) > 0 {
		return o.server().Create(ctx, object, options)
	}
	o.put(o.resource, object)
	return object, nil
}

func (overlaid) Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*kube.Object, error) {
	return nil, errReadOnly
}

func (overlaid) UpdateStatus(context.Context, *kube.Object, metav1.UpdateOptions) (*kube.Object, error) {
	return nil, errReadOnly
}

func (overlaid) Delete(context.Context, string, metav1.DeleteOptions, ...string) error {
	return errReadOnly
}
