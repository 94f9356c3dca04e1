package lab

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// temporalTuning is the bundled Temporal's too. docs/performance.md gives the reasons.
var temporalTuning = []string{
	"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000",
	"--dynamic-config-value", "system.enableActivityEagerExecution=true",
	"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1",
	"--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
	"--sqlite-pragma", "journal_mode=WAL",
	"--sqlite-pragma", "synchronous=NORMAL",
}

// Temporal is the dev server, with its UI and a database on disk. With LAB_TEMPORAL=postgres it is
// the real server, which has no UI and can only be stopped and started.
type Temporal struct {
	*Process
	// Address is the frontend's host and port. It survives restarts.
	Address string
	// UIURL and MetricsURL are the web UI and the server's Prometheus endpoint.
	UIURL, MetricsURL string
	// Client is connected to the namespace "default".
	Client client.Client

	dataDir   string
	firstArgs []string
}

func (l *Lab) newTemporal(ctx context.Context) (*Temporal, error) {
	ports, err := l.ReservePorts(4)
	if err != nil {
		return nil, err
	}
	t := &Temporal{
		Address: loopback(ports[0]), UIURL: "http://" + loopback(ports[1]),
		MetricsURL: "http://" + loopback(ports[2]) + "/metrics", dataDir: l.path("temporal"),
	}
	args := []string{
		"server", "start-dev", "--ip=127.0.0.1", "--log-level=error",
		"--port=" + ports[0], "--ui-port=" + ports[1], "--metrics-port=" + ports[2], "--http-port=" + ports[3],
		"--db-filename=" + filepath.Join(t.dataDir, "temporal.db"),
	}
	if !l.options.UntunedTemporal {
		args = append(args, temporalTuning...)
	}
	if onPostgres() {
		t.Process, err = l.newRealTemporal(ctx, ports[0], ports[2])
	} else {
		t.Process, err = l.newServer("temporal", "temporal", args, "TEMPORAL_VERSION_CHECK_DISABLED=true")
	}
	if err != nil {
		return nil, err
	}
	t.firstArgs = args
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = pollInterval, pollInterval
	t.Client, err = client.NewLazyClient(client.Options{
		HostPort: t.Address,
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: attemptTimeout}),
		}},
	})
	if err != nil {
		return nil, err
	}
	l.onStop(t.Client.Close)
	return t, nil
}

// Start runs the server on whatever its database holds, and waits until it answers.
func (t *Temporal) Start(ctx context.Context) error {
	if err := os.MkdirAll(t.dataDir, 0o700); err != nil {
		return err
	}
	if err := t.Launch(); err != nil {
		return err
	}
	if onPostgres() {
		return t.Await(ctx, t.registerNamespace)
	}
	return t.Await(ctx, func(ctx context.Context) error {
		_, err := t.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace})
		return err
	})
}

// Stop kills the server and keeps its database.
func (t *Temporal) Stop() { t.Kill() }

// stopDevServer keeps a test that changes the dev server's files or flags from passing on a server that has neither.
func (t *Temporal) stopDevServer() error {
	if onPostgres() {
		return errors.New("this needs Temporal's dev server: unset LAB_TEMPORAL")
	}
	t.Stop()
	return nil
}

// Reconfigure restarts the server with dynamic settings, each KEY=VALUE, in place
// of those of an earlier call. With none it is as it first was.
func (t *Temporal) Reconfigure(ctx context.Context, settings ...string) error {
	if err := t.stopDevServer(); err != nil {
		return err
	}
	t.args = slices.Clone(t.firstArgs)
	for _, setting := range settings {
		t.args = append(t.args, "--dynamic-config-value", setting)
	}
	return t.Start(ctx)
}

// Wipe restarts the server with an empty database.
func (t *Temporal) Wipe(ctx context.Context) error {
	if err := t.stopDevServer(); err != nil {
		return err
	}
	if err := os.RemoveAll(t.dataDir); err != nil {
		return err
	}
	return t.Start(ctx)
}

// Snapshot stops the server, copies its database for Restore, and starts it again.
func (t *Temporal) Snapshot(ctx context.Context) (snapshot string, err error) {
	if err := t.stopDevServer(); err != nil {
		return "", err
	}
	if snapshot, err = os.MkdirTemp(filepath.Dir(t.dataDir), "temporal-snapshot-"); err != nil {
		return "", err
	}
	if err := os.CopyFS(snapshot, os.DirFS(t.dataDir)); err != nil {
		return "", err
	}
	return snapshot, t.Start(ctx)
}

// Restore restarts the server with the database that Snapshot copied.
func (t *Temporal) Restore(ctx context.Context, snapshot string) error {
	if err := t.stopDevServer(); err != nil {
		return err
	}
	if err := os.RemoveAll(t.dataDir); err != nil {
		return err
	}
	if err := os.CopyFS(t.dataDir, os.DirFS(snapshot)); err != nil {
		return err
	}
	return t.Start(ctx)
}
