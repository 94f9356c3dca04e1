package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// fleetStatus lists copies of one bridge that came up, status and all. The product is stopped by then, and so leaves them alone.
func (b *bench) fleetStatus(ctx context.Context) error {
	return b.withProduct(ctx, lab.Options{WithoutAudit: true}, func(l *lab.Lab, product *lab.Product) error {
		first, count, model := site(1), b.scaled(1000), &v1alpha1.DPFHCPBridge{}
		plugin, err := l.Build(ctx, "kubectl-dpfhcp")
		if err != nil {
			return err
		}
		if err := bringUp(ctx, l, first); err != nil {
			return err
		}
		product.Kill()
		if err := l.Client.Get(ctx, first.key(), model); err != nil {
			return err
		}
		// Another has warmed the product up.
		err = each(ctx, count-2, clients, func(ctx context.Context, i int) error {
			copied := model.DeepCopy()
			copied.Name, copied.ResourceVersion = fmt.Sprint("copy-", i), ""
			if err := l.Client.Create(ctx, copied); err != nil {
				return err
			}
			model.Status.DeepCopyInto(&copied.Status)
			return l.Client.Status().Update(ctx, copied)
		})
		if err != nil {
			return err
		}
		var runs samples
		for range 5 {
			run, err := timed(func() error {
				out, err := exec.CommandContext(ctx, plugin, "status", "-A", "--kubeconfig", l.Management.Kubeconfig).CombinedOutput()
				if err != nil || !bytes.Contains(out, fmt.Appendf(nil, "%d of %[1]d Ready", count)) {
					return fmt.Errorf("status -A ended with %v: %.500s", err, out)
				}
				return nil
			})
			if err != nil {
				return err
			}
			runs = append(runs, run.took)
		}
		report(fmt.Sprintf("kubectl dpfhcp status -A over %d bridges", count), "median %s, slowest %s", runs.quantile(0.5), runs.quantile(1))
		return nil
	})
}
