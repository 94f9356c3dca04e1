// Package lab runs the product against real servers on loopback: etcd,
// kube-apiservers, kube-controller-managers, MetalLB's controller and Temporal.
// HyperShift, DPF and kubelets are stand-ins, each in a package below this one.
//
// Tests, benchmarks and the demo share it, so it returns errors and knows
// nothing of the testing package. Package labtest adds fixtures and assertions.
package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

// Options vary the lab. The zero value is a complete lab whose stand-ins answer at once.
type Options struct {
	// WithoutCRDs lists groups to leave out until InstallCRDs is called.
	WithoutCRDs []CRDGroup
	// WithoutImageMap leaves the image map for a chart or a test to create.
	WithoutImageMap bool
	// WithoutTemporal leaves Temporal stopped until Temporal.Start is called.
	WithoutTemporal bool
	// UntunedTemporal runs the dev server with its default settings.
	UntunedTemporal bool
	// WithoutAudit turns off the record of the product's requests, which costs CPU.
	WithoutAudit bool
	// WithoutMemoryLimit lets the servers' heaps grow. Near its limit, a server spends its time collecting garbage.
	WithoutMemoryLimit bool
	// Delays slow the HyperShift stand-in down, so that a person can follow.
	Delays hypershift.Delays
}

// Lab is a management cluster, its hosted clusters and Temporal.
type Lab struct {
	// Root is the module's folder.
	Root string
	// Dir holds every log, kubeconfig and database. Stop removes it unless LAB_KEEP is set.
	Dir string

	Management *APIServer
	// Client is an uncached administrator's client of the management cluster.
	Client   client.WithWatch
	Temporal *Temporal
	// Proxy carries the product's connections to hosted clusters.
	Proxy *proxy.Proxy

	HyperShift *hypershift.Operator
	DPF        *dpf.Manager
	// MetalLB holds back MetalLBController, which is the real one.
	MetalLB           *metallb.Gate
	MetalLBController *Process

	options  Options
	etcdURL  string
	hosted   hostedPool
	standIns standIns
	replicas replicas

	mu       sync.Mutex
	cleanups []func()
	stopped  bool
}

// Start returns a running lab, without the product. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Lab, error) {
	root, err := ModuleRoot()
	if err != nil {
		return nil, err
	}
	dir, err := newDir()
	if err != nil {
		return nil, err
	}
	l := &Lab{Root: root, Dir: dir, options: options}
	if err := l.start(ctx); err != nil {
		l.Stop()
		return nil, fmt.Errorf("start the lab: %w", err)
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context) (err error) {
	if err := l.captureLogs(); err != nil {
		return err
	}
	if l.Proxy, err = proxy.Start(); err != nil {
		return err
	}
	l.onStop(l.Proxy.Close)
	if l.Temporal, err = l.newTemporal(ctx); err != nil {
		return err
	}
	l.hosted.init()

	group, ctx := errgroup.WithContext(ctx)
	if !l.options.WithoutTemporal {
		group.Go(func() error { return l.Temporal.Start(ctx) })
	}
	group.Go(func() error { return l.startManagement(ctx) })
	return group.Wait()
}

func (l *Lab) startManagement(ctx context.Context) (err error) {
	if err := l.startEtcd(ctx); err != nil {
		return err
	}
	if l.Management, err = l.newAPIServer("management", managementRole); err != nil {
		return err
	}
	if err := l.Management.startServer(ctx); err != nil {
		return err
	}
	l.Client = l.Management.Client
	if err := l.seed(ctx); err != nil {
		return err
	}
	l.HyperShift = hypershift.New(l.Management.Config, l.Proxy, l.hostedBackend, l.options.Delays)
	if err := l.prepareMetalLB(ctx); err != nil {
		return err
	}
	l.DPF = dpf.New(l.Management.Config)
	l.onStop(l.stopStandIns)

	groups := slices.DeleteFunc([]CRDGroup{BridgeCRDs, HyperShiftCRDs, MetalLBCRDs, DPFCRDs},
		func(g CRDGroup) bool { return slices.Contains(l.options.WithoutCRDs, g) })
	return l.InstallCRDs(ctx, groups...)
}

// StopManagement kills the management API server. Its data stays in etcd.
func (l *Lab) StopManagement() {
	l.stopStandIns()
	l.Management.Stop()
}

// StartManagement brings the management API server back at the same address.
func (l *Lab) StartManagement(ctx context.Context) error {
	if err := l.Management.Start(ctx); err != nil {
		return err
	}
	return l.startStandIns(ctx)
}

// Stop ends every process that the lab started and removes its files.
func (l *Lab) Stop() {
	l.mu.Lock()
	cleanups := l.cleanups
	l.cleanups, l.stopped = nil, true
	l.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	if os.Getenv("LAB_KEEP") != "" {
		fmt.Fprintln(os.Stderr, "the lab's logs are in", l.Dir)
		return
	}
	_ = os.RemoveAll(l.Dir)
}

// OnStop ties a stand-in's end to the lab's.
func (l *Lab) OnStop(stop func()) { l.onStop(stop) }

// onStop registers a cleanup, or runs it at once if the lab has already stopped.
func (l *Lab) onStop(cleanup func()) {
	l.mu.Lock()
	stopped := l.stopped
	if !stopped {
		l.cleanups = append(l.cleanups, cleanup)
	}
	l.mu.Unlock()
	if stopped {
		cleanup()
	}
}

func (l *Lab) path(name string) string { return filepath.Join(l.Dir, name) }
