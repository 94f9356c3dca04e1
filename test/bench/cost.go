package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// cost counts what the product does for one bridge, from its creation until it is Ready and all has been quiet for settleTime.
func (b *bench) cost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.withProduct(ctx, lab.Options{}, func(l *lab.Lab, _ *lab.Product) error {
		running := []site{warmSite}
		before, err := activityAtRest(ctx, l, running)
		if err != nil {
			return err
		}
		var costs []tally
		for _, s := range sites(1, b.scaled(5)) {
			if err := bringUp(ctx, l, s); err != nil {
				return err
			}
			running = append(running, s)
			after, err := activityAtRest(ctx, l, running)
			if err != nil {
				return err
			}
			costs, before = append(costs, after.since(before)), after
		}
		median := func(what counter) int {
			var counts []int
			for _, cost := range costs {
				counts = append(counts, cost[what])
			}
			slices.Sort(counts)
			return counts[len(counts)/2]
		}
		report("One bridge, applied to Ready and idle", "%d reads, %d writes, %d activities (medians, n=%d); floor %d writes (%.2f x), no read, no activity",
			median(reads), median(writes), median(activities), len(costs), len(floorWrites), float64(median(writes))/float64(len(floorWrites)))
		report("  reads", "each get and list of the management API, whatever its answer")
		report("  writes", "each create, update, patch and delete there but of events: %d of status, %d dry runs, %d refused",
			median(statusWrites), median(dryRuns), median(refusedWrites))
		report("  activities", "those scheduled by the bridge's workflow and by its CSR child")
		report("  counted apart", "%d writes of events, %d watches opened, %d requests to the hosted API", median(events), median(watchesOpened), median(hostedRequests))
		return nil
	})
}

func activityAtRest(ctx context.Context, l *lab.Lab, all []site) (activity, error) {
	before, err := activityAfter(ctx, l, all, 0)
	for err == nil {
		var after activity
		if after, err = activityAfter(ctx, l, all, settleTime); err == nil && after.tally == before.tally {
			return after, nil
		}
		before = after
	}
	return activity{}, fmt.Errorf("waiting for the product to be idle: %w", err)
}
