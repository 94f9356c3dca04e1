package main

import (
	"context"
	"crypto/fips140"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/temporalconn"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

const (
	// stopTimeout is less than the pod's grace period.
	stopTimeout = 18 * time.Second
	// eventBurst lets a whole operation's events through, where client-go's default would drop some.
	eventBurst = 200
	// gcPercent trades some CPU for memory: most of the heap is connections and workflows that last as long as their bridges.
	gcPercent = 50
)

type process struct {
	settings
	kinds.Process
	log     logr.Logger
	running []kinds.Running
	leads   atomic.Bool
}

func run(ctx context.Context, s settings) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log, config, err := s.begin()
	if err != nil {
		return err
	}
	p := &process{settings: s, log: log}
	if err := p.connectKubernetes(config); err != nil {
		return err
	}
	if err := p.connectTemporal(); err != nil {
		return err
	}
	defer p.Temporal.Client.Close()
	var names []string
	p.Kinds = s.kinds()
	for _, kind := range p.Kinds {
		p.running, names = append(p.running, kind.Setup(&p.Process)), append(names, resource.KindOf(kind.Object).Kind)
	}
	log.Info("Starting", "version", version.Version, "fips", fips140.Enabled(), "temporal", p.Temporal.Address, "kinds", names)
	return p.serve(ctx, config)
}

func (p *process) connectKubernetes(config *rest.Config) error {
	mode, err := hosted.ParseMode(p.hostedAPI)
	if err != nil {
		return fmt.Errorf("--hosted-api: %w", err)
	}
	live, err := resource.NewClient(config, p.requestTimeout)
	if err != nil {
		return err
	}
	p.Cache = &watcher.Cache{Live: live, Log: p.log}

	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, p.requestTimeout
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return err
	}
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: eventBurst, QPS: 1}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	registries, _ := registry.New(p.repository) // It was checked with the other flags.
	p.Env = step.Env{
		Client: live, Cache: p.Cache, Leads: p.leads.Load, Hosted: hosted.NewClients(mode),
		Events: broadcaster.NewRecorder(resource.Scheme, corev1.EventSource{Component: resource.FieldManager}),
		Log:    p.log, Namespaces: p.namespaces, RequestTimeout: p.requestTimeout,
		Registries: registries, StrictTenancy: p.strictTenancy,
	}
	return nil
}

// connectTemporal makes a lazy client, so that the process starts, and can say what is wrong, while Temporal is down.
func (p *process) connectTemporal() error {
	options, err := temporalconn.Options()
	if err != nil {
		return err
	}
	if options.MetricsHandler, err = metrics.TemporalHandler(); err != nil {
		return err
	}
	p.Temporal = &watcher.Temporal{Address: options.HostPort, Namespace: options.Namespace, UI: p.temporalUI, Log: p.log, CheckInterval: p.checkInterval}
	options.Logger = temporallog.NewStructuredLogger(slog.New(logr.ToSlogHandler(p.log.WithName("temporal"))))
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, grpc.WithChainUnaryInterceptor(p.Temporal.Intercept))
	p.Temporal.Client, err = client.NewLazyClient(options)
	return err
}

func (p *process) serve(ctx context.Context, config *rest.Config) error {
	mgr, err := p.manager(config, manager.Options{
		Logger:                        p.log,
		LeaderElection:                p.leaderElect,
		LeaderElectionID:              "dpf-hcp-bridge-leader",
		LeaderElectionNamespace:       p.namespaces.Own,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       ptr.To(stopTimeout),
	})
	if err != nil {
		return err
	}

	started := make(chan struct{})
	if err := mgr.Add(everyReplica(func(ctx context.Context) error {
		if !p.nameTaskQueue(ctx) {
			return nil
		}
		if err := p.Cache.Start(ctx, config); err != nil && ctx.Err() == nil {
			return err
		}
		close(started)
		p.work(ctx)
		return nil
	})); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-started:
			return p.watch(ctx)
		case <-ctx.Done():
			return nil
		}
	})); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (p *process) watch(ctx context.Context) error {
	p.Temporal.Start(ctx)
	group, ctx := errgroup.WithContext(ctx)
	p.leads.Store(true)
	defer p.leads.Store(false)
	for _, kind := range p.running {
		group.Go(func() error { return kind.Controller(ctx) })
	}
	return group.Wait()
}

// everyReplica runs without waiting to be the leader.
type everyReplica func(context.Context) error

func (r everyReplica) Start(ctx context.Context) error { return r(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }
