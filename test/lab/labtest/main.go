package labtest

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Main is the body of a TestMain whose tests share one lab. setUp keeps the lab
// and starts the product, if the tests want it running.
func Main(m *testing.M, options lab.Options, setUp func(context.Context, *lab.Lab) error) int {
	// This has to cover a first build of the product.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	l, err := lab.Start(ctx, options)
	if err == nil {
		defer l.Stop()
		err = setUp(ctx, l)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}
