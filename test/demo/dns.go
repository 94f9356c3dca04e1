package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

func (d *demo) publish(ctx context.Context) error {
	text, err := os.ReadFile(filepath.Join(d.lab.Root, "deploy/samples/dns.yaml"))
	if err != nil {
		return err
	}
	say("The sample gets the addresses and keys of the lab's BIND and PowerDNS, and a short TTL.")
	local := strings.NewReplacer(
		"192.0.2.53:53", d.dns.Address(nameservers.Root), "Y2hhbmdlLW1l", nameservers.TSIGSecret,
		"https://dns.example.com", d.dns.Public.URL, "change-me", nameservers.ClusterKey, "ttl: 60", "ttl: 1",
	)
	path := filepath.Join(d.lab.Dir, "dns.yaml")
	if err := os.WriteFile(path, []byte(local.Replace(string(text))), 0o600); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "apply", "-f", path); err != nil {
		return err
	}
	key, names := client.ObjectKeyFromObject(d.bridge), &v1alpha1.ClusterDNS{}
	if err := followUntilReady(ctx, d, key, names, &v1alpha1.ClusterDNSList{}, func(c *v1alpha1.ClusterDNS) v1alpha1.Progress { return c.Status.Progress }); err != nil {
		return err
	}
	if err := d.lab.Client.Get(ctx, key, names); err != nil {
		return err
	}
	say("A resolver at %s, which knows only the lab's root, is asked:", d.dns.Resolver)
	for _, want := range [][2]string{{"api.", d.bridge.Spec.MetalLBVirtualIP}, {"console.apps.in.", string(names.Spec.IngressAddresses[0])}} {
		name := want[0] + names.Status.Domain
		got, err := d.dns.Resolve(ctx, name, dns.TypeA)
		if err != nil || !slices.Equal(got, want[1:]) {
			return errors.Join(fmt.Errorf("%s resolves to %v, not %s", name, got, want[1]), err)
		}
		say("%s is %s", name, got[0])
	}
	return nil
}

func (d *demo) unpublish(ctx context.Context) error {
	if err := d.kubectl(ctx, "delete", "clusterdns", "-n", d.bridge.Namespace, d.bridge.Name); err != nil {
		return err
	}
	if zones, err := d.dns.Public.Zones(ctx); err != nil || len(zones) > 0 {
		return errors.Join(fmt.Errorf("left behind: %v", zones), err)
	}
	say("PowerDNS has no zone any more.")
	return nil
}
