// Package kubelet stands in for a DPU's kubelet. It sends real CSRs under the
// real identities, and can take its next step only with the certificate it was given.
package kubelet

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"
)

// Bootstrapper is the identity in every node's ignition.
const Bootstrapper = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"

var bootstrapperGroups = []string{"system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", "system:authenticated"}

// Kubelet is one node. Set its fields before the first request.
type Kubelet struct {
	Name string
	// IPs are the node's InternalIPs: one of each family for dual stack.
	IPs []string
	// RSA uses RSA keys, and with them the usage "key encipherment".
	RSA bool

	admin *rest.Config
	// own authenticates with the signed client certificate.
	own *rest.Config
}

// New makes a kubelet for the hosted cluster that an administrator's config points to.
func New(admin *rest.Config, name string, ips ...string) *Kubelet {
	return &Kubelet{Name: name, IPs: ips, admin: admin}
}

// Join does all that a booting node does. It returns once the serving certificate is signed.
func (k *Kubelet) Join(ctx context.Context) error {
	if err := k.Bootstrap(ctx); err != nil {
		return err
	}
	if err := k.Register(ctx); err != nil {
		return err
	}
	csr, err := k.SendServing(ctx)
	if err != nil {
		return err
	}
	_, err = AwaitCertificate(ctx, k.own, csr)
	return err
}

// Bootstrap asks for a client certificate and waits for it.
func (k *Kubelet) Bootstrap(ctx context.Context) error {
	request := k.BootstrapRequest()
	csr, err := request.Send(ctx, k.admin)
	if err != nil {
		return err
	}
	return k.UseCertificate(ctx, request, csr)
}

// UseCertificate waits until a bootstrap CSR is signed, and takes it as the kubelet's identity.
func (k *Kubelet) UseCertificate(ctx context.Context, request Request, csr *CSR) error {
	certificate, err := AwaitCertificate(ctx, impersonating(k.admin, Bootstrapper, bootstrapperGroups), csr)
	if err != nil {
		return err
	}
	key, err := keyutil.MarshalPrivateKeyToPEM(request.Key)
	if err != nil {
		return err
	}
	k.own = rest.AnonymousClientConfig(k.admin)
	k.own.CertData, k.own.KeyData, k.own.ContentType = certificate, key, runtime.ContentTypeProtobuf
	return nil
}

var errNoCertificate = errors.New("the kubelet has no client certificate yet")

// Node is the Ready Node that the kubelet registers.
func (k *Kubelet) Node() *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: k.Name}}
	for _, ip := range k.IPs {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip})
	}
	node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: k.Name})
	node.Status.Conditions = []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
		LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	}}
	return node
}

// Register creates the Node with the client certificate, or refreshes one that an earlier boot left.
func (k *Kubelet) Register(ctx context.Context) error {
	if k.own == nil {
		return errNoCertificate
	}
	api, err := coreclient.NewForConfig(k.own)
	if err != nil {
		return err
	}
	if _, err = api.Nodes().Create(ctx, k.Node(), metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return k.UpdateStatus(ctx, func(status *corev1.NodeStatus) { *status = k.Node().Status })
	}
	return err
}

// UpdateStatus changes the Node's status with the client certificate, as a heartbeat does.
func (k *Kubelet) UpdateStatus(ctx context.Context, change func(*corev1.NodeStatus)) error {
	if k.own == nil {
		return errNoCertificate
	}
	api, err := coreclient.NewForConfig(k.own)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := api.Nodes().Get(ctx, k.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(&node.Status)
		_, err = api.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// SendServing sends a serving CSR with the client certificate. A second one is a renewal.
func (k *Kubelet) SendServing(ctx context.Context) (*CSR, error) {
	if k.own == nil {
		return nil, errNoCertificate
	}
	return k.ServingRequest().sendAs(ctx, k.own)
}

// BootstrapRequest is the first CSR of a node, with a new key.
func (k *Kubelet) BootstrapRequest() Request {
	request := k.RenewalRequest()
	request.User, request.Groups = Bootstrapper, append([]string(nil), bootstrapperGroups...)
	return request
}

// RenewalRequest is the CSR with which a node renews its client certificate, with a new key.
func (k *Kubelet) RenewalRequest() Request {
	return k.request(certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.UsageClientAuth)
}

// ServingRequest is the CSR for the node's name and addresses, with a new key.
func (k *Kubelet) ServingRequest() Request {
	request := k.request(certificatesv1.KubeletServingSignerName, certificatesv1.UsageServerAuth)
	request.Template.DNSNames = []string{k.Name}
	for _, ip := range k.IPs {
		request.Template.IPAddresses = append(request.Template.IPAddresses, net.ParseIP(ip))
	}
	return request
}

func (k *Kubelet) request(signer string, usage certificatesv1.KeyUsage) Request {
	user := "system:node:" + k.Name
	request := Request{
		User: user, Groups: []string{"system:nodes", "system:authenticated"},
		Signer: signer, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, usage},
		Template: x509.CertificateRequest{Subject: pkix.Name{CommonName: user, Organization: []string{"system:nodes"}}},
		Key:      k.newKey(),
	}
	if k.RSA {
		request.Usages = append(request.Usages, certificatesv1.UsageKeyEncipherment)
	}
	return request
}

// newKey cannot fail: the sizes are valid, and crypto/rand never returns an error.
func (k *Kubelet) newKey() crypto.Signer {
	if k.RSA {
		key, _ := rsa.GenerateKey(rand.Reader, 2048)
		return key
	}
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return key
}
