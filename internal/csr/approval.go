package csr

import (
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// approvalReason marks our approvals. Later passes read it back with the UID in
// the message, so the form of both must stay.
const approvalReason = "DPFHCPBridgeApprove"

const beforeUID = " with UID "

// approvedUID is the UID of the DPU for which we approved a CSR.
func approvedUID(csr *certificatesv1.CertificateSigningRequest) types.UID {
	_, uid, _ := strings.Cut(condition(csr, certificatesv1.CertificateApproved).Message, beforeUID)
	return types.UID(uid)
}

// Approved returns a copy of the verdict's CSR with the approval added.
func (v Verdict) Approved() *certificatesv1.CertificateSigningRequest {
	csr := v.CSR.DeepCopy()
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type:    certificatesv1.CertificateApproved,
		Status:  corev1.ConditionTrue,
		Reason:  approvalReason,
		Message: "Approved by dpf-hcp-bridge for DPU " + nameOf(v.DPU) + beforeUID + string(v.DPU.UID),
	})
	return csr
}

// ApprovedByUs reports whether a CSR bears the approval that Approved adds.
func ApprovedByUs(csr *certificatesv1.CertificateSigningRequest) bool {
	approval := condition(csr, certificatesv1.CertificateApproved)
	return approval != nil && approval.Reason == approvalReason
}

// GrantsKey reports whether a CSR let a key join. One that the signer failed did not.
func GrantsKey(csr *certificatesv1.CertificateSigningRequest) bool {
	return kindOf(csr) == Bootstrap && condition(csr, certificatesv1.CertificateApproved) != nil && condition(csr, certificatesv1.CertificateFailed) == nil
}
