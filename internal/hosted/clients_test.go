package hosted

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	api "k8s.io/client-go/tools/clientcmd/api"
)

func TestAutoMeansTheServiceInAPod(t *testing.T) {
	for host, want := range map[string]Mode{"": ModeKubeconfig, "192.0.2.1": ModeService} {
		t.Setenv("KUBERNETES_SERVICE_HOST", host)
		for text, want := range map[string]Mode{"auto": want, "service": ModeService, "kubeconfig": ModeKubeconfig} {
			got, err := ParseMode(text)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
	_, err := ParseMode("vip")
	assert.ErrorContains(t, err, "use auto, service or kubeconfig")
}

func TestTheServiceIsVerifiedUnderTheKubeconfigsName(t *testing.T) {
	server, _ := serve(t, http.NotFound)
	for serverName, want := range map[string]string{"": "2001:db8::a", "api.example.com": "api.example.com"} {
		config, err := NewClients(ModeService).restConfig(Access{
			ControlPlaneNamespace: "clusters-a",
			Kubeconfig:            kubeconfigFor(t, server, func(c *api.Cluster) { c.Server, c.TLSServerName = "https://[2001:db8::a]:6443", serverName }),
		})
		require.NoError(t, err)
		assert.Equal(t, "https://kube-apiserver.clusters-a.svc.cluster.local:6443", config.Host)
		assert.Equal(t, want, config.ServerName)
	}
}

func TestAClusterLastsAsLongAsItsKubeconfig(t *testing.T) {
	server, _ := serve(t, http.NotFound)
	clients, data := NewClients(ModeKubeconfig), kubeconfigFor(t, server, nil)
	get := func(data []byte) *Cluster {
		cluster, err := clients.For("bridge", Access{Kubeconfig: data})
		require.NoError(t, err)
		return cluster
	}
	first := get(data)
	_, err := clients.For("bridge", Access{Kubeconfig: []byte("broken")})
	require.ErrorContains(t, err, "does not parse")
	assert.Same(t, first, get(data))
	assert.NotSame(t, first, get(append(data, '\n')))
	clients.Forget("bridge")
	assert.Empty(t, clients.byBridge)
}

// net/http reads the proxy variables once, so each case has a process of its own. None dials.
func TestNoProxyCoversTheServiceUnderEitherName(t *testing.T) {
	const proxy, variable = "http://proxy.example.com:3128", "TEST_WANTS_PROXY"
	if want, inCase := os.LookupEnv(variable); inCase {
		server, _ := serve(t, http.NotFound)
		data := kubeconfigFor(t, server, func(c *api.Cluster) { c.Server = "https://192.0.2.10:6443" })
		for mode, proxied := range map[Mode]bool{ModeService: want == "true", ModeKubeconfig: true} {
			cluster, err := NewClients(mode).For("bridge", Access{Kubeconfig: data, ControlPlaneNamespace: "clusters-a"})
			require.NoError(t, err)
			through, err := cluster.transport.Proxy(httptest.NewRequest(http.MethodGet, cluster.server+"/api", nil))
			require.NoError(t, err)
			assert.Equal(t, proxied, through != nil && through.String() == proxy, mode)
		}
		return
	}
	for noProxy, want := range map[string]string{
		".svc": "false", "example.org,.svc:6443": "false", ".cluster.local": "false", ".svc.cluster.local": "false",
		"": "true", "example.org": "true", ".clusters-b.svc": "true",
	} {
		run := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		run.Env = []string{"HTTPS_PROXY=" + proxy, "NO_PROXY=" + noProxy, variable + "=" + want}
		out, err := run.CombinedOutput()
		assert.NoError(t, err, "NO_PROXY=%s\n%s", noProxy, out)
	}
}

func TestAKeyThatIsNeitherUsedNorWatchedIsDropped(t *testing.T) {
	server, _ := serve(t, http.NotFound)
	access := Access{Kubeconfig: kubeconfigFor(t, server, nil)}
	synctest.Test(t, func(t *testing.T) {
		clients := NewClients(ModeKubeconfig)
		get := func() *Cluster {
			cluster, err := clients.For("bridge", access)
			require.NoError(t, err)
			return cluster
		}
		keptAfter := func(pause time.Duration) bool {
			time.Sleep(pause)
			synctest.Wait()
			clients.mu.Lock()
			defer clients.mu.Unlock()
			return len(clients.byBridge) > 0
		}

		used := get()
		for range 10 {
			require.True(t, keptAfter(time.Minute))
			require.Same(t, used, get())
		}

		// A pass that read the Secret before the bridge went comes after Forget.
		clients.Forget("bridge")
		require.NotSame(t, used, get())
		require.False(t, keptAfter(2*time.Minute))

		// A watch counts even while its API is down.
		watched := get()
		watched.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("down") }
		ctx, stop := context.WithCancel(t.Context())
		go watched.Watch(ctx, func() {})
		assert.True(t, keptAfter(11*time.Minute))
		stop()
		assert.False(t, keptAfter(2*time.Minute))
	})
}

func TestListsFollowTheirPages(t *testing.T) {
	_, cluster := serve(t, func(w http.ResponseWriter, r *http.Request) {
		page := corev1.NodeList{Items: make([]corev1.Node, 1)}
		page.Items[0].Name = "node" + r.FormValue("continue")
		if len(r.FormValue("continue")) < 2 {
			page.Continue = r.FormValue("continue") + "x"
		}
		send(w, page)
	})
	nodes, err := cluster.Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 3)
	assert.Equal(t, "nodexx", nodes[2].Name)
}

func TestOutsizedCSRsAreReadInSmallPagesAndNotKept(t *testing.T) {
	_, cluster := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("limit") == "1000" {
			_, _ = w.Write(make([]byte, maxAnswerBytes+1))
			return
		}
		page := certificatesv1.CertificateSigningRequestList{Items: make([]certificatesv1.CertificateSigningRequest, 2)}
		page.Items[0].Spec.Request, page.Items[1].Spec.Request = []byte("kept"), []byte("dropped")
		page.Items[1].Annotations = map[string]string{"a": strings.Repeat("a", maxCSRBytes)}
		send(w, page)
	})
	csrs, err := cluster.CSRs(t.Context())
	require.NoError(t, err)
	require.Len(t, csrs, 2)
	assert.Equal(t, "kept", string(csrs[0].Spec.Request))
	assert.Zero(t, csrs[1])
}

func TestAHangingAPIIsAnError(t *testing.T) {
	t.Parallel()
	server, cluster := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := cluster.CSRs(t.Context())
	require.ErrorContains(t, err, "listing CSRs at the hosted API "+server.URL)
	assert.ErrorContains(t, err, "timeout")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var followed atomic.Bool
	_, cluster := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/elsewhere") {
			followed.Store(true)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	_, err := cluster.Nodes(t.Context())
	require.Error(t, err)
	assert.False(t, followed.Load())
}
