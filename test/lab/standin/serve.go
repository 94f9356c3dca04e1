package standin

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// ServeTLS serves HTTP/1.1 over TLS on a free loopback port, and returns its address.
func ServeTLS(config *tls.Config, handler http.Handler) (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	// Tests make handshakes fail on purpose.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }()
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}
