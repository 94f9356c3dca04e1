package plugin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// leftovers finds our objects whose resource went without cleaning up, as it does once its finalizer is dropped.
// The operator never deletes those by itself.
func (e *examination) leftovers(ctx context.Context) view.Line {
	line := view.Line{Subject: "Leftovers"}
	var unread error
	makers := e.kindsWhere(func(kind *Kind) bool { return len(kind.Handler.traits().makes) > 0 })
	for _, kind := range makers {
		left, err := e.leftBy(ctx, kind)
		unread = cmp.Or(err, unread)
		for _, key := range slices.Sorted(maps.Keys(left)) {
			line.Add(view.Say(view.Warning, key, "This %s is gone, and has left %s. Apply it again as it was, confirm if it asks, and it takes them back; delete it then to remove them in order.",
				kind.noun(), strings.Join(left[key], ", ")))
		}
	}
	switch {
	case len(line.Items) > 0:
		line.State = view.Warning
	case unread != nil:
		return unreadable(line.Subject, unread)
	default:
		line.State, line.Message = view.OK, "No object has lost its "+enumerate(makers, (*Kind).noun, "or")+"."
	}
	return line
}

// leftBy names the objects of each resource of a kind that is gone.
func (e *examination) leftBy(ctx context.Context, kind *Kind) (left map[string][]string, unread error) {
	left, gone := map[string][]string{}, map[resource.Key]bool{}
	for _, r := range e.resources[kind.Handler] {
		gone[r.Key] = false
	}
	for _, like := range kind.Handler.traits().makes {
		switch like.(type) {
		case *corev1.Secret, *corev1.ConfigMap:
			partial := &metav1.PartialObjectMetadata{}
			partial.SetGroupVersionKind(resource.KindOf(like))
			like = partial
		}
		listed, err := resource.ListLike(ctx, e.client, like, client.HasLabels{"dpfhcp.io/" + kind.noun() + "-name"})
		unread = cmp.Or(err, unread)
		for _, object := range listed {
			key, ours := kind.Handler.maker(object)
			if !ours || resource.Terminating(object) {
				continue
			}
			if _, known := gone[key]; !known {
				// It may have been made since the resources were listed.
				found, err := resource.Read(ctx, e.client, kind.ref(key))
				if errors.Is(err, resource.ErrNotInstalled) {
					err = nil
				}
				gone[key], unread = found == nil && err == nil, cmp.Or(err, unread)
			}
			if gone[key] {
				left[key.String()] = append(left[key.String()], resource.Describe(object))
			}
		}
	}
	return left, unread
}
