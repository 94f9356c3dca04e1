package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

func (b *bench) renumbering(ctx context.Context) error {
	return b.withLab(ctx, lab.Options{WithoutAudit: true}, func(l *lab.Lab) error {
		if _, err := l.StartProduct(ctx, network.WithPrefixes(lab.ProductOptions{})); err != nil {
			return err
		}
		link, err := network.New(ctx, l, false)
		if err != nil {
			return err
		}
		defer link.Close()
		node, err := link.AddNode(ctx)
		if err != nil {
			return err
		}
		count := b.scaled(100)
		object, err := bindPools(ctx, l, count)
		if err != nil {
			return err
		}
		if err := node.Agent.Launch(); err != nil {
			return err
		}
		var product, floor samples
		for round := range 11 {
			took, err := renumber(ctx, l, link, object, fmt.Sprintf("2001:db8:%x:", 0x100+round))
			if err != nil {
				return err
			}
			bare, err := timed(func() error { return touchPools(ctx, l, count, round) })
			if err != nil {
				return err
			}
			// The first is no renumbering.
			if round > 0 {
				product, floor = append(product, took), append(floor, bare.took)
			}
		}
		own, err := memory(node.Agent.PID(), "RssAnon")
		if err != nil {
			return err
		}
		peak, err := peakMemory(node.Agent.PID())
		report(fmt.Sprintf("From Kea's Reply to %d pools updated", count), "median %s, slowest %s, floor %s; the agent has %d MiB of its own, and a peak of %d with the binary's pages",
			product.quantile(0.5), product.quantile(1), floor.quantile(0.5), own, peak)
		return err
	})
}

func poolKey(i int) client.ObjectKey {
	return client.ObjectKey{Namespace: lab.MetalLBNamespace, Name: fmt.Sprint("pool-", i)}
}

func bindPools(ctx context.Context, l *lab.Lab, count int) (*prefixv1.DynamicPrefix, error) {
	object := &prefixv1.DynamicPrefix{ObjectMeta: metav1.ObjectMeta{Name: "uplink"}}
	object.Spec.Acquisition.DHCPv6PD = &prefixv1.DHCPv6PDSpec{Interface: network.Interface}
	for i := range count {
		pool := &metallbv1.IPAddressPool{ObjectMeta: resource.Meta(poolKey(i), nil)}
		pool.Annotations = map[string]string{prefixv1.AnnotationName: object.Name, prefixv1.AnnotationSubnet: pool.Name}
		pool.Spec.Addresses = []string{fmt.Sprintf("2001:db8:ffff::%x/128", i)}
		object.Spec.Subnets = append(object.Spec.Subnets, prefixv1.SubnetSpec{Name: pool.Name, Offset: int64(i), PrefixLength: 64})
		if err := l.Client.Create(ctx, pool); err != nil {
			return nil, err
		}
	}
	return object, l.Client.Create(ctx, object)
}

// renumber times the way from the moment at which the agent read the Reply until a watch has shown the new block in every pool.
func renumber(ctx context.Context, l *lab.Lab, link *network.Link, object *prefixv1.DynamicPrefix, network48 string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	changes, err := l.Client.Watch(ctx, &metallbv1.IPAddressPoolList{})
	if err != nil {
		return 0, err
	}
	defer changes.Stop()
	// The next Renew comes after the last round's work has died down.
	if err := link.Delegate(ctx, network.Delegation{Pool: network48 + ":/48", T1: 6, T2: 60, Preferred: 600, Valid: 600}); err != nil {
		return 0, err
	}
	for updated := map[string]bool{}; len(updated) < len(object.Spec.Subnets); {
		pool, ok := (<-changes.ResultChan()).Object.(*metallbv1.IPAddressPool)
		if !ok {
			return 0, fmt.Errorf("the watch ended with %d pools updated", len(updated))
		}
		if slices.ContainsFunc(pool.Spec.Addresses, func(entry string) bool { return strings.HasPrefix(entry, network48) }) {
			updated[pool.Name] = true
		}
	}
	done := time.Now()
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return resource.Ready(object) && strings.HasPrefix(object.Status.CurrentPrefix, network48), err
	})
	if err != nil {
		return 0, err
	}
	return done.Sub(object.Status.Agent.Prefixes[0].Since.Time), nil
}

// touchPools is the floor: one write to each pool's spec.
func touchPools(ctx context.Context, l *lab.Lab, count, round int) error {
	patch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"spec":{"avoidBuggyIPs":%t}}`, round%2 == 0))
	return each(ctx, count, clients, func(ctx context.Context, i int) error {
		return l.Client.Patch(ctx, resource.Ref[metallbv1.IPAddressPool](poolKey(i)), patch)
	})
}
