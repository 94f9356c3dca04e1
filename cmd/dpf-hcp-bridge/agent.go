package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/agent"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

// agentTimeout lets an agent report well within the time that the operator gives it after an outage.
const agentTimeout = 5 * time.Second

func agentCommand() *cobra.Command {
	var s common
	var a agent.Agent
	command := &cobra.Command{
		Use:   "prefix-agent",
		Short: "Get and keep IPv6 prefixes on this node's network",
		Long: `Get and keep IPv6 prefixes on this node's network, and report them in their DynamicPrefixes.

It needs the capabilities NET_RAW and NET_BIND_SERVICE. It changes no address and no route.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			err := checkNamespace("namespace", a.Namespace)
			if a.Node == "" {
				err = errors.Join(err, errors.New("--node-name is missing; give the name of this node's Node object"))
			}
			if err != nil {
				return err
			}
			return runAgent(command.Context(), s, &a)
		},
	}
	s.addFlags(command.Flags(), &a.Namespace, "namespace of the Leases, which is the operator's")
	command.Flags().StringVar(&a.Node, "node-name", os.Getenv("NODE_NAME"), "name of this node (default: NODE_NAME)")
	return command
}

func runAgent(ctx context.Context, s common, a *agent.Agent) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log, config, err := s.begin()
	if err != nil {
		return err
	}
	mgr, err := s.manager(config, manager.Options{
		Logger: log, Scheme: resource.Scheme,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return resource.Mapper, nil },
	})
	if err != nil {
		return err
	}
	a.Log, a.Informers = log, mgr.GetCache()
	if a.Client, err = resource.NewClient(config, agentTimeout); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(a.Run)); err != nil {
		return err
	}
	log.Info("Starting", "version", version.Version, "node", a.Node)
	return mgr.Start(ctx)
}
