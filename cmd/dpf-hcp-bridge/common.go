package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

// common is what the operator and the prefix agent are both told.
type common struct {
	kubeconfig                                 string
	metricsAddress, probeAddress, pprofAddress string
	logLevel, logFormat                        string
}

func (s *common) addFlags(flags *pflag.FlagSet, namespace *string, usage string) {
	flags.StringVar(namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), resource.DefaultNamespaces.Own), usage)
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig of the management cluster (default: KUBECONFIG, else in-cluster)")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "address of /metrics; 0 is off")
	flags.StringVar(&s.probeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "address of Go's profiler, which has no authentication; 0 is off")
	flags.StringVar(&s.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&s.logFormat, "log-format", "json", "json or console")
}

func checkNamespace(flag, name string) error {
	if reasons := validation.IsDNS1123Label(name); len(reasons) > 0 {
		return fmt.Errorf("--%s %q is not a namespace's name: %s", flag, name, strings.Join(reasons, "; "))
	}
	return nil
}

// begin makes the process's logger, and finds the cluster.
func (s common) begin() (logr.Logger, *rest.Config, error) {
	log, err := s.logger()
	if err != nil {
		return log, nil, err
	}
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	config, err := s.restConfig()
	return log, config, err
}

// manager serves the metrics and the probes. Neither probe depends on another system: a pod that stays up is what reports an outage.
func (s common) manager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	options.Metrics, options.HealthProbeBindAddress, options.PprofBindAddress = metricsserver.Options{BindAddress: s.metricsAddress}, s.probeAddress, s.pprofAddress
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	return mgr, cmp.Or(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

func (s common) logger() (logr.Logger, error) {
	level, err := zapcore.ParseLevel(s.logLevel)
	if err != nil {
		return logr.Logger{}, fmt.Errorf("--log-level %q is not debug, info, warn or error", s.logLevel)
	}
	if s.logFormat != "json" && s.logFormat != "console" {
		return logr.Logger{}, fmt.Errorf("--log-format %q is not json or console", s.logFormat)
	}
	config := zap.NewProductionConfig()
	config.Level, config.Encoding = zap.NewAtomicLevelAt(level), s.logFormat
	config.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	// Sampling would drop approvals, which are an audit trail.
	config.Sampling, config.DisableStacktrace, config.DisableCaller = nil, true, true
	logger, err := config.Build()
	if err != nil {
		return logr.Logger{}, err
	}
	return zapr.NewLogger(logger), nil
}

// restConfig never falls back to ~/.kube/config: a process with these rights runs only where it is told to.
func (s common) restConfig() (*rest.Config, error) {
	var config *rest.Config
	var err error
	if s.kubeconfig == "" && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		config, err = rest.InClusterConfig()
	} else {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = s.kubeconfig
		config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	}
	if err != nil {
		return nil, fmt.Errorf("finding the management cluster (outside a pod, give --kubeconfig or KUBECONFIG): %w", err)
	}
	config.UserAgent = resource.FieldManager + "/" + version.Version
	return config, nil
}
