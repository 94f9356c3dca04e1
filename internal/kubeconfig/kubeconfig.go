// Package kubeconfig reads a hosted cluster's admin kubeconfig. Whoever can write
// that Secret must not be able to make us, or DPF, run a program or read a file,
// so only a self-contained kubeconfig passes. No error quotes its content.
package kubeconfig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// HyperShiftKey is where HyperShift's Secret holds the kubeconfig.
const HyperShiftKey = "kubeconfig"

// maxBytes leaves room for a CA bundle of some hundreds of certificates.
const maxBytes = 512 << 10

// Config is a kubeconfig that passed every check.
type Config struct {
	// Server is the API's URL.
	Server string
	// Host is the server's name or IP, without port or brackets.
	Host string
	// Expires is when the client certificate ends; zero if there is none.
	Expires time.Time

	// A pointer, so that printing a Config shows no key.
	connection *rest.Config
}

// REST returns a client configuration that the caller may change.
func (c *Config) REST() *rest.Config {
	config := rest.CopyConfig(c.connection)
	config.CAData = bytes.Clone(config.CAData)
	config.CertData = bytes.Clone(config.CertData)
	config.KeyData = bytes.Clone(config.KeyData)
	return config
}

// Parse checks that a kubeconfig is safe to use and that DPF can use it.
func Parse(data []byte) (*Config, error) {
	if len(data) > maxBytes {
		return nil, refusal(fmt.Sprintf("is larger than the limit of %d KiB", maxBytes>>10))
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the kubeconfig is empty; wait for HyperShift to fill it in")
	}
	// DPF is given these very bytes, so they are not decoded first. The loader heeds a byte-order mark itself.
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, refusal("does not parse (if you edited it, save it as UTF-8)")
	}
	if len(file.Clusters) != 1 || len(file.AuthInfos) != 1 {
		return nil, refusal(fmt.Sprintf("has %d clusters and %d users, and DPF needs exactly one of each", len(file.Clusters), len(file.AuthInfos)))
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, refusal("has no current context that names its cluster and its user")
	}
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if fault := unsafeSetting(cluster, user); fault != "" {
		return nil, refusal(fault)
	}
	server, err := url.Parse(cluster.Server)
	if err != nil || server.Scheme != "https" || server.Hostname() == "" || server.User != nil || server.RawQuery != "" || server.Fragment != "" {
		return nil, refusal("has a server that is not a plain https URL")
	}
	if !x509.NewCertPool().AppendCertsFromPEM(cluster.CertificateAuthorityData) {
		return nil, refusal("has no PEM certificate in certificate-authority-data, which DPF needs")
	}
	expires, err := credentialExpiry(user)
	if err != nil {
		return nil, err
	}
	return &Config{
		Server:  cluster.Server,
		Host:    server.Hostname(),
		Expires: expires,
		connection: &rest.Config{
			Host:        cluster.Server,
			BearerToken: user.Token,
			TLSClientConfig: rest.TLSClientConfig{
				ServerName: cluster.TLSServerName,
				CAData:     cluster.CertificateAuthorityData,
				CertData:   user.ClientCertificateData,
				KeyData:    user.ClientKeyData,
			},
		},
	}, nil
}

func unsafeSetting(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) string {
	switch {
	case user.Exec != nil:
		return "has an exec section, which would run a program"
	case user.AuthProvider != nil:
		return "has an auth provider, which would run a plugin"
	case cluster.CertificateAuthority != "", user.ClientCertificate != "", user.ClientKey != "", user.TokenFile != "":
		return "names a file path, where only inline data is allowed"
	case cluster.ProxyURL != "":
		return "sets proxy-url, where only the operator's HTTPS_PROXY is allowed"
	case cluster.InsecureSkipTLSVerify:
		return "sets insecure-skip-tls-verify"
	case user.Impersonate != "", user.ImpersonateUID != "", len(user.ImpersonateGroups) > 0, len(user.ImpersonateUserExtra) > 0:
		return "impersonates another user"
	case user.Username != "", user.Password != "":
		return "has a username or password, which no API server accepts"
	}
	return ""
}

func credentialExpiry(user *clientcmdapi.AuthInfo) (time.Time, error) {
	if len(user.ClientCertificateData) == 0 && len(user.ClientKeyData) == 0 {
		if user.Token == "" {
			return time.Time{}, refusal("has no credentials")
		}
		return time.Time{}, nil
	}
	pair, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
	if err != nil {
		return time.Time{}, refusal("has a client certificate and key that are not a matching PEM pair")
	}
	return pair.Leaf.NotAfter, nil
}

func refusal(fault string) error {
	return fmt.Errorf("the kubeconfig %s; HyperShift writes none like it, so find what changed the Secret, then delete the Secret to have it written again", fault)
}
