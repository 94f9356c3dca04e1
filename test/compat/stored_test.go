package compat

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// A replay compares only an activity's ID and type, so it would not notice a renamed field.
func TestPayloadsKeepEveryField(t *testing.T) {
	for _, name := range []string{"ref", "input", "call", "plan", "result", "pass"} {
		t.Run(name, func(t *testing.T) {
			old, value, codec := golden(t, "payload-"+name), payloads()[name], converter.GetDefaultDataConverter()
			stored, err := codec.ToPayload(json.RawMessage(old))
			require.NoError(t, err)
			require.NoError(t, codec.FromPayload(stored, value))
			again, err := codec.ToPayload(value)
			require.NoError(t, err)

			checkKept(t, old, again.GetData())
			assert.Empty(t, unknownFields(name, parse(t, old), reflect.TypeOf(value)))
		})
	}
}

func TestAppliedStateKeepsEveryField(t *testing.T) {
	t.Run("bridge", func(t *testing.T) {
		old := golden(t, "applied-bridge")
		state, saved := reopenBridge(t, newBridge(t))
		checkKept(t, old, []byte(saved))

		// The format may be kept beside the state's type.
		fields := parse(t, old).(facts)
		delete(fields, "format")
		assert.Empty(t, unknownFields("applied", fields, reflect.TypeOf(state)))
	})
	for kind, reopen := range map[string]func(*testing.T, map[string]string) (any, string){
		"profile": func(t *testing.T, annotations map[string]string) (any, string) {
			return reopenProfile(t, &v1alpha1.DPUProfile{ObjectMeta: metadata("example", annotations)})
		},
		"host": func(t *testing.T, annotations map[string]string) (any, string) {
			return reopenHost(t, &v1alpha1.DPUHost{ObjectMeta: metadata("example", annotations)})
		},
	} {
		t.Run(kind, func(t *testing.T) {
			old := golden(t, "applied-"+kind)
			state, saved := reopen(t, map[string]string{"dpfhcp.io/applied": string(old)})
			checkKept(t, old, []byte(saved))
			assert.Empty(t, unknownFields("record", parse(t, old).(facts)["record"], reflect.TypeOf(state)))
		})
	}
}

func TestHandledRequestsKeepEveryField(t *testing.T) {
	old := golden(t, "handled")
	for name, tc := range map[string]struct {
		stored, retry string
		wantOutcome   string
		want          string
	}{
		"new requests are stored as before": {retry: "r1", wantOutcome: "Aborted", want: string(old)},
		"a stored abort still holds":        {stored: string(old), retry: "r1", wantOutcome: "Aborted", want: string(old)},
		"a new retry lifts it":              {stored: string(old), retry: "r2", wantOutcome: "Done", want: `{"retry":"r2","abort":"a1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			bridge := newBridge(t)
			bridge.Annotations = map[string]string{"dpfhcp.io/retry": tc.retry, "dpfhcp.io/abort": "a1", "dpfhcp.io/handled": tc.stored}
			run, read := idleStep(t, bridge)
			env := (&testsuite.WorkflowTestSuite{}).NewTestActivityEnvironment()
			env.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: "Tidy"})
			answer, err := env.ExecuteActivity("Tidy", facts{
				"ref": parse(t, golden(t, "payload-ref")), "operation": "Upgrade", "generation": bridge.Generation, "steps": []string{"Tidy"}, "step": "Tidy",
			})
			require.NoError(t, err)

			var result facts
			require.NoError(t, answer.Get(&result))
			assert.Equal(t, tc.wantOutcome, result["outcome"])
			checkKept(t, []byte(tc.want), []byte(read().Annotations["dpfhcp.io/handled"]))
		})
	}
}
