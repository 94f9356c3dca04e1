package approval

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	api "k8s.io/client-go/tools/clientcmd/api"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
)

func bootstrapCSR(t *testing.T, name string, at time.Time) certificatesv1.CertificateSigningRequest {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{Organization: []string{"system:nodes"}, CommonName: "system:node:dpu"}}, key)
	require.NoError(t, err)
	return certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(at)},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
			SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
			Username:   "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
			Groups:     []string{"system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", "system:authenticated"},
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}
}

// A real API server's cache cannot be held back, so this one is scripted.
func TestAListThatLagsAdmitsNoSecondKey(t *testing.T) {
	dpu := dpf.DPUView{Namespace: "dpf", Name: "dpu", UID: "uid", Created: time.Now(), Cluster: types.NamespacedName{Name: "ours"}, Phase: dpf.PhaseClusterConfig}
	older, newer := bootstrapCSR(t, "older", dpu.Created), bootstrapCSR(t, "newer", dpu.Created.Add(time.Minute))
	var writes atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var answer any = certificatesv1.CertificateSigningRequestList{Items: []certificatesv1.CertificateSigningRequest{older, newer}}
		switch {
		case r.Method != http.MethodGet:
			writes.Add(1)
			answer = newer
		case r.FormValue("watch") != "":
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case path.Base(r.URL.Path) == "nodes":
			answer = corev1.NodeList{}
		case r.FormValue("resourceVersion") == "":
			approved := csr.Verdict{CSR: &older, DPU: &dpu}.Approved()
			answer = certificatesv1.CertificateSigningRequestList{Items: []certificatesv1.CertificateSigningRequest{*approved, newer}}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{"c": {Server: server.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}},
		AuthInfos:      map[string]*api.AuthInfo{"u": {Token: "token"}},
		Contexts:       map[string]*api.Context{"x": {Cluster: "c", AuthInfo: "u"}},
		CurrentContext: "x",
	})
	require.NoError(t, err)
	cluster, err := hosted.NewClients(hosted.ModeKubeconfig).For("bridge", hosted.Access{Kubeconfig: kubeconfig})
	require.NoError(t, err)
	// Only while a watch runs may a list come from the server's cache.
	watching, connected := context.WithCancel(t.Context())
	go cluster.Watch(t.Context(), connected)
	<-watching.Done()
	lagging, err := cluster.CSRs(t.Context())
	require.NoError(t, err)
	require.True(t, csr.Awaits(&lagging[0]))

	result, err := Run(t.Context(), Pass{
		Cluster: cluster, DPUCluster: dpu.Cluster, DPUs: []dpf.DPUView{dpu},
		LiveDPU: func(context.Context, types.NamespacedName) (*dpf.DPUView, error) { return &dpu, nil },
	})
	require.NoError(t, err)
	assert.Zero(t, writes.Load())
	require.Len(t, result.HeldNewest, 1)
	assert.Equal(t, []string{"newer", "SecondKey"}, []string{result.HeldNewest[0].Name, result.HeldNewest[0].Reason})
	assert.Len(t, result.Warnings, 1)
}
