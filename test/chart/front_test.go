package chart

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/keyutil"
)

const temporalName = "temporal.example.com"

// credentials are one generation of everything that guards a Temporal. No two share a trust root.
type credentials struct {
	server, client identity
	apiKey         string
}

func newCredentials(t *testing.T) *credentials {
	return &credentials{server: newIdentity(t, temporalName), client: newIdentity(t, "client.example.com"), apiKey: rand.Text()}
}

// identity is a self-signed certificate, and so its own CA.
type identity struct {
	pair            tls.Certificate
	certPEM, keyPEM []byte
}

func newIdentity(t *testing.T, name string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	id := identity{certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	id.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	id.pair, err = tls.X509KeyPair(id.certPEM, id.keyPEM)
	require.NoError(t, err)
	return id
}

// front demands mTLS and an API key on behalf of the dev server, which can demand neither.
type front struct {
	*httptest.Server
	demands atomic.Pointer[credentials]
}

func startFront(t *testing.T, backend string, demands *credentials) *front {
	f := &front{}
	f.demands.Store(demands)

	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	quiet := log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend})
	proxy.Transport, proxy.ErrorLog = transport, quiet

	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+f.demands.Load().apiKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	f.EnableHTTP2, f.Config.ErrorLog = true, quiet
	f.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now, clients := f.demands.Load(), x509.NewCertPool()
		clients.AddCert(now.client.pair.Leaf)
		return &tls.Config{
			Certificates: []tls.Certificate{now.server.pair}, NextProtos: []string{"h2"},
			ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
		}, nil
	}}
	f.StartTLS()
	t.Cleanup(func() {
		f.CloseClientConnections()
		f.Close()
		transport.CloseIdleConnections()
	})
	return f
}

func (f *front) address() string { return f.Listener.Addr().String() }

// rotate demands other credentials, and hangs up on whoever showed the old ones.
func (f *front) rotate(demands *credentials) {
	f.demands.Store(demands)
	f.CloseClientConnections()
}
