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
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var (
	chartLabels    = client.MatchingLabels{"app.kubernetes.io/name": "dpf-hcp-bridge"}
	operatorLabels = client.MatchingLabels(labels.Merge(labels.Set(chartLabels), labels.Set{"app.kubernetes.io/component": "controller"}))
)

// operator is what the chart's Deployment tells of the operator.
type operator struct {
	// deployment is nil if none was found, and err says whether that is for sure.
	deployment    *appsv1.Deployment
	err           error
	namespaces    resource.Namespaces
	strictTenancy bool
	registries    *registry.Client
	// features says which of the kinds' flags it has.
	features map[string]*bool
}

func (s *Session) operator(ctx context.Context) *operator {
	if s.found != nil {
		return s.found
	}
	found := &operator{namespaces: resource.DefaultNamespaces, features: map[string]*bool{}}
	for _, kind := range s.Kinds {
		if kind.Feature != "" {
			found.features[kind.Feature] = new(false)
		}
	}
	listed, err := s.chartDeployments(ctx, s.Overrides.Own)
	if apierrors.IsForbidden(err) && s.Overrides.Own == "" {
		if usual, _ := s.chartDeployments(ctx, found.namespaces.Own); len(usual) > 0 {
			listed, err = usual, nil
		}
	}
	for _, deployment := range listed {
		if found.deployment == nil {
			found.read(deployment)
		}
	}
	found.namespaces = resource.Namespaces{
		Own:     cmp.Or(s.Overrides.Own, found.namespaces.Own),
		MetalLB: cmp.Or(s.Overrides.MetalLB, found.namespaces.MetalLB),
		DPF:     cmp.Or(s.Overrides.DPF, found.namespaces.DPF),
	}
	s.found, found.err = found, err
	return found
}

func (s *Session) chartDeployments(ctx context.Context, namespace string) ([]*appsv1.Deployment, error) {
	listed, err := resource.List[appsv1.Deployment](ctx, s.client, client.InNamespace(namespace), chartLabels)
	if apierrors.IsForbidden(err) {
		// A tenant may read the operator's, by name, and no other.
		named, refusal := resource.List[appsv1.Deployment](ctx, s.client, client.InNamespace(namespace), chartLabels, client.MatchingFields{"metadata.name": "dpf-hcp-bridge"})
		if refusal == nil {
			return named, nil
		}
	}
	return listed, err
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
	flags.BoolVar(&o.strictTenancy, "strict-tenancy", false, "")
	repository := flags.String("bluefield-repository", "", "")
	for name, on := range o.features {
		flags.BoolVar(on, name, false, "")
	}
	// With arguments that do not parse the operator does not start, which shows in its replicas.
	_ = flags.Parse(containers[at].Args)
	o.registries, _ = registry.New(*repository)
}

// serves says that the operator is known to have a kind on.
func (o *operator) serves(kind *Kind) bool { return kind.Feature == "" || *o.features[kind.Feature] }

// mayServe also holds while the operator's settings could not be read.
func (o *operator) mayServe(kind *Kind) bool { return o.serves(kind) || o.deployment == nil }

// down says that the operator is known not to run, so that no status is being kept up.
func (o *operator) down() bool { return o.deployment != nil && o.deployment.Status.ReadyReplicas == 0 }

func (s *Session) deploymentLine(subject string, deployment *appsv1.Deployment) view.Line {
	wanted, ready := int32(1), deployment.Status.ReadyReplicas
	if deployment.Spec.Replicas != nil {
		wanted = *deployment.Spec.Replicas
	}
	line := view.Say(view.OK, subject, "%s has %d of %s ready.", resource.Describe(deployment), ready, view.Plural(wanted, "pod"))
	switch {
	case wanted == 0:
		line.State, line.Message = view.Failed, fmt.Sprintf("%s is scaled to zero. Scale it up.", resource.Describe(deployment))
	case ready < wanted:
		line.State = view.Warning
		if ready == 0 {
			line.State = view.Failed
		}
		line.Message += " The pods' events say why: " + s.kubectl(deployment.Namespace, "describe", "pods")
	}
	return line
}
