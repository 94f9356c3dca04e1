package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
)

// A HyperShift 4.11 user measured 434,229 bytes (openshift/hypershift#1843). The machine-config operator's
// templates of August 2026, laid out as its server does, give 440 to 590 KB, and 109 to 137 KB after gzip.
func TestThePayloadWeighsWhatARealOneDoes(t *testing.T) {
	contents := Contents{Endpoint: "192.0.2.10:6443", OSImage: "registry.example.com/bluefield:4.19.0"}
	packed := func(b Behavior) (size int, _ []byte) {
		payload, err := contents.payload(b)
		require.NoError(t, err)
		var out bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
		_, _ = writer.Write(payload)
		require.NoError(t, writer.Close())
		found, err := Find(base64.StdEncoding.AppendEncode(nil, out.Bytes()))
		require.NoError(t, err)
		require.Equal(t, contents, found)
		return len(payload), out.Bytes()
	}
	size, real := packed(Behavior{})
	t.Log(size, len(real))
	require.InDelta(t, 510_000, size, 80_000)
	require.InDelta(t, 123_000, len(real), 14_000)
	_, small := packed(Behavior{Small: true})
	require.Less(t, len(small), 4<<10)
}
