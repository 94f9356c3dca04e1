package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

func TestAChildThatKeepsClosingIsRestartedEverLaterUntilARunLasts(t *testing.T) {
	const second = time.Second
	lives := []time.Duration{0, 0, 0, 30 * second, 0, 0, 0, 0, 5 * time.Minute, 0}
	s := newScript(step.Plan{Child: true})
	var pauses []time.Duration
	var closed time.Time
	s.child = func(ctx workflow.Context) error {
		if !closed.IsZero() {
			pauses = append(pauses, workflow.Now(ctx).Sub(closed))
		}
		if len(pauses) == len(lives) {
			return workflow.Await(ctx, func() bool { return false })
		}
		err := workflow.Sleep(ctx, lives[len(pauses)])
		closed = workflow.Now(ctx)
		return errors.Join(err, errors.New("terminated"))
	}
	s.play(t)

	assert.Equal(t, []time.Duration{second, 2 * second, 4 * second, 8 * second, 16 * second, 32 * second, time.Minute, time.Minute, second, 2 * second}, pauses)
}

func TestADeletionDoesNotWaitOutTheChildsBackOff(t *testing.T) {
	s := newScript(step.Plan{Child: true}, step.Plan{Operation: remove.Operation, Child: true})
	s.child = func(workflow.Context) error { return errors.New("terminated") }
	s.signalAt(70*time.Second, engine.SignalChanged, nil)
	s.play(t)

	assert.Equal(t, 70*time.Second, s.callsOf("Remove")[0].at)
}
