package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

var quiet = lab.Options{WithoutAudit: true}

// oneBridge times bridges one after another.
func (b *bench) oneBridge(ctx context.Context) error {
	all := sites(1, b.scaled(20))
	var product, floor samples
	series := func(l *lab.Lab, into *samples, apply func(context.Context, site) error, settle func(site) error) error {
		if err := prepare(ctx, l, all...); err != nil {
			return err
		}
		for _, s := range all {
			measured, err := inject(ctx, l, []site{s}, apply)
			if err != nil {
				return err
			}
			*into = append(*into, measured.took)
			if err := settle(s); err != nil {
				return err
			}
		}
		return nil
	}
	if err := b.withProduct(ctx, quiet, func(l *lab.Lab, _ *lab.Product) error {
		return series(l, &product, create(l), func(s site) error { return awaitReady(ctx, l, s) })
	}); err != nil {
		return err
	}
	if err := b.withFloor(ctx, func(l *lab.Lab, apply func(context.Context, site) error) error {
		return series(l, &floor, apply, func(site) error { return nil })
	}); err != nil {
		return err
	}
	report("One bridge, applied to kubeconfig injected", "median %s, slowest %s (n=%d); floor %s",
		product.quantile(0.5), product.quantile(1), len(product), beside(product.quantile(0.5), floor.quantile(0.5)))
	return nil
}

// atOnce applies bridges together, and gives the product's peak memory once all are Ready.
func atOnce(ctx context.Context, l *lab.Lab, product *lab.Product, all []site) (measured timing, memory int, err error) {
	if err = prepare(ctx, l, all...); err != nil {
		return measured, 0, err
	}
	if measured, err = inject(ctx, l, all, create(l)); err != nil {
		return measured, 0, err
	}
	if err = awaitReady(ctx, l, all...); err != nil {
		return measured, 0, err
	}
	memory, err = peakMemory(product.PID())
	return measured, memory, err
}

func (b *bench) manyBridges(ctx context.Context) error {
	var first timing
	for _, count := range b.sizes(100) {
		all := sites(1, count)
		var measured, floor timing
		var memory int
		if err := b.withProduct(ctx, quiet, func(l *lab.Lab, product *lab.Product) (err error) {
			measured, memory, err = atOnce(ctx, l, product, all)
			return err
		}); err != nil {
			return err
		}
		if err := b.withFloor(ctx, func(l *lab.Lab, apply func(context.Context, site) error) (err error) {
			if err = prepare(ctx, l, all...); err == nil {
				floor, err = inject(ctx, l, all, apply)
			}
			return err
		}); err != nil {
			return err
		}
		report(fmt.Sprintf("%d bridges at once", len(all)), "%s%s; floor %s; peak memory %d MiB", seconds(measured.took), first.growth(measured), beside(measured.took, floor.took), memory)
		report("  CPU", "%s", measured.cpu)
		report("  CPU of the floor", "%s", floor.cpu)
	}
	return nil
}

// clutter is the first run of manyBridges among Secrets and ConfigMaps that no bridge uses.
// Half are there when the product starts, and half arrive while it runs.
func (b *bench) clutter(ctx context.Context) error {
	pairs := b.scaled(10000) / 4
	filler := strings.Repeat("x", 4096)
	litter := func(l *lab.Lab, prefix string) error {
		return each(ctx, pairs, clients, func(ctx context.Context, i int) error {
			name := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint(prefix, i)}
			if err := l.Client.Create(ctx, &corev1.Secret{ObjectMeta: name, StringData: map[string]string{"filler": filler}}); err != nil {
				return err
			}
			return l.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"filler": filler}})
		})
	}
	return b.withLab(ctx, quiet, func(l *lab.Lab) error {
		if err := litter(l, "before-"); err != nil {
			return err
		}
		product, err := b.startProduct(ctx, l, lab.ProductOptions{})
		if err != nil {
			return err
		}
		if err := litter(l, "after-"); err != nil {
			return err
		}
		all := sites(1, b.scaled(100))
		measured, memory, err := atOnce(ctx, l, product, all)
		if err == nil {
			report(fmt.Sprintf("%d bridges among %d unrelated objects", len(all), 4*pairs), "%s; peak memory %d MiB", seconds(measured.took), memory)
		}
		return err
	})
}
