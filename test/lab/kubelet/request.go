package kubelet

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	"k8s.io/client-go/rest"
)

// CSR is shorthand for the Kubernetes type.
type CSR = certificatesv1.CertificateSigningRequest

// Request is everything that goes into a CSR. Take one from a Kubelet and change it at will.
type Request struct {
	// Name is generated if empty.
	Name string
	// User and Groups are who sends it.
	User   string
	Groups []string
	Signer string
	Usages []certificatesv1.KeyUsage
	// Template holds the subject, SANs and extensions.
	Template x509.CertificateRequest
	Key      crypto.Signer
	// PEM, if set, is sent in place of what Template and Key would give.
	PEM []byte
}

// Object builds the CSR without sending it.
func (r Request) Object() (*CSR, error) {
	if r.PEM == nil {
		der, err := x509.CreateCertificateRequest(rand.Reader, &r.Template, r.Key)
		if err != nil {
			return nil, err
		}
		r.PEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	return &CSR{
		ObjectMeta: metav1.ObjectMeta{Name: r.Name, GenerateName: "csr-"},
		Spec:       certificatesv1.CertificateSigningRequestSpec{Request: r.PEM, SignerName: r.Signer, Usages: r.Usages},
	}, nil
}

// Send creates the CSR by having an administrator impersonate the request's user.
func (r Request) Send(ctx context.Context, admin *rest.Config) (*CSR, error) {
	return r.sendAs(ctx, impersonating(admin, r.User, r.Groups))
}

func impersonating(admin *rest.Config, user string, groups []string) *rest.Config {
	config := rest.CopyConfig(admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	config.ContentType = runtime.ContentTypeProtobuf
	return config
}

func (r Request) sendAs(ctx context.Context, config *rest.Config) (*CSR, error) {
	csr, err := r.Object()
	if err != nil {
		return nil, err
	}
	api, err := certificatesclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return api.CertificateSigningRequests().Create(ctx, csr, metav1.CreateOptions{})
}

// AwaitCertificate watches a CSR until it has been approved and signed, and returns the certificate in PEM.
func AwaitCertificate(ctx context.Context, config *rest.Config, csr *CSR) ([]byte, error) {
	api, err := certificatesclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for ctx.Err() == nil {
		// Version 0 starts with the object as the server's cache has it.
		events, err := api.CertificateSigningRequests().Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + csr.Name, ResourceVersion: "0"})
		if err != nil {
			return nil, fmt.Errorf("watch CSR %s: %w", csr.Name, err)
		}
		for event := range events.ResultChan() {
			if current, ok := event.Object.(*CSR); ok && len(current.Status.Certificate) > 0 {
				events.Stop()
				return current.Status.Certificate, nil
			}
		}
	}
	return nil, fmt.Errorf("CSR %s was not approved and signed: %w", csr.Name, ctx.Err())
}

// Approved reports whether a CSR has the Approved condition.
func Approved(csr *CSR) bool {
	for _, condition := range csr.Status.Conditions {
		if condition.Type == certificatesv1.CertificateApproved {
			return true
		}
	}
	return false
}
