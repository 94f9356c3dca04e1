package main

import (
	"context"
	"fmt"
	"net"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

// neighbours is oneCSR beside a bridge whose hosted API is down, one whose API hangs, and one that is flooded.
func (b *bench) neighbours(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.withProduct(ctx, quiet, func(l *lab.Lab, _ *lab.Product) error {
		hosted, err := l.SharedHosted(ctx)
		if err != nil {
			return err
		}
		troubled, release, err := l.ReserveHosted(ctx)
		if err != nil {
			return err
		}
		defer release()
		others := sites(1, 3)
		for _, s := range others {
			l.HyperShift.Set(s.key(), func(b *hypershift.Behavior) { b.Hosted = troubled.Index })
		}
		if err := bringUp(ctx, l, others...); err != nil {
			return err
		}
		count, junk := b.scaled(100), b.scaled(10000)
		kubelets, err := expectDPUs(ctx, l, hosted, 2*count)
		if err != nil {
			return err
		}
		before, err := oneByOne(ctx, hosted, kubelets[:count])
		if err != nil {
			return err
		}

		for i, fault := range []proxy.Fault{proxy.Refuse, proxy.Hang} {
			l.Proxy.SetFault(net.JoinHostPort(others[i].vip(), "6443"), fault)
		}
		stranger := kubelet.New(troubled.Config, "stranger", "192.0.2.99")
		if err := each(ctx, junk, clients, func(ctx context.Context, _ int) error {
			_, err := stranger.BootstrapRequest().Send(ctx, troubled.Config)
			return err
		}); err != nil {
			return err
		}
		after, err := oneByOne(ctx, hosted, kubelets[count:])
		if err == nil {
			report(fmt.Sprintf("One CSR, beside outages and %d junk CSRs", junk), "median %s, p99 %s (n=%d); before them %s, p99 %s",
				after.quantile(0.5), after.quantile(0.99), count, before.quantile(0.5), before.quantile(0.99))
		}
		return err
	})
}
