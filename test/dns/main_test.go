// Package dns tests the real binary, with DNS on, against BIND, PowerDNS and a stand-in for Google.
// All tests share one lab and one product. A test that disturbs either does not call t.Parallel.
package dns

import (
	"context"
	"os"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/clouddns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

var (
	theLab     *lab.Lab
	servers    *nameservers.Servers
	google     *clouddns.Google
	kubernetes *faultproxy.Proxy
	product    *lab.Product
	platform   v1alpha1.CloudDNS
)

// parents are the DNSParents that every test may use, with their zones.
var parents = map[string]string{"bind": nameservers.BINDZone, "powerdns": nameservers.PowerZone, "cloud": nameservers.CloudZone}

const (
	operatorAccount = "system:serviceaccount:" + lab.Namespace + ":dpf-hcp-bridge"
	hostedAccount   = "system:serviceaccount:kube-system:dpf-hcp-bridge-dns"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m, lab.Options{WithoutAudit: true}, setUp)) }

func setUp(ctx context.Context, l *lab.Lab) (err error) {
	theLab = l
	if servers, err = nameservers.Start(ctx, l); err != nil {
		return err
	}
	if google, err = clouddns.Start(l, servers); err != nil {
		return err
	}
	if kubernetes, err = faultproxy.Start(l); err != nil {
		return err
	}
	options := lab.ProductOptions{Args: append(google.Flags(), "--request-timeout=5s"), APIServerURL: kubernetes.URL}
	if product, err = l.StartProduct(ctx, servers.WithDNS(options)); err != nil {
		return err
	}
	platform = google.Trust(clouddns.PlatformProject, l.Management, operatorAccount)
	bind, tsig := servers.NewBINDParent("bind")
	power, key := servers.NewPowerParent("powerdns")
	cloud := nameservers.NewParent("cloud", nameservers.CloudZone, v1alpha1.DNSParentProvider{CloudDNS: &platform})
	for _, object := range []client.Object{tsig, key, bind, power, cloud} {
		if err := l.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
