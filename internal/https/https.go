// Package https calls servers outside the cluster, and says why a call failed without quoting them.
package https

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// requestTimeout leaves room for a BMC that takes seconds to check a password.
const requestTimeout = 10 * time.Second

// Client makes a client that verifies its server, honours HTTPS_PROXY and follows no redirect,
// which could carry a credential elsewhere. Without a bundle it trusts the system's roots.
// It gives nil for a bundle that holds no certificate.
func Client(bundle []byte, serverName string) *http.Client {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: serverName}
	if len(bundle) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(text.Lines(bundle))) {
			return nil
		}
	}
	return clientWith(config)
}

// Pinned is Client for a server that is known by the SHA-256 of its certificate, in hex with or without colons.
func Pinned(fingerprint string) *http.Client {
	return clientWith(&tls.Config{
		MinVersion: tls.VersionTLS12,
		// The pin stands in for issuer, names and dates. The handshake still proves that the server has the key.
		InsecureSkipVerify: true, //nolint:gosec // See above.
		VerifyConnection: func(state tls.ConnectionState) error {
			if strings.EqualFold(strings.ReplaceAll(fingerprint, ":", ""), fingerprintOf(state.PeerCertificates[0])) {
				return nil
			}
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: errors.New("it is not the pinned one")}
		},
	})
}

func fingerprintOf(certificate *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(certificate.Raw))
}

// Transport is for a library that follows redirects itself. It trusts a bundle, which may be empty, beside the system's roots.
func Transport(bundle []byte) *http.Transport {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(bundle)
	return transportWith(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots})
}

func transportWith(config *tls.Config) *http.Transport {
	// A handshake outlives the request that began it, so it needs a limit of its own.
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true, TLSHandshakeTimeout: requestTimeout}
}

func clientWith(config *tls.Config) *http.Client {
	return &http.Client{
		Transport:     transportWith(config),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       requestTimeout,
	}
}

// Untrusted gives the reason why a server's certificate was refused, or "" if that is not what err is about.
func Untrusted(err error) string {
	var refused *tls.CertificateVerificationError
	if errors.As(err, &refused) {
		return refused.Err.Error()
	}
	return ""
}

// Presented gives the fingerprint of the certificate that err refuses, or "".
func Presented(err error) string {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && len(refused.UnverifiedCertificates) > 0 {
		return fingerprintOf(refused.UnverifiedCertificates[0])
	}
	return ""
}

// Unanswered says why a request got no answer. It is the same from one try to the next,
// and quotes nothing that the server sent, which could be an echo of the credentials.
func Unanswered(err error) string {
	var (
		lookup  *net.DNSError
		network *net.OpError
		request *url.Error
	)
	switch {
	case errors.As(err, &lookup):
		return "its name does not resolve"
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &request) && request.Timeout():
		return "it did not answer in time"
	case errors.As(err, &network) && network.Op == "proxyconnect":
		return "the proxy in HTTPS_PROXY cannot be reached"
	case errors.As(err, &network) && network.Op == "dial":
		return network.Err.Error()
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it speaks plain HTTP"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &network):
		return "the connection broke"
	default:
		return "no HTTPS connection came about, or a proxy refused it"
	}
}
