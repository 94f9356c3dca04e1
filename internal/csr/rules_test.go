package csr

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"net/url"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

const both Kind = ""

type variation struct {
	// reason is empty for a CSR that must still be approved.
	reason, name string
	kind         Kind
	change       func(*scene)
}

func extension(id asn1.ObjectIdentifier, value any) func(*scene) {
	return func(s *scene) {
		s.template.ExtraExtensions = append(s.template.ExtraExtensions, pkix.Extension{Id: id, Value: must(asn1.Marshal(value))})
	}
}

func claims(addresses ...string) func(*scene) { return func(s *scene) { s.claim(addresses...) } }

func phase(phase string) func(*scene) { return func(s *scene) { s.DPUs[0].Phase = phase } }

func withNode(node corev1.Node, more ...func(*scene)) func(*scene) {
	return func(s *scene) {
		s.Nodes = append(s.Nodes, node)
		for _, change := range more {
			change(s)
		}
	}
}

func earlier() *scene { return newScene(Bootstrap, "dpu").named("earlier").at(55 * time.Minute) }

var rsaKey = must(rsa.GenerateKey(rand.Reader, 2048))

var legitimate = []variation{
	{"", "as a kubelet sends it", both, func(*scene) {}},
	{"", "RSA", both, func(s *scene) { s.key, s.csr.Spec.Usages = rsaKey, append(s.csr.Spec.Usages, "key encipherment") }},
	{"", "RSA without encipherment", both, func(s *scene) { s.key = rsaKey }},
	{"", "kubelet before 1.27", both, func(s *scene) { s.csr.Spec.Usages = append(s.csr.Spec.Usages, "key encipherment") }},
	{"", "Ed25519", both, func(s *scene) { s.key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }},
	{"", "says that it is no CA", both, extension(oidBasicConstraints, struct{}{})},
	{"", "namesake in the other namespace", both, func(s *scene) {
		s.DPUs = append(s.DPUs, dpf.DPUView{Namespace: "clusters", Name: "dpu", Created: dpuBorn.Add(time.Minute), Cluster: types.NamespacedName{Name: "other"}})
	}},
	{"", "clocks 10 s apart", Bootstrap, func(s *scene) { s.at(-10 * time.Second) }},
	{"", "dead Node from before a reflash", Bootstrap, withNode(newNode("dpu", corev1.ConditionUnknown, -time.Hour))},
	{"", "same key again", Bootstrap, func(s *scene) {
		first := earlier()
		first.key = s.key
		s.CSRs = append(s.CSRs, first.approvedFor(s.DPUs[0]))
	}},
	{"", "predecessor approved a second before", Bootstrap, func(s *scene) {
		s.at(0).CSRs = append(s.CSRs, earlier().at(-time.Second).approvedFor(dpf.DPUView{UID: "predecessor"}))
	}},
	{"", "predecessor approved by hand", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().at(-time.Minute).marked("Approved")) }},
	{"", "other key denied", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().marked("Denied")) }},
	{"", "other key never signed", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().marked("Approved", "Failed")) }},
	{"", "other key given up by the kubelet", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().at(45*time.Minute).signed()) }},
	{"", "renewal", Serving, phase(dpf.PhaseReady)},
	{"", "just after joining", Serving, phase("Node Effect Removal")},
	{"", "phase of a later DPF", Serving, phase("Service Readiness")},
	{"", "Node not Ready yet", Serving, func(s *scene) { s.Nodes[0].Status.Conditions = nil }},
	{"", "dual stack", Serving, claims("2001:DB8:0::1")},
	{"", "qualified name", Serving, claims("DPU.example.com")},
	{"", "final dot", Serving, claims("dpu.", "dpu.example.com.")},
	{"", "final dot and capitals on the Node only", Serving, func(s *scene) { s.Nodes[0].Status.Addresses[0].Address = "DPU." }},
	{"", "final dot and capitals in the request only", Serving, func(s *scene) { s.template.DNSNames = []string{"DPU."} }},
	{"", "IP alone", Serving, func(s *scene) { s.template.DNSNames = nil }},
	{"", "IP that a dead Node had", Serving, withNode(newNode("dead", corev1.ConditionUnknown, 0, "192.0.2.1"))},
	{"", "allowed network", Serving, func(s *scene) { s.AllowedNetworks = []string{"2001:db8::/32", "192.0.2.0/24"} }},
}

