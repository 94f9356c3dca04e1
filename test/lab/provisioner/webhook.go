package provisioner

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
)

// serveWebhook refuses what DPF's webhooks do.
func (p *Provisioner) serveWebhook(ctx context.Context) error {
	group := dpf.GroupVersion.Group
	_, err := p.lab.ServeWebhook(ctx, registrationv1.ValidatingWebhook{Name: group, Rules: []registrationv1.RuleWithOperations{
		lab.WebhookRule(registrationv1.Create, group, "dpudevices", "dpunodes"), lab.WebhookRule(registrationv1.Delete, group, "dpuflavors"),
	}}, p.admit)
	return err
}

func (p *Provisioner) admit(_ context.Context, request *admissionv1.AdmissionRequest) error {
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
