package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"
	"sigs.k8s.io/yaml"
)

// onPostgres says that Temporal is its real server, as in production, and not the dev server.
func onPostgres() bool { return os.Getenv("LAB_TEMPORAL") == "postgres" }

// productionValues is what the lab takes from the values that we offer for Temporal's chart.
type productionValues struct {
	Server struct {
		Config struct {
			Persistence struct{ NumHistoryShards int }
		}
		DynamicConfig map[string]any
	}
}

const temporalConfig = `log: {stdout: true, level: error}
persistence:
  defaultStore: default
  visibilityStore: visibility
  numHistoryShards: %[1]d
  datastores:
    default: {sql: {pluginName: postgres12, databaseName: temporal, connectAddr: "%[2]s", connectProtocol: tcp, user: temporal, maxConns: 20, maxIdleConns: 20}}
    visibility: {sql: {pluginName: postgres12, databaseName: temporal_visibility, connectAddr: "%[2]s", connectProtocol: tcp, user: temporal, maxConns: 10, maxIdleConns: 10}}
global:
  membership: {broadcastAddress: 127.0.0.1}
  metrics: {prometheus: {listenAddress: "%[3]s", timerType: histogram}}
services:
  frontend: {rpc: {bindOnLocalHost: true, grpcPort: %[4]s, membershipPort: %[5]s}}
  history: {rpc: {bindOnLocalHost: true, grpcPort: %[6]s, membershipPort: %[7]s}}
  matching: {rpc: {bindOnLocalHost: true, grpcPort: %[8]s, membershipPort: %[9]s}}
  worker: {rpc: {bindOnLocalHost: true, grpcPort: %[10]s, membershipPort: %[11]s}}
clusterMetadata:
  failoverVersionIncrement: 10
  masterClusterName: active
  currentClusterName: active
  clusterInformation:
    active: {enabled: true, initialFailoverVersion: 1, rpcName: frontend, rpcAddress: "127.0.0.1:%[4]s"}
dynamicConfigClient: {filepath: %[12]q, pollInterval: 60s}
`

// newRealTemporal starts an empty PostgreSQL, and prepares Temporal's four services in one process on it.
func (l *Lab) newRealTemporal(ctx context.Context, frontendPort, metricsPort string) (*Process, error) {
	ports, err := l.ReservePorts(8)
	if err != nil {
		return nil, err
	}
	if err := l.startPostgres(ctx, ports[0]); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(l.Root, "deploy/temporal/postgresql-values.yaml"))
	if err != nil {
		return nil, err
	}
	var values productionValues
	if err := yaml.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	if l.options.UntunedTemporal {
		clear(values.Server.DynamicConfig)
	}
	dynamic, err := yaml.Marshal(values.Server.DynamicConfig)
	if err != nil {
		return nil, err
	}
	configPath, dynamicPath := l.path("temporal.yaml"), l.path("temporal-dynamic.yaml")
	config := fmt.Appendf(nil, temporalConfig, values.Server.Config.Persistence.NumHistoryShards, loopback(ports[0]), loopback(metricsPort),
		frontendPort, ports[1], ports[2], ports[3], ports[4], ports[5], ports[6], ports[7], dynamicPath)
	if err := errors.Join(os.WriteFile(configPath, config, 0o600), os.WriteFile(dynamicPath, dynamic, 0o600)); err != nil {
		return nil, err
	}
	return l.newServer("temporal", "temporal-server", []string{"--config-file", configPath, "--allow-no-auth", "start"})
}

// startPostgres keeps PostgreSQL's default of syncing each commit.
func (l *Lab) startPostgres(ctx context.Context, port string) error {
	data := l.path("postgres")
	initdb, err := l.postgresCommand("initdb", "--pgdata", data, "--username=temporal", "--auth=trust", "--no-locale", "--encoding=UTF8")
	if err != nil {
		return err
	}
	if _, err := l.output(exec.CommandContext(ctx, initdb[0], initdb[1:]...)); err != nil {
		return err
	}
	serve, err := l.postgresCommand("postgres", "-D", data, "-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=",
		"-c", "max_connections=200", "-c", "dynamic_shared_memory_type=mmap")
	if err != nil {
		return err
	}
	server := l.NewProcess("postgres", serve[0], serve[1:], nil)
	if err := server.Launch(); err != nil {
		return err
	}
	// Killed, it would leave a segment of shared memory behind.
	l.onStop(func() {
		ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
		defer cancel()
		_ = server.Signal(os.Interrupt)
		_ = server.Terminate(ctx)
	})
	sqlTool, err := l.Tool("temporal-sql-tool")
	if err != nil {
		return err
	}
	for database, schema := range map[string]string{"temporal": "temporal", "temporal_visibility": "visibility"} {
		run := func(ctx context.Context, args ...string) error {
			at := []string{"--plugin=postgres12", "--endpoint=127.0.0.1", "--port=" + port, "--user=temporal", "--database=" + database}
			_, err := l.output(exec.CommandContext(ctx, sqlTool, append(at, args...)...))
			return err
		}
		if err := server.Await(ctx, func(ctx context.Context) error { return run(ctx, "create-database") }); err != nil {
			return err
		}
		if err := errors.Join(run(ctx, "setup-schema", "--version=0.0"), run(ctx, "update-schema", "--schema-name=postgresql/v12/"+schema)); err != nil {
			return err
		}
	}
	return nil
}

// postgresCommand gives root, whom PostgreSQL refuses, another ID in a user namespace.
func (l *Lab) postgresCommand(tool string, args ...string) ([]string, error) {
	path, err := l.Tool(tool)
	if err != nil || os.Geteuid() != 0 {
		return append([]string{path}, args...), err
	}
	unshare, err := l.Tool("unshare")
	return append([]string{unshare, "--map-user=65534", "--map-group=65534", path}, args...), err
}

// registerNamespace does what the dev server does by itself, and waits until every service knows of it.
func (t *Temporal) registerNamespace(ctx context.Context) error {
	service := t.Client.WorkflowService()
	_, err := service.RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	if _, exists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); err != nil && !exists {
		return err
	}
	_, err = t.Client.DescribeWorkflow(ctx, "none", "")
	if _, answered := errors.AsType[*serviceerror.NotFound](err); answered {
		return nil
	}
	return err
}
