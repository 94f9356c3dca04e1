package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// save changes the applied state. It fails if anyone else has changed it since it was read,
// so of two attempts that run at once, only one goes on to its effect.
func (s *scope) save(ctx context.Context, change func(*host.State)) error {
	state := s.State
	if change(&state); !s.Recovered && reflect.DeepEqual(state, s.State) {
		return nil
	}
	if s.Recovered || s.State.Sequence == 0 && s.State.Registered == "" {
		state.Salt = "-" + rand.Text()[:8]
	}
	state.Sequence++
	if err := resource.SaveState(ctx, s.Store, s.Resource, state); err != nil {
		return err
	}
	began := state.Disrupted() && !s.State.Disrupted()
	if s.State, s.Recovered = state, false; began {
		s.Event(corev1.EventTypeNormal, "DisruptionStarted", "The host's network is disrupted, and it may be power-cycled, until its DPUs are Ready.")
	}
	// Only a restore needs the checkpoint, so it never keeps a host from being switched on.
	if err := s.checkpoint(ctx); err != nil {
		s.Log.Error(err, "Could not copy the applied state to the DPUNode")
	}
	return nil
}

// disrupt is save for a change that comes just before the host is disturbed.
func (s *scope) disrupt(ctx context.Context, change func(*host.State)) error {
	return s.save(ctx, func(state *host.State) {
		if !state.Disrupted() {
			state.Disruption.Since = s.Now
		}
		change(state)
	})
}

func (s *scope) checkpoint(ctx context.Context) error {
	text, _ := json.Marshal(host.Checkpoint{Host: s.Host.UID, State: s.State}) // Plain fields cannot fail.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := resource.Get[dpf.DPUNode](ctx, s.Client, s.NodeItem().Want.Key())
		if !s.Owner.Owns(node) || host.ReadCheckpoint(node).State.Sequence >= s.State.Sequence {
			return err
		}
		_, err = resource.Patch(ctx, s.Client, node, func(node *dpf.DPUNode) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, host.AnnotationCheckpoint, string(text))
		})
		return err
	})
}

// secure copies the state that was just saved into status, where no apply can undo it.
// It gives a conflict if one already has, or if another attempt has saved since.
func (s *scope) secure(ctx context.Context) error {
	written := s.Resource.DeepCopy()
	if err := resource.WriteStatus(ctx, s.Store, written, func(*v1alpha1.DPUHost) {}); err != nil {
		return err
	}
	if resource.Applied.Text(written) != resource.Applied.Text(s.Resource) {
		return apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("dpuhosts").GroupResource(), written.Name, errors.New("its applied state has changed"))
	}
	s.Resource = written
	return nil
}
