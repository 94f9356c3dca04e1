package temporalconn_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/temporalconn"
)

// only leaves env as the sole TEMPORAL_* variables.
func only(t *testing.T, env map[string]string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestDefaultsIgnoreTheCLIsConfigFile(t *testing.T) {
	only(t, map[string]string{"TEMPORAL_CONFIG_FILE": file(t, "[profile.default]\naddress = \"other.example.com:7233\"\n")})
	options, err := temporalconn.Options()
	require.NoError(t, err)
	assert.Equal(t, "localhost:7233", options.HostPort)
	assert.Equal(t, "default", options.Namespace)
	assert.Nil(t, options.ConnectionOptions.TLS)
}

func TestBadSettingsAreNamedAndNeverQuoted(t *testing.T) {
	const secret = "s3cr3t"
	missing := filepath.Join(t.TempDir(), "missing")
	for name, test := range map[string]struct {
		env  map[string]string
		want string
	}{
		"URL":              {map[string]string{"TEMPORAL_ADDRESS": "https://me:" + secret + "@temporal.example.com"}, "give host:port"},
		"two keys":         {map[string]string{"TEMPORAL_API_KEY": secret, "TEMPORAL_API_KEY_FILE": file(t, secret)}, "keep one"},
		"no key file":      {map[string]string{"TEMPORAL_API_KEY_FILE": missing}, missing},
		"empty key file":   {map[string]string{"TEMPORAL_API_KEY_FILE": file(t, "\n")}, "must hold the API key"},
		"key with a label": {map[string]string{"TEMPORAL_API_KEY_FILE": file(t, "Bearer "+secret)}, "must hold the API key"},
		"CA is not PEM":    {map[string]string{"TEMPORAL_TLS_SERVER_CA_CERT_PATH": file(t, secret)}, "server CA"},
		"no private key":   {map[string]string{"TEMPORAL_TLS_CLIENT_CERT_PATH": file(t, secret)}, "cert or key"},
	} {
		t.Run(name, func(t *testing.T) {
			only(t, test.env)
			_, err := temporalconn.Options()
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), secret)
		})
	}
}

// echo answers with the credentials that it was shown.
type echo struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (echo) GetClusterInfo(ctx context.Context, _ *workflowservice.GetClusterInfoRequest) (*workflowservice.GetClusterInfoResponse, error) {
	return &workflowservice.GetClusterInfoResponse{ClusterName: strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")}, nil
}

func TestEveryRequestCarriesTheAPIKeyThatIsInTheFileNow(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, echo{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	path := file(t, "first")
	only(t, map[string]string{"TEMPORAL_ADDRESS": listener.Addr().String(), "TEMPORAL_TLS": "false", "TEMPORAL_API_KEY_FILE": path})
	options, err := temporalconn.Options()
	require.NoError(t, err)
	temporal, err := client.NewLazyClient(options)
	require.NoError(t, err)
	t.Cleanup(temporal.Close)

	for saved, want := range map[string]string{"plain": "plain", "newline\n": "newline", "\ufeffnotepad\r\n": "notepad"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		info, err := temporal.WorkflowService().GetClusterInfo(t.Context(), &workflowservice.GetClusterInfoRequest{})
		require.NoError(t, err)
		assert.Equal(t, "Bearer "+want, info.GetClusterName())
	}
}
