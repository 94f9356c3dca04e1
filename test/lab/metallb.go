package lab

import (
	"context"
	"errors"
	"fmt"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	"golang.org/x/sync/errgroup"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/metallb"
)

// metalLBName names the controller's program, its user and its Pod.
const metalLBName = "metallb-controller"

// prepareMetalLB makes all that MetalLB's controller needs but its CRDs, and puts the gate in its way.
func (l *Lab) prepareMetalLB(ctx context.Context) error {
	config, err := l.Management.adminKubeconfig(metalLBName, l.Management.Address)
	if err != nil {
		return err
	}
	kubeconfig := l.path("metallb.kubeconfig")
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		return err
	}
	// It listens on no port: `make tools` builds it without the health probe.
	l.MetalLBController, err = l.newServer(metalLBName, metalLBName, []string{
		"--namespace=" + MetalLBNamespace, "--pod-name=" + metalLBName, "--webhook-mode=disabled", "--port=0", "--log-level=warn",
	}, "KUBECONFIG="+kubeconfig)
	if err != nil {
		return err
	}
	// The controller makes this Pod the owner of its ConfigurationState.
	if err := l.Client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: MetalLBNamespace, Name: metalLBName},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "controller", Image: "registry.example.com/metallb-controller"}}},
	}); err != nil {
		return fmt.Errorf("create Pod %s/%s: %w", MetalLBNamespace, metalLBName, err)
	}
	l.MetalLB = metallb.NewGate(l.Client)
	_, err = l.ServeWebhook(ctx, registrationv1.ValidatingWebhook{
		Name:            "hold.metallb.example.com",
		Rules:           []registrationv1.RuleWithOperations{WebhookRule(registrationv1.Update, "", "services/status")},
		MatchConditions: []registrationv1.MatchCondition{{Name: "metallb", Expression: fmt.Sprintf("request.userInfo.username == %q", metalLBName)}},
	}, l.MetalLB.Admit)
	return err
}

// startMetalLB runs the controller, and returns once it has read the pools.
func (l *Lab) startMetalLB(ctx context.Context) (stop func(), err error) {
	// The controller does not start without the kinds that the product never uses.
	crds, err := l.moduleCRDs(ctx, "go.universe.tf/metallb", "config/crd/bases")
	if err != nil {
		return nil, err
	}
	var installs errgroup.Group
	for _, definition := range crds {
		installs.Go(func() error { return l.installCRD(ctx, definition) })
	}
	if err := installs.Wait(); err != nil {
		return nil, err
	}
	// An earlier run's report would pass for this one's.
	state := &metallbv1.ConfigurationState{ObjectMeta: metav1.ObjectMeta{Namespace: MetalLBNamespace, Name: "controller"}}
	if err := l.Client.Delete(ctx, state); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if err := l.MetalLBController.Launch(); err != nil {
		return nil, err
	}
	return l.MetalLBController.Kill, l.MetalLBController.Await(ctx, func(ctx context.Context) error {
		if err := l.Client.Get(ctx, client.ObjectKeyFromObject(state), state); err != nil {
			return err
		}
		if len(state.Status.Conditions) == 0 {
			return errors.New("it has not read the pools yet")
		}
		return nil
	})
}
