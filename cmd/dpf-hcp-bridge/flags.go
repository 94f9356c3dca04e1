package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
)

type settings struct {
	common
	namespaces                    resource.Namespaces
	hostedAPI, repository         string
	leaderElect, strictTenancy    bool
	taskQueue, temporalUI         string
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
	s.addFlags(flags, &s.namespaces.Own, "namespace of the image map and the Leases")
	flags.StringVar(&s.namespaces.MetalLB, "metallb-namespace", resource.DefaultNamespaces.MetalLB, "namespace in which MetalLB runs")
	flags.StringVar(&s.namespaces.DPF, "dpf-namespace", resource.DefaultNamespaces.DPF, "namespace in which DPF runs")
	flags.StringVar(&s.hostedAPI, "hosted-api", "auto", "how a hosted API is reached: service, kubeconfig, or auto for service in a pod")
	flags.StringVar(&s.repository, "bluefield-repository", "", "where to look up, as REPOSITORY:VERSION, a BlueField image that the image map lacks (default: no registry is contacted)")
	flags.BoolVar(&s.leaderElect, "leader-elect", false, "elect a leader, for running several replicas")
	flags.BoolVar(&s.strictTenancy, "strict-tenancy", false, "allow no claim outside a resource's own namespace unless an annotation allows it")
	flags.StringVar(&s.taskQueue, "task-queue", "", "Temporal task queue (default: dpf-hcp-bridge- and the start of kube-system's UID)")
	flags.StringVar(&s.temporalUI, "temporal-ui-url", "", "address of the Temporal UI, for links in status")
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
	faults := []error{checkNamespace("namespace", s.namespaces.Own), checkNamespace("metallb-namespace", s.namespaces.MetalLB), checkNamespace("dpf-namespace", s.namespaces.DPF)}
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
