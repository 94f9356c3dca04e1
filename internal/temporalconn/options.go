// Package temporalconn builds the options of the Temporal client from the environment.
package temporalconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

const apiKeyFileEnv = "TEMPORAL_API_KEY_FILE"

// reconnect is quicker than the SDK's default, because DPUs wait for as long as we stay away.
var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
	MinConnectTimeout: 20 * time.Second,
}

// Options reads the SDK's TEMPORAL_* variables, and TEMPORAL_API_KEY_FILE. It reads no
// configuration file. Certificate and CA files are read again for every connection and the API
// key file for every request, so they rotate without a restart. HostPort and Namespace are
// never empty.
func Options() (client.Options, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{DisableFile: true})
	if err != nil {
		return client.Options{}, fmt.Errorf("reading the TEMPORAL_* variables: %w", err)
	}
	options, err := load(profile)
	if err != nil {
		return client.Options{}, err
	}
	if options.HostPort == "" {
		options.HostPort = client.DefaultHostPort
	}
	if options.Namespace == "" {
		options.Namespace = client.DefaultNamespace
	}
	if strings.HasPrefix(options.HostPort, "http://") || strings.HasPrefix(options.HostPort, "https://") {
		return client.Options{}, errors.New("TEMPORAL_ADDRESS is a URL: give host:port, and TEMPORAL_TLS=true for TLS")
	}

	if path := os.Getenv(apiKeyFileEnv); path != "" {
		if profile.APIKey != "" {
			return client.Options{}, fmt.Errorf("TEMPORAL_API_KEY and %s are both set: keep one", apiKeyFileEnv)
		}
		if _, err := readAPIKey(path); err != nil {
			return client.Options{}, err
		}
		options.Credentials = client.NewAPIKeyDynamicCredentials(func(context.Context) (string, error) {
			return readAPIKey(path)
		})
	}

	conn := &options.ConnectionOptions
	// The messages are small, and compressing them costs both ends more than it saves.
	conn.GrpcCompression = &client.GrpcCompressionNone{}
	conn.DialOptions = append(conn.DialOptions, grpc.WithConnectParams(reconnect))
	if conn.TLS != nil {
		fresh := reloadingTLS{TransportCredentials: credentials.NewTLS(conn.TLS), profile: profile}
		conn.DialOptions = append(conn.DialOptions, grpc.WithTransportCredentials(fresh))
	}
	return options, nil
}

// load reads the files that the profile names.
func load(profile envconfig.ClientConfigProfile) (client.Options, error) {
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return client.Options{}, fmt.Errorf("loading what TEMPORAL_TLS_* names: %w", err)
	}
	return options, nil
}

func readAPIKey(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", apiKeyFileEnv, err)
	}
	key := strings.TrimSpace(text.Decode(data))
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s (%s) must hold the API key and nothing else, on one line", path, apiKeyFileEnv)
	}
	return key, nil
}

// reloadingTLS makes each handshake with the files as they are now. A tls.Config has a callback
// for the client's certificate, but can change its CAs only by giving up standard verification.
type reloadingTLS struct {
	credentials.TransportCredentials
	profile envconfig.ClientConfigProfile
}

func (r reloadingTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	options, err := load(r.profile)
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(options.ConnectionOptions.TLS).ClientHandshake(ctx, authority, conn)
}

func (r reloadingTLS) Clone() credentials.TransportCredentials {
	return reloadingTLS{TransportCredentials: r.TransportCredentials.Clone(), profile: r.profile}
}