var breaches = []variation{
	{"MalformedRequest", "not PEM", both, func(s *scene) { s.csr.Spec.Request = []byte("junk") }},
	{"MalformedRequest", "two requests", both, func(s *scene) { s.csr.Spec.Request = bytes.Repeat(s.signed().Spec.Request, 2) }},
	{"MalformedRequest", "huge", both, extension(asn1.ObjectIdentifier{2, 999}, make([]byte, maxRequestBytes))},
	{"WrongSubject", "extra organization", both, func(s *scene) { s.template.Subject.Organization = []string{"system:nodes", "system:masters"} }},
	{"WrongSubject", "other organization", both, func(s *scene) { s.template.Subject.Organization = []string{"system:masters"} }},
	{"WrongSubject", "extra attribute", both, func(s *scene) { s.template.Subject.Country = []string{"NL"} }},
	{"WrongSubject", "no prefix", both, func(s *scene) { s.template.Subject.CommonName = "dpu" }},
	{"WrongSubject", "no node name", both, func(s *scene) { s.template.Subject.CommonName = "system:node:dpu\n\x1b[2J" }},
	{"WrongSubject", "two common names", both, func(s *scene) {
		commonName := asn1.ObjectIdentifier{2, 5, 4, 3}
		s.template.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: commonName, Value: "admin"}, {Type: commonName, Value: "system:node:dpu"}}
	}},
	{"WrongRequester", "a user", both, func(s *scene) { s.csr.Spec.Username = "mallory" }},
	{"WrongRequester", "another node", Serving, func(s *scene) { s.csr.Spec.Username = "system:node:other" }},
	{"WrongGroups", "one more", both, func(s *scene) { s.csr.Spec.Groups = append(s.csr.Spec.Groups, "system:masters") }},
	{"WrongGroups", "one repeated for another", both, func(s *scene) { s.csr.Spec.Groups[0] = s.csr.Spec.Groups[1] }},
	{"WrongUsages", "both purposes", both, func(s *scene) {
		s.csr.Spec.Usages = []certificatesv1.KeyUsage{"digital signature", "client auth", "server auth"}
	}},
	{"WrongUsages", "one fewer", both, func(s *scene) { s.csr.Spec.Usages = s.csr.Spec.Usages[1:] }},
	{"WeakKey", "RSA 1024", both, func(s *scene) { s.key = must(rsa.GenerateKey(rand.Reader, 1024)) }},
	{"WeakKey", "P-224", both, func(s *scene) { s.key = must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader)) }},
	{"CARequested", "basic constraints", both, extension(oidBasicConstraints, struct{ CA bool }{true})},
	{"CARequested", "unreadable constraints", both, extension(oidBasicConstraints, "junk")},
	{"CARequested", "key usage", both, extension(oidKeyUsage, asn1.BitString{Bytes: []byte{0x04}, BitLength: 6})},
	{"BadSignature", "one bit off", both, func(s *scene) { s.tamper = func(der []byte) { der[len(der)-1] ^= 1 } }},
	{"UnknownDPU", "no such DPU", both, func(s *scene) { s.DPUs[0].Name = "other" }},
	{"DPUOfOtherCluster", "other name", both, func(s *scene) { s.DPUs[0].Cluster.Name = "other" }},
	{"DPUOfOtherCluster", "other namespace", both, func(s *scene) { s.DPUs[0].Cluster.Namespace = "other" }},
	{"DPUOfOtherCluster", "unassigned", both, func(s *scene) { s.DPUs[0].Cluster = types.NamespacedName{} }},
	{"DPUDeleting", "deleting", both, func(s *scene) { s.DPUs[0].Deleting = true }},

	{"UnexpectedSAN", "its own name", Bootstrap, func(s *scene) { s.template.DNSNames = []string{"dpu"} }},
	{"OlderThanDPU", "by 11 s", Bootstrap, func(s *scene) { s.at(-11 * time.Second) }},
	{"Superseded", "15 minutes later", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().at(75*time.Minute).signed()) }},
	{"DPUNotJoining", "too early", Bootstrap, phase("OS Installing")},
	{"DPUNotJoining", "joined and well", Bootstrap, withNode(newNode("dpu", corev1.ConditionTrue, time.Minute), phase(dpf.PhaseReady))},
	{"NodeSilent", "Node unknown", Bootstrap, withNode(newNode("dpu", corev1.ConditionUnknown, time.Minute), phase(dpf.PhaseReady))},
	{"NodeSilent", "Node deleted", Bootstrap, phase(dpf.PhaseReady)},
	{"NodeExists", "old but Ready", Bootstrap, withNode(newNode("dpu", corev1.ConditionTrue, -time.Hour))},
	{"NodeExists", "not Ready but new", Bootstrap, withNode(newNode("dpu", corev1.ConditionFalse, 0))},
	{"SecondKey", "after our approval", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().approvedFor(s.DPUs[0])) }},
	{"SecondKey", "after a person's", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().marked("Approved")) }},
	{"SecondKey", "a rival within the second", Bootstrap, func(s *scene) { s.CSRs = append(s.CSRs, earlier().at(time.Hour).signed()) }},

	{"UnsupportedSAN", "email", Serving, func(s *scene) { s.template.EmailAddresses = []string{"a@example.com"} }},
	{"UnsupportedSAN", "URI", Serving, func(s *scene) { s.template.URIs = []*url.URL{{Scheme: "spiffe", Host: "example.com"}} }},
	{"UnsupportedSAN", "a kind that Go drops", Serving, extension(oidSubjectAltName, []asn1.RawValue{
		{Class: asn1.ClassContextSpecific, Tag: 2, Bytes: []byte("dpu")}, {Class: asn1.ClassContextSpecific, Tag: 8, Bytes: []byte{42}},
	})},
	{"MissingSAN", "none", Serving, func(s *scene) { s.template.DNSNames, s.template.IPAddresses = nil, nil }},
	{"NodeMissing", "not registered", Serving, func(s *scene) { s.Nodes = nil }},
	{"SANNotOnNode", "name", Serving, func(s *scene) { s.template.DNSNames = []string{"dpu.example.com"} }},
	{"SANNotOnNode", "IP", Serving, func(s *scene) { s.template.IPAddresses = []net.IP{net.ParseIP("192.0.2.2")} }},
	{"ForeignName", "the API's Service", Serving, claims("kubernetes.default.svc")},
	{"ForeignName", "prefix without a dot", Serving, claims("dpu2")},
	{"ForeignName", "wildcard", Serving, claims("dpu.*.example.com")},
	{"ForeignName", "another Node's", Serving, withNode(newNode("dpu.example.com", corev1.ConditionTrue, 0), claims("dpu.example.com"))},
	{"ForeignName", "the API's", Serving, func(s *scene) { s.APIHost = "dpu.example.com"; s.claim(s.APIHost) }},
	{"ForeignName", "the API's, with a final dot", Serving, func(s *scene) { s.APIHost = "dpu.example.com"; s.claim("DPU.example.com.") }},
	{"ForeignName", "the API's, less its final dot", Serving, func(s *scene) { s.APIHost = "DPU.example.com."; s.claim("dpu.example.com") }},
	{"ForeignName", "another Node's, with a final dot", Serving, withNode(newNode("dpu.example.com", corev1.ConditionTrue, 0), claims("Dpu.example.com."))},
	{"ForeignName", "two final dots", Serving, claims("dpu..")},
	{"ForeignName", "the root", Serving, claims(".")},
	{"SANNotOnNode", "a letter that only Unicode folds", Serving, func(s *scene) {
		s.claim("dpu.k.example.com")
		s.Nodes[0].Status.Addresses[2].Address = "dpu.\u212a.example.com"
	}},
	{"WrongSubject", "capitals, which make another user", both, func(s *scene) { s.template.Subject.CommonName = "system:node:DPU" }},
	{"WrongSubject", "a final dot, which makes another user", both, func(s *scene) { s.template.Subject.CommonName = "system:node:dpu." }},
	{"ReservedIP", "the API's", Serving, claims("198.51.100.10")},
	{"ReservedIP", "the API's, behind a name", Serving, func(s *scene) { s.APIHost, s.VIP = "api.example.com", "198.51.100.20"; s.claim(s.VIP) }},
	{"ReservedIP", "the API's, as IPv6", Serving, claims("::ffff:198.51.100.10")},
	{"ReservedIP", "the API's on the node", Serving, claims("172.20.0.1")},
	{"ReservedIP", "service network", Serving, claims("172.31.0.1")},
	{"ReservedIP", "loopback", Serving, claims("127.0.0.1")},
	{"ReservedIP", "IPv6 loopback", Serving, claims("::1")},
	{"ReservedIP", "unspecified", Serving, claims("0.0.0.0")},
	{"IPOfOtherNode", "a Ready one's", Serving, withNode(newNode("other", corev1.ConditionTrue, 0, "192.0.2.1"))},
	{"IPNotAllowed", "outside", Serving, func(s *scene) { s.AllowedNetworks = []string{"203.0.113.0/24"} }},
}

