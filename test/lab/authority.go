package lab

import (
	"crypto/tls"
	"crypto/x509"
	"net"
)

// Authority is a CA for stand-ins that serve TLS.
type Authority struct{ ca *keyPair }

// NewAuthority makes a CA with a new key.
func NewAuthority(name string) (*Authority, error) {
	ca, err := newCA(name)
	return &Authority{ca}, err
}

// PEM is the CA's certificate.
func (a *Authority) PEM() []byte { return a.ca.certPEM }

// Issue makes a serving certificate for names and addresses.
func (a *Authority) Issue(hosts ...string) (tls.Certificate, error) {
	template := &x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	pair, err := sign(template, a.ca)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(pair.certPEM, pair.keyPEM)
}
