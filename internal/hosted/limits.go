package hosted

import (
	"net/http"

	certificatesv1 "k8s.io/api/certificates/v1"
)

// Whoever holds a cluster's bootstrap token can fill it with CSRs of a megabyte
// each. These limits keep that from taking the memory that all bridges share.
const (
	// maxAnswerBytes bounds one answer. A page that is larger is read in parts.
	maxAnswerBytes = 32 << 20
	maxCSRBytes    = 32 << 10
)

type boundedAnswers struct{ http.RoundTripper }

func (b boundedAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil && !request.URL.Query().Has("watch") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// shrink drops what nobody reads. An outsized CSR also loses its request, so that
// the policy holds it as malformed and it is never written back.
func shrink(csr *certificatesv1.CertificateSigningRequest) {
	csr.ManagedFields = nil
	if csr.Size() > maxCSRBytes {
		csr.Labels, csr.Annotations, csr.Finalizers, csr.OwnerReferences, csr.GenerateName = nil, nil, nil, nil, ""
		csr.Spec.Request = nil
	}
}
