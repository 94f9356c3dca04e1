package histories

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

// scene is one bridge, named after its scenario.
type scene struct {
	*labtest.Fixture
	dc  *datacenter.Datacenter
	dns *nameservers.Servers
}

// record plays the scenarios on the lab, and writes every run of every workflow into a new folder.
func record(t *testing.T, dir string) {
	require.NoDirExists(t, dir, "a release's histories stay as they are: name another set with SET=, or delete this one if it was never released")
	// This has to cover a first build of the product.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	l, err := lab.Start(ctx, lab.Options{WithoutAudit: true})
	require.NoError(t, err)
	defer l.Stop()
	dc, err := datacenter.Start(ctx, l, 0)
	require.NoError(t, err)
	dns, err := nameservers.Start(ctx, l)
	require.NoError(t, err)
	_, err = l.StartProduct(ctx, network.WithPrefixes(dns.WithDNS(datacenter.WithProvisioning(lab.ProductOptions{Args: []string{"--request-timeout=5s"}, Env: []string{dc.TrustCA()}}))))
	require.NoError(t, err)

	play := func(name string, scenario func(scene)) {
		t.Run("record "+name, func(t *testing.T) {
			s := scene{labtest.New(t, l), dc, dns}
			s.Bridge.Name = name
			scenario(s)
		})
	}
	var playing sync.WaitGroup
	for name, scenario := range scenarios {
		playing.Go(func() { play(name, scenario) })
	}
	playing.Wait()
	// This one changes Temporal for all.
	play("renewal", continueAsNew)
	// This one replaces the product.
	play("lookup", lookUp)
	require.False(t, t.Failed(), "nothing was recorded")

	histories := download(&labtest.Fixture{T: t, Lab: l, Ctx: ctx, Bridge: lab.NewBridge("none", "none", "")})
	for _, history := range histories {
		anonymize(t, history, l.Dir, l.Root+"/")
	}
	require.NoError(t, os.MkdirAll(dir, 0o750))
	for name, history := range histories {
		write(t, filepath.Join(dir, name), history)
	}
	require.Empty(t, missing(t, slices.Collect(maps.Values(histories))), "no scenario took these paths, so %s is incomplete", dir)
}

// download waits until every workflow has ended. It names each run as in "lifecycle-Bridge-1".
func download(f *labtest.Fixture) map[string]*historypb.History {
	temporal := f.Lab.Temporal.Client
	var runs []*workflowpb.WorkflowExecutionInfo
	f.Eventually(func() error {
		list, err := temporal.ListWorkflow(f.Ctx, &workflowservice.ListWorkflowExecutionsRequest{})
		runs = list.GetExecutions()
		for _, run := range runs {
			if run.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
				err = errors.Join(err, fmt.Errorf("%s is still running", run.GetExecution().GetWorkflowId()))
			}
		}
		return err
	})
	slices.SortFunc(runs, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
	})

	histories, counts := map[string]*historypb.History{}, map[string]int{}
	for _, run := range runs {
		id, history := run.GetExecution().GetWorkflowId(), &historypb.History{}
		for events := temporal.GetWorkflowHistory(f.Ctx, id, run.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(f.T, err)
			history.Events = append(history.Events, event)
		}
		parts := strings.Split(strings.TrimSuffix(id, "/csr"), "/")
		name := parts[len(parts)-2] + "-" + run.GetType().GetName()
		counts[name]++
		histories[fmt.Sprint(name, "-", counts[name])] = history
	}
	return histories
}
