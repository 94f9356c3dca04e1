// Package e2e tests the real binary on the lab. All tests share one lab and one
// product. A test that disturbs either does not call t.Parallel, and puts things back.
package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

var (
	theLab  *lab.Lab
	product *lab.Product
)

func TestMain(m *testing.M) {
	os.Exit(labtest.Main(m, lab.Options{}, func(ctx context.Context, l *lab.Lab) (err error) {
		theLab = l
		product, err = l.StartProduct(ctx, lab.ProductOptions{Args: []string{"--workflow-check-interval=2s", "--request-timeout=5s"}})
		return err
	}, "create", "delete", "ownership", "copies", "protection", "tenancy", "csr_policy", "csr_joining", "csr_pass", "schema", "manual"))
}

// newFixture is for a test that runs beside others.
func newFixture(t *testing.T) *labtest.Fixture {
	t.Helper()
	t.Parallel()
	return labtest.New(t, theLab)
}
