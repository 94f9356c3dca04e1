package histories

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A file is one run, in the JSON that the Temporal UI imports.
const extension = ".json.gz"

func readAll(t *testing.T) map[string]*historypb.History {
	t.Helper()
	names, err := filepath.Glob(filepath.Join("testdata", "*", "*"+extension))
	require.NoError(t, err)
	histories := map[string]*historypb.History{}
	for _, name := range names {
		packed, err := os.ReadFile(name)
		require.NoError(t, err)
		text, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err, name)
		histories[name], err = client.HistoryFromJSON(text, client.HistoryJSONOptions{})
		require.NoError(t, err, name)
	}
	return histories
}

func write(t *testing.T, name string, history *historypb.History) {
	t.Helper()
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	require.NoError(t, err)
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(t, err)
	_, err = packer.Write(text)
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(name+extension, packed.Bytes(), 0o600))
}

// anonymize drops what tells of the machine that recorded, none of which a replay reads.
func anonymize(t *testing.T, history *historypb.History, paths ...string) {
	t.Helper()
	require.NoError(t, protorange.Range(history.ProtoReflect(), func(visit protopath.Values) error {
		message, ok := visit.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		for _, name := range []protoreflect.Name{"identity", "request_id", "stack_trace", "binary_checksum", "worker_version", "prev_auto_reset_points"} {
			if field := message.Descriptor().Fields().ByName(name); field != nil {
				message.Clear(field)
			}
		}
		if queue, ok := message.Interface().(*taskqueuepb.TaskQueue); ok && queue.GetKind() == enums.TASK_QUEUE_KIND_STICKY {
			queue.Name = "sticky"
		}
		return nil
	}))

	host, err := os.Hostname()
	require.NoError(t, err)
	wire, err := proto.Marshal(history)
	require.NoError(t, err)
	for _, private := range append(paths, "@"+host, host+":") {
		require.False(t, bytes.Contains(wire, []byte(private)), "%q is in the history of %s", private, started(history).GetWorkflowId())
	}
}
