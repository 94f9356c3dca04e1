package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// webhookPortVariable is what `make tools` builds into MetalLB's controller, whose webhook would else listen on every interface.
const webhookPortVariable = "LAB_WEBHOOK_PORT"

// StartMetalLBWebhook has MetalLB's controller judge every advertisement that is written from now on.
// Only there does it load them, with the pools and the Nodes, as a speaker would. An invalid pool fails every write, so the test must run alone.
func (l *Lab) StartMetalLBWebhook(ctx context.Context) (stop func(context.Context) error, err error) {
	process, webhooks, err := l.prepareMetalLBWebhook()
	if err != nil {
		return nil, err
	}
	configuration := &registrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "metallb"}, Webhooks: webhooks}
	stop = func(ctx context.Context) error {
		defer process.Kill()
		if err := l.Client.Delete(ctx, configuration); err != nil {
			return err
		}
		return process.Await(ctx, l.probeMetalLBWebhook)
	}
	if err := errors.Join(process.Launch(), l.Client.Create(ctx, configuration)); err != nil {
		return nil, err
	}
	return stop, process.Await(ctx, func(ctx context.Context) error {
		if err := l.probeMetalLBWebhook(ctx); !strings.Contains(fmt.Sprint(err), "invalid community") {
			return errors.Join(errors.New("it does not refuse a bad advertisement yet"), err)
		}
		return nil
	})
}

// probeMetalLBWebhook tries an advertisement that the CRD takes and MetalLB cannot load.
func (l *Lab) probeMetalLBWebhook(ctx context.Context) error {
	return l.Client.Create(ctx, &metallbv1.BGPAdvertisement{
		ObjectMeta: metav1.ObjectMeta{Namespace: MetalLBNamespace, Name: "probe"}, Spec: metallbv1.BGPAdvertisementSpec{Communities: []string{"65536:1"}},
	}, client.DryRunAll)
}

func (l *Lab) prepareMetalLBWebhook() (*Process, []registrationv1.ValidatingWebhook, error) {
	path, err := l.Tool(metalLBName)
	if err != nil {
		return nil, nil, err
	}
	if program, err := os.ReadFile(path); err != nil || !bytes.Contains(program, []byte(webhookPortVariable)) {
		return nil, nil, errors.Join(fmt.Errorf("%s cannot keep its webhook to loopback; run `make tools`", path), err)
	}
	ports, err := l.ReservePorts(1)
	if err != nil {
		return nil, nil, err
	}
	certificate, key, err := l.Management.ServingCertificate()
	if err != nil {
		return nil, nil, err
	}
	// The webhook looks for its certificate under TMPDIR, whatever --cert-dir says.
	scratch := l.path("metallb-webhook")
	dir := filepath.Join(scratch, "k8s-webhook-server", "serving-certs")
	if err := errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)); err != nil {
		return nil, nil, err
	}

	var webhooks []registrationv1.ValidatingWebhook
	for _, kind := range []string{"l2advertisement", "bgpadvertisement"} {
		webhooks = append(webhooks, registrationv1.ValidatingWebhook{
			Name: kind + ".metallb.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			Rules: []registrationv1.RuleWithOperations{WebhookRule(registrationv1.Create, "metallb.io", kind+"s"), WebhookRule(registrationv1.Update, "metallb.io", kind+"s")},
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: new("https://" + loopback(ports[0]) + "/validate-metallb-io-v1beta1-" + kind), CABundle: l.Management.ca.certPEM,
			},
		})
	}
	process, err := l.newServer("metallb-webhook", metalLBName, []string{
		"--namespace=" + MetalLBNamespace, "--pod-name=" + metalLBName, "--webhook-mode=onlywebhook", "--disable-cert-rotation", "--port=0", "--log-level=warn",
	}, "KUBECONFIG="+l.path("metallb.kubeconfig"), "TMPDIR="+scratch, webhookPortVariable+"="+ports[0], "METALLB_BGP_TYPE=frr-k8s")
	return process, webhooks, err
}
