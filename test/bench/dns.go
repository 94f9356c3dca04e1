package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// publish gives a cluster its names, under the domain of that name.
type publish func(ctx context.Context, cluster string) error

func (b *bench) domains(ctx context.Context) error {
	return b.withLab(ctx, lab.Options{WithoutAudit: true}, func(l *lab.Lab) error {
		servers, err := nameservers.Start(ctx, l)
		if err != nil {
			return err
		}
		if _, err := l.StartProduct(ctx, servers.WithDNS(lab.ProductOptions{})); err != nil {
			return err
		}
		const namespace = "names"
		parent, tsig := servers.NewBINDParent("east")
		settings, key := servers.NewSettings(namespace, parent.Name)
		for _, object := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, tsig, parent, key} {
			if err := l.Client.Create(ctx, object); err != nil {
				return err
			}
		}
		apply := func(ctx context.Context, cluster string) error {
			return l.Client.Create(ctx, &v1alpha1.ClusterDNS{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster}, Spec: v1alpha1.ClusterDNSSpec{
				DNSSettings: settings, ClusterName: cluster, Domain: v1alpha1.DNSName(cluster + "." + nameservers.BINDZone), APIAddresses: []v1alpha1.IPAddress{"192.0.2.10"},
			}})
		}
		if _, err := resolvable(ctx, servers, "warm", 1, apply); err != nil {
			return err
		}

		var product, floor samples
		for i := range b.scaled(10) {
			bare, unmeasured := resolvable(ctx, servers, fmt.Sprint("bare", i), 1, bareDomain(servers))
			one, err := resolvable(ctx, servers, fmt.Sprint("one", i), 1, apply)
			if err = cmp.Or(unmeasured, err); err != nil {
				return err
			}
			product, floor = append(product, one.took), append(floor, bare.took)
		}
		report("One ClusterDNS, applied to resolvable", "median %s, floor %s", product.quantile(0.5).Round(time.Millisecond), floor.quantile(0.5).Round(time.Millisecond))

		count := b.scaled(100)
		bare, unmeasured := resolvable(ctx, servers, "bare", count, bareDomain(servers))
		many, err := resolvable(ctx, servers, "many", count, apply)
		if err = cmp.Or(unmeasured, err); err != nil {
			return err
		}
		report(fmt.Sprint(count, " ClusterDNSes at once"), "%s, %s; %s", seconds(many.took), beside(many.took, bare.took), many.cpu)
		return nil
	})
}

// resolvable times the way until the resolver gives every cluster's names. It is asked only once
// the delegation is there, since it would remember that a name is missing.
func resolvable(ctx context.Context, servers *nameservers.Servers, prefix string, count int, apply publish) (timing, error) {
	return timed(func() error {
		if err := each(ctx, count, clients, func(ctx context.Context, i int) error { return apply(ctx, fmt.Sprint(prefix, "-", i)) }); err != nil {
			return err
		}
		for i := range count {
			domain := fmt.Sprint(prefix, "-", i, ".", nameservers.BINDZone)
			err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
				if delegation, err := nameservers.Ask(ctx, servers.Address(nameservers.Root), "in."+domain, dns.TypeNS); len(delegation) == 0 {
					return false, err
				}
				api, noAPI := servers.Resolve(ctx, "api."+domain, dns.TypeA)
				apps, err := servers.Resolve(ctx, "x.apps.in."+domain, dns.TypeA)
				return len(slices.Concat(api, apps)) == 2, cmp.Or(noAPI, err)
			})
			if err != nil {
				return fmt.Errorf("waiting for %s: %w", domain, err)
			}
		}
		return nil
	})
}

// bareDomain makes the product's four writes to the name servers, and nothing else.
func bareDomain(servers *nameservers.Servers) publish {
	power := dnsprovider.PowerDNS{URL: servers.Public.URL, Key: nameservers.ClusterKey, Client: http.DefaultClient}
	return func(ctx context.Context, cluster string) error {
		domain := cluster + "." + nameservers.BINDZone + "."
		if err := servers.Update(ctx, nameservers.BINDZone, nil, []string{"api." + domain + " 1 A 192.0.2.10", "_dpfhcp." + domain + " 1 TXT bare"}); err != nil {
			return err
		}
		zone, err := power.Create(ctx, dnsprovider.Zone{ID: "in." + domain, Name: "in." + domain, NameServers: []string{nameservers.Public + "."}, TTL: 1})
		if err != nil {
			return err
		}
		err = power.Change(ctx, *zone, nil, []dnsprovider.RecordSet{
			dnsprovider.NewSet("*.apps."+zone.Name, dnsprovider.A, 1, "203.0.113.80"), dnsprovider.NewSet("_acme-challenge.apps."+zone.Name, dnsprovider.CNAME, 1, "_acme-challenge."+domain),
		})
		if err != nil {
			return err
		}
		return servers.Update(ctx, nameservers.BINDZone, nil, []string{zone.Name + " 1 NS " + nameservers.Public + "."})
	}
}
