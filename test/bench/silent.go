package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

const (
	// starved ends a measurement that silent BMCs hold up.
	starved = 5 * time.Minute
	// prompt is well under the time for which the product waits for one BMC.
	prompt = 5 * time.Second
)

// silentBMCs times CSRs, and the switching on of a host, beside hosts whose BMCs accept and never answer.
func (b *bench) silentBMCs(ctx context.Context) error {
	return b.withDatacenter(ctx, func(l *lab.Lab, dc *datacenter.Datacenter, profile *v1alpha1.DPUProfile, _ *lab.Product) error {
		hosted, err := l.SharedHosted(ctx)
		if err != nil {
			return err
		}
		count := b.scaled(100)
		kubelets, err := expectDPUs(ctx, l, hosted, 2*count)
		if err != nil {
			return err
		}
		timeCSRs := func(first int) (samples, error) {
			ctx, cancel := context.WithTimeout(ctx, starved)
			defer cancel()
			waits, err := oneByOne(ctx, hosted, kubelets[first:first+count])
			if ctx.Err() != nil && len(waits) > 0 {
				return waits, nil
			}
			return waits, err
		}
		before, err := timeCSRs(0)
		if err != nil {
			return err
		}
		off, err := strandHost(ctx, l, dc, profile)
		if err != nil {
			return err
		}
		silent, err := addSilentHosts(ctx, l, dc, profile, b.scaled(500))
		if err != nil {
			return err
		}

		waiting := hanging(silent)
		after, err := timeCSRs(count)
		if err != nil {
			return fmt.Errorf("no CSR was approved beside the silent BMCs: %w", err)
		}
		report(fmt.Sprintf("One CSR, beside %d silent BMCs", len(silent)), "median %s, p99 %s (n=%d); before them %s, p99 %s; calls hanging at the start: %d",
			after.quantile(0.5), after.quantile(0.99), len(after), before.quantile(0.5), before.quantile(0.99), waiting)

		waiting = hanging(silent)
		off.Set(func(b *redfish.Behavior) { b.IgnoreOns = 0 })
		began := time.Now()
		if err := until(ctx, starved, func() bool { return off.Stats().Powered }); err != nil {
			return fmt.Errorf("the host that is off was not switched on beside the silent BMCs: %w", err)
		}
		took := time.Since(began)
		report("A host that is off, beside them", "switched on after %s, with On due every second; prompt (under %s): %t; calls hanging at the start: %d",
			seconds(took), prompt, took < prompt, waiting)
		return nil
	})
}

// strandHost gives a server that the product has switched off, and that ignores every On. So one is due whenever the bench looks.
func strandHost(ctx context.Context, l *lab.Lab, dc *datacenter.Datacenter, profile *v1alpha1.DPUProfile) (*datacenter.Server, error) {
	server, err := dc.AddServer(1)
	if err != nil {
		return nil, err
	}
	server.Set(func(b *redfish.Behavior) { b.IgnoreOns = math.MaxInt })
	host := server.NewHost(profile, "stranded")
	host.Spec.Timing.PowerRetrySeconds = 1
	if err := l.Client.Create(ctx, host); err != nil {
		return nil, err
	}
	return server, until(ctx, patience, func() bool { return server.Stats().Power == redfish.Off })
}

// addSilentHosts returns once the product has called each of their BMCs.
func addSilentHosts(ctx context.Context, l *lab.Lab, dc *datacenter.Datacenter, profile *v1alpha1.DPUProfile, count int) ([]*datacenter.Server, error) {
	servers := make([]*datacenter.Server, count)
	if err := each(ctx, count, clients, func(ctx context.Context, i int) (err error) {
		if servers[i], err = dc.AddServer(1); err != nil {
			return err
		}
		servers[i].Set(func(b *redfish.Behavior) { b.Silent = true })
		return l.Client.Create(ctx, servers[i].NewHost(profile, fmt.Sprintf("silent-%04d", i)))
	}); err != nil {
		return nil, err
	}
	return servers, until(ctx, patience, func() bool {
		return !slices.ContainsFunc(servers, func(s *datacenter.Server) bool { return s.Stats().Requests == 0 })
	})
}

func hanging(servers []*datacenter.Server) (calls int) {
	for _, server := range servers {
		calls += server.Stats().Hanging
	}
	return calls
}

func until(ctx context.Context, limit time.Duration, done func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, limit, true, func(context.Context) (bool, error) { return done(), nil })
}
