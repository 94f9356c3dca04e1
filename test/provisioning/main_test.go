// Package provisioning tests the real binary, with provisioning on, against stand-ins for
// DPF, the ignition server and BMCs. All tests share one lab and one product, and most one
// bridge. A test that disturbs any of them does not call t.Parallel, and puts things back.
package provisioning

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

var (
	theLab  *lab.Lab
	dc      *datacenter.Datacenter
	product *lab.Product

	sharedBridge  = lab.NewBridge("shared", "dpus", labtest.NewVIP())
	sharedProfile = datacenter.NewProfile(sharedBridge, "common")
)

func TestMain(m *testing.M) {
	os.Exit(labtest.Main(m, lab.Options{}, setUp, "power", "once", "claims", "guards", "removal", "stray"))
}

func setUp(ctx context.Context, l *lab.Lab) (err error) {
	theLab = l
	if dc, err = datacenter.Start(ctx, l, 0); err != nil {
		return err
	}
	options := lab.ProductOptions{Args: []string{"--workflow-check-interval=2s", "--request-timeout=5s"}, Env: []string{dc.TrustCA()}}
	if product, err = l.StartProduct(ctx, datacenter.WithProvisioning(options)); err != nil {
		return err
	}
	namespace := sharedBridge.Namespace
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		lab.NewPullSecret(namespace, "password"), lab.NewSSHKey(namespace), dpf.NewCluster(namespace, "dpus"), sharedBridge, sharedProfile,
	}
	for _, object := range append(objects, dc.NewInputs(namespace)...) {
		if err := l.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// site is a bridge with the inputs that its profiles and hosts share.
type site struct {
	*labtest.Fixture
	// wire is set in a test that freezes the product.
	wire *tripwire
}

// Eventually does not count the time for which the product is frozen.
func (s site) Eventually(check func() error) {
	s.T.Helper()
	frozen := false
	s.Fixture.Eventually(func() error {
		s.T.Helper()
		if frozen = s.wire != nil && s.wire.frozen(); frozen {
			return nil
		}
		return check()
	})
	if frozen {
		<-s.wire.cutOff
		s.Fixture.Eventually(check)
	}
}

// sharedSite is for a test that leaves the bridge as it is.
func sharedSite(t *testing.T) site {
	return site{Fixture: &labtest.Fixture{T: t, Lab: theLab, Ctx: context.Background(), Namespace: sharedBridge.Namespace, Bridge: sharedBridge.DeepCopy()}}
}

// ownSite has a bridge of the test's own, which is not created yet.
func ownSite(t *testing.T) site {
	s := site{Fixture: labtest.New(t, theLab)}
	s.Create(dc.NewInputs(s.Namespace)...)
	return s
}

var names atomic.Int64

func uniqueName(kind string) string { return fmt.Sprintf("%s%dx", kind, names.Add(1)) }
