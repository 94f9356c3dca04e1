package watcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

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
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		c := &Controller[*v1alpha1.DPUHost]{tracks: map[resource.Key]*track{key: &tc.track}, queue: queue}
		c.observing(key, now)
		assert.Equal(t, tc.dirty, tc.track.dirty(), name)
		assert.Equal(t, tc.dirty, queue.Len() == 1, "%s: a signal that was kept back is looked at again", name)
		queue.ShutDown()
	}
}

func TestHowLongASignalIsKeptBack(t *testing.T) {
	const patience = 30 * time.Second
	now := time.Now()
	pending := track{due: now, unanswered: true, signalled: now.Add(-time.Second), advanced: now}
	urgent := pending
	urgent.urgent = true
	for name, tc := range map[string]struct {
		track           track
		step            v1alpha1.StepState
		allowance, want time.Duration
	}{
		"it waits":                         {track{due: now}, v1alpha1.StepWaiting, time.Minute, 0},
		"it is at work":                    {pending, v1alpha1.StepRunning, 0, patience},
		"it is at work, in a long queue":   {pending, v1alpha1.StepRunning, time.Minute, patience + time.Minute},
		"its last signal has had its time": {pending, v1alpha1.StepWaiting, 100 * time.Millisecond, 0},
		"its last signal is in the queue":  {pending, v1alpha1.StepWaiting, 5 * time.Second, 4 * time.Second},
		"that queue is long":               {pending, v1alpha1.StepWaiting, time.Hour, patience - time.Second},
		"a person has made a change":       {urgent, v1alpha1.StepRunning, time.Hour, 0},
	} {
		progress := &v1alpha1.Progress{Operation: &v1alpha1.Operation{CurrentStep: "One", Steps: []v1alpha1.Step{{Name: "One", State: tc.step}}}}
		assert.Equal(t, tc.want, tc.track.wait(progress, patience, tc.allowance, now), name)
	}
}

func TestOnlyLastingSlownessCountsAsABacklog(t *testing.T) {
	var b backlog
	now := time.Now()
	b.note(time.Hour, now)
	assert.Equal(t, 300*time.Millisecond, b.allowance(now))
	for range 30 {
		b.note(10*time.Second, now)
	}
	assert.InDelta(t, 30, b.allowance(now).Seconds(), 1)
	assert.Zero(t, b.allowance(now.Add(80*time.Second)))
	for range 30 {
		b.note(0, now)
	}
	assert.InDelta(t, 0, b.allowance(now).Seconds(), 0.1)
}
