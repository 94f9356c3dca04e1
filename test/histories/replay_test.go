// Package histories replays recorded workflow histories on today's code, so that
// an upgrade cannot strand a running workflow. testdata has one set for each release.
package histories

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/engine"
)

func register(registry engine.Registry) {
	for _, kind := range kinds.All {
		kind.Workflow.Register(registry)
	}
}

// TestHistories first adds a set, if RECORD_HISTORIES names one.
func TestHistories(t *testing.T) {
	if set := os.Getenv("RECORD_HISTORIES"); set != "" {
		record(t, filepath.Join("testdata", set))
	}
	histories := readAll(t)

	t.Run("each replays", func(t *testing.T) {
		for _, name := range slices.Sorted(maps.Keys(histories)) {
			assert.NoError(t, replay(histories[name], register), "%s: see docs/dev/changing-a-workflow.md for how to change workflow code", name)
		}
	})

	t.Run("every workflow and step has one", func(t *testing.T) {
		require.Empty(t, missing(t, slices.Collect(maps.Values(histories))), "add a scenario for these, and record a set with make histories")
	})

	t.Run("a reordered step is caught", func(t *testing.T) {
		changed := bridge.Definition
		steps := slices.Clone(changed.Operations[v1alpha1.OperationCreate])
		steps[2], steps[3] = steps[3], steps[2]
		changed.Operations = maps.Clone(changed.Operations)
		changed.Operations[v1alpha1.OperationCreate] = steps

		var failures []string
		for _, history := range histories {
			if started(history).GetWorkflowType().GetName() != changed.Name {
				continue
			}
			failures = append(failures, fmt.Sprint(replay(history, func(registry engine.Registry) {
				registry.RegisterWorkflowWithOptions(func(ctx workflow.Context, input engine.Input) error {
					return engine.Run(ctx, changed, input)
				}, workflow.RegisterOptions{Name: changed.Name})
			})))
		}
		require.Contains(t, strings.Join(failures, "\n"), "nondeterministic workflow")
	})
}

func replay(history *historypb.History, register func(engine.Registry)) error {
	// The detector takes a machine that is short of CPU for a deadlock.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	register(replayer)
	return replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history,
		// The child's ID derives from its parent's.
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started(history).GetWorkflowId()}})
}

func started(history *historypb.History) *historypb.WorkflowExecutionStartedEventAttributes {
	return history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
}

// typeNames is a registry that only notes the workflow types.
type typeNames []string

func (n *typeNames) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) {
	*n = append(*n, options.Name)
}

// missing names the paths through the workflows that no history takes.
func missing(t *testing.T, histories []*historypb.History) []string {
	parent, child := bridge.Definition.Name, bridge.Definition.Child.Name
	want := sets.New(
		parent+" signal "+v1alpha1.SignalAbort, parent+" signal "+v1alpha1.SignalRetry,
		parent+" ActivityTaskFailed", parent+" TimerFired", parent+" WorkflowExecutionContinuedAsNew",
		parent+" ChildWorkflowExecutionCanceled", child+" WorkflowExecutionContinuedAsNew", child+" TimerFired",
	)
	var types typeNames
	register(&types)
	want.Insert(types...)
	for _, kind := range kinds.All {
		for operation, steps := range kind.Workflow.Operations {
			for _, s := range steps {
				want.Insert(fmt.Sprintf("%s %s/%s", kind.Workflow.Name, operation, s.Name))
			}
		}
	}

	for _, history := range histories {
		kind := started(history).GetWorkflowType().GetName()
		want.Delete(kind)
		for _, event := range history.GetEvents() {
			want.Delete(kind+" "+event.GetEventType().String(), kind+" signal "+event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName())
			for _, input := range event.GetActivityTaskScheduledEventAttributes().GetInput().GetPayloads() {
				var call step.Call
				require.NoError(t, json.Unmarshal(input.GetData(), &call))
				want.Delete(fmt.Sprintf("%s %s/%s", kind, call.Operation, call.Step))
			}
		}
	}
	return sets.List(want)
}
