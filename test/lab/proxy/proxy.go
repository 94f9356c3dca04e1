// Package proxy is an HTTP CONNECT proxy that stands in for the network between
// the product and hosted clusters. It joins documentation addresses to servers
// on loopback, and refuses every address that it was not given.
package proxy

import (
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Fault is how an endpoint misbehaves.
type Fault int

const (
	// None lets connections through.
	None Fault = iota
	// Refuse closes open connections and turns new ones away.
	Refuse
	// Hang closes open connections, and accepts new ones without ever answering.
	Hang
	// Stall is Hang with open connections left open and silent, as when packets are dropped.
	Stall
)

// Stats counts an endpoint's traffic.
type Stats struct {
	// Connections counts all attempts, and Open those that are being carried or held.
	Connections, Open int
	// Bytes counts both directions.
	Bytes int64
}

// Proxy is a running proxy. Endpoints are written host:port, with IPv6 hosts in brackets.
type Proxy struct {
	// URL is the value for HTTPS_PROXY.
	URL    string
	server *http.Server

	mu        sync.Mutex
	endpoints map[string]*endpoint
}

type endpoint struct {
	target string
	fault  Fault
	stats  Stats
	open   map[net.Conn]bool
}

// Start listens on a free loopback port.
func Start() (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{URL: "http://" + listener.Addr().String(), endpoints: map[string]*endpoint{}}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// Close stops the proxy and ends its connections.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.endpoints {
		e.drop()
	}
}

// Route joins an endpoint to a loopback address. An empty target takes the endpoint away.
func (p *Proxy) Route(address, target string) {
	p.with(address, func(e *endpoint) {
		if e.target != target {
			e.target = target
			e.drop()
		}
	})
}

// Target is the loopback address behind an endpoint, or "" if it has no route.
func (p *Proxy) Target(address string) (target string) {
	p.with(address, func(e *endpoint) { target = e.target })
	return target
}

// SetFault changes how an endpoint behaves. It may be called before the endpoint has a route.
func (p *Proxy) SetFault(address string, fault Fault) {
	p.with(address, func(e *endpoint) {
		if e.fault != fault && fault != Stall {
			e.drop()
		}
		e.fault = fault
	})
}

// Stats gives an endpoint's traffic so far.
func (p *Proxy) Stats(address string) (stats Stats) {
	p.with(address, func(e *endpoint) {
		stats = e.stats
		stats.Open = len(e.open)
	})
	return stats
}

func (p *Proxy) with(address string, use func(*endpoint)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endpoints[address] == nil {
		p.endpoints[address] = &endpoint{open: map[net.Conn]bool{}}
	}
	use(p.endpoints[address])
}

func (e *endpoint) drop() {
	for conn := range e.open {
		_ = conn.Close()
	}
	clear(e.open)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		http.Error(w, "only CONNECT is served", http.StatusMethodNotAllowed)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()

	var target string
	var fault Fault
	p.with(r.Host, func(e *endpoint) {
		e.stats.Connections++
		e.open[conn] = true
		target, fault = e.target, e.fault
	})
	defer p.with(r.Host, func(e *endpoint) { delete(e.open, conn) })

	const refused, established = "HTTP/1.1 502 connection refused\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"
	if target == "" || fault == Refuse {
		_, _ = io.WriteString(conn, refused)
		return
	}
	if fault != None {
		_, _ = io.WriteString(conn, established)
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	backend, err := net.Dial("tcp", target)
	if err != nil {
		_, _ = io.WriteString(conn, refused)
		return
	}
	defer func() { _ = backend.Close() }()
	_, _ = io.WriteString(conn, established)
	go func() {
		_, _ = io.Copy(meter{p, r.Host, conn}, backend)
		_ = conn.Close()
	}()
	_, _ = io.Copy(meter{p, r.Host, backend}, conn)
}

// meter counts what passes, and loses it while the endpoint is stalled.
type meter struct {
	proxy   *Proxy
	address string
	to      io.Writer
}

func (m meter) Write(data []byte) (int, error) {
	var stalled bool
	m.proxy.with(m.address, func(e *endpoint) {
		e.stats.Bytes += int64(len(data))
		stalled = e.fault == Stall
	})
	if stalled {
		return len(data), nil
	}
	return m.to.Write(data)
}
