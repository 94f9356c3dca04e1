package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

const (
	chartSelector    = "app.kubernetes.io/name=dpf-hcp-bridge"
	operatorSelector = chartSelector + ",app.kubernetes.io/component=controller"
)

var deploymentKind = kube.NewKind(appsv1.SchemeGroupVersion, "Deployment", "deployments")

// operator is what the chart's Deployment tells of the operator.
type operator struct {
	// deployment is nil if none was found, and err says whether that is for sure.
	deployment   *appsv1.Deployment
	err          error
	namespaces   owner.Namespaces
	provisioning bool
}

func (s *Session) operator(ctx context.Context) *operator {
	s.findOperator.Do(func() {
		found := &s.found
		found.namespaces = owner.DefaultNamespaces
		listed, err := s.client.List(ctx, deploymentKind, s.Overrides.Own, chartSelector)
		if apierrors.IsForbidden(err) && s.Overrides.Own == "" {
			if usual, _ := s.client.List(ctx, deploymentKind, found.namespaces.Own, chartSelector); len(usual) > 0 {
				listed, err = usual, nil
			}
		}
		found.err = err
		for _, object := range listed {
			var deployment appsv1.Deployment
			if kube.Decode(object, &deployment) == nil && found.deployment == nil {
				found.read(&deployment)
			}
		}
		found.namespaces = owner.Namespaces{
			Own:     cmp.Or(s.Overrides.Own, found.namespaces.Own),
			MetalLB: cmp.Or(s.Overrides.MetalLB, found.namespaces.MetalLB),
			DPF:     cmp.Or(s.Overrides.DPF, found.namespaces.DPF),
		}
	})
	return &s.found
}

// read takes the settings from a Deployment, if it is the operator's and not Temporal's.
func (o *operator) read(deployment *appsv1.Deployment) {
	containers := deployment.Spec.Template.Spec.Containers
	at := slices.IndexFunc(containers, func(container corev1.Container) bool { return len(container.Args) > 0 && container.Args[0] == "run" })
	if at < 0 {
		return
	}
	o.deployment = deployment
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVar(&o.namespaces.Own, "namespace", deployment.Namespace, "")
	flags.StringVar(&o.namespaces.MetalLB, "metallb-namespace", o.namespaces.MetalLB, "")
	flags.StringVar(&o.namespaces.DPF, "dpf-namespace", o.namespaces.DPF, "")
	flags.BoolVar(&o.provisioning, "provisioning", false, "")
	// With arguments that do not parse the operator does not start, which shows in its replicas.
	_ = flags.Parse(containers[at].Args)
}

// down says that the operator is known not to run, so that no status is being kept up.
func (o *operator) down() bool { return o.deployment != nil && o.deployment.Status.ReadyReplicas == 0 }

func (s *Session) deploymentLine(subject string, deployment *appsv1.Deployment) view.Line {
	wanted, ready := int32(1), deployment.Status.ReadyReplicas
	if deployment.Spec.Replicas != nil {
		wanted = *deployment.Spec.Replicas
	}
	line := view.Say(view.OK, subject, "%s has %d of %s ready.", deploymentKind.Describe(kube.KeyOf(deployment)), ready, view.Plural(wanted, "pod"))
	switch {
	case wanted == 0:
		line.State, line.Message = view.Failed, fmt.Sprintf("%s is scaled to zero. Scale it up.", deploymentKind.Describe(kube.KeyOf(deployment)))
	case ready < wanted:
		line.State = view.Warning
		if ready == 0 {
			line.State = view.Failed
		}
		line.Message += " The pods' events say why: " + s.kubectl(deployment.Namespace, "describe", "pods")
	}
	return line
}
