package provisioning

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// apply brings objects that are known to be ours in line, in order. It stops at one that is still being deleted.
func (a *Activities) apply(ctx context.Context, items ...objects.Item) (*provisioning.Fault, error) {
	for _, item := range items {
		var err error
		switch differences := item.Differences(); {
		case item.Going():
			return provisioning.Passing(v1alpha1.ReasonProgressing,
				"Waiting for the old %s to go before it is made again.", kube.HeldBy(item.Want.Kind, item.Live)), nil
		case item.Live == nil:
			_, err = a.options.Client.Create(ctx, item.Want.Kind, item.Want.Body)
		case len(differences) > 0:
			_, err = a.options.Client.Patch(ctx, item.Want.Kind, item.Live, item.Want.Patch(item.Live, differences))
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// remove deletes objects that are known to be ours, and names them with what may hold them.
func (a *Activities) remove(ctx context.Context, kind kube.Kind, live ...*kube.Object) (going []string, err error) {
	for _, object := range live {
		if err := a.options.Client.Delete(ctx, kind, object); err != nil {
			return nil, err
		}
		if len(object.GetFinalizers()) > 0 {
			going = append(going, kube.HeldBy(kind, object))
		}
	}
	return going, nil
}

// removed ends a step that deletes, once DPF has let go of everything.
func removed(going []string, err error, done string) (step.Result, error) {
	if len(going) > 0 {
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for DPF to remove %s.", kube.Few(going)), err
	}
	return step.Done("%s", done), err
}

// mark sets one label or annotation of an object, or removes it if value is nil.
func (a *Activities) mark(ctx context.Context, kind kube.Kind, object metav1.Object, field, key string, value any) error {
	_, err := a.options.Client.Patch(ctx, kind, object, map[string]any{"metadata": map[string]any{field: map[string]any{key: value}}})
	return err
}
