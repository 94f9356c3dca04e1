package nameservers

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// NewBINDParent offers BIND's first zone to all namespaces. The Secret is the parent's.
func (s *Servers) NewBINDParent(name string) (*v1alpha1.DNSParent, *corev1.Secret) {
	secret := newSecret(lab.Namespace, name, map[string]string{"name": TSIGName, "algorithm": TSIGAlgorithm, "secret": TSIGSecret})
	return NewParent(name, BINDZone, v1alpha1.DNSParentProvider{
		RFC2136: &v1alpha1.RFC2136{Server: s.Address(Root), TSIGSecretRef: v1alpha1.LocalObjectReference{Name: name}},
	}), secret
}

// NewPowerParent is NewBINDParent for PowerZone.
func (s *Servers) NewPowerParent(name string) (*v1alpha1.DNSParent, *corev1.Secret) {
	return NewParent(name, PowerZone, v1alpha1.DNSParentProvider{
		PowerDNS: &v1alpha1.PowerDNS{URL: v1alpha1.APIURL(s.Parent.URL), APIKeySecretRef: v1alpha1.LocalObjectReference{Name: name}},
	}), newSecret(lab.Namespace, name, map[string]string{"apiKey": ParentKey})
}

// NewParent offers a zone to all namespaces.
func NewParent(name, zone string, provider v1alpha1.DNSParentProvider) *v1alpha1.DNSParent {
	return &v1alpha1.DNSParent{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.DNSParentSpec{
		Zones: []v1alpha1.ParentZone{{Name: v1alpha1.DNSName(zone)}}, NamespaceSelector: &metav1.LabelSelector{}, Provider: provider,
	}}
}

// NewSettings put a cluster's public zone on PowerDNS. The Secret is the cluster's.
func (s *Servers) NewSettings(namespace, parent string) (v1alpha1.DNSSettings, *corev1.Secret) {
	secret := newSecret(namespace, "powerdns", map[string]string{"apiKey": ClusterKey})
	return v1alpha1.DNSSettings{
		ParentRef: v1alpha1.LocalObjectReference{Name: parent}, IngressAddresses: []v1alpha1.IPAddress{"203.0.113.80"}, TTL: 1,
		Provider: v1alpha1.ClusterDNSProvider{PowerDNS: &v1alpha1.ClusterPowerDNS{
			PowerDNS:    v1alpha1.PowerDNS{URL: v1alpha1.APIURL(s.Public.URL), APIKeySecretRef: v1alpha1.LocalObjectReference{Name: secret.Name}},
			NameServers: []v1alpha1.DNSName{Public},
		}},
	}, secret
}

func newSecret(namespace, name string, data map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, StringData: data}
}
