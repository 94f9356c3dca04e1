// Package faultproxy stands between the product and the management API server.
// Reads and watches pass through. Each write is shown to the test's hooks, which
// can hold it, refuse it, deliver it late or lose its reply.
package faultproxy

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Hook sees a write on the request's own goroutine, and may block. Unless a hook
// refuses or drops the write, it is forwarded once and its reply is passed on.
type Hook func(*Write)

// Proxy is a reverse proxy on loopback.
type Proxy struct {
	// URL is the value for lab.ProductOptions.APIServerURL.
	URL string

	upstream *httputil.ReverseProxy
	mu       sync.Mutex
	hooks    []*Hook
}

// Start returns a running proxy, which ends with the lab.
func Start(l *lab.Lab) (*Proxy, error) {
	cert, key, err := l.Management.ServingCertificate()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(l.Management.Config.Host)
	if err != nil {
		return nil, err
	}
	// The proxy has no identity of its own, so the product's token decides.
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(l.Management.Config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{upstream: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}

	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	p.URL = server.URL
	l.OnStop(func() { _ = server.Config.Close() })
	return p, nil
}

// OnWrite adds a hook, after those that are there, until remove is called.
func (p *Proxy) OnWrite(hook Hook) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hooks = append(p.hooks, &hook)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.hooks = slices.DeleteFunc(p.hooks, func(h *Hook) bool { return h == &hook })
	}
}

func (p *Proxy) serve(out http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet {
		p.upstream.ServeHTTP(out, request)
		return
	}
	write, err := newWrite(request, p.upstream)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	p.mu.Lock()
	hooks := slices.Clone(p.hooks)
	p.mu.Unlock()
	for _, hook := range hooks {
		if (*hook)(write); write.dropped || write.refusal != 0 {
			break
		}
	}
	write.answer(out)
}
