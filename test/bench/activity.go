package main

import (
	"context"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

type counter int

const (
	// Each request to the management API is one of these four.
	reads counter = iota
	writes
	events
	watchesOpened

	// These are parts of writes.
	statusWrites
	dryRuns
	refusedWrites

	hostedRequests
	historyEvents
	activities
	counters
)

type tally [counters]int

func (t *tally) add(request lab.Request) {
	switch {
	case request.Verb == "watch":
		t[watchesOpened]++
	case !request.IsWrite():
		t[reads]++
	case request.Resource == "events":
		t[events]++
	default:
		t[writes]++
		switch {
		case request.DryRun:
			t[dryRuns]++
		case !request.Succeeded():
			t[refusedWrites]++
		case request.Subresource == "status":
			t[statusWrites]++
		}
	}
}

// activity is all that a product has done so far.
type activity struct {
	tally tally
	// timers holds the length of each workflow's running timer.
	timers []time.Duration
}

func (a *activity) since(earlier activity) (more tally) {
	for what := range counters {
		more[what] = a.tally[what] - earlier.tally[what]
	}
	return more
}

func activityAfter(ctx context.Context, l *lab.Lab, all []site, pause time.Duration) (activity, error) {
	var seen activity
	select {
	case <-ctx.Done():
		return seen, ctx.Err()
	case <-time.After(pause):
	}
	requests, err := l.Management.Audit.Requests()
	if err != nil {
		return seen, err
	}
	for _, request := range requests {
		seen.tally.add(request)
	}
	hosted, err := l.SharedHosted(ctx)
	if err != nil {
		return seen, err
	}
	if requests, err = hosted.Audit.Requests(); err != nil {
		return seen, err
	}
	seen.tally[hostedRequests] = len(requests)
	for _, s := range all {
		bridge := &v1alpha1.DPFHCPBridge{}
		if err := l.Client.Get(ctx, s.key(), bridge); err != nil {
			return seen, err
		}
		for _, id := range []string{bridge.Status.Workflow.ID, bridge.Status.Workflow.ID + "/csr"} {
			if err := seen.addHistory(ctx, l, id); err != nil {
				return seen, err
			}
		}
	}
	return seen, nil
}

func (a *activity) addHistory(ctx context.Context, l *lab.Lab, id string) error {
	var running time.Duration
	for history := l.Temporal.Client.GetWorkflowHistory(ctx, id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); a.tally[historyEvents]++ {
		event, err := history.Next()
		if err != nil {
			return err
		}
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			a.tally[activities]++
		}
		if started := event.GetTimerStartedEventAttributes(); started != nil {
			running = started.GetStartToFireTimeout().AsDuration()
		} else if event.GetTimerFiredEventAttributes() != nil || event.GetTimerCanceledEventAttributes() != nil {
			running = 0
		}
	}
	if running > 0 {
		a.timers = append(a.timers, running)
	}
	return nil
}
