// Package chaos breaks things around the real binary, and checks what status says
// meanwhile and what is there in the end.
//
// CHAOS=all runs every fault. Otherwise a sample runs, which CHAOS_SEED picks.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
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
	// crowdSize is how many bridges share a kill. Each holds one of the worker's activity slots.
	crowdSize = 16
)

var (
	theLab  *lab.Lab
	proxy   *faultproxy.Proxy
	product *lab.Product

	everything        = os.Getenv("CHAOS") == "all"
	seed       uint64 = 1
)

func TestMain(m *testing.M) {
	if err := readSettings(); err != nil {
		fmt.Fprintln(os.Stderr, err)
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

func readSettings() (err error) {
	if value := os.Getenv("CHAOS"); value != "" && !everything {
		return fmt.Errorf("CHAOS=%s is not understood; set it to all, or leave it out", value)
	}
	if value := os.Getenv("CHAOS_SEED"); value != "" {
		if seed, err = strconv.ParseUint(value, 10, 64); err != nil {
			return fmt.Errorf("CHAOS_SEED=%s is not a whole number", value)
		}
	}
	return nil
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
func sample[T any](cases []T, n int) []T {
	cases = slices.Clone(cases)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	if everything {
		return cases
	}
	return cases[:min(n, len(cases))]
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
