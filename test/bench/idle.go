package main

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

const (
	settleTime = 5 * time.Second
	// idleTime covers two of the watcher's checks of every workflow.
	idleTime = 65 * time.Second
)

// activity is all that a product has done so far.
type activity struct {
	writes, reads, hosted, events int
	// timers holds the length of each workflow's running timer.
	timers []time.Duration
}

func (b *bench) idle(ctx context.Context) error {
	all := sites(1, b.scaled(20))
	return b.withProduct(ctx, lab.Options{}, func(l *lab.Lab, _ *lab.Product) error {
		if err := bringUp(ctx, l, all...); err != nil {
			return err
		}
		before, err := activityAfter(ctx, l, all, settleTime)
		if err != nil {
			return err
		}
		after, err := activityAfter(ctx, l, all, idleTime)
		if err != nil {
			return err
		}
		// Each timer that fires is followed by one activity, and Temporal counts both as actions.
		var hourly float64
		for _, timer := range after.timers {
			hourly += 2 / timer.Hours()
		}
		report(fmt.Sprintf("%d bridges idle for %s", len(all), idleTime),
			"%d API writes, %d reads, %d requests to hosted clusters, %d history events; their timers make %.1f actions per bridge an hour",
			after.writes-before.writes, after.reads-before.reads, after.hosted-before.hosted, after.events-before.events, hourly/float64(len(all)))
		return nil
	})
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
		if request.IsWrite() {
			seen.writes++
		} else {
			seen.reads++
		}
	}
	hosted, err := l.SharedHosted(ctx)
	if err != nil {
		return seen, err
	}
	if requests, err = hosted.Audit.Requests(); err != nil {
		return seen, err
	}
	seen.hosted = len(requests)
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
	for history := l.Temporal.Client.GetWorkflowHistory(ctx, id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); a.events++ {
		event, err := history.Next()
		if err != nil {
			return err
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
