package hosted

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	api "k8s.io/client-go/tools/clientcmd/api"
)

// The tests of this package script answers that a real API server gives only
// rarely. Those in test/e2e use a real one.

func kubeconfigFor(t *testing.T, server *httptest.Server, change func(*api.Cluster)) []byte {
	cluster := &api.Cluster{Server: server.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	if change != nil {
		change(cluster)
	}
	data, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{"c": cluster},
		AuthInfos:      map[string]*api.AuthInfo{"u": {Token: "token"}},
		Contexts:       map[string]*api.Context{"x": {Cluster: "c", AuthInfo: "u"}},
		CurrentContext: "x",
	})
	require.NoError(t, err)
	return data
}

func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *Cluster) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	cluster, err := NewClients(ModeKubeconfig).For("bridge", Access{Kubeconfig: kubeconfigFor(t, server, nil)})
	require.NoError(t, err)
	return server, cluster
}

func send(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
	_ = http.NewResponseController(w).Flush()
}

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		require.FailNow(t, "nothing came within a minute")
		panic("unreachable")
	}
}
