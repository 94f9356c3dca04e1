package step

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestWhichRequestsHoldAnOperation(t *testing.T) {
	aborted := resource.Requests{Abort: "a", AbortedUID: "uid", AbortedGeneration: 2}
	retriedSince, abortedSince := aborted, resource.Requests{Abort: "b", Earlier: resource.Served{}.With(v1alpha1.AnnotationAbort, "a")}
	retriedSince.Retry, retriedSince.Earlier = "s", resource.Served{}.With(v1alpha1.AnnotationRetry, "r")
	for name, tc := range map[string]struct {
		before       resource.Requests
		retry, abort string
		signals      Requests
		idle         bool
		generation   int64
		want         bool
	}{
		"a new abort annotation":             {abort: "a", want: true},
		"an abort signal":                    {signals: Requests{Abort: true}, want: true},
		"an abort that was handled":          {before: resource.Requests{Abort: "a"}, abort: "a"},
		"an abort with nothing to hold":      {abort: "a", idle: true},
		"an abort stays":                     {before: aborted, abort: "a", want: true},
		"removing the annotation lifts none": {before: aborted, want: true},
		"a retry annotation lifts it":        {before: aborted, abort: "a", retry: "r"},
		"a retry signal lifts it":            {before: aborted, abort: "a", signals: Requests{Retry: true}},
		"a spec edit lifts it":               {before: aborted, abort: "a", generation: 3},
		"a restore does not replay it":       {before: resource.Requests{Abort: "a", AbortedUID: "old", AbortedGeneration: 2}, abort: "a"},
		"an earlier retry lifts none":        {before: retriedSince, abort: "a", retry: "r", want: true},
		"an earlier abort holds nothing":     {before: abortedSince, abort: "a"},
		"an abort may have a retry's value":  {before: resource.Requests{Earlier: retriedSince.Earlier}, abort: "r", want: true},
		"abort wins over retry":              {retry: "r", abort: "a", want: true},
	} {
		t.Run(name, func(t *testing.T) {
			object := &v1alpha1.DPFHCPBridge{ObjectMeta: metav1.ObjectMeta{UID: "uid", Generation: max(tc.generation, 2), Annotations: map[string]string{
				v1alpha1.AnnotationRetry: tc.retry, v1alpha1.AnnotationAbort: tc.abort,
			}}}
			next := handle(tc.before, object, tc.signals, tc.idle)
			assert.Equal(t, tc.want, next.Aborts(object))
			assert.Equal(t, []string{tc.retry, tc.abort}, []string{next.Retry, next.Abort})
		})
	}
}

func TestAValueThatGitKeepsRestoringNeverCountsAgain(t *testing.T) {
	var handled resource.Requests
	counts := func(value string) bool {
		object := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.AnnotationRetry: value}}}
		defer func() { handled = handle(handled, object, Requests{}, false) }()
		return retried(handled, object, Requests{})
	}
	require.True(t, counts("CHG-1"))
	require.False(t, counts(""))
	for i := range 2000 {
		require.True(t, counts(strconv.Itoa(i)))
		if i%400 == 0 {
			require.False(t, counts("CHG-1"), "after %d others", i+1)
		}
	}
	assert.Len(t, handled.Earlier, 500)
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func callFor(name string) Call {
	return Call{Operation: v1alpha1.OperationCreate, Generation: 1, Steps: []string{"One", "Two"}, Step: name, Deadline: time.Minute}
}

func TestAStepsRecordCountsErrorsAndNotRechecks(t *testing.T) {
	progress := &v1alpha1.Progress{}
	recordStep(progress, callFor("One"), Result{}, errors.New("refused"), start, start)
	recordStep(progress, callFor("One"), Waiting("Progressing", "not yet"), nil, start, start)
	again := recordStep(progress, callFor("One"), Waiting("Progressing", "not yet"), nil, start, start)
	done := recordStep(progress, callFor("One"), Done("made"), nil, start, start.Add(time.Second))

	assert.False(t, again.changed)
	assert.EqualValues(t, 2, done.step.Attempts)
	assert.Equal(t, "refused", done.step.LastError)
	assert.Equal(t, "Two", progress.Operation.CurrentStep)
	assert.Equal(t, v1alpha1.StepRunning, progress.Operation.Steps[1].State)
}

