package csr

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

var (
	ourCluster = types.NamespacedName{Namespace: "clusters", Name: "ours"}
	dpuBorn    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() crypto.Signer { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newDPU(name string) dpf.DPUView {
	return dpf.DPUView{Namespace: "dpf", Name: name, UID: types.UID("uid-" + name), Created: dpuBorn, Cluster: ourCluster, Phase: dpf.PhaseClusterConfig}
}

func newNode(name string, ready corev1.ConditionStatus, age time.Duration, addresses ...string) corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(dpuBorn.Add(age))}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	for _, address := range addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
	}
	return node
}

// scene is a cluster and one CSR, which deserves approval until a test spoils it.
type scene struct {
	Facts
	csr      certificatesv1.CertificateSigningRequest
	template x509.CertificateRequest
	key      crypto.Signer
	// tamper changes the request after it is signed.
	tamper func(der []byte)
}

func newScene(kind Kind, name string) *scene {
	s := &scene{
		Facts:    Facts{DPUCluster: ourCluster, DPUs: []dpf.DPUView{newDPU(name)}, APIHost: "198.51.100.10", ServiceNetworks: []string{"172.31.0.0/16"}},
		template: x509.CertificateRequest{Subject: pkix.Name{Organization: []string{"system:nodes"}, CommonName: "system:node:" + name}},
		key:      newKey(),
	}
	s.csr.Name = "csr-" + name
	s.at(time.Hour)
	s.csr.Spec = certificatesv1.CertificateSigningRequestSpec{
		SignerName: "kubernetes.io/kube-apiserver-client-kubelet",
		Username:   "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
		Groups:     []string{"system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", "system:authenticated"},
		Usages:     []certificatesv1.KeyUsage{"digital signature", "client auth"},
	}
	if kind == Serving {
		s.csr.Spec = certificatesv1.CertificateSigningRequestSpec{
			SignerName: "kubernetes.io/kubelet-serving",
			Username:   "system:node:" + name,
			Groups:     []string{"system:nodes", "system:authenticated"},
			Usages:     []certificatesv1.KeyUsage{"digital signature", "server auth"},
		}
		s.Nodes = []corev1.Node{newNode(name, corev1.ConditionTrue, time.Minute)}
		s.claim(name, "192.0.2.1")
	}
	return s
}

// at dates the CSR from the DPU's creation.
func (s *scene) at(age time.Duration) *scene {
	s.csr.CreationTimestamp = metav1.NewTime(dpuBorn.Add(age))
	return s
}

func (s *scene) named(name string) *scene {
	s.csr.Name = name
	return s
}

// claim puts addresses in both the request and the Node, as a kubelet does.
func (s *scene) claim(addresses ...string) {
	for _, address := range addresses {
		if ip := net.ParseIP(address); ip != nil {
			s.template.IPAddresses = append(s.template.IPAddresses, ip)
		} else {
			s.template.DNSNames = append(s.template.DNSNames, address)
		}
		s.Nodes[0].Status.Addresses = append(s.Nodes[0].Status.Addresses, corev1.NodeAddress{Address: address})
	}
}

func (s *scene) signed() certificatesv1.CertificateSigningRequest {
	csr := *s.csr.DeepCopy()
	if csr.Spec.Request == nil {
		der := must(x509.CreateCertificateRequest(rand.Reader, &s.template, s.key))
		if s.tamper != nil {
			s.tamper(der)
		}
		csr.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	return csr
}

// approvedFor is the scene's CSR as it is after we approved it for a DPU.
func (s *scene) approvedFor(dpu dpf.DPUView) certificatesv1.CertificateSigningRequest {
	csr := s.signed()
	return *Verdict{CSR: &csr, DPU: &dpu}.Approved()
}

func (s *scene) marked(conditions ...certificatesv1.RequestConditionType) certificatesv1.CertificateSigningRequest {
	csr := s.signed()
	for _, kind := range conditions {
		csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{Type: kind, Status: corev1.ConditionTrue, LastUpdateTime: csr.CreationTimestamp})
	}
	return csr
}

func (s *scene) verdict(t testing.TB) Verdict {
	s.CSRs = append(s.CSRs, s.signed())
	judgement := must(Judge(s.Facts, math.MaxInt))
	for _, verdict := range slices.Concat(judgement.Approve, judgement.Held) {
		if verdict.CSR.Name == s.csr.Name {
			return verdict
		}
	}
	require.FailNow(t, "the CSR got no verdict")
	return Verdict{}
}

func names(verdicts []Verdict) []string {
	var out []string
	for _, verdict := range verdicts {
		out = append(out, verdict.CSR.Name)
	}
	return out
}

// copies is n CSRs like the scene's, which costs one signature.
func (s *scene) copies(n int) []certificatesv1.CertificateSigningRequest {
	csrs := slices.Repeat([]certificatesv1.CertificateSigningRequest{s.signed()}, n)
	for i := range csrs {
		csrs[i].Name = fmt.Sprintf("%s-%05d", csrs[i].Name, i)
	}
	return csrs
}
