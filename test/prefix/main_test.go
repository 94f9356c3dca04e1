// Package prefix tests the real operator and agent against Kea, radvd and MetalLB's controller. Each test has a link of its own.
// All share one lab and one operator. A test that disturbs either does not call t.Parallel.
package prefix

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

var (
	theLab  *lab.Lab
	servers *nameservers.Servers
	product *lab.Product
)

func TestMain(m *testing.M) {
	os.Exit(labtest.Main(m, lab.Options{WithoutAudit: true, WithoutCRDs: []lab.CRDGroup{lab.HyperShiftCRDs, lab.DPFCRDs}}, setUp))
}

func setUp(ctx context.Context, l *lab.Lab) (err error) {
	theLab = l
	if servers, err = nameservers.Start(ctx, l); err != nil {
		return err
	}
	product, err = l.StartProduct(ctx, network.WithPrefixes(servers.WithDNS(lab.ProductOptions{})))
	return err
}

// installTheRest ends the time in which the cluster has nothing but MetalLB.
var installTheRest = sync.OnceValue(func() error {
	return theLab.InstallCRDs(context.Background(), lab.HyperShiftCRDs, lab.DPFCRDs, lab.CiliumCRDs, lab.CalicoCRDs)
})
