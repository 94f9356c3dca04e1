package feed

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// NewStream calls changed for every change to an object of a kind, in one namespace or in all, except
// for our own creations. It sees only metadata and keeps nothing, so it costs the same however many objects there are.
func NewStream(source *Source, kind kube.Kind, namespace string, changed func(object metav1.Object)) Feed {
	resource := source.metadata.Resource(kind.Resource).Namespace(namespace)
	return &follower{
		kind: kind, log: source.log, started: make(chan struct{}), stateless: true, watch: resource.Watch,
		list: func(ctx context.Context) (string, error) {
			page, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
			if err != nil {
				return "", err
			}
			return page.ResourceVersion, nil
		},
		handle: func(event watch.Event) {
			if object, ok := event.Object.(metav1.Object); ok && (event.Type != watch.Added || !WrittenOnlyByUs(object)) {
				changed(object)
			}
		},
	}
}

// WrittenOnlyByUs says whether no one else has set a field of an object.
func WrittenOnlyByUs(object metav1.Object) bool {
	fields := object.GetManagedFields()
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != kube.FieldManager })
}