func TestEachVariationGetsItsVerdict(t *testing.T) {
	for _, v := range slices.Concat(legitimate, breaches) {
		for _, kind := range []Kind{Bootstrap, Serving} {
			if v.kind != both && v.kind != kind {
				continue
			}
			t.Run(string(kind)+"/"+v.reason+"/"+v.name, func(t *testing.T) {
				s := newScene(kind, "dpu")
				v.change(s)
				verdict := s.verdict(t)
				assert.Equal(t, v.reason, verdict.Reason, verdict.Message)
				assert.Equal(t, kind, verdict.Kind)
				assert.Equal(t, v.reason == "SecondKey", verdict.Warning != "", verdict.Warning)
				if v.reason != "" {
					assert.Regexp(t, `^[ -~]+; [ -~]+$`, verdict.Message, "a fault, then a next move, in plain characters")
				}
			})
		}
	}
}

func TestEveryRuleIsTestedAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	require.NoError(t, err)
	tested := sets.Set[string]{}
	for _, v := range breaches {
		tested.Insert(v.reason)
	}
	for _, rule := range slices.Concat(screening, admission) {
		assert.True(t, tested.Has(rule.reason), "no CSR breaks %s", rule.reason)
		assert.True(t, bytes.Contains(page, []byte("| `"+rule.reason+"` |")), "docs/security.md lacks %s", rule.reason)
	}
}
