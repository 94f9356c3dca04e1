package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/temporalconn"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows"
)

const (
	// stopTimeout is less than the pod's grace period.
	stopTimeout = 18 * time.Second
	// eventBurst lets a whole operation's events through, where client-go's default would drop some.
	eventBurst = 200
)

// process is what the parts of the product share.
type process struct {
	settings
	log      logr.Logger
	source   *feed.Source
	events   record.EventRecorder
	surveyor *survey.Surveyor
	cache    *survey.Cache
	temporal *watcher.Temporal

	// registrations put workflows and activities on each new worker.
	registrations []func(worker.Worker)
	// shared feeds run in every replica, and watchers in the leader.
	shared   []feed.Feed
	watchers []func(context.Context) error
}

func run(ctx context.Context, s settings) error {
	log, err := s.logger()
	if err != nil {
		return err
	}
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	config, err := s.restConfig()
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
	defer p.temporal.Client.Close()
	p.addBridges()
	log.Info("Starting", "version", version.Version, "temporal", p.temporal.Address, "provisioning", s.provisioning)
	return p.serve(ctx, config)
}

func (p *process) connectKubernetes(config *rest.Config) error {
	mode, err := hosted.ParseMode(p.hostedAPI)
	if err != nil {
		return fmt.Errorf("--hosted-api: %w", err)
	}
	management, err := kube.NewClient(config, p.requestTimeout)
	if err != nil {
		return err
	}
	if p.source, err = feed.NewSource(config, p.log); err != nil {
		return err
	}
	p.cache = survey.NewCache(p.source, management, p.namespaces.MetalLB)
	p.shared = append(p.shared, p.cache.PoolTable, p.cache.DPUTable)
	p.surveyor = &survey.Surveyor{Client: management, Namespaces: p.namespaces, Lists: p.cache, Hosted: hosted.NewClients(mode)}

	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, p.requestTimeout
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: eventBurst, QPS: 1}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	p.events = broadcaster.NewRecorder(scheme, corev1.EventSource{Component: kube.FieldManager})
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
	p.temporal = &watcher.Temporal{Address: options.HostPort, Namespace: options.Namespace, UI: p.temporalUI, Log: p.log}
	options.Logger = temporallog.NewStructuredLogger(slog.New(logr.ToSlogHandler(p.log.WithName("temporal"))))
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, grpc.WithChainUnaryInterceptor(p.temporal.Intercept))
	p.temporal.Client, err = client.NewLazyClient(options)
	return err
}

func (p *process) addBridges() {
	store := status.Bridges(p.surveyor.Client, p.events)
	steps := &activities.Bridge{Surveyor: p.surveyor, Store: store, Log: p.log, RequestTimeout: p.requestTimeout}
	p.registrations = append(p.registrations, func(w worker.Worker) {
		workflows.Register(w)
		steps.Register(w)
	})
	bridges := watcher.NewBridges(p.source, p.surveyor, p.cache, store, p.temporal, p.checkInterval)
	p.watchers = append(p.watchers, bridges.Run)
	metrics.WatchBridges(bridges.All)
	if p.provisioning {
		p.addProvisioning(steps, bridges)
	}
}

func (p *process) serve(ctx context.Context, config *rest.Config) error {
	mgr, err := manager.New(config, manager.Options{
		Logger:                        p.log,
		Metrics:                       metricsserver.Options{BindAddress: p.metricsAddress},
		HealthProbeBindAddress:        p.probeAddress,
		PprofBindAddress:              p.pprofAddress,
		LeaderElection:                p.leaderElect,
		LeaderElectionID:              "dpf-hcp-bridge-leader",
		LeaderElectionNamespace:       p.namespaces.Own,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       ptr.To(stopTimeout),
	})
	if err != nil {
		return err
	}
	// Neither probe depends on Temporal: a pod that stays up is what reports an outage.
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}

	named := make(chan struct{})
	if err := mgr.Add(everyReplica(func(ctx context.Context) error {
		if !p.nameTaskQueue(ctx) {
			return nil
		}
		close(named)
		feed.Start(ctx, p.shared...)
		p.work(ctx)
		return nil
	})); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-named:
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
	p.temporal.Start(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for _, watch := range p.watchers {
		group.Go(func() error { return watch(ctx) })
	}
	return group.Wait()
}

// everyReplica runs without waiting to be the leader.
type everyReplica func(context.Context) error

func (r everyReplica) Start(ctx context.Context) error { return r(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }
