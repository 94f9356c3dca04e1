package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

const (
	settleTime = 5 * time.Second
	// idleTime covers two of the watcher's checks of every workflow.
	idleTime = 65 * time.Second
)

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
		more := after.since(before)
		report(fmt.Sprintf("%d bridges idle for %s", len(all), idleTime),
			"%d API writes, %d reads, %d requests to hosted clusters, %d history events; their timers make %.1f actions per bridge an hour",
			more[writes]+more[events], more[reads]+more[watchesOpened], more[hostedRequests], more[historyEvents], hourly/float64(len(all)))
		return nil
	})
}
