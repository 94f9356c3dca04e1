package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

// Each CSR here differs in one way from one that is then approved. The rule
// Superseded takes 14 minutes to break, and is left to the policy's own tests.
func TestCSRsThatBreakOneRuleAreHeldWithItsReason(t *testing.T) {
	f := csrFixture{newFixture(t).ReserveHosted().Up()}
	late := f.NewKubelet()
	early := f.send(late.BootstrapRequest())
	f.waitHeld(early, "UnknownDPU")

	for _, part := range []struct {
		name string
		run  func(*testing.T, csrFixture)
	}{{"shape", csrsOfTheWrongShape}, {"DPU", csrsOfTheWrongDPU}, {"bootstrap", csrsAtTheWrongMoment}, {"serving", csrsForTheWrongAddress}} {
		t.Run(part.name, func(sub *testing.T) {
			f.T = sub
			defer func() { f.T = t }()
			part.run(sub, f)
		})
	}

	f.Eventually(func() error {
		if time.Since(early.CreationTimestamp.Time) < 11*time.Second {
			return errors.New("the first CSR is still within the allowance for clocks")
		}
		return nil
	})
	f.AddDPU(late.Name, dpf.PhaseClusterConfig)
	f.waitHeld(early, "OlderThanDPU")
	f.join(late)
}

// refuse sends a request, sees it held, and takes it back.
func (f csrFixture) refuse(request kubelet.Request, reason string) v1alpha1.HeldCSR {
	f.T.Helper()
	csr := f.send(request)
	defer f.withdraw(csr)
	return f.waitHeld(csr, reason)
}

func csrsOfTheWrongShape(t *testing.T, f csrFixture) {
	weakKey, err := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	require.NoError(t, err)
	isCA, err := asn1.Marshal(struct{ CA bool }{true})
	require.NoError(t, err)
	pemOf := func(r *kubelet.Request) []byte {
		csr, err := r.Object()
		require.NoError(t, err)
		return csr.Spec.Request
	}
	spoil := func(sound func() kubelet.Request, more map[string]func(*kubelet.Request)) {
		for _, spoilers := range []map[string]func(*kubelet.Request){more, {
			"MalformedRequest": func(r *kubelet.Request) { r.PEM = bytes.Repeat(pemOf(r), 2) },
			"WrongSubject":     func(r *kubelet.Request) { r.Template.Subject.Organization = []string{"system:nodes", "system:masters"} },
			"WrongRequester":   func(r *kubelet.Request) { r.User = "mallory" },
			"WrongGroups":      func(r *kubelet.Request) { r.Groups = append(r.Groups, "admins") },
			"WrongUsages":      func(r *kubelet.Request) { r.Usages = append(r.Usages, "code signing") },
			"WeakKey":          func(r *kubelet.Request) { r.Key = weakKey },
			"CARequested": func(r *kubelet.Request) {
				r.Template.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: isCA}}
			},
		}} {
			for reason, change := range spoilers {
				request := sound()
				change(&request)
				f.refuse(request, reason)
			}
		}
	}

	node, _ := f.joining()
	spoil(node.BootstrapRequest, map[string]func(*kubelet.Request){
		"UnexpectedSAN": func(r *kubelet.Request) { r.Template.DNSNames = []string{node.Name} },
	})
	// A bad signature gets no further than the API server.
	forged := node.BootstrapRequest()
	block, _ := pem.Decode(pemOf(&forged))
	block.Bytes[len(block.Bytes)-1] ^= 1
	forged.PEM = pem.EncodeToMemory(block)
	_, err = forged.Send(f.Ctx, f.Hosted().Config)
	require.ErrorContains(t, err, "verification failure")
	f.join(node)

	spoil(node.ServingRequest, map[string]func(*kubelet.Request){
		"UnsupportedSAN": func(r *kubelet.Request) { r.Template.EmailAddresses = []string{"a@example.com"} },
		"MissingSAN":     func(r *kubelet.Request) { r.Template.DNSNames, r.Template.IPAddresses = nil, nil },
	})
	f.waitApproved(f.send(node.ServingRequest()))
}

