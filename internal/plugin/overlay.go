package plugin

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// overlay reads the cluster as it would be with some objects applied.
type overlay struct {
	live    client.Reader
	planned map[schema.GroupVersionKind]map[resource.Key]client.Object
}

func newOverlay(live client.Reader) *overlay {
	return &overlay{live: live, planned: map[schema.GroupVersionKind]map[resource.Key]client.Object{}}
}

func (o *overlay) put(object client.Object) {
	kind := resource.KindOf(object)
	if o.planned[kind] == nil {
		o.planned[kind] = map[resource.Key]client.Object{}
	}
	o.planned[kind][resource.KeyOf(object)] = object
}

func (o *overlay) Get(ctx context.Context, key resource.Key, into client.Object, options ...client.GetOption) error {
	planned, found := o.planned[resource.KindOf(into)][key]
	if !found {
		return o.live.Get(ctx, key, into, options...)
	}
	fill(into, planned)
	return nil
}

func (o *overlay) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind := resource.KindOf(list)
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	planned := o.planned[kind]
	if err := o.live.List(ctx, list, options...); len(planned) == 0 || client.IgnoreNotFound(err) != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(live runtime.Object) bool { return planned[resource.KeyOf(live.(client.Object))] != nil })
	asked := new(client.ListOptions).ApplyOptions(options)
	for _, object := range planned {
		if !selects(asked, object) {
			continue
		}
		var item runtime.Object = &metav1.PartialObjectMetadata{}
		if _, partial := list.(*metav1.PartialObjectMetadataList); !partial {
			if item, err = resource.Scheme.New(kind); err != nil {
				return err
			}
		}
		fill(item, object)
		items = append(items, item)
	}
	return meta.SetList(list, items)
}

func selects(asked *client.ListOptions, object client.Object) bool {
	return (asked.Namespace == "" || asked.Namespace == object.GetNamespace()) &&
		(asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels()))) &&
		(asked.FieldSelector == nil || asked.FieldSelector.Matches(fields.Set{"metadata.name": object.GetName(), "metadata.namespace": object.GetNamespace()}))
}

// fill leaves out a field of the wrong type, of which the API server's refusal has told already.
func fill(into runtime.Object, planned client.Object) { _ = convert(planned, into) }
