package kinds

import (
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/spf13/pflag"

	activities "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	watcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/clusterdns"
	workflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/clusterdns"
)

var dnsSettings = &activities.Settings{Google: dnsprovider.NewGoogle()}

var domains = descriptor[*v1alpha1.ClusterDNS]{
	workflow:   workflows.Definition,
	activities: dnsSettings.Kind,
	watch:      watcher.Setup,
	gauges:     metrics.ClusterDNS,
	plugin:     plugin.ClusterDNS,
	feature:    &Feature{Flag: "dns", Usage: "also give clusters their DNS zones, from ClusterDNSes and DNSParents", AddFlags: dnsFlags, CheckFlags: checkDNSFlags},
}

func dnsFlags(flags *pflag.FlagSet) {
	google := dnsSettings.Google
	flags.StringVar(&dnsSettings.Asker.Resolver, "dns-resolver", "", "HOST:PORT of the resolver that finds name servers' addresses (default: the system's)")
	flags.IntVar(&dnsSettings.Asker.Port, "dns-port", 53, "port on which name servers are asked")
	flags.StringVar(&dnsSettings.ServiceAccount, "service-account", "dpf-hcp-bridge", "the operator's own service account, whose token opens a parent zone in Cloud DNS")
	flags.StringVar(&google.DNSURL, "google-dns-url", google.DNSURL, "address of the Cloud DNS API")
	flags.StringVar(&google.STSURL, "google-sts-url", google.STSURL, "address of Google's Security Token Service")
	flags.StringVar(&google.IAMURL, "google-iam-url", google.IAMURL, "address of Google's IAM Credentials API")
}

func checkDNSFlags() error {
	var faults []error
	asker, google := dnsSettings.Asker, dnsSettings.Google
	if host, _, err := net.SplitHostPort(asker.Resolver); asker.Resolver != "" && (err != nil || host == "") {
		faults = append(faults, fmt.Errorf("--dns-resolver %q is not HOST:PORT, such as 192.0.2.53:53", asker.Resolver))
	}
	if asker.Port < 1 || asker.Port > 65535 {
		faults = append(faults, fmt.Errorf("--dns-port %d is not from 1 to 65535", asker.Port))
	}
	for _, flag := range [][2]string{{"dns", google.DNSURL}, {"sts", google.STSURL}, {"iam", google.IAMURL}} {
		if link, err := url.Parse(flag[1]); err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" {
			faults = append(faults, fmt.Errorf("--google-%s-url %q is not an http or https URL", flag[0], flag[1]))
		}
	}
	return errors.Join(faults...)
}
