package dns

import (
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// A gate is shown each write to a server, and may hold it before or after it is sent on.
type gate func(send func())

// frontPowerDNS gives the URL of a proxy. Without a gate it refuses every write.
func frontPowerDNS(t *testing.T, server *nameservers.PowerDNS, pass gate) string {
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	upstream := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			upstream.ServeHTTP(w, r)
		case pass == nil:
			http.Error(w, "no JSON", http.StatusUnprocessableEntity)
		default:
			reply := httptest.NewRecorder()
			reply.Code = http.StatusBadGateway
			pass(func() { upstream.ServeHTTP(reply, r) })
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w)
		}
	}))
	theLab.OnStop(front.Close)
	return front.URL
}

// frontBIND gives the address of a proxy. Messages pass as bytes, so that their signatures hold.
func frontBIND(t *testing.T, pass gate) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	theLab.OnStop(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(&dns.Conn{Conn: conn}, pass)
		}
	}()
	return listener.Addr().String()
}

// relay passes on one message. Whatever fails, the client finds its connection closed.
func relay(client *dns.Conn, pass gate) {
	defer func() { _ = client.Close() }()
	var message dns.Msg
	var reply []byte
	query, err := client.ReadMsgHeader(nil)
	if err != nil || message.Unpack(query) != nil {
		return
	}
	send := func() {
		if server, err := dns.Dial("tcp", servers.Address(nameservers.Root)); err == nil {
			_, _ = server.Write(query)
			reply, _ = server.ReadMsgHeader(nil)
			_ = server.Close()
		}
	}
	if message.Opcode == dns.OpcodeUpdate && len(message.Ns) > 0 {
		pass(send)
	} else {
		send()
	}
	if reply != nil {
		_, _ = client.Write(reply)
	}
}
