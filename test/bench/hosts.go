package main

import (
	"context"
	"fmt"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
)

const dpusPerHost = 2

// manyHosts times hosts that are applied together, until every DPU is a Ready Node.
func (b *bench) manyHosts(ctx context.Context) error {
	var first timing
	for _, count := range b.sizes(50) {
		err := b.withDatacenter(ctx, func(l *lab.Lab, dc *datacenter.Datacenter, profile *v1alpha1.DPUProfile, product *lab.Product) error {
			measured, err := provision(ctx, l, dc, profile, count)
			if err != nil {
				return err
			}
			memory, err := peakMemory(product.PID())
			if err != nil {
				return err
			}
			report(fmt.Sprintf("%d hosts with %d DPUs each at once", count, dpusPerHost), "%s%s; peak memory %d MiB", seconds(measured.took), first.growth(measured), memory)
			report("  CPU", "%s", measured.cpu)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withDatacenter runs a measurement with provisioning on, and a Ready profile of the warm bridge.
func (b *bench) withDatacenter(ctx context.Context, measure func(*lab.Lab, *datacenter.Datacenter, *v1alpha1.DPUProfile, *lab.Product) error) error {
	provisioning := *b
	provisioning.provisioning = true
	return b.withLab(ctx, quiet, func(l *lab.Lab) error {
		dc, err := datacenter.Start(ctx, l, 0)
		if err != nil {
			return err
		}
		product, err := provisioning.startProduct(ctx, l, lab.ProductOptions{})
		if err != nil {
			return err
		}
		profile := datacenter.NewProfile(warmSite.bridge(), "fleet")
		for _, object := range append(dc.NewInputs(profile.Namespace), profile) {
			if err := l.Client.Create(ctx, object); err != nil {
				return err
			}
		}
		if err := awaitObject(ctx, l, profile, &profile.Status.Progress); err != nil {
			return err
		}
		return measure(l, dc, profile, product)
	})
}

func provision(ctx context.Context, l *lab.Lab, dc *datacenter.Datacenter, profile *v1alpha1.DPUProfile, count int) (timing, error) {
	servers, hosts := make([]*datacenter.Server, count), make([]*v1alpha1.DPUHost, count)
	for i := range count {
		server, err := dc.AddServer(dpusPerHost)
		if err != nil {
			return timing{}, err
		}
		servers[i], hosts[i] = server, server.NewHost(profile, fmt.Sprintf("host-%04d", i))
	}

	measured, err := timed(func() error {
		err := each(ctx, count, clients, func(ctx context.Context, i int) error { return l.Client.Create(ctx, hosts[i]) })
		for i := 0; i < count && err == nil; i++ {
			err = awaitObject(ctx, l, hosts[i], &hosts[i].Status.Progress)
		}
		return err
	})
	if err != nil {
		return measured, err
	}
	// A fast run counts only if it was also right.
	for i, server := range servers {
		if stats := server.Stats(); stats.Cuts != 1 || !stats.Powered {
			return measured, fmt.Errorf("%s lost power %d times and is now %s; want once, and On", hosts[i].Name, stats.Cuts, stats.Power)
		}
	}
	if violations := dc.DPF.TakeViolations(); len(violations) > 0 {
		return measured, fmt.Errorf("DPF was mistreated: %v", violations)
	}
	return measured, nil
}
