package lab

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Admit judges a write to the management cluster. An error refuses it, as Forbidden unless it is an API status.
type Admit func(context.Context, *admissionv1.AdmissionRequest) error

// ServeWebhook serves a validating webhook, of which the caller gives the name, the rules
// and any match conditions. The API server starts and stops calling it a moment later.
func (l *Lab) ServeWebhook(ctx context.Context, webhook registrationv1.ValidatingWebhook, admit Admit) (remove func(context.Context) error, err error) {
	ca, err := NewAuthority(webhook.Name)
	if err != nil {
		return nil, err
	}
	certificate, err := ca.Issue("127.0.0.1")
	if err != nil {
		return nil, err
	}
	address, stop, err := standin.ServeTLS(&tls.Config{Certificates: []tls.Certificate{certificate}}, admit)
	if err != nil {
		return nil, err
	}
	l.onStop(stop)
	webhook.AdmissionReviewVersions, webhook.SideEffects = []string{"v1"}, new(registrationv1.SideEffectClassNone)
	webhook.TimeoutSeconds = new(int32(30))
	webhook.ClientConfig = registrationv1.WebhookClientConfig{URL: new("https://" + address), CABundle: ca.PEM()}
	configuration := &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: webhook.Name}, Webhooks: []registrationv1.ValidatingWebhook{webhook},
	}
	return func(ctx context.Context) error { return l.Client.Delete(ctx, configuration) }, l.Client.Create(ctx, configuration)
}

// WebhookRule selects one operation on some resources of a group.
func WebhookRule(operation registrationv1.OperationType, group string, resources ...string) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{operation},
		Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}
}

func (admit Admit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if err := admit(r.Context(), review.Request); err != nil {
		refusal := apierrors.NewForbidden(schema.GroupResource{Resource: review.Request.Resource.Resource}, review.Request.Name, err)
		errors.As(err, &refusal)
		review.Response.Allowed, review.Response.Result = false, &refusal.ErrStatus
	}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
