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
// and starts the product, if the tests want it running. A package that is too long to run whole on
// every commit names the files that must run all the same, without _test.go.
func Main(m *testing.M, options lab.Options, setUp func(context.Context, *lab.Lab) error, always ...string) int {
	if err := thin(always); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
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