func TestAMissedDeadlineIsToldEvenAfterANewWorkflowRun(t *testing.T) {
	progress := &v1alpha1.Progress{}
	waiting := Waiting("Progressing", "Waiting for etcd.")
	first := recordStep(progress, callFor("Two"), waiting, nil, start, start.Add(20*time.Second))
	require.Equal(t, 40*time.Second, first.timeLeft)

	resumed, later := callFor("Two"), start.Add(time.Minute)
	resumed.First = true
	late := recordStep(progress, resumed, waiting, nil, later, later)
	assert.Equal(t, v1alpha1.ReasonDeadlineExceeded, late.step.Reason)
	assert.Contains(t, late.step.Message, "Waiting for etcd.")
}

func TestAnOperationThatRunsAgainGetsANewRecord(t *testing.T) {
	progress := &v1alpha1.Progress{}
	recordStep(progress, callFor("Two"), Done("made"), nil, start, start)
	again, later := callFor("One"), start.Add(time.Hour)
	again.First = true
	recordStep(progress, again, Done("made"), nil, later, later)

	assert.Equal(t, later, progress.Operation.StartedAt.Time)
	closeOperation(progress.Operation, later)
	assert.Equal(t, v1alpha1.StepSkipped, progress.Operation.Steps[1].State)
	assert.Empty(t, progress.Operation.CurrentStep)
}

func TestADeferStatusStepsRecordArrivesWithTheNextWrite(t *testing.T) {
	progress := &v1alpha1.Progress{}
	quiet := v1alpha1.Step{Name: "One", State: v1alpha1.StepSucceeded, Attempts: 1, StartedAt: stamp(start), Message: "made"}
	call, later := callFor("Two"), start.Add(time.Second)
	call.Unreported = []v1alpha1.Step{quiet}
	recordStep(progress, call, Result{}, errors.New("refused"), later, later)

	assert.Equal(t, quiet, progress.Operation.Steps[0])
	assert.Equal(t, start, progress.Operation.StartedAt.Time)
	assert.Equal(t, "Two", progress.Operation.CurrentStep)
}

func TestADeadlineCountsOnlyTheTimeThatAStepCouldGoOn(t *testing.T) {
	later, waiting := start.Add(time.Hour), Waiting("Progressing", "not yet")
	intent := callFor("One")
	intent.RecordsIntent = true
	for name, tc := range map[string]struct {
		meanwhile Result
		anew      bool
		stalled   bool
	}{
		"it waited":            {meanwhile: waiting, stalled: true},
		"it was blocked":       {meanwhile: Blocked("SecretInvalid", "fix it")},
		"it was queued":        {meanwhile: Waiting(v1alpha1.ReasonQueued, "behind others")},
		"it was aborted":       {meanwhile: Result{Outcome: OutcomeAborted}},
		"its intent was fixed": {meanwhile: waiting, anew: true},
	} {
		t.Run(name, func(t *testing.T) {
			progress := &v1alpha1.Progress{}
			recordStep(progress, intent, Done("recorded"), nil, start, start)
			recordStep(progress, callFor("Two"), tc.meanwhile, nil, start, start)
			if tc.anew {
				recordStep(progress, intent, Done("recorded"), nil, later, later)
			}
			resumed := recordStep(progress, callFor("Two"), waiting, nil, later, later)
			assert.Equal(t, tc.stalled, resumed.step.Reason == v1alpha1.ReasonDeadlineExceeded)

			overdue := later.Add(time.Minute)
			assert.Equal(t, v1alpha1.ReasonDeadlineExceeded, recordStep(progress, callFor("Two"), waiting, nil, overdue, overdue).step.Reason)
		})
	}
}

func TestAQueuedStepHasNoDeadline(t *testing.T) {
	progress, queued, later := &v1alpha1.Progress{}, Waiting(v1alpha1.ReasonQueued, "behind others"), start.Add(time.Hour)
	recordStep(progress, callFor("One"), Waiting("Progressing", "not yet"), nil, start, start)
	assert.Equal(t, v1alpha1.ReasonQueued, recordStep(progress, callFor("One"), queued, nil, later, later).step.Reason)
}
