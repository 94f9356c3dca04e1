package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
)

// kill stops the product dead while it creates a HostedCluster, and times the way to that write's second try.
func (b *bench) kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.withLab(ctx, quiet, func(l *lab.Lab) error {
		proxy, err := faultproxy.Start(l)
		if err != nil {
			return err
		}
		product, err := b.startProduct(ctx, l, lab.ProductOptions{APIServerURL: proxy.URL})
		if err != nil {
			return err
		}
		var tries atomic.Int32
		reached := make(chan time.Time, 2)
		proxy.OnWrite(func(write *faultproxy.Write) {
			if write.Resource != "hostedclusters" || write.DryRun {
				return
			}
			try := tries.Add(1)
			if try <= 2 {
				reached <- time.Now()
			}
			if try == 1 {
				<-write.Abandoned()
				write.Drop()
			}
		})
		const victim site = 1
		if err := prepare(ctx, l, victim); err != nil {
			return err
		}
		if err := create(l)(ctx, victim); err != nil {
			return err
		}
		var at [2]time.Time
		for try := range at {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case at[try] = <-reached:
			}
			if try == 0 {
				if err := product.Restart(ctx); err != nil {
					return err
				}
			}
		}
		report("Worker killed in the middle of a step", "work resumes after %s", seconds(at[1].Sub(at[0])))
		return awaitReady(ctx, l, victim)
	})
}
