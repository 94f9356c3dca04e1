package watcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestOnlyOthersChangesToAResourceAreSignalled(t *testing.T) {
	const applied, fifth = v1alpha1.AnnotationApplied, `{"format":1,"revision":5,"uid":"uid"}`
	for name, tc := range map[string]struct {
		change func(*v1alpha1.DPUHost)
		want   bool
	}{
		"status":          {func(h *v1alpha1.DPUHost) { h.Status.PowerCycles++ }, false},
		"a saved state":   {func(h *v1alpha1.DPUHost) { h.Annotations[applied] = `{"format":1,"revision":6,"uid":"uid"}` }, false},
		"kubectl's note":  {func(h *v1alpha1.DPUHost) { h.Annotations[corev1.LastAppliedConfigAnnotation] = "{}" }, false},
		"the spec":        {func(h *v1alpha1.DPUHost) { h.Generation++ }, true},
		"a request":       {func(h *v1alpha1.DPUHost) { h.Annotations[v1alpha1.AnnotationRetry] = "1" }, true},
		"an older state":  {func(h *v1alpha1.DPUHost) { h.Annotations[applied] = `{"format":1,"revision":4,"uid":"uid"}` }, true},
		"a dropped state": {func(h *v1alpha1.DPUHost) { delete(h.Annotations, applied) }, true},
		"the finalizer":   {func(h *v1alpha1.DPUHost) { h.Finalizers = nil }, true},
		"a wiped status":  {func(h *v1alpha1.DPUHost) { h.Status = v1alpha1.DPUHostStatus{} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			before := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{UID: "uid", Finalizers: []string{v1alpha1.Finalizer}, Annotations: map[string]string{applied: fifth}}}
			before.Status.ObservedGeneration, before.Status.Applied = 1, fifth
			after := before.DeepCopy()
			tc.change(after)
			assert.Equal(t, tc.want, changedByOthers(before, after))
		})
	}
}

func TestAnObservationAnswersOnlyTheChangesBeforeItsAttemptBegan(t *testing.T) {
	key, now := resource.Key{Name: "one"}, time.Now()
	for name, tc := range map[string]struct {
		track track
		dirty bool
	}{
		"before": {track{changed: now.Add(-time.Millisecond)}, false},
		"since":  {track{changed: now.Add(time.Millisecond)}, true},
		"urgent": {track{changed: now.Add(-time.Millisecond), urgent: true}, true},
	} {
		c := &Controller[*v1alpha1.DPUHost]{tracks: map[resource.Key]*track{key: &tc.track}}
		c.observing(key, now)
		assert.Equal(t, tc.dirty, tc.track.dirty(), name)
	}
}
