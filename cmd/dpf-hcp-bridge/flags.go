package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
)

type settings struct {
	kubeconfig                    string
	namespaces                    resource.Namespaces
	hostedAPI, repository         string
	leaderElect, strictTenancy    bool
	metricsAddress, probeAddress  string
	pprofAddress                  string
	taskQueue, temporalUI         string
	logLevel, logFormat           string
	checkInterval, requestTimeout time.Duration
	features                      map[*kinds.Feature]*bool
}

func runCommand() *cobra.Command {
	s := settings{features: map[*kinds.Feature]*bool{}}
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the Temporal worker and, in the leader, the watcher",
		Long: `Run the Temporal worker and, in the leader, the watcher.

Temporal is found through TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY,
TEMPORAL_API_KEY_FILE and TEMPORAL_TLS_*.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := s.check(); err != nil {
				return err
			}
			return run(command.Context(), s)
		},
	}
	flags := command.Flags()
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig of the management cluster (default: KUBECONFIG, else in-cluster)")
	flags.StringVar(&s.namespaces.Own, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), resource.DefaultNamespaces.Own), "namespace of the image map and the Leases")
	flags.StringVar(&s.namespaces.MetalLB, "metallb-namespace", resource.DefaultNamespaces.MetalLB, "namespace in which MetalLB runs")
	flags.StringVar(&s.namespaces.DPF, "dpf-namespace", resource.DefaultNamespaces.DPF, "namespace in which DPF runs")
	flags.StringVar(&s.hostedAPI, "hosted-api", "auto", "how a hosted API is reached: service, kubeconfig, or auto for service in a pod")
	flags.StringVar(&s.repository, "bluefield-repository", "", "where to look up, as REPOSITORY:VERSION, a BlueField image that the image map lacks (default: no registry is contacted)")
	flags.BoolVar(&s.leaderElect, "leader-elect", false, "elect a leader, for running several replicas")
	flags.BoolVar(&s.strictTenancy, "strict-tenancy", false, "allow no claim outside a resource's own namespace unless an annotation allows it")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "address of /metrics; 0 is off")
	flags.StringVar(&s.probeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "address of Go's profiler, which has no authentication; 0 is off")
	flags.StringVar(&s.taskQueue, "task-queue", "", "Temporal task queue (default: dpf-hcp-bridge- and the start of kube-system's UID)")
	flags.StringVar(&s.temporalUI, "temporal-ui-url", "", "address of the Temporal UI, for links in status")
	flags.StringVar(&s.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&s.logFormat, "log-format", "json", "json or console")
	flags.DurationVar(&s.checkInterval, "workflow-check-interval", 30*time.Second, "how often the workflows are checked for having closed or got stuck")
	flags.DurationVar(&s.requestTimeout, "request-timeout", 10*time.Second, "limit on one request to the management API, and so on how late a write can land")
	for _, kind := range kinds.All {
		if feature := kind.Feature; feature != nil && s.features[feature] == nil {
			s.features[feature] = flags.Bool(feature.Flag, false, feature.Usage)
			if feature.AddFlags != nil {
				feature.AddFlags(flags)
			}
		}
	}
	return command
}

// kinds lists those that are on. Nothing of the others runs or is watched.
func (s settings) kinds() []kinds.Kind {
	return slices.DeleteFunc(slices.Clone(kinds.All), func(kind kinds.Kind) bool { return kind.Feature != nil && !*s.features[kind.Feature] })
}

func (s settings) check() error {
	var faults []error
	for _, namespace := range [][2]string{{"namespace", s.namespaces.Own}, {"metallb-namespace", s.namespaces.MetalLB}, {"dpf-namespace", s.namespaces.DPF}} {
		if reasons := validation.IsDNS1123Label(namespace[1]); len(reasons) > 0 {
			faults = append(faults, fmt.Errorf("--%s %q is not a namespace's name: %s", namespace[0], namespace[1], strings.Join(reasons, "; ")))
		}
	}
	if link, err := url.Parse(s.temporalUI); s.temporalUI != "" && (err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https") {
		faults = append(faults, fmt.Errorf("--temporal-ui-url %q is not an http or https URL", s.temporalUI))
	}
	if _, err := registry.New(s.repository); err != nil {
		faults = append(faults, fmt.Errorf("--bluefield-repository %w", err))
	}
	if s.checkInterval < time.Second || s.requestTimeout < time.Second {
		faults = append(faults, errors.New("--workflow-check-interval and --request-timeout must be at least 1s"))
	}
	for feature := range s.features {
		if feature.CheckFlags != nil {
			faults = append(faults, feature.CheckFlags())
		}
	}
	return errors.Join(faults...)
}

func (s settings) logger() (logr.Logger, error) {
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
func (s settings) restConfig() (*rest.Config, error) {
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