func csrsOfTheWrongDPU(t *testing.T, f csrFixture) {
	create := func(namespace, name string) {
		require.NoError(t, dpf.CreateDPU(f.Ctx, f.Lab.Client, dpf.NewDPU(namespace, name, f.DPUClusterKey()), dpf.PhaseClusterConfig))
		t.Cleanup(func() { f.Remove(dpf.Object("DPU", namespace, name)) })
	}
	node := f.NewKubelet()
	create("default", node.Name)
	f.refuse(node.BootstrapRequest(), "UnknownDPU")
	create(lab.DPFNamespace, node.Name)
	f.join(node)

	leaving, dpu := f.joining()
	f.Patch(dpu, `{"metadata":{"finalizers":["provisioning.dpu.nvidia.com/dpu-protection"]}}`)
	f.Remove(dpu)
	f.refuse(leaving.BootstrapRequest(), "DPUDeleting")
	f.Patch(dpu, `{"metadata":{"finalizers":null}}`)
}

func csrsAtTheWrongMoment(t *testing.T, f csrFixture) {
	node, dpu := f.joining()
	squatter := node.Node()
	require.NoError(t, f.Hosted().Client.Create(f.Ctx, squatter))
	request := node.BootstrapRequest()
	first := f.send(request)
	f.waitHeld(first, "NodeExists")
	require.NoError(t, f.Hosted().Client.Delete(f.Ctx, squatter))
	require.NoError(t, node.UseCertificate(f.bounded(), request, first))

	second := f.send(node.BootstrapRequest())
	f.waitHeld(second, "SecondKey")
	f.WaitEvent(corev1.EventTypeWarning, "", "second key", second.Name, first.Name)

	require.NoError(t, node.Register(f.Ctx))
	f.setPhase(dpu, dpf.PhaseReady)
	f.waitHeld(second, "DPUNotJoining")

	require.NoError(t, node.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) { s.Conditions[0].Status = corev1.ConditionUnknown }))
	assert.Contains(t, f.waitHeld(second, "NodeSilent").Message, "oc adm certificate approve "+second.Name)
	_, err := f.Lab.Run(f.Ctx, nil, "kubectl", "--kubeconfig", f.Hosted().Kubeconfig, "certificate", "approve", second.Name)
	require.NoError(t, err)
	f.WaitFor("the CSR that a person approved to leave the status", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.CSRs.Held == 1 })
}

func csrsForTheWrongAddress(t *testing.T, f csrFixture) {
	_, neighbour := f.JoinDPU()
	node, _ := f.joining()
	require.NoError(t, node.Bootstrap(f.bounded()))
	csr := f.send(node.ServingRequest())
	f.waitHeld(csr, "NodeMissing")
	require.NoError(t, node.Register(f.Ctx))
	f.waitApproved(csr)

	// The node adds an address to its own Node, as it is free to, and asks for it.
	claiming := func(address string) kubelet.Request {
		require.NoError(t, node.UpdateStatus(f.Ctx, func(s *corev1.NodeStatus) {
			s.Addresses = append(node.Node().Status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: address})
		}))
		request := node.ServingRequest()
		if ip := net.ParseIP(address); ip != nil {
			request.Template.IPAddresses = append(request.Template.IPAddresses, ip)
		} else {
			request.Template.DNSNames = append(request.Template.DNSNames, address)
		}
		return request
	}
	f.refuse(claiming("kubernetes.default.svc"), "ForeignName")
	f.refuse(claiming(f.Bridge.Spec.MetalLBVirtualIP), "ReservedIP")
	f.refuse(claiming("172.31.0.1"), "ReservedIP")
	f.refuse(claiming("127.0.0.1"), "ReservedIP")
	f.refuse(claiming(neighbour.IPs[0]), "IPOfOtherNode")
	qualified := claiming(node.Name + ".example.com")
	f.waitApproved(f.send(qualified))
	outside := claiming("203.0.113.7")
	f.Patch(f.Get(), `{"spec":{"csrApproval":{"allowedNetworks":["192.0.2.0/24"]}}}`)
	// This also outlasts any pass that read the spec before the edit.
	f.refuse(qualified, "SANNotOnNode")

	csr = f.send(outside)
	f.waitHeld(csr, "IPNotAllowed")
	f.Patch(f.Get(), `{"spec":{"csrApproval":{"allowedNetworks":["192.0.2.0/24","203.0.113.0/24"]}}}`)
	f.waitApproved(csr)
}
