// Package chaos breaks things around the real binary, and checks what status says
// meanwhile and what is there in the end.
//
// CHAOS=all runs every fault. Otherwise a sample runs, which the commit or CHAOS_SEED picks.
package chaos

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const (
	requestTimeout = 5 * time.Second
	// crowdSize is how many bridges wait out a timeout side by side. Each holds one of the worker's activity slots.
	crowdSize = 32
)

var (
	theLab  *lab.Lab
	proxy   *faultproxy.Proxy
	product *lab.Product

	everything = os.Getenv("CHAOS") == "all"
)

func TestMain(m *testing.M) {
	if value := os.Getenv("CHAOS"); value != "" && !everything {
		fmt.Fprintf(os.Stderr, "CHAOS=%s is not understood; set it to all, or leave it out\n", value)
		os.Exit(2)
	}
	os.Exit(labtest.Main(m, lab.Options{WithoutAudit: true}, func(ctx context.Context, l *lab.Lab) (err error) {
		theLab = l
		if proxy, err = faultproxy.Start(l); err != nil {
			return err
		}
		if product, err = l.StartProduct(ctx, productOptions()); err != nil {
			return err
		}
		_, err = l.SharedHosted(ctx)
		return err
	}))
}

func productOptions(args ...string) lab.ProductOptions {
	return lab.ProductOptions{
		APIServerURL: proxy.URL,
		Args:         append([]string{"--workflow-check-interval=3s", "--request-timeout=" + requestTimeout.String()}, args...),
	}
}

// startInstead runs a replica with other flags in the shared one's place, until the test ends.
func startInstead(t *testing.T, args ...string) *lab.Product {
	t.Helper()
	require.NoError(t, product.Terminate(bounded(t)))
	replica, err := theLab.StartProduct(bounded(t), productOptions(args...))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, replica.Terminate(bounded(t)))
		require.NoError(t, product.Start(bounded(t)))
	})
	return replica
}

// bounded is a context for one wait. Unlike t.Context, it also serves in a cleanup.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), labtest.Timeout)
	t.Cleanup(cancel)
	return ctx
}

// sample shuffles the cases by the seed, and keeps n of them unless every fault is to run.
func sample[T fmt.Stringer](t *testing.T, cases []T, n int) []T {
	t.Helper()
	if everything {
		n = len(cases)
	}
	return labtest.Sample(t, cases, n)
}

// room is shared by the tests that run side by side.
var room = make(chan struct{}, crowdSize)

// together runs a subtest for each case. They mostly wait, so room limits them and -parallel does not.
func together[T fmt.Stringer](t *testing.T, cases []T, test func(*testing.T, T)) {
	var running sync.WaitGroup
	for _, each := range cases {
		room <- struct{}{}
		running.Go(func() {
			defer func() { <-room }()
			t.Run(each.String(), func(t *testing.T) { test(t, each) })
		})
	}
	running.Wait()
}
