package provisioner

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// serveWebhook refuses what DPF's webhooks do.
func (p *Provisioner) serveWebhook(ctx context.Context) (stop func(), err error) {
	ca, err := lab.NewAuthority("dpf-webhook")
	if err != nil {
		return nil, err
	}
	certificate, err := ca.Issue("127.0.0.1")
	if err != nil {
		return nil, err
	}
	address, stop, err := standin.ServeTLS(&tls.Config{Certificates: []tls.Certificate{certificate}}, http.HandlerFunc(p.admit))
	if err != nil {
		return nil, err
	}
	rule := func(operation registrationv1.OperationType, resources ...string) registrationv1.RuleWithOperations {
		return registrationv1.RuleWithOperations{Operations: []registrationv1.OperationType{operation}, Rule: registrationv1.Rule{
			APIGroups: []string{dpf.GroupVersion.Group}, APIVersions: []string{dpf.GroupVersion.Version}, Resources: resources,
		}}
	}
	err = p.lab.Client.Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "dpf-provisioning"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "provisioning.dpu.nvidia.com", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			ClientConfig: registrationv1.WebhookClientConfig{URL: new("https://" + address), CABundle: ca.PEM()},
			Rules:        []registrationv1.RuleWithOperations{rule(registrationv1.Create, "dpudevices", "dpunodes"), rule(registrationv1.Delete, "dpuflavors")},
		}},
	})
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (p *Provisioner) admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if err := p.refusal(review.Request); err != nil {
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: http.StatusForbidden, Message: err.Error()}
	}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func (p *Provisioner) refusal(request *admissionv1.AdmissionRequest) error {
	name := request.Name
	if request.Operation == admissionv1.Delete {
		if p.dpus.any("flavor", name) || slices.ContainsFunc(p.sets.list(), func(set *object) bool { return flavorOf(set) == name }) {
			return fmt.Errorf("DPUFlavor %s is in use", name)
		}
		return nil
	}
	o := &object{}
	if err := o.UnmarshalJSON(request.Object.Raw); err != nil {
		return err
	}
	rivals := p.devices.indexed("serial", serialOf(o))
	for _, device := range devicesOf(o) {
		rivals = append(rivals, p.nodes.indexed("device", device)...)
	}
	for _, rival := range rivals {
		if rival.GetName() != name {
			return fmt.Errorf("%s %s already has this DPU", rival.GetKind(), rival.GetName())
		}
	}
	return nil
}
