package csr

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"unicode"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// Kind is one of the two CSRs that a kubelet cannot get approved by itself.
type Kind string

// The kinds of CSR that the policy judges.
const (
	Bootstrap Kind = "Bootstrap"
	Serving   Kind = "Serving"
)

const (
	nodePrefix = "system:node:"
	// maxRequestBytes bounds the PEM request. A kubelet's is below 2 KiB.
	maxRequestBytes = 16 << 10
)

// kindOf is empty for the CSRs of other signers and for client renewals, which
// kube-controller-manager approves.
func kindOf(csr *certificatesv1.CertificateSigningRequest) Kind {
	switch {
	case csr.Spec.SignerName == certificatesv1.KubeletServingSignerName:
		return Serving
	case csr.Spec.SignerName == certificatesv1.KubeAPIServerClientKubeletSignerName && !strings.HasPrefix(csr.Spec.Username, nodePrefix):
		return Bootstrap
	}
	return ""
}

// Awaits reports whether a CSR is one for the policy, and is still undecided.
func Awaits(csr *certificatesv1.CertificateSigningRequest) bool {
	return kindOf(csr) != "" && csr.DeletionTimestamp == nil &&
		condition(csr, certificatesv1.CertificateApproved) == nil &&
		condition(csr, certificatesv1.CertificateDenied) == nil &&
		condition(csr, certificatesv1.CertificateFailed) == nil
}

func condition(csr *certificatesv1.CertificateSigningRequest, kind certificatesv1.RequestConditionType) *certificatesv1.CertificateSigningRequestCondition {
	for i := range csr.Status.Conditions {
		if csr.Status.Conditions[i].Type == kind {
			return &csr.Status.Conditions[i]
		}
	}
	return nil
}

// request is a CSR with what the rules read from it, parsed once.
type request struct {
	csr  *certificatesv1.CertificateSigningRequest
	kind Kind
	// x509 is nil if the request does not parse.
	x509 *x509.CertificateRequest
	// node is empty unless the common name is that of a node with a valid name.
	node string
	// dpu is the DPU of that name, whichever cluster it belongs to, or nil.
	dpu *dpf.DPUView
}

func (p *policy) read(csr *certificatesv1.CertificateSigningRequest) *request {
	r := &request{csr: csr, kind: kindOf(csr), x509: parse(csr.Spec.Request)}
	if r.x509 == nil {
		return r
	}
	if name, ok := strings.CutPrefix(r.x509.Subject.CommonName, nodePrefix); ok && isDNSName(name) {
		r.node, r.dpu = name, p.dpus[name]
	}
	return r
}

// Asker gives the node name that a kubelet's CSR asks for, valid or not, or "".
func Asker(csr *certificatesv1.CertificateSigningRequest) string {
	if parsed := parse(csr.Spec.Request); parsed != nil {
		if name, ok := strings.CutPrefix(parsed.Subject.CommonName, nodePrefix); ok {
			return name
		}
	}
	return ""
}

// Resembles says that a name is not a DPU's, but would be without its domain or its capitals.
func Resembles(name, dpu string) bool {
	short := func(name string) string {
		label, _, _ := strings.Cut(canonical(name), ".")
		return label
	}
	return name != dpu && short(name) == short(dpu)
}

// Decision gives the approval or denial of a CSR by which a node joins, or nil.
func Decision(csr *certificatesv1.CertificateSigningRequest) *certificatesv1.CertificateSigningRequestCondition {
	if csr.Spec.SignerName != certificatesv1.KubeAPIServerClientKubeletSignerName {
		return nil
	}
	return cmp.Or(condition(csr, certificatesv1.CertificateDenied), condition(csr, certificatesv1.CertificateFailed), condition(csr, certificatesv1.CertificateApproved))
}

func parse(data []byte) *x509.CertificateRequest {
	if len(data) > maxRequestBytes {
		return nil
	}
	block, rest := pem.Decode(data)
	if block == nil || block.Type != "CERTIFICATE REQUEST" || len(bytes.TrimSpace(rest)) > 0 {
		return nil
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil
	}
	return parsed
}

func (r *request) key() string { return string(r.x509.RawSubjectPublicKeyInfo) }

func (r *request) ips() []netip.Addr {
	ips := make([]netip.Addr, 0, len(r.x509.IPAddresses))
	for _, ip := range r.x509.IPAddresses {
		addr, _ := netip.AddrFromSlice(ip)
		ips = append(ips, addr.Unmap())
	}
	return ips
}

// extension returns an extension's value. The parser has refused duplicates.
func (r *request) extension(id asn1.ObjectIdentifier) ([]byte, bool) {
	for _, extension := range r.x509.Extensions {
		if extension.Id.Equal(id) {
			return extension.Value, true
		}
	}
	return nil, false
}

func isDNSName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// canonical spells alike the names that DNS takes for one. It folds ASCII only, as DNS does.
func canonical(name string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, strings.TrimSuffix(name, "."))
}

// The API server lets a CSR have almost any name, shell syntax included.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func isPlain(name string) bool {
	return len(name) <= validation.DNS1123SubdomainMaxLength && plainName.MatchString(name)
}

// quote makes a stranger's text safe for a message and a terminal.
func quote(text string) string {
	const most = 80
	if len(text) > most {
		text = text[:most] + "..."
	}
	return fmt.Sprintf("%+q", text)
}

// Printable returns a CSR's name as it is if it is a plain one, and otherwise
// quoted and cut short.
func Printable(name string) string {
	if isPlain(name) {
		return name
	}
	return quote(name)
}

// approveByHand ends a sentence with the way for a person to overrule a hold.
func (r *request) approveByHand() string {
	if !isPlain(r.csr.Name) {
		return "look again, as no kubelet gives its CSR such a name"
	}
	return "run this against the hosted cluster: oc adm certificate approve " + r.csr.Name
}
