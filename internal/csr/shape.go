package csr

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/asn1"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
)

// The rules in this file ask whether a CSR is exactly what a kubelet sends.

const (
	bootstrapper = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
	nodesGroup   = "system:nodes"

	minRSABits   = 2048
	maxRSABits   = 8192
	minCurveBits = 256

	notAKubelet = "; no kubelet sends that, so find out who did and delete the CSR"
)

var (
	kubeletGroups = map[Kind][]string{
		Bootstrap: {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator"},
		Serving:   {"system:authenticated", nodesGroup},
	}
	purposes = map[Kind]certificatesv1.KeyUsage{
		Bootstrap: certificatesv1.UsageClientAuth,
		Serving:   certificatesv1.UsageServerAuth,
	}

	oidKeyUsage         = asn1.ObjectIdentifier{2, 5, 29, 15}
	oidSubjectAltName   = asn1.ObjectIdentifier{2, 5, 29, 17}
	oidBasicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}
)

func parses(_ *policy, r *request) string {
	if r.x509 != nil {
		return ""
	}
	return fmt.Sprintf("the request is not one PEM certificate request of at most %d KiB%s", maxRequestBytes>>10, notAKubelet)
}

func hasNodeSubject(_ *policy, r *request) string {
	subject := r.x509.Subject
	if r.node != "" && len(subject.Names) == 2 && slices.Equal(subject.Organization, []string{nodesGroup}) {
		return ""
	}
	return fmt.Sprintf("the subject %s is not exactly O=%s and CN=%s<node name>%s", quote(subject.String()), nodesGroup, nodePrefix, notAKubelet)
}

func comesFromKubelet(_ *policy, r *request) string {
	want := bootstrapper
	if r.kind == Serving {
		want = nodePrefix + r.node
	}
	if r.csr.Spec.Username == want {
		return ""
	}
	return fmt.Sprintf("the requester is %s, not %s; find out why that user asks for a node's certificate, and delete the CSR", quote(r.csr.Spec.Username), want)
}

func hasKubeletGroups(_ *policy, r *request) string {
	if sameSet(r.csr.Spec.Groups, kubeletGroups[r.kind]...) {
		return ""
	}
	return fmt.Sprintf("the requester's groups are not exactly %q%s", kubeletGroups[r.kind], notAKubelet)
}

// Kubelets with an RSA key, and all before 1.27, add key encipherment.
func hasKubeletUsages(_ *policy, r *request) string {
	const sign, encipher = certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment
	usages, purpose := r.csr.Spec.Usages, purposes[r.kind]
	if sameSet(usages, sign, purpose) || sameSet(usages, sign, purpose, encipher) {
		return ""
	}
	return fmt.Sprintf("the usages are not exactly %q and %q, with or without %q%s", sign, purpose, encipher, notAKubelet)
}

func sameSet[T comparable](got []T, want ...T) bool {
	return len(got) == len(want) && !slices.ContainsFunc(want, func(w T) bool { return !slices.Contains(got, w) })
}

func hasSoundKey(_ *policy, r *request) string {
	var sound bool
	switch key := r.x509.PublicKey.(type) {
	case *rsa.PublicKey:
		sound = key.N.BitLen() >= minRSABits && key.N.BitLen() <= maxRSABits
	case *ecdsa.PublicKey:
		sound = key.Params().BitSize >= minCurveBits
	case ed25519.PublicKey:
		sound = true
	}
	if sound {
		return ""
	}
	return fmt.Sprintf("the key is not ECDSA of %d bits or more, RSA of %d to %d bits, or Ed25519%s", minCurveBits, minRSABits, maxRSABits, notAKubelet)
}

// An extension that does not parse counts as the worst that it could say.
func asksForNoCA(_ *policy, r *request) string {
	const fault = "the request asks for the right to sign certificates" + notAKubelet
	if value, found := r.extension(oidBasicConstraints); found {
		var constraints struct {
			IsCA bool `asn1:"optional"`
		}
		if _, err := asn1.Unmarshal(value, &constraints); err != nil || constraints.IsCA {
			return fault
		}
	}
	if value, found := r.extension(oidKeyUsage); found {
		const certSign, crlSign = 5, 6
		var bits asn1.BitString
		if _, err := asn1.Unmarshal(value, &bits); err != nil || bits.At(certSign) == 1 || bits.At(crlSign) == 1 {
			return fault
		}
	}
	return ""
}

func hasNoSAN(_ *policy, r *request) string {
	if _, found := r.extension(oidSubjectAltName); !found {
		return ""
	}
	return "the request for a client certificate has subject alternative names" + notAKubelet
}

// The names are counted in the extension, since the parser drops the kinds that
// it does not know.
func hasOnlyHostSANs(_ *policy, r *request) string {
	value, found := r.extension(oidSubjectAltName)
	if !found {
		return ""
	}
	var names []asn1.RawValue
	if rest, err := asn1.Unmarshal(value, &names); err == nil && len(rest) == 0 && len(names) == len(r.x509.DNSNames)+len(r.x509.IPAddresses) {
		return ""
	}
	return "the request has a subject alternative name that is neither a DNS name nor an IP" + notAKubelet
}

func hasSomeSAN(_ *policy, r *request) string {
	if len(r.x509.DNSNames)+len(r.x509.IPAddresses) > 0 {
		return ""
	}
	return "the request for a serving certificate has no DNS name and no IP" + notAKubelet
}

func isSigned(_ *policy, r *request) string {
	if r.x509.CheckSignature() == nil {
		return ""
	}
	return "the request is not signed by its own key" + notAKubelet
}
