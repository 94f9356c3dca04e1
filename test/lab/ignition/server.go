// Package ignition stands in for HyperShift's ignition server and for the tokens
// that it keeps for each NodePool. It keeps the awkward parts: a new token is at
// first answered with 511, superseded tokens linger and serve the old payload, and
// a token keeps the release with which it was made for as long as the version stays.
package ignition

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Behavior is how one HostedCluster's ignition is served. The zero value is healthy.
type Behavior struct {
	// Impostor serves a certificate that the cluster's CA did not sign.
	Impostor bool
	// IgnoreOverride serves the release's own OS image, whatever the NodePool's config says.
	IgnoreOverride bool
	// Padding is how many bytes that do not compress are added to the payload.
	Padding int
	// Small leaves out the bulk of a real payload, so that a template with it fits in 128 KiB.
	Small bool
	// Silent takes each request and never answers it.
	Silent bool
	// TokenAge is how old a token claims to be when it is issued.
	TokenAge time.Duration

	rotations int
}

// Server is the stand-in. Clusters are keyed by the HostedCluster's namespace and name.
type Server struct {
	lab     *lab.Lab
	address string
	choosy  bool
	loop    *standin.Loop

	hostedClusters, nodePools standin.Cache

	// AllSmall is Behavior.Small for every cluster.
	AllSmall atomic.Bool

	mu sync.Mutex
	// unanswered counts the requests that a silent server has taken.
	unanswered map[standin.Key]int
	behaviors  map[standin.Key]Behavior
	// clusters is keyed by the endpoint's host name.
	clusters map[string]*cluster
}

// Start gives every HostedCluster of a lab an ignition endpoint, which the lab's proxy routes.
func Start(ctx context.Context, l *lab.Lab) (*Server, error) { return start(ctx, l, false) }

// StartChoosy is Start for a lab whose other tests know of no ignition: it serves only the clusters that Set has named.
func StartChoosy(ctx context.Context, l *lab.Lab) (*Server, error) { return start(ctx, l, true) }

func start(ctx context.Context, l *lab.Lab, choosy bool) (*Server, error) {
	s := &Server{lab: l, choosy: choosy, behaviors: map[standin.Key]Behavior{}, unanswered: map[standin.Key]int{}, clusters: map[string]*cluster{}}
	address, stopServing, err := standin.ServeTLS(&tls.Config{GetCertificate: s.certificate}, http.HandlerFunc(s.serve))
	if err != nil {
		return nil, err
	}
	s.address = address
	l.OnStop(stopServing)
	stopLoop, err := s.watch(ctx)
	if err != nil {
		return nil, err
	}
	l.OnStop(stopLoop)
	return s, nil
}

// Set changes how a cluster is served, before or after it exists.
func (s *Server) Set(key standin.Key, change func(*Behavior)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	behavior := s.behaviors[key]
	change(&behavior)
	s.behaviors[key] = behavior
	s.loop.Enqueue(key)
}

// Rotate replaces the token in a cluster's current Secret, as HyperShift does every 5.5 hours.
func (s *Server) Rotate(key standin.Key) { s.Set(key, func(b *Behavior) { b.rotations++ }) }

// Fetches counts the payloads that were served for a cluster's newest token.
func (s *Server) Fetches(key standin.Key) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clusters[hostName(key)]; c != nil && c.newest != nil {
		return max(0, c.newest.requests-1)
	}
	return 0
}

// Unanswered counts the requests for a cluster that came while it was Silent.
func (s *Server) Unanswered(key standin.Key) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unanswered[key]
}

func (s *Server) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.clusters[hello.ServerName]
	switch {
	case c == nil:
		return nil, fmt.Errorf("no cluster is served at %q", hello.ServerName)
	case s.behaviors[c.key].Impostor:
		return &c.impostor, nil
	}
	return &c.genuine, nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || r.URL.Path != "/ignition" {
		http.NotFound(w, r)
		return
	}
	bearer, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	value, err := base64.StdEncoding.DecodeString(bearer)
	if !isBearer || err != nil {
		http.Error(w, "Token invalid", http.StatusUnauthorized)
		return
	}
	contents, behavior, cached := s.lookUp(r.TLS.ServerName, string(value))
	if behavior.Silent {
		<-r.Context().Done()
		return
	}
	if !cached {
		http.Error(w, "Token not found", http.StatusNetworkAuthenticationRequired)
		return
	}
	if behavior.IgnoreOverride {
		contents.OSImage = releaseOSImage
	}
	behavior.Small = behavior.Small || s.AllSmall.Load()
	payload, err := contents.payload(behavior)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(payload)
}

func (s *Server) lookUp(host, value string) (_ Contents, _ Behavior, cached bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.clusters[host]
	if c == nil || c.tokens[value] == nil {
		return Contents{}, Behavior{}, false
	}
	if s.behaviors[c.key].Silent {
		s.unanswered[c.key]++
		return Contents{}, s.behaviors[c.key], false
	}
	token := c.tokens[value]
	token.requests++
	return token.contents, s.behaviors[c.key], token.requests > 1
}
