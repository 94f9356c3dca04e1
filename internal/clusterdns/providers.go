package clusterdns

import (
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ParentProvider gives the parent's server with the platform's credentials. It gives neither for Cloud DNS, which stores none.
func (s *Snapshot) ParentProvider() (dnsprovider.Parent, *resource.Problem) {
	if s.Parent == nil {
		return nil, resource.Blocked(v1alpha1.ReasonDNSParentNotFound, "%s does not exist. Have an administrator create it.", resource.Name[v1alpha1.DNSParent](ParentKey(s.DNS)))
	}
	return OpenParent(s.Parent, ParentSecret(s.Parent, s.own), s.parentSecret)
}

// OpenParent is ParentProvider for a parent and its Secret, which may be nil.
func OpenParent(parent *v1alpha1.DNSParent, key resource.Key, secret *corev1.Secret) (dnsprovider.Parent, *resource.Problem) {
	switch provider := parent.Spec.Provider; {
	case provider.PowerDNS != nil:
		return powerDNS(*provider.PowerDNS, key, secret)
	case provider.RFC2136 != nil:
		name, noName := value(key, secret, "name")
		algorithm, noAlgorithm := value(key, secret, "algorithm")
		shared, noSecret := value(key, secret, "secret")
		server := dnsprovider.RFC2136{Server: provider.RFC2136.Server, KeyName: name, Algorithm: algorithm, Secret: shared, KeyFrom: resource.Name[corev1.Secret](key)}
		if missing := resource.Join(noName, noAlgorithm, noSecret); missing != nil {
			return server, missing
		}
		return server, server.CheckKey()
	}
	return nil, nil
}

// PowerDNS gives a server of the cluster's zones, with the cluster's credentials. The spec must name PowerDNS.
func (s *Snapshot) PowerDNS(url string) (dnsprovider.PowerDNS, *resource.Problem) {
	spec, key := s.DNS.Spec.Provider.PowerDNS.PowerDNS, zonesSecret(s.DNS)
	spec.URL = v1alpha1.APIURL(url)
	return powerDNS(spec, key, resource.Lookup[corev1.Secret](&s.objects, key))
}

func powerDNS(spec v1alpha1.PowerDNS, key resource.Key, secret *corev1.Secret) (dnsprovider.PowerDNS, *resource.Problem) {
	apiKey, problem := value(key, secret, "apiKey")
	server := dnsprovider.PowerDNS{URL: string(spec.URL), Key: apiKey, KeyFrom: resource.Name[corev1.Secret](key), Client: https.Client([]byte(spec.CABundle), "")}
	if server.Client == nil {
		problem = resource.Join(problem, resource.Blocked(v1alpha1.ReasonDNSUntrusted, "The caBundle for %s holds no certificate. Give it in PEM.", server))
	}
	return server, problem
}

func value(key resource.Key, secret *corev1.Secret, entry string) (string, *resource.Problem) {
	text, problem := credentials.Value(key, secret, entry)
	if text = strings.TrimSpace(text); strings.ContainsFunc(text, unicode.IsControl) {
		problem = resource.Blocked(v1alpha1.ReasonSecretInvalid, "%s has more than one line under the key %s; put only the value there.", resource.Name[corev1.Secret](key), entry)
	}
	return text, problem
}
